// How a table is stored: its partitions and its snapshots.
import { count, size } from "../format";
import { Card, Empty, Pill, Time } from "../parts/basics";
import { countOrDash } from "../parts/ledger";
import { List } from "../parts/tables";
import type { Storage } from "../types";

const lastOf = (shown: number, all: number) =>
  shown < all ? ` The last ${count(shown)} of ${count(all)}.` : "";

function Partitions({ partitions, partition_by, partition_count }: Storage) {
  const most = Math.max(...partitions.map(({ bytes }) => bytes));
  const by = partition_by.length > 0 ? `By ${partition_by.join(", ")}.` : "Not partitioned.";
  return (
    <Card title="Files per partition" note={by + lastOf(partitions.length, partition_count)} flush>
      {partitions.length === 0 ? (
        <Empty title="No files" />
      ) : (
        <List
          label="Partitions"
          items={partitions}
          columns={[
            { head: "Partition", cell: ({ label }) => label || "Whole table" },
            { head: "Files", kind: "number", cell: ({ files }) => count(files) },
            { head: "Rows stored", kind: "number", cell: ({ rows }) => count(rows) },
            { head: "Size", kind: "number", cell: ({ bytes }) => size(bytes) },
            {
              head: "Against the largest",
              kind: "wide",
              cell: ({ bytes }) => (
                <i class="meter" style={{ width: `${(100 * bytes) / most}%` }} />
              ),
            },
          ]}
        />
      )}
    </Card>
  );
}

function Snapshots({ snapshots, snapshot_count }: Storage) {
  const note = `AT (VERSION => id) reads any of them.${lastOf(snapshots.length, snapshot_count)}`;
  return (
    <Card title="Snapshots" note={note} flush>
      {snapshots.length === 0 ? (
        <Empty title="No snapshots" />
      ) : (
        <List
          label="Snapshots"
          items={snapshots}
          columns={[
            {
              head: "Snapshot",
              cell: ({ id, current }) => (
                <>
                  <code>{id}</code> {current && <Pill tone="good">Current</Pill>}
                </>
              ),
            },
            { head: "Made", cell: ({ at }) => <Time at={at} /> },
            { head: "Operation", cell: ({ operation }) => operation },
            { head: "Rows added", kind: "number", cell: ({ added }) => countOrDash(added) },
            { head: "Rows removed", kind: "number", cell: ({ removed }) => countOrDash(removed) },
          ]}
        />
      )}
    </Card>
  );
}

export function Files({ storage }: { storage: Storage }) {
  return (
    <>
      <Partitions {...storage} />
      <Snapshots {...storage} />
    </>
  );
}
