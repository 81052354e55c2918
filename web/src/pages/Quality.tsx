// One table's rules over its runs. Each bar leads to the rows behind it.
import { useMemo } from "preact/hooks";
import { address, caughtPage, pageAt } from "../address";
import { useData } from "../api";
import { Plot } from "../charts/Plot";
import { capitalised, counted, schemaOf, share } from "../format";
import { Card, Empty, Heading, Loaded, Pill, TableLink, type Tone } from "../parts/basics";
import { Balance, countOrDash, leavesRows, rowsOfRule } from "../parts/ledger";
import { List } from "../parts/tables";
import type { ChartData, Overview, Quality, Rule } from "../types";

const SPARKED_RUNS = 12;
const TONES: Record<Rule["outcome"], Tone> = {
  quarantine: "bad",
  fail: "bad",
  flag: "warn",
  drop: "plain",
  fix: "good",
};

const canOpen = (quality: Quality, rule: Rule) =>
  rule.outcome === "flag" || (rule.outcome === "quarantine" && quality.reads_quarantine);

function RulesChart({ quality }: { quality: Quality }) {
  const { runs, table } = quality;
  const [rules, chart] = useMemo(() => {
    const shown = quality.rules.filter(leavesRows).sort((a, b) => b.rows - a.rows);
    const data: ChartData = {
      ...{ type: "bar", order: "value", title: "Rows caught by each rule, run by run" },
      ...{ measure: "Rows", x_name: "Run", series_name: "", x_total: 0, series_total: 0 },
      x: quality.runs.map(({ run }) => `Run ${run}`),
      series: shown.map(({ name }) => ({
        name,
        values: quality.runs.map(({ ledger }) => rowsOfRule(ledger, name)),
      })),
    };
    return [shown, data] as const;
  }, [quality]);
  if (rules.length === 0 || runs.length === 0) return null;
  const open = (series: number, x: number) => {
    location.hash = caughtPage(table, { rule: rules[series]?.name, run: runs[x]?.run });
  };
  return (
    <Card
      title={chart.title}
      note="Choose a bar to see its rows. After a change of rules, a run counts every row again."
    >
      <Plot chart={chart} stacked onPick={open} />
    </Card>
  );
}

function Spark({ quality, rule }: { quality: Quality; rule: Rule }) {
  const runs = quality.runs
    .slice(-SPARKED_RUNS)
    .map(({ run, ledger }) => ({ run, rows: rowsOfRule(ledger, rule.name) }));
  const most = Math.max(1, ...runs.map(({ rows }) => rows));
  return (
    <span class={`spark ${TONES[rule.outcome]}`}>
      {runs.map(({ run, rows }) => {
        const label = `${rule.name} in run ${run}: ${counted(rows, "row")}`;
        const bar = (
          <i style={{ height: `${rows > 0 ? Math.max(10, (100 * rows) / most) : 0}%` }} />
        );
        const href = caughtPage(quality.table, { rule: rule.name, run });
        return rows > 0 && canOpen(quality, rule) ? (
          <a key={run} href={href} title={label} aria-label={label}>
            {bar}
          </a>
        ) : (
          <span key={run} role="img" title={label} aria-label={label}>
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
          cell: ({ rows }) => share(rows, quality.total.rows_in),
        },
      ]}
    />
  );
}

function TableQuality({ table }: { table: string }) {
  const loading = useData<Quality>(address(["tables", table, "quality"]));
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

export function QualityPage({ table }: { table?: string }) {
  const overview = useData<Overview>("overview");
  const tables = (overview.data?.tables ?? []).filter(
    ({ name, managed, ledger }) => managed && (schemaOf(name) === "silver" || ledger?.rules.length),
  );
  const [worst] = tables.toSorted(
    (a, b) => (b.ledger?.quarantined ?? 0) - (a.ledger?.quarantined ?? 0),
  );
  const shown = table ?? worst?.name;
  const choose = (name: string) => {
    location.hash = pageAt(["quality", name]);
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
      </Heading>
      {shown ? (
        <TableQuality table={shown} />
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
