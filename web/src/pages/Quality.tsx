// One table's rules over its runs. Each bar leads to the rows behind it.
import { useMemo, useRef } from "preact/hooks";
import { address, caughtPage, pageAt } from "../address";
import { report, useData } from "../api";
import { Plot } from "../charts/Plot";
import { capitalised, counted, schemaOf } from "../format";
import { Card, Empty, Heading, Loaded, Pill, TableLink, type Tone } from "../parts/basics";
import { Faults, useHealth } from "../parts/health";
import {
  Balance,
  countOrDash,
  filterOf,
  leavesRows,
  rowsOfRule,
  runsOf,
  shareOfRule,
} from "../parts/ledger";
import { List } from "../parts/tables";
import type { Bar, ChartData, Overview, Quality, Rule } from "../types";

const SPARKED_RUNS = 12;
const RANGES = [
  ["", "The last 60 runs"],
  ["1", "The last hour"],
  ["24", "The last 24 hours"],
  ["168", "The last 7 days"],
  ["720", "The last 30 days"],
  ["1000000", "All time"],
];
const MINUTE = 60e6;
const DAY = 24 * 60 * MINUTE;
const TONES: Record<Rule["outcome"], Tone> = {
  quarantine: "bad",
  fail: "bad",
  flag: "warn",
  drop: "plain",
  fix: "good",
};

const canOpen = (quality: Quality, rule: Rule) =>
  rule.outcome === "flag" || (rule.outcome === "quarantine" && quality.reads_quarantine);

function labelOf({ grain }: Quality, { last, at }: Bar): string {
  if (grain === 0) return `Run ${last}`;
  if (grain >= DAY) return at.slice(0, 10);
  return grain < MINUTE ? at.slice(11, 19) : `${at.slice(5, 10)} ${at.slice(11, 16)}`;
}

function noteOn({ recounts }: Quality): string {
  const note = "Of the rows that were new. Choose a bar to see its rows.";
  if (recounts.length === 0) return note;
  const runs = `${counted(recounts.length, "run")} that counted every row again`;
  return `${note} Left out: ${runs}, last run ${recounts.at(-1)}.`;
}

function RulesChart({ quality }: { quality: Quality }) {
  const { bars, table } = quality;
  const [rules, chart] = useMemo(() => {
    const shown = quality.rules.filter(leavesRows).sort((a, b) => b.rows - a.rows);
    const data: ChartData = {
      ...{
        type: "bar",
        order: "value",
        title: `Rows caught by each rule, ${quality.grain ? "over time" : "run by run"}`,
      },
      ...{
        measure: "Rows",
        x_name: quality.grain ? "From (UTC)" : "Run",
        series_name: "",
        x_total: 0,
        series_total: 0,
      },
      x: quality.bars.map((bar) => labelOf(quality, bar)),
      series: shown.map(({ name }) => ({
        name,
        values: quality.bars.map(({ ledger }) => rowsOfRule(ledger, name)),
      })),
    };
    return [shown, data] as const;
  }, [quality]);
  if (rules.length === 0) return null;
  const open = (series: number, x: number) => {
    const bar = bars[x];
    if (bar) location.hash = caughtPage(table, { rule: rules[series]?.name, ...filterOf(bar) });
  };
  return (
    <Card title={chart.title} note={noteOn(quality)}>
      {bars.length > 0 ? (
        <Plot chart={chart} stacked onPick={open} />
      ) : (
        <Empty title="No new rows came in this range" />
      )}
    </Card>
  );
}

function Spark({ quality, rule }: { quality: Quality; rule: Rule }) {
  const runs = quality.bars
    .slice(-SPARKED_RUNS)
    .map((of) => ({ of, rows: rowsOfRule(of.ledger, rule.name) }));
  const most = Math.max(1, ...runs.map(({ rows }) => rows));
  return (
    <span class={`spark ${TONES[rule.outcome]}`}>
      {runs.map(({ of, rows }) => {
        const label = `${rule.name} in ${runsOf(of)}: ${counted(rows, "row")}`;
        const bar = (
          <i style={{ height: `${rows > 0 ? Math.max(10, (100 * rows) / most) : 0}%` }} />
        );
        const href = caughtPage(quality.table, { rule: rule.name, ...filterOf(of) });
        return rows > 0 && canOpen(quality, rule) ? (
          <a key={of.last} href={href} title={label} aria-label={label}>
            {bar}
          </a>
        ) : (
          <span key={of.last} role="img" title={label} aria-label={label}>
            {bar}
          </span>
        );
      })}
    </span>
  );
}

