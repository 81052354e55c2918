// A query's rows. A download holds the rows of this very answer, and asks the server nothing.
import { download } from "../download";
import { count, counted, duration } from "../format";
import { Card, Empty } from "../parts/basics";
import { Rows } from "../parts/tables";
import type { Answer } from "../types";

const SHOWN_ROWS = 500;

export function Result({ answer, runWhole }: { answer: Answer; runWhole: () => void }) {
  const { grid } = answer;
  const held = grid.rows.length;
  const facts = [
    held > SHOWN_ROWS && `${SHOWN_ROWS} are shown, and a download holds ${count(held)}`,
    duration(answer.duration),
    `read ${count(answer.files_read)} of ${counted(answer.files_total, "file")}`,
  ];
  const buttons = (["csv", "json"] as const).map((kind) => (
    <button key={kind} type="button" class="small" onClick={() => download(grid, kind)}>
      Download {kind.toUpperCase()}
    </button>
  ));
  return (
    <Card
      title={(grid.truncated ? "The first " : "") + counted(held, "row")}
      note={facts.filter(Boolean).join(" · ")}
      action={<div class="actions">{buttons}</div>}
      flush
    >
      {grid.truncated && (
        <p class="more-rows note">
          The result has more rows, and <code>cupel sql --out FILE</code> writes them all.
          {held < answer.most_rows && (
            <button type="button" class="small" onClick={runWhole}>
              Run again for up to {count(answer.most_rows)}
            </button>
          )}
        </p>
      )}
      <Rows label="Result" grid={{ ...grid, rows: grid.rows.slice(0, SHOWN_ROWS) }} />
      {held === 0 && <Empty title="No rows match" />}
    </Card>
  );
}
