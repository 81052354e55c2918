// The flow diagram. It is drawn by hand so that each bar is a link, which a keyboard can reach.
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { count, schemaOf, shortened } from "../format";
import { Card } from "../parts/basics";
import { Scroller } from "../parts/tables";
import type { TableSummary } from "../types";
import { downstream, type FlowNode, flowGraph } from "./graph";
import { BAR_WIDTH, type Bar, layOut } from "./layout";

const MAX_TABLES = 16;
const LETTER_WIDTH = 7;

function Label({ bar: { node, x, y, height, above }, room }: { bar: Bar; room: number }) {
  const letters = Math.floor((room - 22) / LETTER_WIDTH);
  const left = x + BAR_WIDTH + 8;
  return above ? (
    <text x={x} y={y - 6}>
      {shortened(node.label, Math.max(14, letters + 4 - node.detail.length))}
      <tspan class="detail" dx={6}>
        {node.detail}
      </tspan>
    </text>
  ) : (
    <text x={left} y={y + height / 2 - 3}>
      {shortened(node.label, letters)}
      <tspan class="detail" x={left} dy={15}>
        {node.detail}
      </tspan>
    </text>
  );
}

function Diagram({ tables }: { tables: TableSummary[] }) {
  const box = useRef<HTMLDivElement>(null);
  const [room, setRoom] = useState(0);
  const [lit, light] = useState<number | null>(null);
  useLayoutEffect(() => {
    const measure = () => setRoom(box.current?.clientWidth ?? 0);
    measure();
    addEventListener("resize", measure);
    return () => removeEventListener("resize", measure);
  }, []);
  const { bars, ribbons, step, width, height } = layOut(flowGraph(tables), room);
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
              <title>{bar.node.label}</title>
              <rect x={bar.x} y={bar.y} width={BAR_WIDTH} height={bar.height} rx={2} />
              <Label bar={bar} room={Math.min(step, width - bar.x)} />
            </a>
          ))}
        </svg>
      </Scroller>
    </div>
  );
}

/** Of a large project, it shows what one source feeds. */
export function Flow({ tables }: { tables: TableSummary[] }) {
  const [chosen, choose] = useState("");
  const roots = tables.filter(
    (table) => table.reads.length === 0 || schemaOf(table.name) === "bronze",
  );
  const root = roots.find(({ name }) => name === chosen) ?? roots[0];
  const partial = tables.length > MAX_TABLES;
  const reached = partial && root ? downstream(tables, root) : tables;
  const picker = partial && (
    <label class="field">
      From
      <select value={root?.name} onChange={(event) => choose(event.currentTarget.value)}>
        {roots.map(({ name }) => (
          <option key={name}>{name}</option>
        ))}
      </select>
    </label>
  );
  const cut =
    reached.length > MAX_TABLES && ` The nearest ${MAX_TABLES} of ${count(reached.length)} tables.`;
  return (
    <Card
      title="Where every row went"
      note={`From files to gold, over all runs. A row that breaks several rules counts under each.${cut || ""}`}
      action={picker}
    >
      <Diagram tables={reached.slice(0, MAX_TABLES)} />
    </Card>
  );
}
