import { runPage, tablePage } from "../address";
import { useData } from "../api";
import { Flow, tableToShow } from "../flow/Flow";
import { count, counted, duration, money, schemaOf, share, sum } from "../format";
import { ProjectGraph } from "../graph/ProjectGraph";
import { Card, Empty, Figure, Figures, Heading, Loaded, RunStatus, Time } from "../parts/basics";
import { useSession } from "../parts/session";
import type { Alert, Cost, Overview, RunSummary, TableSummary } from "../types";
import { Answers } from "./Gold";
import { AlertPill, TableList } from "./Tables";

const REFRESH = 15_000;
const LISTED_TABLES = 12;
const LISTED_ALERTS = 20;

function Alerts({ alerts }: { alerts: Alert[] }) {
  if (alerts.length === 0) return null;
  const cut = alerts.length > LISTED_ALERTS && `The newest ${LISTED_ALERTS}`;
  return (
    <Card title={counted(alerts.length, "open alert")} note={cut} flush>
      <ul class="alerts">
        {alerts.slice(0, LISTED_ALERTS).map((alert, i) => (
          <li key={i}>
            <AlertPill alert={alert} />
            <p>{alert.message}</p>
            <span class="note">
              <Time at={alert.opened_at} />
              {alert.run > 0 && <a href={runPage(alert.run)}>Run {alert.run}</a>}
              {alert.run === 0 && alert.table && <a href={tablePage(alert.table)}>{alert.table}</a>}
            </span>
          </li>
        ))}
      </ul>
    </Card>
  );
}

function CostFigure() {
  const { data, problem } = useData<Cost>("cost");
  const label = "Cost this month";
  if (!data) {
    return (
      <Figure label={label} value="–" busy={!problem}>
        {problem?.message}
      </Figure>
    );
  }
  if (data.currency === null) {
    return (
      <Figure label="Run time this month" value={duration(data.wall_time)}>
        Set <code>cost:</code> to price it
      </Figure>
    );
  }
  return (
    <Figure label={label} value={money(data.cost, data.currency)}>
      {counted(data.runs, "run")}
      {data.budget !== null && ` · budget ${money(data.budget, data.currency)}`}
    </Figure>
  );
}

function RowFigures({ tables }: { tables: TableSummary[] }) {
  const ledgers = tables.flatMap((t) => (schemaOf(t.name) === "silver" && t.ledger) || []);
  if (ledgers.length === 0) return null;
  const total = (key: "rows_in" | "kept" | "quarantined") => sum(ledgers.map((l) => l[key]));
  const files = sum(tables.map((table) => table.source_count));
  return (
    <>
      <Figure label="Rows in" value={count(total("rows_in"))}>
        {files > 0 ? `from ${counted(files, "source")}` : `to ${counted(ledgers.length, "table")}`}
      </Figure>
      <Figure label="Kept in silver" value={count(total("kept"))}>
        {share(total("kept"), total("rows_in"))} of rows in
      </Figure>
      <Figure label="Quarantined" value={count(total("quarantined"))}>
        {share(total("quarantined"), total("rows_in"))} ·{" "}
        <a href="#/quality">{total("quarantined") > 0 ? "see why" : "see the rules"}</a>
      </Figure>
    </>
  );
}

function LastRun({ runs }: { runs: RunSummary[] }) {
  const [last] = runs;
  if (!last) return null;
  return (
    <a class="last-run" href={runPage(last.id)}>
      <RunStatus status={last.status} /> Run {last.id} · <Time at={last.started_at} />
    </a>
  );
}

function Body({ tables, alerts, runs, picked }: Overview & { picked?: string }) {
  const session = useSession();
  const managed = tables.filter((table) => table.managed);
  const flows = managed.some((table) => schemaOf(table.name) !== "gold");
  const shown = tableToShow(managed, picked);
  const alerted = (table: TableSummary) => Number(alerts.some((a) => a.table === table.name));
  const cut = tables.length > LISTED_TABLES;
  const listed = cut ? tables.toSorted((a, b) => alerted(b) - alerted(a)) : tables;
  return (
    <>
      {runs.length === 0 && (
        <Card>
          <Empty title="Nothing has run yet">
            Land some files and type <code>cupel run</code>. This page then shows where every row
            went.
          </Empty>
        </Card>
      )}
      {runs.length > 0 && (flows || session.reads_runs) && (
        <Figures>
          <RowFigures tables={tables} />
          <Figure label="Open alerts" value={count(alerts.length)}>
            over {counted(tables.length, "table")}
          </Figure>
          {session.reads_runs && <CostFigure />}
        </Figures>
      )}
      <Alerts alerts={alerts} />
      {flows && shown && <ProjectGraph tables={managed} picked={shown.name} />}
      {runs.length > 0 && flows && shown && <Flow tables={managed} table={shown} />}
      <Card title="Tables" action={cut && <a href="#/tables">All {count(tables.length)}</a>} flush>
        <TableList tables={listed.slice(0, LISTED_TABLES)} alerts={alerts} />
      </Card>
      {!flows && managed.length > 0 && <Answers tables={managed} />}
    </>
  );
}

export function OverviewPage({ picked }: { picked?: string }) {
  const session = useSession();
  const overview = useData<Overview>("overview", REFRESH);
  return (
    <>
      <Heading title={session.project} below={session.description}>
        <LastRun runs={overview.data?.runs ?? []} />
      </Heading>
      <Loaded from={overview}>{(data) => <Body {...data} picked={picked} />}</Loaded>
    </>
  );
}
