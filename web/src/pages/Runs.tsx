import { address, pageAt, runPage } from "../address";
import { report, useData } from "../api";
import { capitalised, count, counted, duration, instant, size, sum } from "../format";
import {
  Card,
  Empty,
  Figure,
  Figures,
  Heading,
  Loaded,
  layerOf,
  Pill,
  Prose,
  RunStatus,
  TableLink,
  Time,
} from "../parts/basics";
import { countOrDash, LEDGER_COLUMNS } from "../parts/ledger";
import { useSession } from "../parts/session";
import { List } from "../parts/tables";
import type { Run, RunSummary, Step } from "../types";

function RunList({ runs }: { runs: RunSummary[] }) {
  if (runs.length === 0) {
    return (
      <Empty title="Nothing has run yet">
        <code>cupel run</code> brings every table up to date.
      </Empty>
    );
  }
  return (
    <List
      label="Runs"
      items={runs}
      columns={[
        {
          head: "Run",
          cell: ({ id, kind }) => <a href={runPage(id)}>{`${capitalised(kind)} ${id}`}</a>,
        },
        { head: "Outcome", cell: ({ status }) => <RunStatus status={status} /> },
        { head: "Started", cell: ({ started_at }) => <Time at={started_at} /> },
        { head: "Took", kind: "number", cell: (run) => duration(run.duration) },
        { head: "Tables", kind: "wide number", cell: ({ tables }) => countOrDash(tables) },
        { head: "Rows in", kind: "wide number", cell: ({ rows_in }) => countOrDash(rows_in) },
        { head: "Quarantined", kind: "wide number", cell: (run) => countOrDash(run.quarantined) },
      ]}
    />
  );
}

export function RunsPage({ before }: { before?: string }) {
  const page = useData<{ runs: RunSummary[]; more: boolean }>(address(["runs"], { before }));
  return (
    <>
      <Heading title="Runs" below="A run publishes all of its tables, or nothing.">
        {before && (
          <a class="button" href="#/runs">
            Newest
          </a>
        )}
        {page.data?.more && !report && (
          <a class="button" href={pageAt(["runs"], { before: page.data.runs.at(-1)?.id })}>
            Older
          </a>
        )}
      </Heading>
      <Loaded from={page}>
        {({ runs }) => (
          <Card flush>
            <RunList runs={runs} />
          </Card>
        )}
      </Loaded>
    </>
  );
}

function workOf({ action, reason, moved_to_silver: out, moved_to_quarantine: into }: Step) {
  const work = [capitalised(action), reason].filter(Boolean).join(": ");
  if (out + into === 0) return work;
  return `${work}; ${counted(out, "row")} out of quarantine, ${count(into)} into it`;
}

function Timeline({ run }: { run: Run }) {
  const percent = (micros: number) => `${Math.max(0, (100 * micros) / Math.max(run.duration, 1))}%`;
  return (
    <ol class="timeline">
      {run.steps.map((step) => (
        <li key={step.table} class={layerOf(step.table)}>
          <div>
            <TableLink table={step.table} />
            <small>{workOf(step)}</small>
          </div>
          <span class="track">
            <i style={{ left: percent(step.start), width: percent(step.duration) }} />
          </span>
          <span class="number">{duration(step.duration)}</span>
        </li>
      ))}
    </ol>
  );
}

function Counts({ steps }: { steps: Step[] }) {
  const caught = steps.flatMap(({ table, ledger }) =>
    (ledger?.rules ?? []).filter(({ rows }) => rows > 0).map((rule) => ({ table, ...rule })),
  );
  return (
    <Card title="Ledger" note="Of the rows that this run took in." flush>
      <List<Step>
        label="Ledger"
        items={steps}
        columns={[
          { head: "Table", cell: ({ table }) => <TableLink table={table} /> },
          ...LEDGER_COLUMNS,
        ]}
      />
      {caught.length > 0 && (
        <ul class="chips" aria-label="Rules that matched">
          {caught.map(({ table, name, rows }) => (
            <li key={table + name}>
              <a href={pageAt(["quality", table])} title={table}>
                {name} <b>{count(rows)}</b>
              </a>
            </li>
          ))}
        </ul>
      )}
    </Card>
  );
}

