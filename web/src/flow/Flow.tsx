// The flow diagram. It is drawn by hand so that each bar is a link, which a keyboard can reach.
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { flowPage } from "../address";
import { Card } from "../parts/basics";
import { Scroller } from "../parts/tables";
import type { TableSummary } from "../types";
import { type FlowGraph, type FlowNode, flowGraph } from "./graph";
import { BAR_WIDTH, type Bar, LINE_HEIGHT, layOut } from "./layout";

function Label({ bar: { node, x, y, height, lines, above } }: { bar: Bar }) {
  const left = above ? x : x + BAR_WIDTH + 8;
  const rise = lines.length * LINE_HEIGHT;
  const first = above ? y - 5 - rise : y + (height - rise) / 2 + 4;
  return (
    <text>
      {[...lines, node.detail].map((line, i) => (
        <tspan
          key={i}
          x={left}
          y={first + i * LINE_HEIGHT}
          class={i < lines.length ? "" : "detail"}
        >
          {line}
        </tspan>
      ))}
    </text>
  );
}

function Diagram({ graph, table }: { graph: FlowGraph; table: string }) {
  const box = useRef<HTMLDivElement>(null);
  const [room, setRoom] = useState(0);
  const [lit, light] = useState<number | null>(null);
  useLayoutEffect(() => {
    const measure = () => setRoom(box.current?.clientWidth ?? 0);
    measure();
    addEventListener("resize", measure);
    return () => removeEventListener("resize", measure);
  }, []);
  const { bars, ribbons, width, height } = layOut(graph, room);
  // A table picked in the graph must be seen to change this, but a search keeps its place.
  const shown = useRef(table);
  useLayoutEffect(() => {
    if (shown.current !== table && !(document.activeElement instanceof HTMLInputElement)) {
      box.current?.parentElement?.scrollIntoView({ block: "nearest" });
    }
    shown.current = table;
  }, [table]);
  // On a narrow screen it opens at the table and its fates.
  useLayoutEffect(() => {
    const own = bars.find(({ node }) => node.label === table);
    box.current?.firstElementChild?.scrollTo((own?.x ?? 0) - room / 4, 0);
  }, [table, room]);
  const isLit = (node: FlowNode) => lit !== null && bars[lit]?.node === node;
  return (
    <div ref={box} class="flow">
      <Scroller label="Flow of rows">
        <svg width={width} height={height + 4} aria-label="Flow of rows">
          {ribbons.map(({ link, path }, i) => (
            <path
              key={i}
              d={path}
              class={`${link.to.tone} ${isLit(link.from) || isLit(link.to) ? "lit" : ""}`}
            />
          ))}
          {bars.map((bar, i) => (
            <a
              key={i}
              href={bar.node.href}
              class={bar.node.tone}
              aria-label={`${bar.node.label}, ${bar.node.detail}`}
              onPointerEnter={() => light(i)}
              onPointerLeave={() => light(null)}
            >
              <rect x={bar.x} y={bar.y} width={BAR_WIDTH} height={bar.height} rx={2} />
              <Label bar={bar} />
            </a>
          ))}
        </svg>
      </Scroller>
    </div>
  );
}

/** The one picked, or else the largest of those that did not keep every row. */
export function tableToShow(tables: TableSummary[], picked?: string): TableSummary | undefined {
  const lost = ({ ledger }: TableSummary) => (ledger ? Number(ledger.rows_in > ledger.kept) : -1);
  const taken = ({ ledger, rows }: TableSummary) => ledger?.rows_in ?? rows ?? 0;
  return (
    tables.find(({ name }) => name === picked) ??
    tables.toSorted((a, b) => lost(b) - lost(a) || taken(b) - taken(a))[0]
  );
}

export function Flow({ tables, table }: { tables: TableSummary[]; table: TableSummary }) {
  const picker = (
    <select
      aria-label="Table of the flow"
      value={table.name}
      onChange={(event) => location.assign(flowPage(event.currentTarget.value))}
    >
      {tables.map(({ name }) => (
        <option key={name}>{name}</option>
      ))}
    </select>
  );
  return (
    <Card
      title="Where every row went"
      note="Over all runs. A row that breaks several rules counts under each."
      action={picker}
    >
      <Diagram table={table.name} graph={flowGraph(tables, table)} />
    </Card>
  );
}
