import { useState } from "preact/hooks";
import { type Loading, useData } from "../api";
import { Card, Empty, Heading, Loaded, TableLink, Time } from "../parts/basics";
import { HealthPill, useHealth } from "../parts/health";
import { countOrDash, FateBar } from "../parts/ledger";
import { List, type ListColumn } from "../parts/tables";
import type { Health, Overview, TableSummary } from "../types";

const FATES_COLUMN: ListColumn<TableSummary> = {
  head: "Fates",
  kind: "wide",
  cell: ({ ledger }) => ledger && <FateBar ledger={ledger} />,
};

export function TableList({ tables, health }: { tables: TableSummary[]; health: Loading<Health> }) {
  if (tables.length === 0) return <Empty title="No tables to show" />;
  return (
    <List
      label="Tables"
      items={tables}
      columns={[
        { head: "Table", cell: ({ name }) => <TableLink table={name} /> },
        { head: "About", kind: "wide about", cell: ({ about }) => about },
        { head: "Rows", kind: "number", cell: ({ rows }) => countOrDash(rows) },
        ...(tables.some(({ ledger }) => ledger) ? [FATES_COLUMN] : []),
        {
          head: "Updated",
          kind: "wide",
          cell: ({ updated_at }) => (updated_at ? <Time at={updated_at} /> : countOrDash(null)),
        },
        { head: "Health", cell: (table) => <HealthPill table={table} health={health} /> },
      ]}
    />
  );
}

export function TablesPage() {
  const overview = useData<Overview>("overview");
  const health = useHealth();
  const [search, setSearch] = useState("");
  const matches = ({ name, about }: TableSummary) =>
    `${name} ${about}`.toLowerCase().includes(search.trim().toLowerCase());
  return (
    <>
      <Heading title="Tables">
        <input
          type="search"
          aria-label="Find a table"
          placeholder="Find a table"
          value={search}
          onInput={(event) => setSearch(event.currentTarget.value)}
        />
      </Heading>
      <Loaded from={overview}>
        {({ tables }) => (
          <Card flush>
            <TableList tables={tables.filter(matches)} health={health} />
          </Card>
        )}
      </Loaded>
    </>
  );
}
