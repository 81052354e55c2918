// A chart's data as ECharts options, in the page's own colours.
import type { EChartsCoreOption } from "echarts/core";
import { amount, compact, exact, shortenedApart } from "../format";
import type { ChartData } from "../types";

const COLOURS = 8;
/** Past the page's own colours, each hue is a golden angle from the last, so none repeats. */
const furtherColour = (i: number) =>
  `hsl(${Math.round(i * 137.508) % 360}, 55%, ${[42, 62, 52][i % 3]}%)`;
export const seriesColour = (i: number) => (i < COLOURS ? `var(--series-${i})` : furtherColour(i));
const css = (name: string) => getComputedStyle(document.body).getPropertyValue(name).trim();

/** A mark's value with every digit; null where there is no mark. */
export function textOf(chart: ChartData, series: number, x: number): string | null {
  const line = chart.series[series];
  const text = line?.texts?.[x] ?? line?.values[x] ?? null;
  return text === null ? null : exact(String(text));
}

/** Where every digit would not fit, it says that it is rounded. */
function labelOf(chart: ChartData, x: number, value: number): string {
  const text = textOf(chart, 0, x) ?? "";
  return text.length <= 12 ? text : `≈${Math.abs(value) < 1e6 ? amount(value) : compact(value)}`;
}

export interface Look {
  width: number;
  stacked: boolean;
  clickable: boolean;
}

/** A ranking lies on its side, so that names have room. */
const isRanking = (chart: ChartData) => chart.type === "bar" && chart.order === "rank";

export function heightOf(chart: ChartData): number {
  if (chart.type === "heatmap") return 24 * chart.series.length + 76;
  if (!isRanking(chart)) return 280;
  return 24 + chart.x.length * ((chart.x.length < 6 ? 28 : 16) + 10 * chart.series.length);
}

// Built as elements, so that the data in it is never read as markup.
function tip(title: string, lines: { name: string; value: string | null; colour?: string }[]) {
  const element = (tag: string, ...children: (string | Node)[]) => {
    const made = document.createElement(tag);
    made.append(...children);
    return made;
  };
  const box = element("div", element("strong", title));
  box.className = "tip";
  for (const { name, value, colour } of lines) {
    if (value === null) continue;
    const label = element("span", name);
    if (colour) label.className = "keyed";
    label.style.setProperty("--tone", colour ?? "");
    box.append(element("p", label, element("b", value)));
  }
  return box;
}

/** Labels every so many places, and evenly where that fits: a week of hours gets one a day. */
function labelStep(labels: string[], width: number): number {
  const longest = Math.min(Math.max(...labels.map((label) => label.length)), 20);
  const least = Math.ceil(labels.length / Math.max(1, Math.floor(width / (7 * longest + 24))));
  const even = [24, 12, 7, 6, 4, 3, 2].filter((n) => labels.length % n === 0);
  return (least > 1 && even.findLast((n) => n >= least && n <= 2 * least)) || least;
}

function categoryAxis(labels: string[], axisLabel: object) {
  return {
    type: "category",
    data: labels,
    axisTick: { show: false },
    axisLine: { lineStyle: { color: css("--line") } },
    axisLabel: { color: css("--muted"), ...axisLabel },
  };
}

function within(length: number, labels: string[]) {
  const short = shortenedApart(labels, length);
  return (label: string) => short[labels.indexOf(label)] ?? label;
}

const bottomAxis = (labels: string[], width: number) =>
  categoryAxis(labels, {
    interval: labelStep(labels, width) - 1,
    formatter: within(20, labels),
  });

const sideAxis = (labels: string[], width: number) => ({
  ...categoryAxis(labels, {
    interval: 0,
    color: css("--ink"),
    formatter: within(Math.min(40, Math.floor(width / 19)), labels),
  }),
  inverse: true,
});

function heatMap(chart: ChartData, { width }: Look): EChartsCoreOption {
  const cells = chart.series.flatMap(({ values }, y) =>
    values.flatMap((value, x) => (value === null ? [] : [[x, y, value] as const])),
  );
  const values = cells.map((cell) => cell[2]);
  const min = values.reduce((a, b) => Math.min(a, b), 0);
  const max = values.reduce((a, b) => Math.max(a, b), min + Number.EPSILON);
  const names = chart.series.map(({ name }) => name);
  return {
    grid: { left: 4, right: 12, top: 4, bottom: 44, outerBoundsMode: "same" },
    xAxis: bottomAxis(chart.x, width * 0.7),
    yAxis: sideAxis(names, width),
    visualMap: {
      ...{ min, max, orient: "horizontal", right: 8, bottom: 0, itemWidth: 10, hoverLink: false },
      text: [compact(max), compact(min)],
      textStyle: { color: css("--muted") },
      inRange: { color: [0, 1, 2, 3].map((i) => css(`--heat-${i}`)) },
    },
    tooltip: {
      formatter: ({ value: [x, y] }: { value: [number, number, number] }) =>
        tip(`${names[y]} · ${chart.x[x]}`, [{ name: chart.measure, value: textOf(chart, y, x) }]),
    },
    series: [{ type: "heatmap", data: cells, progressive: 0, cursor: "default" }],
  };
}

