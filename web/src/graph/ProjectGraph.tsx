// Every table of the project, and what it reads. Each is a link that picks it for the flow.
import { useMemo, useState } from "preact/hooks";
import { flowPage } from "../address";
import type { Loading } from "../api";
import { count, counted } from "../format";
import { Card, layerOf } from "../parts/basics";
import { faultsOf, kindOf } from "../parts/health";
import type { Fault, Health, TableSummary } from "../types";
import { type Box, type Edge, placesOf } from "./places";
import { useZoom } from "./zoom";

const ZOOM_STEP = 1.3;

/** Whether a line leads to `table` or from it, by any way. */
function lineageOf(table: string, edges: Edge[]) {
  const reach = (near: "from" | "to", far: "from" | "to") => {
    const found = new Set([table]);
    for (const name of found) {
      for (const edge of edges) if (edge[near] === name) found.add(edge[far]);
    }
    return found;
  };
  const [before, after] = [reach("to", "from"), reach("from", "to")];
  return (edge: Edge) => before.has(edge.to) || after.has(edge.from);
}

function Node(props: {
  box: Box;
  table?: TableSummary;
  fault?: Fault;
  picked: boolean;
  dim: boolean;
}) {
  const { name, lines, x, y, width, height } = props.box;
  const { table } = props;
  const rows = table?.updated_at ? counted(table.rows ?? 0, "row") : "not built";
  const [state, tone] = props.fault ? kindOf(props.fault.kind) : [];
  return (
    <a
      href={flowPage(name)}
      class={`node ${layerOf(name)} ${props.dim ? "dim" : ""}`}
      style={{ left: `${x}px`, top: `${y}px`, width: `${width}px`, height: `${height}px` }}
      aria-label={[name, rows, state].filter(Boolean).join(", ")}
      aria-current={props.picked || undefined}
      draggable={false}
    >
      <b>{lines.join("\n")}</b>
      <small>{state ? <strong class={tone}>{state}</strong> : rows}</small>
    </a>
  );
}

export function ProjectGraph(props: {
  tables: TableSummary[];
  picked: string;
  health: Loading<Health>;
}) {
  const { tables, picked, health } = props;
  const shape = JSON.stringify(tables.map(({ name, reads }) => [name, reads]));
  const places = useMemo(() => placesOf(tables), [shape]);
  const { boxes, edges, width, height } = places;
  const zoom = useZoom(
    places,
    boxes.find(({ name }) => name === picked),
  );
  const [sought, seek] = useState("");
  const matching = (text: string) =>
    boxes.filter(({ name }) => name.toLowerCase().includes(text.trim().toLowerCase()));
  const found = matching(sought);
  const show = (box?: Box) => box && zoom.centre(box.x + box.width / 2, box.y + box.height / 2);
  const search = (text: string) => {
    seek(text);
    if (text.trim() === "") zoom.showWhole();
    else show(matching(text)[0]);
  };
  const pickNext = (event: Event) => {
    event.preventDefault();
    const next = found[(found.findIndex(({ name }) => name === picked) + 1) % found.length];
    show(next);
    if (next) location.assign(flowPage(next.name));
  };
  const controls = (
    <form class="actions graph-controls" onSubmit={pickNext}>
      <input
        type="search"
        aria-label="Find a table"
        placeholder="Find a table"
        value={sought}
        onInput={(event) => search(event.currentTarget.value)}
      />
      <button type="button" aria-label="Zoom out" onClick={() => zoom.zoomBy(1 / ZOOM_STEP)}>
        −
      </button>
      <button type="button" aria-label="Zoom in" onClick={() => zoom.zoomBy(ZOOM_STEP)}>
        +
      </button>
      <button type="button" onClick={zoom.showWhole}>
        Fit
      </button>
    </form>
  );
  const note = (
    <span role="status">
      {sought.trim()
        ? `${count(found.length)} of ${counted(boxes.length, "table")} found. Enter picks the next.`
        : `${counted(boxes.length, "table")}. Pick one to see where its rows went.`}
    </span>
  );
  const isLit = lineageOf(picked, edges);
  const byName = new Map(tables.map((table) => [table.name, table]));
  const scaled = (length: number) => `${Math.floor(length * zoom.scale)}px`;
  return (
    <Card title="What reads what" note={note} action={controls}>
      <section aria-label="Graph of tables">
        <div ref={zoom.frame} class="graph" style={{ height: `${zoom.height}px` }} {...zoom.events}>
          <div style={{ width: scaled(width), height: scaled(height), left: `${zoom.inset}px` }}>
            <div style={{ scale: String(zoom.scale) }}>
              <svg width={width} height={height} aria-hidden="true">
                {edges.map((edge) => (
                  <path key={edge.path} d={edge.path} class={isLit(edge) ? "lit" : ""} />
                ))}
              </svg>
              {boxes.map((box) => (
                <Node
                  key={box.name}
                  box={box}
                  table={byName.get(box.name)}
                  fault={faultsOf(health, box.name)[0]}
                  picked={box.name === picked}
                  dim={!found.includes(box)}
                />
              ))}
            </div>
          </div>
        </div>
      </section>
    </Card>
  );
}
