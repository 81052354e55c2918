// Where each table stands in the project's graph, and the course of each line. dagre decides.
import { Graph, layout } from "@dagrejs/dagre";
import { wrapped } from "../format";
import type { TableSummary } from "../types";

const LETTERS = 24;
const LETTER_WIDTH = 7.4;
const LINE_HEIGHT = 16;
const LEAST_WIDTH = 110;
const MARGIN = 8;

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

export interface Places {
  /** From left to right, each by its top left corner. */
  boxes: Box[];
  edges: { from: string; to: string; path: string }[];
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

export function placesOf(tables: Pick<TableSummary, "name" | "reads">[]): Places {
  const graph = new Graph();
  const gaps = { nodesep: 10, edgesep: 6, ranksep: 40, marginx: MARGIN, marginy: MARGIN };
  graph.setGraph({ rankdir: "LR", ...gaps });
  const labels = new Map(tables.map(({ name }) => [name, wrapped(name, LETTERS)]));
  const letters = Math.max(...[...labels.values()].flat().map((line) => line.length));
  const width = Math.max(LEAST_WIDTH, Math.ceil(letters * LETTER_WIDTH) + 22);
  for (const [name, lines] of labels) {
    graph.setNode(name, { width, height: (lines.length + 1) * LINE_HEIGHT + 12 });
  }
  for (const { name, reads } of tables) {
    for (const read of reads) {
      const input = labels.has(read) ? read : read.replace(/_quarantine$/, "");
      if (labels.has(input) && input !== name) graph.setEdge(input, name, {});
    }
  }
  layout(graph);

  const boxes = [...labels].map(([name, lines]): Box => {
    const { x, y, height } = graph.node(name);
    return { name, lines, width, height, x: x - width / 2, y: y - height / 2 };
  });
  const edges = graph.edges().map((edge) => {
    const [from, to] = [graph.node(edge.v), graph.node(edge.w)];
    // Every other inner point is where the line passes a column of boxes.
    const passes = (graph.edge(edge).points as Point[])
      .filter((_, i, all) => i % 2 === 0 && i > 0 && i < all.length - 1)
      .flatMap(({ x, y }) => [-1, 1].map((side) => ({ x: x + (side * width) / 2, y })));
    const start = { x: from.x + width / 2, y: from.y };
    const end = { x: to.x - width / 2, y: to.y };
    return { from: edge.v, to: edge.w, path: curve([start, ...passes, end]) };
  });
  const size = graph.graph();
  boxes.sort((a, b) => a.x - b.x || a.y - b.y);
  return { boxes, edges, width: size.width ?? 0, height: size.height ?? 0 };
}
