// A table's charts, each with the table's footnotes under it.
import { useMemo, useState } from "preact/hooks";
import { address, tablePage } from "../address";
import { useData } from "../api";
import { capitalised, count, counted } from "../format";
import { Card, Empty, Failure, Footnotes, Loaded } from "../parts/basics";
import { List, type ListColumn } from "../parts/tables";
import type { ChartData, Charts } from "../types";
import { textOf } from "./options";
import { Plot } from "./Plot";

/** Says what is drawn, and what is left out. */
function describe(chart: ChartData): string {
  const parts = chart.title.startsWith(`${chart.measure} by `) ? [] : [chart.measure];
  if (chart.x.length < chart.x_total) {
    const which = chart.order === "rank" ? "largest" : "last";
    parts.push(`the ${count(chart.x.length)} ${which} of ${count(chart.x_total)}`);
  }
  if (chart.series.length < chart.series_total) {
    parts.push(`the ${count(chart.series.length)} largest of ${count(chart.series_total)}`);
  }
  if (chart.unplaced)
    parts.push(`without ${counted(chart.unplaced, "row")} with no ${chart.x_name}`);
  return parts.join(" · ");
}

function Numbers({ chart }: { chart: ChartData }) {
  const columns = chart.series.map(
    ({ name }, series): ListColumn<number> => ({
      head: name,
      kind: "number",
      cell: (x) => textOf(chart, series, x) ?? "–",
    }),
  );
  const first = { head: chart.x_name, cell: (x: number) => chart.x[x] };
  return (
    <div class="numbers">
      <List label={chart.title} items={[...chart.x.keys()]} columns={[first, ...columns]} />
    </div>
  );
}

/** A table of one row. */
function Figures({ chart, footnotes }: { chart: ChartData; footnotes: string[] }) {
  return (
    <div class="chart whole">
      <Card>
        {chart.x.length === 0 && <Empty title="The table has no rows" />}
        <dl class="totals">
          {chart.series.map(({ name }, i) => (
            <div key={name}>
              <dt>{capitalised(name.replaceAll("_", " "))}</dt>
              <dd>{textOf(chart, i, 0) ?? "–"}</dd>
            </div>
          ))}
        </dl>
        <Footnotes notes={footnotes} />
      </Card>
    </div>
  );
}

/** So that a name keeps its colour from chart to chart, and from run to run. */
function withSeriesByName(chart: ChartData): ChartData {
  if (chart.type === "heatmap" || !chart.series_name) return chart;
  const { compare } = new Intl.Collator("en", { numeric: true });
  return { ...chart, series: chart.series.toSorted((a, b) => compare(a.name, b.name)) };
}

/** Where no two points are joined, a line would be a few dots. */
function withBarsForDots(chart: ChartData): ChartData {
  const joined = chart.series.some(({ values }) =>
    values.some((value, x) => value !== null && (values[x + 1] ?? null) !== null),
  );
  return chart.type === "line" && !joined ? { ...chart, type: "bar" } : chart;
}

function ChartCard(props: { chart: ChartData; footnotes: string[] }) {
  const chart = useMemo(() => withBarsForDots(withSeriesByName(props.chart)), [props.chart]);
  const [numbers, showNumbers] = useState(false);
  const toggle = (
    <button
      type="button"
      class="small"
      aria-pressed={numbers}
      onClick={() => showNumbers(!numbers)}
    >
      Numbers
    </button>
  );
  return (
    <div class={chart.type === "bar" ? "chart" : "chart whole"}>
      <Card title={chart.title} note={describe(chart)} action={toggle}>
        {chart.x.length === 0 && <Empty title="The table has no rows" />}
        {chart.x.length > 0 && (numbers ? <Numbers chart={chart} /> : <Plot chart={chart} />)}
        <Footnotes notes={props.footnotes} />
      </Card>
    </div>
  );
}

function NoChart({ table, built, footnotes }: Charts & { table: string }) {
  return (
    <Card>
      {built ? (
        <Empty title="No chart">
          <code>chart:</code> in the table's file draws one.{" "}
          <a href={`${tablePage(table)}/sample`}>See its rows</a>
        </Empty>
      ) : (
        <Empty title="Not built yet">
          <code>cupel run</code> builds it.
        </Empty>
      )}
      <Footnotes notes={footnotes} />
    </Card>
  );
}

export function TableCharts({ table }: { table: string }) {
  const charts = useData<Charts>(address(["tables", table, "charts"]));
  return (
    <Loaded from={charts}>
      {(data) => (
        <>
          {data.problems.map((problem) => (
            <Failure key={problem.message} problem={problem} />
          ))}
          <div class="charts">
            {data.charts.map((chart, i) => {
              const Shown = chart.type === "figures" ? Figures : ChartCard;
              return <Shown key={i} chart={chart} footnotes={data.footnotes} />;
            })}
            {data.charts.length + data.problems.length === 0 && <NoChart table={table} {...data} />}
          </div>
        </>
      )}
    </Loaded>
  );
}
