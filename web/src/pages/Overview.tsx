import { runPage, tablePage } from "../address";
import { useData } from "../api";
import { Flow, tableToShow } from "../flow/Flow";
import { count, counted, duration, money, schemaOf, share, sum } from "../format";
import { ProjectGraph } from "../graph/ProjectGraph";
import {
  Card,
  Empty,
  Figure,
  Figures,
  Heading,
  Loaded,
  Pill,
  Prose,
  RunStatus,
  Time,
} from "../parts/basics";
import { faultsOf, KindPill, useHealth } from "../parts/health";
import { useSession } from "../parts/session";
import type { Alert, Cost, Overview, TableSummary } from "../types";
import { Answers } from "./Gold";
import { TableList } from "./Tables";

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
            <KindPill kind={alert.kind} />
            <p>
              <Prose text={alert.message} />
            </p>
            <span class="note">
              <Time at={alert.opened_at} />
              {alert.run > 0 && <a href={runPage(alert.run)}>Run {alert.run}</a>}
              {alert.table && <a href={tablePage(alert.table)}>{alert.table}</a>}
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

function RowFigures({ tables, addsUp }: { tables: TableSummary[]; addsUp: boolean }) {
  const landed = tables.filter((table) => table.source_count > 0);
  const ledgers = tables.flatMap(({ ledger }) => ledger ?? []);
  const silver = tables.flatMap((t) => (schemaOf(t.name) === "silver" && t.ledger) || []);
  const kept = sum(silver.map((ledger) => ledger.kept));
  const quarantined = sum(ledgers.map((ledger) => ledger.quarantined));
  const holders = ledgers.filter((ledger) => ledger.quarantined > 0).length;
  return (
    <>
      {landed.length > 0 && (
        <Figure label="Rows in" value={count(sum(landed.map(({ rows }) => rows ?? 0)))}>
          from {counted(sum(landed.map((table) => table.source_count)), "source")}
        </Figure>
      )}
      {addsUp && silver.length > 0 && (
        <Figure label="Kept in silver" value={count(kept)}>
          {share(kept, sum(silver.map((ledger) => ledger.rows_in)))} of the rows it was given
        </Figure>
      )}
      {ledgers.length > 0 && (
        <Figure label="Quarantined" value={count(quarantined)}>
          {holders > 0 && `by ${counted(holders, "table")} · `}
          <a href="#/quality">{holders > 0 ? "see why" : "see the rules"}</a>
        </Figure>
      )}
    </>
  );
}

function LastRun({ runs: [last], resolved }: Overview) {
  if (!last) return null;
  const what = last.status === "failed" ? "failed" : "set a file aside";
  return (
    <a class="last-run" href={runPage(last.id)}>
      {resolved ? <Pill tone="good">Resolved</Pill> : <RunStatus status={last.status} />} Run{" "}
      {last.id} {resolved && what} · <Time at={last.started_at} />
    </a>
  );
}

function Body({ tables, alerts, runs, judges_rows_once, picked }: Overview & { picked?: string }) {
  const session = useSession();
  const managed = tables.filter((table) => table.managed);
  const flows = managed.some((table) => schemaOf(table.name) !== "gold");
  const shown = tableToShow(managed, picked);
  const health = useHealth();
  const faulty = (table: TableSummary) => Number(faultsOf(health, table.name).length > 0);
  const troubled = sum(tables.map(faulty));
  const cut = tables.length > LISTED_TABLES;
  const listed = cut ? tables.toSorted((a, b) => faulty(b) - faulty(a)) : tables;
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
          <RowFigures tables={tables} addsUp={judges_rows_once} />
          <Figure label="Open alerts" value={count(alerts.length)}>
            {troubled > 0
              ? `${count(troubled)} of ${counted(tables.length, "table")} not healthy`
              : `over ${counted(tables.length, "table")}`}
          </Figure>
          {session.reads_runs && <CostFigure />}
        </Figures>
      )}
      <Alerts alerts={alerts} />
      {flows && shown && <ProjectGraph tables={managed} picked={shown.name} health={health} />}
      {runs.length > 0 && flows && shown && <Flow tables={managed} table={shown} />}
      <Card title="Tables" action={cut && <a href="#/tables">All {count(tables.length)}</a>} flush>
        <TableList tables={listed.slice(0, LISTED_TABLES)} health={health} />
      </Card>
      {!flows && managed.length > 0 && <Answers tables={managed} />}
    </>
  );
}

export function OverviewPage({ picked }: { picked?: string }) {
  const session = useSession();
  const overview = useData<Overview>("overview");
  return (
    <>
      <Heading title={session.project} below={session.description}>
        {overview.data && <LastRun {...overview.data} />}
      </Heading>
      <Loaded from={overview}>{(data) => <Body {...data} picked={picked} />}</Loaded>
    </>
  );
}
