// SQL as the editor knows it, with the tables and columns that the role may read.
import type { Completion, CompletionSource } from "@codemirror/autocomplete";
import { PostgreSQL, SQLDialect, sql } from "@codemirror/lang-sql";
import { syntaxTree } from "@codemirror/language";
import type { Extension } from "@codemirror/state";
import { nameOf, schemaOf, sqlName, tableSql } from "../format";
import type { TableColumns } from "../types";

// Short lists: a word that is here cannot be completed as a table's or a column's name.
const DUCKDB = SQLDialect.define({
  ...PostgreSQL.spec,
  caseInsensitiveIdentifiers: true,
  keywords:
    "all and anti as asc asof at between by case cast cross cube desc describe distinct else end " +
    "except exclude exists filter following from full group grouping having ilike in inner " +
    "intersect interval is join lateral left like limit not nulls offset on or order outer over " +
    "partition pivot preceding qualify recursive replace right rollup select semi show summarize " +
    "then try_cast unbounded union unpivot using values when where window with",
  types:
    "bigint blob boolean decimal double float hugeint int integer smallint timestamptz varchar",
});

const column = (name: string, table: string): Completion => ({
  label: name,
  apply: sqlName(name),
  type: "property",
  detail: nameOf(table),
  boost: 2,
});

/** A bare word may be a column of any table that the query names, or a table of any schema. */
function bareNames(tables: TableColumns[]): CompletionSource {
  return (context) => {
    const word = context.matchBefore(/[\p{L}\d_.]*/u);
    const inside = syntaxTree(context.state).resolveInner(context.pos, -1).name;
    if (!word || word.text.includes(".") || /String|Comment|Quoted|Number/.test(inside))
      return null;
    if (word.text === "" && !context.explicit) return null;
    const text = context.state.doc.toString().replaceAll('"', "").toLowerCase();
    const words = new Set(text.split(/[^\p{L}\d_.]+/u));
    const options = tables.flatMap(({ name, columns }) => [
      { label: name, apply: tableSql(name), type: "type" },
      ...(words.has(name.toLowerCase()) ? columns.map((each) => column(each, name)) : []),
    ]);
    return { from: word.from, options, validFor: /^[\p{L}\d_]*$/u };
  };
}

export function language(tables: TableColumns[]): Extension {
  const schema = Object.fromEntries(
    tables.map(({ name, columns }) => [
      `${schemaOf(name)}.${nameOf(name).replaceAll(".", "\\.")}`,
      columns.map((each) => column(each, name)),
    ]),
  );
  return [
    sql({ dialect: DUCKDB, schema, upperCaseKeywords: true }),
    DUCKDB.language.data.of({ autocomplete: bareNames(tables) }),
  ];
}
