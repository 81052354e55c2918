// One table's ledger as a graph: what it reads, the fates and rules that took rows out, and what
// it feeds.
import { caughtPage, pageAt, tablePage } from "../address";
import { counted, share, sum } from "../format";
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
const MAX_NEIGHBOURS = 10;
/** A column with nothing in it takes no room. */
const COLUMN = { sources: 0, inputs: 1, query: 2, table: 3, readers: 4 };

/** Without the folders that all of them share. */
function sourceLabels(names: string[]): string[] {
  const paths = names.map((name) => name.split("/"));
  while (paths.every((path) => path.length > 1 && path[0] === paths[0]?.[0]) && paths.length > 0) {
    for (const path of paths) path.shift();
  }
  return paths.map((path) => path.join("/"));
}

function addSources(graph: FlowGraph, table: TableSummary, to: FlowNode) {
  const labels = sourceLabels(table.sources.map(({ name }) => name));
  const sources = table.sources.map(({ name, rows }, i) => ({ label: labels[i] || name, rows }));
  const earlier = table.source_count - sources.length;
  if (earlier > 0) {
    const rows = to.weight - sum(sources.map((source) => source.rows));
    sources.unshift({ label: counted(earlier, "earlier file"), rows });
  }
  for (const { label, rows } of sources) {
    const detail = counted(rows, "row");
    const from = { ...to, label, detail, tone: "other", column: COLUMN.sources, weight: rows };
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

function tableNode(table: TableSummary, column: number): FlowNode {
  return {
    label: table.name,
    detail: table.updated_at ? counted(table.rows ?? 0, "row") : "not built",
    tone: layerOf(table.name),
    href: tablePage(table.name),
    column,
    weight: table.rows ?? 0,
  };
}

/** Of too many, the last node stands for the rest, which the page of `around` lists. */
function neighbours(tables: TableSummary[], column: number, around: FlowNode): FlowNode[] {
  const nodes = tables.map((table) => tableNode(table, column));
  if (nodes.length <= MAX_NEIGHBOURS) return nodes;
  const label = counted(nodes.splice(MAX_NEIGHBOURS - 1).length, "more table");
  return [...nodes, { label, detail: "", tone: "other", href: around.href, column, weight: 0 }];
}

/** Nodes come in their order from top to bottom. */
export function flowGraph(tables: TableSummary[], table: TableSummary): FlowGraph {
  const graph: FlowGraph = { nodes: [], links: [] };
  const kept = tableNode(table, COLUMN.table);
  const main = tables.find(({ name }) => name === table.from);
  const others = tables.filter((each) => table.reads.includes(each.name) && each !== main);
  const inputs = neighbours(others, COLUMN.inputs, kept);
  // Lookups go above the rows' own way, so that they do not cross the fates.
  graph.nodes.push(...inputs);

  // Where the rows in come from. A query's rows are its own, and those of no one input.
  let origin: FlowNode | undefined;
  const weight = table.ledger?.rows_in ?? 0;
  if (main) {
    origin = tableNode(main, COLUMN.inputs);
    addSources(graph, main, origin);
  } else if (weight > kept.weight) {
    const detail = counted(weight, "row");
    origin = { ...kept, label: "Rows in", detail, tone: "other", column: COLUMN.query, weight };
  }
  for (const from of inputs) {
    const to = main || !origin ? kept : origin;
    graph.links.push({
      from,
      to,
      weight: main ? Math.min(from.weight, to.weight / 8) : from.weight,
    });
  }
  if (origin) {
    graph.nodes.push(origin);
    graph.links.push({ from: origin, to: kept, weight: kept.weight });
  }

  addSources(graph, table, kept);
  graph.nodes.push(kept);
  const readers = tables.filter((each) => each.reads.includes(table.name) && each !== table);
  for (const to of neighbours(readers, COLUMN.readers, kept)) {
    graph.nodes.push(to);
    graph.links.push({ from: kept, to, weight: kept.weight });
  }
  addFates(graph, table, kept, origin);
  return graph;
}