function RuleName({ quality, rule }: { quality: Quality; rule: Rule }) {
  const href = caughtPage(quality.table, { rule: rule.name });
  return (
    <>
      <strong>{canOpen(quality, rule) ? <a href={href}>{rule.name}</a> : rule.name}</strong>
      {rule.description && <small>{rule.description}</small>}
    </>
  );
}

function Rules({ quality }: { quality: Quality }) {
  if (quality.rules.length === 0) {
    return (
      <Empty title="This table has no rules">
        <code>rules:</code> in its file says which rows to quarantine, drop, flag or fix.
      </Empty>
    );
  }
  return (
    <List
      label="Rules"
      items={quality.rules}
      columns={[
        { head: "Rule", cell: (rule) => <RuleName quality={quality} rule={rule} /> },
        { head: "When", kind: "wide condition", cell: ({ when }) => when },
        {
          head: "Then",
          kind: "wide",
          cell: ({ outcome }) => <Pill tone={TONES[outcome]}>{capitalised(outcome)}</Pill>,
        },
        { head: "By run", cell: (rule) => <Spark quality={quality} rule={rule} /> },
        { head: "Rows", kind: "number", cell: ({ rows }) => countOrDash(rows) },
        {
          head: "Share",
          kind: "wide number",
          cell: ({ rows }) => shareOfRule(rows, quality.total),
        },
      ]}
    />
  );
}

function TableQuality({ table, hours }: { table: string; hours?: string }) {
  const loading = useData<Quality>(address(["tables", table, "quality"], { hours }));
  return (
    <Loaded from={loading}>
      {(quality) => (
        <>
          <Card
            title={<TableLink table={quality.table} />}
            note="Every row that came in has exactly one fate."
            action={
              quality.reads_quarantine &&
              quality.total.quarantined > 0 && <a href={caughtPage(table)}>Quarantined rows</a>
            }
          >
            <Balance ledger={quality.total} />
          </Card>
          <RulesChart quality={quality} />
          <Card title="Rules" flush>
            <Rules quality={quality} />
          </Card>
        </>
      )}
    </Loaded>
  );
}

export function QualityPage({ table, hours }: { table?: string; hours?: string }) {
  const overview = useData<Overview>("overview");
  const health = useHealth();
  const tables = (overview.data?.tables ?? []).filter(
    ({ name, managed, ledger }) => managed && (schemaOf(name) === "silver" || ledger?.rules.length),
  );
  const [worst] = tables.toSorted(
    (a, b) => (b.ledger?.quarantined ?? 0) - (a.ledger?.quarantined ?? 0),
  );
  // The table that was worst at first stays, though another overtakes it.
  const first = useRef<string | undefined>(undefined);
  first.current ??= worst?.name;
  const shown = table ?? first.current;
  const choose = (name: string) => {
    location.hash = pageAt(["quality", name], { hours });
  };
  const chooseRange = (chosen: string) => {
    location.hash = pageAt(table ? ["quality", table] : ["quality"], { hours: chosen });
  };
  return (
    <>
      <Heading title="Quality" below="What each rule caught, and when.">
        {tables.length > 1 && (
          <label class="field">
            Table
            <select value={shown} onChange={(event) => choose(event.currentTarget.value)}>
              {tables.map(({ name }) => (
                <option key={name}>{name}</option>
              ))}
            </select>
          </label>
        )}
        {shown && !report && (
          <label class="field">
            Range
            <select
              value={hours ?? ""}
              onChange={(event) => chooseRange(event.currentTarget.value)}
            >
              {RANGES.map(([value, label]) => (
                <option key={value} value={value}>
                  {label}
                </option>
              ))}
            </select>
          </label>
        )}
      </Heading>
      {shown && <Faults table={shown} health={health} />}
      {shown ? (
        <TableQuality table={shown} hours={report ? undefined : hours} />
      ) : (
        <Loaded from={overview}>
          {() => (
            <Card>
              <Empty title="No silver tables to show" />
            </Card>
          )}
        </Loaded>
      )}
    </>
  );
}
