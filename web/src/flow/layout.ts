// Places a flow graph. A bar is as tall as its rows, and has at least its label's room. A ribbon
// tapers from its share of one bar to its share of the other, since gold sums rows up.
import { sum, wrapped } from "../format";
import type { FlowGraph, FlowLink, FlowNode } from "./graph";

export const BAR_WIDTH = 10;
const TALLEST = 210;
const THINNEST = 2;
const GOLD_HEIGHT = 26;
export const LINE_HEIGHT = 15;
const LETTER_WIDTH = 7.2;
const THIN = 30;
const GAP = 8;
const MAX_RISE = 20;
const LEAST_STEP = 220;
const LAST_LABEL_WIDTH = 240;

export interface Bar {
  node: FlowNode;
  x: number;
  y: number;
  height: number;
  /** Its whole label. The detail follows on a line of its own. */
  lines: string[];
  /** Its label stands over it, where a thin ribbon does not strike it through. */
  above: boolean;
}

export interface Layout {
  bars: Bar[];
  ribbons: { link: FlowLink; path: string }[];
  width: number;
  height: number;
}

const labelHeight = (lines: string[]) => (lines.length + 1) * LINE_HEIGHT + 2;

/** Stacks each column from the top, but keeps a node near the one that feeds it. */
function placeBars(columns: FlowNode[][], links: FlowLink[], step: number): Bar[] {
  const scale = TALLEST / Math.max(1, ...columns.map((c) => sum(c.map((node) => node.weight))));
  const bars: Bar[] = [];
  columns.forEach((column, i) => {
    let top = 0;
    for (const node of column) {
      const height = node.tone === "gold" ? GOLD_HEIGHT : Math.max(THINNEST, node.weight * scale);
      const above = height < THIN && links.some((link) => link.from === node);
      const width = i + 1 < columns.length ? step : LAST_LABEL_WIDTH;
      const lines = wrapped(node.label, Math.floor((width - 30) / LETTER_WIDTH));
      const label = labelHeight(lines);
      const room = above ? height + label : Math.max(height, label);
      const feeders = bars.filter((bar) => links.some((l) => l.from === bar.node && l.to === node));
      const [main] = feeders.sort((a, b) => b.node.weight - a.node.weight || a.y - b.y);
      if (main && node.tone === "gold")
        top = Math.max(top, main.y + (main.height - GOLD_HEIGHT) / 8);
      else if (main && main.node.column > 0) top = Math.max(top, main.y - MAX_RISE);
      const y = top + (above ? label : (room - height) / 2);
      bars.push({ node, x: i * step, y, height, lines, above });
      top += room + GAP;
    }
  });
  return bars;
}

/** The stretch of `bar` that each of its links takes, in the order of their other ends. */
function stretches(bar: Bar, links: FlowLink[], otherY: (link: FlowLink) => number) {
  const total = sum(links.map((link) => link.weight));
  let y = bar.y;
  return links
    .sort((a, b) => otherY(a) - otherY(b))
    .map((link): [FlowLink, [number, number]] => {
      const height = bar.height * (total > 0 ? link.weight / total : 1 / links.length);
      const top = Math.min(y, bar.y + bar.height - 1);
      y += height;
      return [link, [top, Math.max(y, top + 1)]];
    });
}

function ribbonsOf(links: FlowLink[], bars: Bar[]): Layout["ribbons"] {
  const barOf = new Map(bars.map((bar) => [bar.node, bar]));
  const ends = (near: "from" | "to", far: "from" | "to") =>
    new Map(
      bars.flatMap((bar) => {
        const own = links.filter((link) => link[near] === bar.node);
        return stretches(bar, own, (link) => barOf.get(link[far])?.y ?? 0);
      }),
    );
  const starts = ends("from", "to");
  const stops = ends("to", "from");
  return links.map((link) => {
    const [a0, a1] = starts.get(link) ?? [0, 0];
    const [b0, b1] = stops.get(link) ?? [0, 0];
    const left = (barOf.get(link.from)?.x ?? 0) + BAR_WIDTH;
    const right = barOf.get(link.to)?.x ?? 0;
    const mid = (left + right) / 2;
    const there = `M${left},${a0}C${mid},${a0} ${mid},${b0} ${right},${b0}`;
    return { link, path: `${there}V${b1}C${mid},${b1} ${mid},${a1} ${left},${a1}Z` };
  });
}

export function layOut({ nodes, links }: FlowGraph, room: number): Layout {
  const used = [...new Set(nodes.map((node) => node.column))].sort((a, b) => a - b);
  const step = Math.max(LEAST_STEP, (room - LAST_LABEL_WIDTH) / Math.max(used.length - 1, 1));
  const columns = used.map((column) => nodes.filter((node) => node.column === column));
  const bars = placeBars(columns, links, step);
  return {
    bars,
    ribbons: ribbonsOf(links, bars),
    width: (used.length - 1) * step + LAST_LABEL_WIDTH,
    height: Math.max(
      0,
      ...bars.map((bar) => bar.y + (bar.height + Math.max(bar.height, labelHeight(bar.lines))) / 2),
    ),
  };
}
