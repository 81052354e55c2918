import { useState } from "preact/hooks";
import { useData } from "../api";
import { Card, Empty, Heading, Loaded, Pill, TableLink, Time } from "../parts/basics";
import { countOrDash, FateBar } from "../parts/ledger";
import { List, type ListColumn } from "../parts/tables";
import type { Alert, Overview, TableSummary } from "../types";

const ALERT_LABELS: Record<string, string> = {
  run_failed: "Run failed",
  set_aside: "File set aside",
  quarantine: "Much quarantined",
  unmapped: "New column",
  warning: "Warning",
  stale: "Stale",
  budget: "Over budget",
};

export function AlertPill({ alert: { kind } }: { alert: Alert }) {
  return <Pill tone={kind === "run_failed" ? "bad" : "warn"}>{ALERT_LABELS[kind] ?? kind}</Pill>;
}

function Health({ table, alerts }: { table: TableSummary; alerts: Alert[] }) {
  if (table.unreadable) return <Pill tone="bad">Unreadable</Pill>;
  const alert = alerts.find((each) => each.table === table.name);
  if (alert) return <AlertPill alert={alert} />;
  if (!table.managed) return <Pill tone="plain">Outside the pipeline</Pill>;
  return table.updated_at ? <Pill tone="good">Healthy</Pill> : <Pill tone="plain">Not built</Pill>;
}

const FATES_COLUMN: ListColumn<TableSummary> = {
  head: "Fates",
  kind: "wide",
  cell: ({ ledger }) => ledger && <FateBar ledger={ledger} />,
};

export function TableList({ tables, alerts }: { tables: TableSummary[]; alerts: Alert[] }) {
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
        { head: "Health", cell: (table) => <Health table={table} alerts={alerts} /> },
      ]}
    />
  );
}

export function TablesPage() {
  const overview = useData<Overview>("overview");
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
        {({ tables, alerts }) => (
          <Card flush>
            <TableList tables={tables.filter(matches)} alerts={alerts} />
          </Card>
        )}
      </Loaded>
    </>
  );
}
