import { useState } from "preact/hooks";
import { useData } from "../api";
import { TableCharts } from "../charts/TableCharts";
import { count, nameOf, schemaOf } from "../format";
import { Card, Empty, Heading, Loaded, TableLink, Time } from "../parts/basics";
import { Faults, useHealth } from "../parts/health";
import type { Overview, TableSummary } from "../types";

// Each chart is a query, so a large project gets them a few at a time.
const AT_A_TIME = 6;

export function Answers({ tables }: { tables: TableSummary[] }) {
  const [shown, show] = useState(AT_A_TIME);
  const health = useHealth();
  if (tables.length === 0) {
    return (
      <Card>
        <Empty title="No gold tables to show">
          A file in <code>gold/</code> holds a question and the SQL that answers it.
        </Empty>
      </Card>
    );
  }
  return (
    <>
      {tables.slice(0, shown).map(({ name, about, updated_at }) => (
        <section key={name} class="answer">
          <header>
            <h2>{about || nameOf(name)}</h2>
            <p class="note">
              <TableLink table={name} /> {updated_at && <Time at={updated_at} />}
            </p>
          </header>
          <Faults table={name} health={health} />
          <TableCharts table={name} />
        </section>
      ))}
      {tables.length > shown && (
        <button type="button" onClick={() => show(shown + AT_A_TIME)}>
          Show more of the {count(tables.length)} questions
        </button>
      )}
    </>
  );
}

export function GoldPage() {
  const overview = useData<Overview>("overview");
  return (
    <>
      <Heading title="Gold" below="Each table answers one question, and keeps its footnotes." />
      <Loaded from={overview}>
        {({ tables }) => <Answers tables={tables.filter((t) => schemaOf(t.name) === "gold")} />}
      </Loaded>
    </>
  );
}
