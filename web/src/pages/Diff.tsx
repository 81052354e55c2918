// How an environment's tables differ from production's.
import { useData } from "../api";
import { count } from "../format";
import { Card, Empty, Heading, Loaded, TableLink } from "../parts/basics";
import { List, type ListColumn, Rows } from "../parts/tables";
import type { Diff, TableDiff } from "../types";

type Column = TableDiff["columns"][number];
type Rule = TableDiff["rules"][number];

function figure<T>(head: string, value: (item: T) => number): ListColumn<T> {
  return { head, cell: (item) => count(value(item)), kind: "number" };
}

function Details({ diff: { table, columns, rules, samples } }: { diff: TableDiff }) {
  return (
    <>
      {columns.length > 0 && (
        <Card title={`${table}: columns`} flush>
          <List
            label={`Columns of ${table}`}
            items={columns}
            columns={[
              { head: "Column", cell: (column) => column.name },
              { head: "Type before", cell: (column) => column.type_before ?? "none" },
              { head: "Type after", cell: (column) => column.type_after ?? "none" },
              figure("Rows changed", (column: Column) => column.rows_changed),
            ]}
          />
        </Card>
      )}
      {rules.length > 0 && (
        <Card title={`${table}: rules`} flush>
          <List
            label={`Rules of ${table}`}
            items={rules}
            columns={[
              { head: "Rule", cell: (rule) => rule.name },
              figure("Rows before", (rule: Rule) => rule.before),
              figure("Rows after", (rule: Rule) => rule.after),
            ]}
          />
        </Card>
      )}
      {Object.entries(samples).map(([label, grid]) => (
        <Card key={label} title={`${table}: some ${label} rows`} flush>
          <Rows label={`Some ${label} rows of ${table}`} grid={grid} />
        </Card>
      ))}
    </>
  );
}

function Tables({ tables }: { tables: TableDiff[] }) {
  if (tables.length === 0) {
    return (
      <Card>
        <Empty title="No table differs" />
      </Card>
    );
  }
  return (
    <>
      <Card flush>
        <List
          label="Tables that differ"
          items={tables}
          columns={[
            { head: "Table", cell: (diff) => <TableLink table={diff.table} /> },
            figure("Rows before", (diff: TableDiff) => diff.rows_before),
            figure("Added", (diff: TableDiff) => diff.rows_added),
            figure("Removed", (diff: TableDiff) => diff.rows_removed),
            figure("Changed", (diff: TableDiff) => diff.rows_changed),
            figure("Rows after", (diff: TableDiff) => diff.rows_after),
          ]}
        />
      </Card>
      {tables.map((diff) => (
        <Details key={diff.table} diff={diff} />
      ))}
    </>
  );
}

export function DiffPage() {
  const diff = useData<Diff>("diff");
  return (
    <>
      <Heading title="Diff" below="How this environment's tables differ from production's." />
      {diff.data?.behind && (
        <p class="notice warn">Production has taken loads that this environment has not.</p>
      )}
      <Loaded from={diff}>{({ tables }) => <Tables tables={tables} />}</Loaded>
    </>
  );
}
