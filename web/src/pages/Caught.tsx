// The rows that rules quarantined or flagged. The filter is in the address, so it can be shared.
import { useState } from "preact/hooks";
import { address, caughtPage, type Place, pageAt, type Query } from "../address";
import { report, useData } from "../api";
import { count, counted } from "../format";
import { Card, Empty, Heading, Loaded } from "../parts/basics";
import { leavesRows } from "../parts/ledger";
import { Rows } from "../parts/tables";
import type { Caught, Quality, Rule } from "../types";
import { isOurs, isSuspect, reasonsOf, Trace } from "./Trace";

const PAGE = 50;
type Filter = Place["query"];

function Filters(props: { filter: Filter; quality?: Quality; go: (change: Query) => void }) {
  const { filter, quality, go } = props;
  const rules = quality?.rules.filter(leavesRows);
  const submit = (form: HTMLFormElement | null) => {
    if (form) go(Object.fromEntries(new FormData(form)) as Query);
  };
  return (
    <form
      class="filters"
      onSubmit={(event) => {
        event.preventDefault();
        submit(event.currentTarget);
      }}
    >
      <label>
        Rule
        <select
          name="rule"
          value={filter.rule ?? ""}
          onChange={(e) => submit(e.currentTarget.form)}
        >
          <option value="">All quarantined</option>
          {rules?.map(({ name }) => (
            <option key={name} value={name}>
              {name}
            </option>
          ))}
        </select>
      </label>
      <label>
        Run
        <select name="run" value={filter.run ?? ""} onChange={(e) => submit(e.currentTarget.form)}>
          <option value="">All runs</option>
          {quality?.runs.toReversed().map(({ run }) => (
            <option key={run} value={run}>
              Run {run}
            </option>
          ))}
        </select>
      </label>
      <label>
        Text in any column
        <input type="search" name="search" defaultValue={filter.search} />
      </label>
      {!report && (
        <label class="grow">
          SQL condition
          <input name="where" class="mono" spellcheck={false} defaultValue={filter.where} />
        </label>
      )}
      <button type="submit">Filter</button>
    </form>
  );
}

/** A report has one page of rows, and no engine: it searches those. */
function searched(caught: Caught, search = ""): Caught {
  if (!report) return caught;
  const holds = (cell: string | null) => cell?.toLowerCase().includes(search.toLowerCase());
  const rows = caught.grid.rows.filter((row) => row.some(holds));
  return { ...caught, grid: { ...caught.grid, rows } };
}

function CaughtRows({ caught, rules, rule }: { caught: Caught; rules: Rule[]; rule?: Rule }) {
  const [traced, trace] = useState<number | null>(null);
  const { grid } = caught;
  if (grid.rows.length === 0)
    return (
      <Empty title="No rows match">
        These are the rows as they stand now. A republished file or a change of rules takes earlier
        ones away.
      </Empty>
    );
  const marked = (column: string) => rule !== undefined && isSuspect(caught, [rule.name], column);
  // What the rule reads comes first, so that the fault is in view.
  const order = grid.columns
    .map(({ name }, at) => ({ name, at }))
    .filter(({ name }) => !isOurs(name) || name === "_source_file")
    .sort((a, b) => Number(marked(b.name)) - Number(marked(a.name)))
    .map(({ at }) => at);
  const cell = (row: number) => (
    <>
      <button type="button" class="small" onClick={() => trace(row)}>
        Trace
      </button>{" "}
      {reasonsOf(grid, row).join(", ")}
    </>
  );
  return (
    <>
      <Rows
        label="Caught rows"
        grid={grid}
        order={order}
        marked={marked}
        lead={{ head: "Caught by", cell }}
      />
      {traced !== null && (
        <Trace caught={caught} row={traced} rules={rules} onClose={() => trace(null)} />
      )}
    </>
  );
}

function Pager(props: { offset: number; total: number; go: (change: Query) => void }) {
  const { offset, total, go } = props;
  if (report || total <= PAGE) return null;
  const button = (label: string, to: number, disabled: boolean) => (
    <button type="button" class="small" disabled={disabled} onClick={() => go({ offset: to })}>
      {label}
    </button>
  );
  return (
    <div class="actions">
      {button("Previous", Math.max(0, offset - PAGE), offset === 0)}
      {button("Next", offset + PAGE, offset + PAGE >= total)}
    </div>
  );
}

export function CaughtPage({ table, query }: { table: string; query: Filter }) {
  const { rule, run, search, where } = query;
  const offset = Number(query.offset) || 0;
  const asked = report ? { rule, run } : { rule, run, search, where, offset };
  const caught = useData<Caught>(address(["tables", table, "caught"], asked));
  const quality = useData<Quality>(address(["tables", table, "quality"])).data;
  const written = quality?.rules.find(({ name }) => name === rule);
  const go = (change: Query) => {
    location.hash = caughtPage(table, { rule, run, search, where, ...change });
  };
  const extent = ({ count: all, grid }: Caught) =>
    all > grid.rows.length &&
    (report
      ? `A report holds the first ${PAGE}.`
      : `Showing ${count(offset + 1)} to ${count(offset + grid.rows.length)}, newest load first.`);
  return (
    <>
      <Heading
        title={rule ?? "Quarantined rows"}
        above={<a href={pageAt(["quality", table])}>Quality of {table}</a>}
        below={
          written && (
            <>
              {written.description} {written.when && <code>{written.when}</code>}
            </>
          )
        }
      />
      <Filters filter={query} quality={quality} go={go} />
      <Loaded from={caught}>
        {(data) => (
          <Card
            title={`${counted(data.count, "row")} in ${data.table}`}
            note={extent(data)}
            action={<Pager offset={offset} total={data.count} go={go} />}
            flush
          >
            <CaughtRows
              caught={searched(data, search)}
              rules={quality?.rules ?? []}
              rule={written}
            />
          </Card>
        )}
      </Loaded>
    </>
  );
}
