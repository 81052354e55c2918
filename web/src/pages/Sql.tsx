import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { address, type Place } from "../address";
import { type Loading, problemOf, request, useData } from "../api";
import { schemaOf, tableSql } from "../format";
import { Card, Empty, Heading, Loaded, layerOf, Name } from "../parts/basics";
import { useSession } from "../parts/session";
import { draft, keepDraft, showDraft } from "../sql/draft";
import { Editor } from "../sql/editor";
import { plainly } from "../sql/mistakes";
import { Result } from "../sql/Result";
import type { Answer, TableColumns } from "../types";

function firstQuery(tables: string[]): string {
  const table = tables.find((name) => schemaOf(name) === "gold") ?? tables[0];
  return table ? `SELECT *\nFROM ${tableSql(table)}\nLIMIT 100` : "SELECT 1";
}

type Outcome = (Loading<Answer> & { sql: string }) | "cancelled";

export function SqlPage({ query }: { query: Place["query"] }) {
  const { tables } = useSession();
  const names = useData<{ tables: TableColumns[] }>("columns").data;
  const box = useRef<HTMLDivElement>(null);
  const editor = useRef<Editor>(null);
  const asking = useRef<AbortController>(null);
  const [outcome, setOutcome] = useState<Outcome>();

  const ask = async (sql: string, whole?: "yes") => {
    asking.current?.abort();
    asking.current = new AbortController();
    const { signal } = asking.current;
    showDraft();
    editor.current?.mark(undefined);
    setOutcome({ sql });
    try {
      const data = await request<Answer>(address(["sql"], { whole }), { sql }, signal);
      if (!signal.aborted) setOutcome({ sql, data });
    } catch (error) {
      if (signal.aborted) return;
      if (editor.current?.text === sql) editor.current.mark(problemOf(error));
      setOutcome({ sql, problem: plainly(problemOf(error)) });
    }
  };
  const run = () => ask(editor.current?.text ?? "");
  const cancel = () => {
    asking.current?.abort();
    setOutcome("cancelled");
  };

  useLayoutEffect(() => {
    if (!box.current) return;
    editor.current = new Editor(box.current, { run, changed: keepDraft, left: showDraft });
    return () => {
      asking.current?.abort();
      editor.current?.destroy();
    };
  }, []);
  // `query` is new at each step through the history. A link's query waits for Run.
  useLayoutEffect(() => {
    const sql = query.q ?? draft() ?? firstQuery(tables);
    if (!editor.current || editor.current.text === sql) return;
    editor.current.text = sql;
    asking.current?.abort();
    setOutcome(undefined);
  }, [query]);
  useEffect(() => editor.current?.complete(names?.tables ?? []), [names]);

  const running = typeof outcome === "object" && !outcome.data && !outcome.problem;
  return (
    <>
      <Heading
        title="SQL"
        below="One read-only query, in DuckDB's SQL, over the tables you may read."
      />
      <div class="editor card flush">
        <div>
          <div ref={box} class="mono" />
          <div class="actions">
            <button type="button" class="primary" onClick={run}>
              Run
            </button>
            {running && (
              <button type="button" onClick={cancel}>
                Cancel
              </button>
            )}
            <span class="note wide">Ctrl + Enter runs · Ctrl + Space completes a name</span>
          </div>
        </div>
        <ul class="wide" aria-label="Insert a table's name">
          {tables.map((table) => (
            <li key={table}>
              <button
                type="button"
                class={`table-link ${layerOf(table)}`}
                onClick={() => editor.current?.insert(tableSql(table))}
              >
                <span>
                  <Name text={table} />
                </span>
              </button>
            </li>
          ))}
        </ul>
      </div>
      {outcome === "cancelled" && (
        <Card>
          <Empty title="The query was cancelled" />
        </Card>
      )}
      {typeof outcome === "object" && (
        <Loaded from={outcome}>
          {(answer) => <Result answer={answer} runWhole={() => ask(outcome.sql, "yes")} />}
        </Loaded>
      )}
    </>
  );
}