// Days with no rows have no place on a category axis, which would hide the gap.
function timeAxis(chart: ChartData, width: number) {
  const times = chart.x.map((text) =>
    Date.parse(
      text.length <= 10 ? text : `${text.slice(0, 23).replace(/\+00$/, "")}Z`.replace(" ", "T"),
    ),
  );
  if (chart.type !== "line" || chart.order !== "time" || times.some(Number.isNaN)) return null;
  // Labels stand at rows' own times, as evenly as those allow.
  const needless = [/ 00:00:00(\+00)?$/, /:00(\+00)?$/, /\+00$/].find((end) =>
    chart.x.every((text) => end.test(text)),
  );
  const labels = chart.x.map((text) => text.replace(needless ?? "", ""));
  const span = (times.at(-1) ?? 0) - (times[0] ?? 0);
  const gap = (span * (7 * Math.max(...labels.map((label) => label.length)) + 50)) / width;
  const customValues: number[] = [];
  for (const time of times) {
    if (time >= (customValues.at(-1) ?? -Infinity) + gap) customValues.push(time);
  }
  const formatter = (time: number) => labels[times.indexOf(time)] ?? "";
  return { times, axis: { ...categoryAxis([], { customValues, formatter }), type: "time" } };
}

/** Time, value and place. The line breaks across a gap many times the usual one. */
function pointsInTime(times: number[], values: (number | null)[]) {
  const gaps = times.map((time, x) => (times[x + 1] ?? time) - time);
  const usual = gaps.toSorted((a, b) => a - b)[Math.floor(gaps.length / 2)] ?? 0;
  return times.flatMap((time, x) => {
    const point = [time, values[x], x];
    return (gaps[x] ?? 0) > 7 * usual ? [point, [time + 1, null, x]] : [point];
  });
}

function barsOrLines(chart: ChartData, { width, stacked, clickable }: Look): EChartsCoreOption {
  const ranking = isRanking(chart);
  const time = timeAxis(chart, width);
  const labelled = ranking && chart.series.length === 1;
  const valueAxis = {
    type: "value",
    show: !labelled,
    splitNumber: 4,
    minInterval: chart.series.every(({ values }) => values.every((v) => !v || v % 1 === 0)) ? 1 : 0,
    axisLabel: { color: css("--muted"), formatter: compact, hideOverlap: true },
    splitLine: { lineStyle: { color: css("--line") } },
  };
  const series = chart.series.map(({ values }, i) => ({
    type: chart.type,
    data: time ? pointsInTime(time.times, values) : values,
    color: i < COLOURS ? css(`--series-${i}`) : furtherColour(i),
    cursor: clickable ? "pointer" : "default",
    stack: stacked ? "all" : undefined,
    barMaxWidth: ranking ? 28 : 96,
    barCategoryGap: "28%",
    itemStyle: { borderRadius: stacked ? 0 : 2 },
    showSymbol: chart.x.length < 32 || values.includes(null),
    symbol: "circle",
    symbolSize: chart.x.length < 32 ? 6 : 3,
    label: {
      show: labelled,
      position: "right",
      color: css("--muted"),
      formatter: (mark: { dataIndex: number; value: number }) =>
        labelOf(chart, mark.dataIndex, mark.value),
    },
  }));
  const formatter = ([mark]: { dataIndex: number; data: number[] }[]) => {
    const x = (time ? mark?.data[2] : mark?.dataIndex) ?? 0;
    const lines = chart.series.map(({ name }, i) => ({
      name: chart.series.length > 1 ? name : chart.measure,
      value: textOf(chart, i, x),
      colour: seriesColour(i),
    }));
    return tip(chart.x[x] ?? "", lines);
  };
  return {
    grid: { left: 4, right: labelled ? 92 : 12, top: 12, bottom: 4, outerBoundsMode: "same" },
    xAxis: ranking ? valueAxis : (time?.axis ?? bottomAxis(chart.x, width - 50)),
    yAxis: ranking ? sideAxis(chart.x, width) : valueAxis,
    tooltip: { trigger: "axis", axisPointer: { type: time ? "line" : "none" }, formatter },
    series,
  };
}

export function chartOption(chart: ChartData, look: Look): EChartsCoreOption {
  const option = chart.type === "heatmap" ? heatMap(chart, look) : barsOrLines(chart, look);
  const box = { confine: true, backgroundColor: css("--card"), borderColor: css("--line") };
  return {
    ...option,
    animation: false,
    useUTC: true,
    textStyle: { fontFamily: css("--sans") },
    tooltip: { ...box, ...(option.tooltip as object) },
  };
}
