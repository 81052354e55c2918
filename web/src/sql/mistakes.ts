// Where in a query an error lies, and what may have been meant. The engine runs a rewritten query,
// so only its parser gives a position. Other errors are placed by the name that they quote.
import { ensureSyntaxTree } from "@codemirror/language";
import type { Diagnostic } from "@codemirror/lint";
import type { EditorState } from "@codemirror/state";
import type { EditorView } from "@codemirror/view";
import { sqlName, tableSql } from "../format";
import type { Problem } from "../types";

interface Span {
  from: number;
  to: number;
}

const PARSE_MILLISECONDS = 200;
const MOST_SUGGESTIONS = 3;
const POINTER = /\n+(LINE \d+: (?:\.\.\.)?)(.*?)(?:\.\.\.)?\n( *)\^/;
const TABLE = /(?:there is no table|may not read|^reading) "?([^\s,:"]+)/;
const NAME = /(?:column named|column|table|with name|argument types) ["']?((?<=")[^"]+|\w+)/gi;

function pointedAt(sql: string, message: string): Span | undefined {
  const end = sql.trimEnd().length;
  if (message.includes("at end of input")) {
    return { from: Math.max(0, sql.search(/\S+\s*$/)), to: end };
  }
  const [, lead = "", line = "", indent = ""] = POINTER.exec(message) ?? [];
  const near = /at or near "(.*)"/.exec(message)?.[1];
  if (!near) return undefined;
  // The pointer counts columns on a screen, so it may stand a little off.
  const start = Math.max(0, sql.indexOf(line));
  const pointed = start + indent.length - lead.length;
  const places = [sql.indexOf(near, pointed), sql.lastIndexOf(near, pointed)].filter((i) => i >= 0);
  const [from] = places.sort((a, b) => Math.abs(a - pointed) - Math.abs(b - pointed));
  return from === undefined ? undefined : { from, to: from + near.length };
}

/** The first place that spells the dotted name, outside strings and comments. */
function placeOf(state: EditorState, parts: string[]): Span | undefined {
  const words: (Span & { text: string })[] = [];
  ensureSyntaxTree(state, state.doc.length, PARSE_MILLISECONDS)?.iterate({
    enter({ name, from, to }) {
      if (!/^(Identifier|QuotedIdentifier|Keyword|Type|Builtin)$/.test(name)) return;
      const text = state.sliceDoc(from, to).replace(/^"|"$/g, "").toLowerCase();
      words.push({ from, to, text });
    },
  });
  for (const [i, { from }] of words.entries()) {
    const last = words[i + parts.length - 1];
    if (last && parts.every((part, j) => words[i + j]?.text === part.toLowerCase())) {
      return { from, to: last.to };
    }
  }
  return undefined;
}

function suggestionsIn(hint = ""): string[] {
  if (!/^(did you mean|candidate (bindings|tables))/i.test(hint)) return [];
  return [...hint.matchAll(/"([^"]+)"/g)].map(([, name]) => name ?? "").slice(0, MOST_SUGGESTIONS);
}

/** Without the engine's drawing of the place, and with its candidates as a question. */
export function plainly({ message, hint }: Problem): Problem {
  const names = suggestionsIn(hint).map((name) => `\`${name}\``);
  const choice = new Intl.ListFormat("en", { type: "disjunction" }).format(names);
  return { message: message.replace(POINTER, ""), hint: choice ? `Did you mean ${choice}?` : hint };
}

export function diagnose(state: EditorState, problem: Problem): Diagnostic[] {
  const table = TABLE.exec(problem.message)?.[1];
  const name = [...problem.message.matchAll(NAME)].at(-1)?.[1];
  const parts = table?.split(".") ?? (name ? [name] : []);
  const span =
    pointedAt(state.doc.toString(), problem.message) ??
    (parts.length > 0 ? placeOf(state, parts) : undefined);
  if (!span) return [];
  // Of `t.fair` only `fair` is marked, so a candidate's own table is left out.
  const spelled = (meant: string) =>
    table ? tableSql(meant) : sqlName(meant.split(".").at(-1) ?? meant);
  const actions = [...new Set(suggestionsIn(problem.hint).map(spelled))].map((insert) => ({
    name: insert,
    apply: (view: EditorView, from: number, to: number) =>
      view.dispatch({ changes: { from, to, insert } }),
  }));
  const message = plainly(problem).message + (actions.length > 0 ? "\nDid you mean" : "");
  return [{ ...span, severity: "error", message, actions }];
}
