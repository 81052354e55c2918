import type { ComponentChildren } from "preact";
import { address, pageAt } from "../address";
import { report, useData } from "../api";
import { TableCharts } from "../charts/TableCharts";
import { count, counted, size, tableSql } from "../format";
import {
  Card,
  Code,
  Empty,
  Figure,
  Figures,
  Footnotes,
  Heading,
  Loaded,
  TableLink,
  Time,
} from "../parts/basics";
import { Faults, useHealth } from "../parts/health";
import { Rows } from "../parts/tables";
import type { Grid, Storage, Table } from "../types";
import { Columns } from "./TableColumns";
import { Files } from "./TableFiles";

function Sample({ table }: { table: string }) {
  const sample = useData<Grid>(address(["tables", table, "sample"]));
  return (
    <Loaded from={sample}>
      {(grid) => (
        <Card title="Sample" note={`The first ${counted(grid.rows.length, "row")}`} flush>
          <Rows label="Sample rows" grid={grid} />
          {grid.rows.length === 0 && <Empty title="The table has no rows" />}
        </Card>
      )}
    </Loaded>
  );
}

function Codes({ codes }: { codes: [string, string][] }) {
  return codes.map(([title, text]) => (
    <Card key={title} title={title}>
      <Code label={title} text={text} />
    </Card>
  ));
}

function tabsOf(table: Table): [string, string, ComponentChildren][] {
  const { name, storage, definition, snippets } = table;
  const whole = storage && !storage.partial;
  const tabs: [string, string, ComponentChildren][] = [
    ["charts", "Charts", table.has_charts && storage && <TableCharts table={name} />],
    ["columns", "Columns", storage && <Columns table={name} columns={table.columns} />],
    ["sample", "Sample", storage && <Sample table={name} />],
    [
      "definition",
      "Definition",
      definition.length > 0 && <Codes codes={definition.map((d) => [d.file, d.text])} />,
    ],
    ["files", "Files and snapshots", whole && <Files storage={storage} />],
    ["connect", "Connect", whole && <Codes codes={snippets.map((s) => [s.engine, s.code])} />],
  ];
  return tabs.filter(([, , content]) => content);
}

function Neighbours({ label, tables }: { label: string; tables: string[] }) {
  if (tables.length === 0) return null;
  return (
    <div class="neighbours">
      <dt>{label}</dt>
      {tables.map((table) => (
        <dd key={table}>
          <TableLink table={table} />
        </dd>
      ))}
    </div>
  );
}

function Sizes({ storage }: { storage: Storage }) {
  if (storage.partial)
    return (
      <Figure label="Rows" value={count(storage.rows)}>
        that this role may read
      </Figure>
    );
  const current = storage.snapshots.find((snapshot) => snapshot.current);
  return (
    <>
      <Figure label="Rows" value={count(storage.rows)}>
        {current && (
          <>
            changed <Time at={current.at} />
          </>
        )}
      </Figure>
      <Figure label="Stored" value={size(storage.bytes)}>
        in {counted(storage.files, "file")}
      </Figure>
    </>
  );
}

function Body({ table, tab }: { table: Table; tab?: string }) {
  const { name, storage } = table;

  const tabs = tabsOf(table);
  const [open, , content] = tabs.find(([id]) => id === tab) ?? tabs[0] ?? [];
  return (
    <>
      <Figures>
        {storage ? (
          <Sizes storage={storage} />
        ) : (
          <Figure label="Rows" value="Not built">
            <code>cupel run</code> builds it
          </Figure>
        )}
        <Neighbours label="Reads" tables={table.reads} />
        <Neighbours label="Feeds" tables={table.feeds} />
      </Figures>
      <nav class="tabs" aria-label="Parts of the table">
        {tabs.map(([id, label]) => (
          <a
            key={id}
            href={pageAt(["tables", name, id])}
            aria-current={id === open ? "page" : undefined}
          >
            {label}
          </a>
        ))}
      </nav>
      {content}
      {open !== "charts" && <Footnotes notes={table.footnotes} />}
    </>
  );
}

export function TablePage({ name, tab }: { name: string; tab?: string }) {
  const table = useData<Table>(address(["tables", name]));
  const health = useHealth();
  const { data } = table;
  return (
    <>
      <Heading
        title={data?.name ?? name}
        above={<a href="#/tables">Tables</a>}
        below={data && `${data.question} ${data.description}`.trim()}
      >
        {data?.has_quality && (
          <a class="button" href={pageAt(["quality", data.name])}>
            Quality
          </a>
        )}
        {data?.storage && !report && (
          <a class="button" href={pageAt(["sql"], { q: `FROM ${tableSql(data.name)}\nLIMIT 100` })}>
            Query
          </a>
        )}
      </Heading>
      <Faults table={data?.name ?? name} health={health} />
      <Loaded from={table}>{(loaded) => <Body table={loaded} tab={tab} />}</Loaded>
    </>
  );
}
