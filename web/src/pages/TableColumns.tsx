// A table's columns, with their profile and their lineage.
import { address, pageAt } from "../address";
import { useData } from "../api";
import { count, share, shortened } from "../format";
import { Card, Failure, layerOf } from "../parts/basics";
import { countOrDash } from "../parts/ledger";
import { List, type ListColumn } from "../parts/tables";
import type { Column, ColumnName, ColumnProfile, Profile } from "../types";

type Line = Column & Partial<ColumnProfile>;

function Histogram({ bins }: { bins: number[] }) {
  const most = Math.max(...bins);
  return (
    <span class="histogram" aria-hidden="true">
      {bins.map((bin, i) => (
        <i key={i} style={{ height: `${bin && Math.max(6, (100 * bin) / most)}%` }} />
      ))}
    </span>
  );
}

function Range({ min, max }: Line) {
  if (typeof min !== "string" || typeof max !== "string") return countOrDash(null);
  return (
    <span class="range" title={`${min} to ${max}`}>
      <span>{shortened(min, 22)}</span> {min !== max && <span>to {shortened(max, 22)}</span>}
    </span>
  );
}

/** One line for each table. */
function Lineage({ columns }: { columns: ColumnName[] }) {
  return [...new Set(columns.map(({ table }) => table))].map((table) => (
    <div key={table} class="lineage">
      <a class={`table-link ${layerOf(table)}`} href={pageAt(["tables", table, "columns"])}>
        {table}
      </a>{" "}
      {columns.flatMap((each) => (each.table === table ? each.column : [])).join(", ")}
    </div>
  ));
}

function columnsOf(lines: Line[], profiled: number): ListColumn<Line>[] {
  const lineage = (head: string, side: "from" | "feeds"): ListColumn<Line>[] =>
    lines.some((line) => line[side].length > 0)
      ? [{ head, cell: (line) => <Lineage columns={line[side]} /> }]
      : [];
  return [
    {
      head: "Column",
      cell: ({ name, type, doc, personal }) => (
        <>
          <strong>{name}</strong>
          <small>{[type, personal && "personal", doc].filter(Boolean).join(" · ")}</small>
        </>
      ),
    },
    { head: "Shape", kind: "wide", cell: ({ histogram }) => <Histogram bins={histogram ?? []} /> },
    { head: "Range", cell: (line) => <Range {...line} /> },
    {
      head: "Nulls",
      kind: "number",
      cell: ({ nulls }) => (nulls ? share(nulls, profiled) : countOrDash(nulls)),
    },
    {
      head: "Distinct",
      kind: "number",
      cell: ({ distinct }) => countOrDash(distinct || null),
    },
    ...lineage("Made from", "from"),
    ...lineage("Feeds", "feeds"),
  ];
}

export function Columns({ table, columns }: { table: string; columns: Column[] }) {
  const profile = useData<Profile>(address(["tables", table, "profile"]));
  const { rows = 0, profiled = 0 } = profile.data ?? {};
  const lines = columns.map((column, i): Line => ({ ...profile.data?.columns[i], ...column }));
  const basis = profiled < rows ? `the first ${count(profiled)} rows` : "every row";
  return (
    <>
      {profile.problem && <Failure problem={profile.problem} />}
      <Card
        title="Columns"
        note={
          profile.data ? (
            `Profiled over ${basis}. Shapes come from a sample.`
          ) : (
            <span aria-busy={!profile.problem}>
              {profile.problem ? "Not profiled." : "Profiling…"}
            </span>
          )
        }
        flush
      >
        <List label="Columns" items={lines} columns={columnsOf(lines, profiled)} />
      </Card>
    </>
  );
}
