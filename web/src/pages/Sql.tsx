import { useRef, useState } from "preact/hooks";
import { address, pageAt } from "../address";
import { type Loading, problemOf, request } from "../api";
import { download, type FileKind } from "../download";
import { count, counted, duration, schemaOf, tableSql } from "../format";
import { Card, Empty, Failure, Heading, Loaded, layerOf } from "../parts/basics";
import { useSession } from "../parts/session";
import { Rows } from "../parts/tables";
import type { Answer, Problem } from "../types";

const SHOWN_ROWS = 500;
const DOWNLOADED_ROWS = 100_000;

const ask = (sql: string, limit: number) => request<Answer>(address(["sql"], { limit }), { sql });

function Result({ sql, answer }: { sql: string; answer: Answer }) {
  const { grid } = answer;
  const [problem, setProblem] = useState<Problem>();
  const save = async (kind: FileKind) => {
    try {
      const whole = grid.truncated ? (await ask(sql, DOWNLOADED_ROWS)).grid : grid;
      if (!whole.truncated) return download(whole, kind);
      setProblem({
        message: `The result has over ${count(DOWNLOADED_ROWS)} rows, which is too many to download`,
        hint: "Narrow the query, or use `cupel sql --out FILE`.",
      });
    } catch (error) {
      setProblem(problemOf(error));
    }
  };
  const buttons = (["csv", "json"] as const).map((kind) => (
    <button key={kind} type="button" class="small" onClick={() => save(kind)}>
      Download {kind.toUpperCase()}
    </button>
  ));
  return (
    <>
      {problem && <Failure problem={problem} />}
      <Card
        title={(grid.truncated ? "The first " : "") + counted(grid.rows.length, "row")}
        note={`${duration(answer.duration)} · read ${count(answer.files_read)} of ${counted(answer.files_total, "file")}`}
        action={<div class="actions">{buttons}</div>}
        flush
      >
        <Rows label="Result" grid={grid} />
        {grid.rows.length === 0 && <Empty title="No rows match" />}
      </Card>
    </>
  );
}

function firstQuery(tables: string[]): string {
  const table = tables.find((name) => schemaOf(name) === "gold") ?? tables[0];
  return table ? `SELECT *\nFROM ${tableSql(table)}\nLIMIT 100` : "SELECT 1";
}

export function SqlPage({ initial }: { initial?: string }) {
  const { tables } = useSession();
  const editor = useRef<HTMLTextAreaElement>(null);
  const latest = useRef(0);
  const [result, setResult] = useState<Loading<Answer> & { sql: string }>();
  const run = async () => {
    const sql = editor.current?.value ?? "";
    const turn = ++latest.current;
    history.replaceState(null, "", pageAt(["sql"], { q: sql }));
    setResult({ sql });
    const outcome = await ask(sql, SHOWN_ROWS).then(
      (data) => ({ data }),
      (error) => ({ problem: problemOf(error) }),
    );
    if (turn === latest.current) setResult({ sql, ...outcome });
  };
  const insert = (table: string) => {
    const box = editor.current;
    box?.setRangeText(tableSql(table), box.selectionStart, box.selectionEnd, "end");
    box?.focus();
  };
  return (
    <>
      <Heading
        title="SQL"
        below="One read-only query, in DuckDB's SQL, over the tables you may read."
      />
      <div class="editor card flush">
        <div>
          <textarea
            ref={editor}
            aria-label="Query"
            spellcheck={false}
            defaultValue={initial ?? firstQuery(tables)}
            onKeyDown={(event) =>
              event.key === "Enter" && (event.ctrlKey || event.metaKey) && run()
            }
          />
          <div class="actions">
            <button type="button" class="primary" onClick={run}>
              Run
            </button>
            <span class="note wide">or Ctrl + Enter</span>
          </div>
        </div>
        <ul class="wide" aria-label="Insert a table's name">
          {tables.map((table) => (
            <li key={table}>
              <button
                type="button"
                class={`table-link ${layerOf(table)}`}
                onClick={() => insert(table)}
              >
                {table}
              </button>
            </li>
          ))}
        </ul>
      </div>
      {result && (
        <Loaded from={result}>{(answer) => <Result sql={result.sql} answer={answer} />}</Loaded>
      )}
    </>
  );
}
