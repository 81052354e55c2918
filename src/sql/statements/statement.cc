#include "sql/statements/statement.h"

#include <fmt/format.h>

#include "base/error.h"
#include "base/quote.h"
#include "base/text.h"
#include "sql/statements/parsers.h"

namespace cupel::sql {
namespace {

bool SeesAny(const Cursor& cursor, const std::vector<std::string>& words) {
  return cursor.Peek().kind == Token::Kind::kWord && HasName(words, cursor.Peek().text);
}

std::string SchemaName(Cursor& cursor) { return cursor.DottedName().back(); }

// A statement that is DuckDB's, and lasts as long as the connection.
EngineStatement Local(const std::string& sql) { return {.sql = sql, .gives_rows = false}; }

Statement ParseCreate(Cursor& cursor, const std::string& sql, const TypeReader& read_type) {
  const bool replace = cursor.Take("OR REPLACE");
  if (cursor.Take("SCHEMA") || cursor.Take("NAMESPACE")) {
    const bool if_absent = cursor.Take("IF NOT EXISTS");
    return CreateSchema{.schema = SchemaName(cursor), .if_absent = if_absent};
  }
  if (cursor.Take("TABLE")) {
    CreateTable create = ParseCreateTable(cursor, read_type);
    create.replace = replace;
    if (replace && create.if_absent) {
      throw Error(ErrorKind::kSql, "OR REPLACE and IF NOT EXISTS do not go together");
    }
    return create;
  }
  if (!SeesAny(cursor, {"TEMP", "TEMPORARY", "MACRO", "FUNCTION", "TYPE", "SECRET"})) {
    RefuseSyntax(fmt::format("CREATE {}", Upper(cursor.Peek().text)),
                 "a warehouse keeps schemas and tables; a TEMP VIEW lasts until the command ends");
  }
  cursor.Rest("what to create");
  return Local(sql);
}

Statement ParseDrop(Cursor& cursor, const std::string& sql) {
  if (cursor.Take("SCHEMA") || cursor.Take("NAMESPACE")) {
    DropSchema drop{.if_exists = cursor.Take("IF EXISTS")};
    drop.schema = SchemaName(cursor);
    drop.cascade = !cursor.Take("RESTRICT") && cursor.Take("CASCADE");
    return drop;
  }
  if (cursor.Take("TABLE")) {
    DropTable drop{.if_exists = cursor.Take("IF EXISTS")};
    drop.table = cursor.DottedName();
    if (!cursor.Take("PURGE") && !cursor.Take("CASCADE")) cursor.Take("RESTRICT");
    return drop;
  }
  cursor.Rest("what to drop");
  return Local(sql);
}

Statement ParseComment(Cursor& cursor) {
  const bool column = cursor.Take("COLUMN");
  if (!column) cursor.Expect("TABLE");
  Name name = cursor.DottedName();
  if (column && name.size() < 2) cursor.Fail("a name like schema.table.column");
  cursor.Expect("IS");
  const std::string text = cursor.Take("NULL") ? "" : cursor.String();
  Alteration change = text.empty() ? ChangeProperties{.unset = {"comment"}}
                                   : ChangeProperties{.set = {{"comment", text}}};
  if (column) {
    change = CommentColumn{.path = {name.back()}, .doc = text};
    name.pop_back();
  }
  return AlterTable{.table = std::move(name), .steps = {{std::move(change)}}};
}

std::optional<Statement> ParseShow(Cursor& cursor) {
  if (cursor.Take("CREATE TABLE")) return ShowCreateTable{cursor.DottedName()};
  if (cursor.Take("SCHEMAS")) return EngineStatement{.sql = "FROM cupel.schemata"};
  if (cursor.Take("COLUMNS FROM")) return DescribeTable{cursor.DottedName()};
  if (!cursor.Take("TABLES") && !cursor.Take("ALL TABLES")) return std::nullopt;
  std::string sql = "SELECT table_schema AS schema, table_name AS name FROM cupel.tables";
  if (cursor.Take("FROM") || cursor.Take("IN")) {
    sql += " WHERE lower(table_schema) = lower(" + QuoteText(SchemaName(cursor)) + ")";
  }
  return EngineStatement{.sql = sql};
}

std::optional<Statement> ParseDescribe(Cursor& cursor) {
  cursor.Take("TABLE");
  size_t last = 0;
  while (cursor.Peek(last).IsName() && cursor.Peek(last + 1).Is(".")) last += 2;
  if (!cursor.Peek(last).IsName() || cursor.Peek(last + 1).end != 0) return std::nullopt;
  return DescribeTable{cursor.DottedName()};
}

// Pruning and partitioning take these settings for granted.
Statement ParseSetting(Cursor& cursor, const std::string& sql) {
  if (SeesAny(cursor, {"GLOBAL", "SESSION", "LOCAL"})) cursor.Next();
  const std::string& name = cursor.Peek().text;
  if (HasName({"time", "timezone", "calendar", "default_collation"}, name)) {
    RefuseSyntax("changing " + name, "SQL runs in UTC; use AT TIME ZONE or COLLATE in the query");
  }
  if (HasName({"schema", "search_path"}, name)) RefuseSyntax("changing " + name, "write USE name");
  cursor.Rest("a setting");
  return Local(sql);
}

Statement ParseExplain(Cursor& cursor) {
  std::string prefix = cursor.Take("ANALYZE") ? "EXPLAIN ANALYZE " : "EXPLAIN ";
  if (cursor.Sees("( FORMAT") || cursor.Sees("( ANALYZE")) {
    prefix += "(" + Join(cursor.List("an option"), ", ") + ") ";
  }
  if (SeesAny(cursor, {"INSERT", "UPDATE", "DELETE", "MERGE", "CREATE", "ALTER", "DROP"})) {
    RefuseSyntax("EXPLAIN " + Upper(cursor.Peek().text), "explain the query in it");
  }
  return EngineStatement{.prefix = prefix, .sql = cursor.Rest("a query")};
}

// Empty for a query.
std::optional<Statement> Parse(Cursor& cursor, const std::string& sql,
                               const TypeReader& read_type) {
  if (cursor.Take("CREATE")) return ParseCreate(cursor, sql, read_type);
  if (cursor.Take("DROP")) return ParseDrop(cursor, sql);
  if (cursor.Take("ALTER")) {
    cursor.Expect("TABLE");
    return ParseAlterTable(cursor, read_type);
  }
  if (cursor.Take("COMMENT ON")) return ParseComment(cursor);
  if (cursor.Take("USE")) return UseSchema{SchemaName(cursor)};
  if (cursor.Take("SHOW")) return ParseShow(cursor);
  if (cursor.Take("DESCRIBE") || cursor.Take("DESC")) return ParseDescribe(cursor);
  if (cursor.Take("SET") || cursor.Take("RESET")) return ParseSetting(cursor, sql);
  if (cursor.Take("PRAGMA")) {
    ParseSetting(cursor, sql);
    return std::nullopt;
  }
  if (cursor.Take("EXPLAIN")) return ParseExplain(cursor);
  if (cursor.Take("COPY")) {
    cursor.Until({"FROM", "TO"}, "a table or a query");
    if (cursor.Sees("FROM")) RefuseSyntax("COPY … FROM", "write INSERT INTO table FROM 'file'");
    cursor.Rest("TO");
    return Local(sql);
  }
  const std::string word = Upper(cursor.Peek().text);
  if (SeesAny(cursor, {"BEGIN", "START", "COMMIT", "ROLLBACK", "ABORT", "END"})) {
    RefuseSyntax(word, "each statement commits by itself; MERGE makes several changes at once");
  }
  if (SeesAny(cursor, {"VACUUM", "OPTIMIZE", "CHECKPOINT"})) {
    RefuseSyntax(word, "`cupel maintain` compacts tables and removes what has expired");
  }
  if (SeesAny(cursor, {"GRANT", "REVOKE"})) RefuseSyntax(word, "grants are kept in grants.sql");
  if (SeesAny(cursor, {"ATTACH", "INSTALL", "IMPORT", "EXPORT", "PREPARE"})) {
    RefuseSyntax(word, "read files with read_parquet, read_csv, iceberg_scan or delta_scan");
  }
  return ParseRowChange(cursor);
}

}  // namespace

void RefuseSyntax(const std::string& what, const std::string& hint) {
  throw Error(ErrorKind::kUnsupported, what + " is not supported", hint);
}

std::string TravelUnit(const std::string& word) {
  std::string unit = Lower(word);
  if (unit == "snapshot" || unit == "snapshot_from_id") return "version";
  if (unit == "snapshot_from_timestamp") return "timestamp";
  if (HasName({"version", "timestamp", "run", "tag"}, unit)) return unit;
  throw Error(
      ErrorKind::kSql, fmt::format("a table cannot be read at a \"{}\"", word),
      "write AT (VERSION => id), AT (TIMESTAMP => time), AT (RUN => n) or AT (TAG => 'name')");
}

Statement ParseStatement(const std::string& sql, const TypeReader& read_type) {
  Cursor cursor(sql);
  std::optional<Statement> statement = Parse(cursor, sql, read_type);
  if (!statement) return EngineStatement{.sql = sql};
  cursor.ExpectEnd();
  return *std::move(statement);
}

bool GivesRows(const std::string& sql) {
  const Statement statement = ParseStatement(sql, [](auto&&...) { return Type(); });
  if (const auto* engine = std::get_if<EngineStatement>(&statement)) return engine->gives_rows;
  return std::holds_alternative<DescribeTable>(statement) ||
         std::holds_alternative<ShowCreateTable>(statement);
}

}  // namespace cupel::sql
