// Where each table stands in the project's graph, and the course of each line. dagre decides.
import { Graph, graphlib, layout } from "@dagrejs/dagre";
import { sum, wrapped } from "../format";
import type { TableSummary } from "../types";

/** The letters on a line of a name, and the gap between columns. */
const ROOMY = { length: 28, ranksep: 100 };
const TIGHT = { length: 19, ranksep: 34 };
const FEW_TABLES = 12;
const LETTER_WIDTH = 7.1;
const LINE_HEIGHT = 16;
const LEAST_WIDTH = 110;
const MARGIN = 10;
const PAGE_WIDTH = 1140;

interface Point {
  x: number;
  y: number;
}

export interface Box extends Point {
  name: string;
  /** The whole name. */
  lines: string[];
  width: number;
  height: number;
}

export interface Edge {
  from: string;
  to: string;
  path: string;
}

export interface Places {
  /** From left to right, each by its top left corner. */
  boxes: Box[];
  edges: Edge[];
  width: number;
  height: number;
}

/** Level at each point, so that it leaves and enters a box squarely. */
const curve = (points: Point[]) =>
  points
    .map(({ x, y }, i) => {
      const last = points[i - 1];
      if (!last) return `M${x},${y}`;
      const middle = (last.x + x) / 2;
      return `C${middle},${last.y} ${middle},${y} ${x},${y}`;
    })
    .join("");

/** The sets of tables that lines join, largest first, each laid out by itself. */
function laidOutParts(
  tables: Pick<TableSummary, "name" | "reads">[],
  { length, ranksep }: typeof ROOMY,
): Graph[] {
  const labels = new Map(tables.map(({ name }) => [name, wrapped(name, length)]));
  const letters = Math.max(...[...labels.values()].flat().map((line) => line.length));
  const width = Math.max(LEAST_WIDTH, Math.ceil(letters * LETTER_WIDTH) + 26);
  const whole = new Graph();
  for (const [name, lines] of labels) {
    whole.setNode(name, { lines, width, height: (lines.length + 1) * LINE_HEIGHT + 12 });
  }
  for (const { name, reads } of tables) {
    for (const read of reads) {
      const input = labels.has(read) ? read : read.replace(/_quarantine$/, "");
      if (labels.has(input) && input !== name) whole.setEdge(input, name, {});
    }
  }
  const parts = graphlib.alg.components(whole).sort((a, b) => b.length - a.length);
  return parts.map((names) => {
    const part = whole.filterNodes((name) => names.includes(name));
    const gaps = { nodesep: 10, edgesep: 6, ranksep, marginx: MARGIN, marginy: MARGIN };
    part.setGraph({ rankdir: "LR", ...gaps });
    layout(part);
    return part;
  });
}

function addPart(places: Places, part: Graph, left: number, top: number) {
  for (const name of part.nodes()) {
    const { x, y, lines, width, height } = part.node(name);
    places.boxes.push({
      name,
      lines,
      width,
      height,
      x: left + x - width / 2,
      y: top + y - height / 2,
    });
  }
  for (const edge of part.edges()) {
    const [from, to] = [part.node(edge.v), part.node(edge.w)];
    const half = from.width / 2;
    // Every other inner point is where the line passes a column of boxes.
    const passes = (part.edge(edge).points as Point[])
      .filter((_, i, all) => i % 2 === 0 && i > 0 && i < all.length - 1)
      .flatMap(({ x, y }) => [-half, half].map((side) => ({ x: x + side, y })));
    const points = [{ x: from.x + half, y: from.y }, ...passes, { x: to.x - half, y: to.y }];
    const path = curve(points.map(({ x, y }) => ({ x: left + x, y: top + y })));
    places.edges.push({ from: edge.v, to: edge.w, path });
  }
}

/** Parts stand in rows, like words on a page. */
export function placesOf(tables: Pick<TableSummary, "name" | "reads">[]): Places {
  const roomy = tables.length <= FEW_TABLES ? laidOutParts(tables, ROOMY) : [];
  const fits = roomy.length > 0 && roomy.every((part) => part.graph().width <= PAGE_WIDTH);
  const parts = (fits ? roomy : laidOutParts(tables, TIGHT)).map((part) => ({
    part,
    ...part.graph(),
  }));
  const area = sum(parts.map(({ width, height }) => width * height));
  const room = Math.max(PAGE_WIDTH, Math.sqrt(2 * area), ...parts.map(({ width }) => width));
  const places: Places = { boxes: [], edges: [], width: 0, height: 0 };
  let [left, top] = [0, 0];
  for (const { part, width, height } of parts) {
    if (left + width > room) [left, top] = [0, places.height];
    addPart(places, part, left, top);
    places.width = Math.max(places.width, left + width);
    places.height = Math.max(places.height, top + height);
    left += width + MARGIN;
  }
  places.boxes.sort((a, b) => a.x - b.x || a.y - b.y);
  return places;
}
