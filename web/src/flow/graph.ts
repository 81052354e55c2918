// The ledger as a graph: files, tables, and the fates and rules that took rows out.
import { caughtPage, pageAt, tablePage } from "../address";
import { counted, schemaOf, share, sum } from "../format";
import { layerOf } from "../parts/basics";
import { FATES } from "../parts/ledger";
import type { Ledger, TableSummary } from "../types";

export interface FlowNode {
  label: string;
  detail: string;
  /** The class that gives its colour. */
  tone: string;
  href: string;
  column: number;
  /** Its height, in rows. */
  weight: number;
}

export interface FlowLink {
  from: FlowNode;
  to: FlowNode;
  /** Its share of the links at either end, in rows. */
  weight: number;
}

export interface FlowGraph {
  nodes: FlowNode[];
  links: FlowLink[];
}

const MAX_RULES = 8;

/** `start` and what it feeds, nearest first. */
export function downstream(tables: TableSummary[], start: TableSummary): TableSummary[] {
  const found = new Set([start]);
  for (const table of found) {
    for (const other of tables) if (other.reads.includes(table.name)) found.add(other);
  }
  return [...found];
}

/** Each table stands to the right of all that it reads, and gold to the right of all silver. */
function columnsOf(tables: TableSummary[]): Map<string, number> {
  const columns = new Map<string, number>();
  const place = (table: TableSummary, least: number): number => {
    if (!columns.has(table.name)) {
      columns.set(table.name, least); // Ends a cycle, which a project may hold by mistake.
      const inputs = tables.filter(({ name }) => table.reads.includes(name));
      columns.set(table.name, Math.max(least, ...inputs.map((input) => place(input, least) + 1)));
    }
    return columns.get(table.name) ?? least;
  };
  for (const layer of ["bronze", "silver", "gold"]) {
    const least = Math.max(0, ...columns.values()) + 1;
    for (const table of tables) if (schemaOf(table.name) === layer) place(table, least);
  }
  return columns;
}

function addSources(graph: FlowGraph, table: TableSummary, to: FlowNode) {
  const sources = table.sources.map(({ name, rows }) => ({
    label: name.split("/").at(-1) || name,
    rows,
  }));
  const earlier = table.source_count - sources.length;
  if (earlier > 0) {
    const rows = to.weight - sum(sources.map((source) => source.rows));
    sources.unshift({ label: counted(earlier, "earlier file"), rows });
  }
  for (const { label, rows } of sources) {
    const from = {
      ...to,
      label,
      detail: counted(rows, "row"),
      tone: "other",
      column: 0,
      weight: rows,
    };
    graph.nodes.push(from);
    graph.links.push({ from, to, weight: rows });
  }
}

function addRules(graph: FlowGraph, table: TableSummary, ledger: Ledger, from: FlowNode) {
  const rules = ledger.rules
    .filter(({ name, rows }) => rows > 0 && !table.other_rules.includes(name))
    .sort((a, b) => b.rows - a.rows)
    .map(({ name, rows }) => ({ label: name, rows, href: caughtPage(table.name, { rule: name }) }));
  if (rules.length > MAX_RULES) {
    const rest = rules.splice(MAX_RULES - 1);
    const rows = sum(rest.map((rule) => rule.rows));
    rules.push({ label: counted(rest.length, "more rule"), rows, href: from.href });
  }
  for (const { label, rows, href } of rules) {
    const detail = counted(rows, "row");
    const to = { label, detail, tone: "quarantined", href, column: from.column + 1, weight: rows };
    graph.nodes.push(to);
    graph.links.push({ from, to, weight: rows });
  }
}

function addFates(graph: FlowGraph, table: TableSummary, kept: FlowNode, from?: FlowNode) {
  const { ledger } = table;
  for (const { key, label } of FATES) {
    if (!ledger || key === "kept" || ledger[key] === 0) continue;
    const to = {
      label,
      detail: `${counted(ledger[key], "row")} · ${share(ledger[key], ledger.rows_in)}`,
      tone: key,
      href: pageAt(["quality", table.name]),
      column: kept.column,
      weight: ledger[key],
    };
    graph.nodes.push(to);
    if (from) graph.links.push({ from, to, weight: to.weight });
    if (key === "quarantined") addRules(graph, table, ledger, to);
  }
}

/** Nodes come in their order from top to bottom. */
export function flowGraph(tables: TableSummary[]): FlowGraph {
  const graph: FlowGraph = { nodes: [], links: [] };
  const columns = columnsOf(tables);
  const nodes = new Map<string, FlowNode>();
  const visit = (table: TableSummary) => {
    const rows = table.rows ?? 0;
    const node: FlowNode = {
      label: table.name,
      detail: table.updated_at ? counted(rows, "row") : "not built",
      tone: layerOf(table.name),
      href: tablePage(table.name),
      column: columns.get(table.name) ?? 1,
      weight: rows,
    };
    nodes.set(table.name, node);
    addSources(graph, table, node);
    graph.nodes.push(node);
    for (const reader of tables) {
      if (reader.reads.includes(table.name) && !nodes.has(reader.name)) visit(reader);
    }
    const inputs = table.reads.flatMap((name) => nodes.get(name) ?? []);
    addFates(graph, table, node, inputs.sort((a, b) => b.weight - a.weight)[0]);
  };
  // Small sources go first, so that a lookup table does not cross the fates of what it joins.
  const roots = tables.filter((table) => !table.reads.some((name) => columns.has(name)));
  for (const table of [...roots.sort((a, b) => (a.rows ?? 0) - (b.rows ?? 0)), ...tables]) {
    if (!nodes.has(table.name)) visit(table);
  }
  for (const table of tables) {
    const to = nodes.get(table.name);
    for (const from of table.reads.flatMap((name) => nodes.get(name) ?? [])) {
      if (to)
        graph.links.push({ from, to, weight: to.tone === "gold" ? from.weight / 3 : to.weight });
    }
  }
  return graph;
}