function Loads({ loads, load_count }: Run) {
  const note = load_count > loads.length && `The first ${loads.length} of ${count(load_count)}.`;
  return (
    <Card title="Loads" note={note} flush>
      <List
        label="Loads"
        items={loads}
        columns={[
          {
            head: "Source",
            cell: ({ source, undone }) => (
              <>
                {source} {undone && <Pill tone="plain">Rolled back</Pill>}
              </>
            ),
          },
          { head: "Table", cell: ({ table }) => <TableLink table={table} /> },
          { head: "Rows", kind: "number", cell: ({ rows }) => count(rows) },
          { head: "Size", kind: "number", cell: ({ bytes }) => size(bytes) },
          {
            head: "SHA-256",
            kind: "wide",
            cell: ({ sha256 }) => sha256 && <code title={sha256}>{sha256.slice(0, 12)}</code>,
          },
        ]}
      />
    </Card>
  );
}

function WhyFailed({ run }: { run: Run }) {
  const session = useSession();
  const lines = session.reads_runs ? [run.error] : ["Reading why needs SELECT on cupel.runs."];
  return (
    <div class="notice bad" role="alert">
      <strong>This run failed, and published nothing</strong>
      {[...lines, ...run.notices].map((line) => (
        <p key={line}>
          <Prose text={line.replace(/^[a-z]+:? /, capitalised)} />
        </p>
      ))}
    </div>
  );
}

function RunBody({ run }: { run: Run }) {
  const failed = run.status === "failed";
  const counts = failed ? [] : run.steps.filter(({ ledger }) => ledger);
  return (
    <>
      {failed ? (
        <WhyFailed run={run} />
      ) : (
        run.notices.map((notice) => (
          <p key={notice} class="notice warn">
            <Prose text={notice} />
          </p>
        ))
      )}
      <Figures>
        <Figure label="Took" value={duration(run.duration)}>
          {duration(run.cpu_time)} of CPU{run.engine && ` on ${run.engine}`}
        </Figure>
        <Figure label="Peak memory" value={size(run.peak_memory)} />
        {!failed && run.kind === "run" && run.rows_in !== null && (
          <Figure label="Rows in" value={count(run.rows_in)}>
            {count(run.quarantined)} quarantined
          </Figure>
        )}
        {!failed && (
          <Figure label="Written" value={size(sum(run.steps.map((step) => step.bytes_written)))}>
            to {counted(run.tables, "table")}
          </Figure>
        )}
      </Figures>
      {run.steps.length > 0 && (
        <Card title="Steps" note={failed && "Their work was discarded."}>
          <Timeline run={run} />
        </Card>
      )}
      {counts.length > 0 && <Counts steps={counts} />}
      {run.loads.length > 0 && <Loads {...run} />}
    </>
  );
}

export function RunPage({ id }: { id: string }) {
  const run = useData<Run>(address(["runs", id]));
  const { data } = run;
  return (
    <>
      <Heading
        title={`${capitalised(data?.kind ?? "run")} ${id}`}
        above={<a href="#/runs">Runs</a>}
        below={
          data && (
            <>
              <RunStatus status={data.status} /> {instant(data.started_at)}
            </>
          )
        }
      >
        {data && data.id > 1 && (
          <a class="button" href={runPage(data.id - 1)}>
            Earlier
          </a>
        )}
        {data && data.id < data.last && (
          <a class="button" href={runPage(data.id + 1)}>
            Later
          </a>
        )}
      </Heading>
      <Loaded from={run}>{(loaded) => <RunBody run={loaded} />}</Loaded>
    </>
  );
}
