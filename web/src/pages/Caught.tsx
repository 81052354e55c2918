// The rows that rules quarantined or flagged. The filter is in the address, so it can be shared.
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { address, caughtPage, type Place, pageAt, type Query } from "../address";
import { report, useData } from "../api";
import { capitalised, count, counted } from "../format";
import { Card, Empty, Heading, Loaded } from "../parts/basics";
import { leavesRows, rowsOfRule, runsOf } from "../parts/ledger";
import { Rows } from "../parts/tables";
import type { Caught, Quality, Rule } from "../types";
import { isOurs, isSuspect, reasonsOf, Trace } from "./Trace";

const PAGE = 50;
type Filter = Place["query"];

function Filters(props: { filter: Filter; quality?: Quality; go: (change: Query) => void }) {
  const { filter, quality, go } = props;
  const rules = quality?.rules.filter(leavesRows);
  const submit = (form: HTMLFormElement | null) => {
    if (!form) return;
    const fields = Object.fromEntries(new FormData(form)) as Query;
    go({ ...fields, first: fields.run === filter.run ? filter.first : undefined });
  };
  // The fields keep what is being typed, until the address changes.
  const form = useRef<HTMLFormElement>(null);
  useLayoutEffect(() => {
    for (const [name, value] of [
      ["search", filter.search],
      ["where", filter.where],
    ] as const) {
      const field = form.current?.elements.namedItem(name);
      if (field instanceof HTMLInputElement) field.value = value ?? "";
    }
  }, [filter]);
  const asked = { first: Number(filter.first ?? filter.run), last: Number(filter.run) };
  const others = (quality?.bars ?? []).filter(({ last }) => last !== asked.last);
  const runs = (filter.run ? [...others, asked] : others).toSorted((a, b) => b.last - a.last);
  return (
    <form
      ref={form}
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
          {runs.map((bar) => (
            <option key={bar.last} value={bar.last}>
              {capitalised(runsOf(bar))}
            </option>
          ))}
        </select>
      </label>
      <label>
        Text in any column
        <input type="search" name="search" />
      </label>
      {!report && (
        <label class="grow">
          SQL condition
          <input
            name="where"
            placeholder={rules?.find(({ name }) => name === filter.rule)?.when}
            class="mono"
            spellcheck={false}
          />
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
  // A trace keeps its own row, as a new run may move the others.
  const [traced, trace] = useState<{ caught: Caught; row: number } | null>(null);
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
      <button type="button" class="small" onClick={() => trace({ caught, row })}>
        Trace
      </button>{" "}
      {reasonsOf(grid, row).join(", ")}
      {caught.resolved[row] && <strong> · resolved</strong>}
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
      {traced !== null && <Trace {...traced} rules={rules} onClose={() => trace(null)} />}
    </>
  );
}

function Pager(props: { offset: number; total: number; go: (change: Query) => void }) {
  const { offset, total, go } = props;
  if (report || total <= PAGE) return null;
  const button = (label: string, to: number, disabled: boolean) => (
    <button
      type="button"
      class="small"
      aria-disabled={disabled}
      onClick={() => disabled || go({ offset: to })}
    >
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
  const { rule, run, first, search, where } = query;
  const offset = Number(query.offset) || 0;
  const asked = report ? { rule, run } : { rule, run, first, search, where, offset };
  const loading = useData<Caught>(address(["tables", table, "caught"], asked));
  // The last rows stay while the next load, and with them the button that has the focus.
  const last = useRef<{ data: Caught; offset: number } | undefined>(undefined);
  if (loading.data) last.current = { data: loading.data, offset };
  const caught = { data: last.current?.data, problem: loading.problem };
  const from = last.current?.offset ?? 0;
  const quality = useData<Quality>(address(["tables", table, "quality"])).data;
  const written = quality?.rules.find(({ name }) => name === rule);
  const go = (change: Query) => {
    location.hash = caughtPage(table, { rule, run, first, search, where, ...change });
  };
  const extent = ({ count: all, grid }: Caught) =>
    all > grid.rows.length &&
    (report
      ? `A report holds the first ${PAGE}.`
      : `Showing ${count(from + 1)} to ${count(from + grid.rows.length)}, newest load first.`);
  const bar = first || search || where ? undefined : quality?.bars.find((b) => `${b.last}` === run);
  const then = bar && (rule ? rowsOfRule(bar.ledger, rule) : bar.ledger.quarantined);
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
      {loading.data && then !== undefined && then !== loading.data.count && (
        <p class="notice plain">
          Run {run} counted {counted(then, "row")}. A row is not listed once its file is republished
          or it has another fate, nor when the run only computed it again.
        </p>
      )}
      {!loading.data && !loading.problem && <span hidden aria-busy="true" />}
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
