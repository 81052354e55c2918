// INSERT, UPDATE, DELETE and MERGE.
#include <fmt/format.h>

#include "base/error.h"
#include "base/text.h"
#include "sql/statements/parsers.h"

namespace cupel::sql {
namespace {

using Stops = std::initializer_list<std::string_view>;

Target ParseTarget(Cursor& cursor, std::string with) {
  Target target{.with = std::move(with), .table = cursor.DottedName()};
  if (cursor.Sees("AT (")) {
    throw Error(ErrorKind::kSql, "a past version of a table cannot be changed");
  }
  const bool keyword = cursor.Peek().kind == Token::Kind::kWord &&
                       HasName({"SET", "USING", "WHERE", "RETURNING"}, cursor.Peek().text);
  if (cursor.Take("AS") || (cursor.Peek().IsName() && !keyword)) target.alias = cursor.Name();
  return target;
}

std::vector<std::string> ParseNames(Cursor& cursor) {
  std::vector<std::string> names;
  cursor.Expect("(");
  do {
    names.push_back(cursor.Name());
  } while (cursor.Take(","));
  cursor.Expect(")");
  return names;
}

// Columns have no defaults but NULL.
std::string ValueOf(const std::string& text) { return SameName(text, "DEFAULT") ? "NULL" : text; }

void Pair(const std::vector<std::string>& columns, const std::vector<std::string>& values,
          std::vector<Assignment>& assignments) {
  if (!columns.empty() && columns.size() != values.size()) {
    throw Error(ErrorKind::kSql, fmt::format("{} for {}", Counted(std::ssize(values), "value"),
                                             Counted(std::ssize(columns), "column")));
  }
  for (size_t i = 0; i < values.size(); ++i) {
    assignments.push_back({columns.empty() ? Name{} : Name{columns[i]}, ValueOf(values[i])});
  }
}

std::vector<Assignment> ParseAssignments(Cursor& cursor, Stops stops) {
  std::vector<Assignment> assignments;
  do {
    if (cursor.Sees("(")) {
      const std::vector<std::string> columns = ParseNames(cursor);
      cursor.Expect("=");
      cursor.Take("ROW");
      Pair(columns, cursor.List("a value"), assignments);
      continue;
    }
    Name column = cursor.DottedName();
    cursor.Expect("=");
    assignments.push_back({std::move(column), ValueOf(cursor.Until(stops, "a value"))});
  } while (cursor.Take(","));
  return assignments;
}

std::string ParseWhere(Cursor& cursor) {
  return cursor.Take("WHERE") ? cursor.Until({"RETURNING", ";"}, "a condition") : "";
}

[[noreturn]] void RefuseUpsert(const char* what) {
  RefuseSyntax(what, "tables have no keys of their own: use MERGE");
}

Insert ParseInsert(Cursor& cursor, std::string with) {
  if (cursor.Sees("OR")) RefuseUpsert("INSERT OR …");
  Insert insert{.overwrite = cursor.Take("OVERWRITE")};
  if (!insert.overwrite) cursor.Expect("INTO");
  cursor.Take("TABLE");
  insert.target = {.with = std::move(with), .table = cursor.DottedName()};
  insert.by_name = !cursor.Take("BY POSITION") && cursor.Take("BY NAME");
  if (cursor.Sees("(") && cursor.Peek(1).IsName() &&
      (cursor.Peek(2).Is(",") || cursor.Peek(2).Is(")"))) {
    insert.columns = ParseNames(cursor);
  }
  insert.query = cursor.Until({"RETURNING", "ON CONFLICT", ";"}, "VALUES or a query");
  if (cursor.Sees("ON CONFLICT")) RefuseUpsert("ON CONFLICT");
  return insert;
}

Delete ParseDelete(Cursor& cursor, std::string with) {
  cursor.Expect("FROM");
  Delete statement{.target = ParseTarget(cursor, std::move(with))};
  if (cursor.Take("USING")) statement.from = cursor.Until({"WHERE", "RETURNING"}, "a table");
  statement.where = ParseWhere(cursor);
  return statement;
}

Update ParseUpdate(Cursor& cursor, std::string with) {
  Update update{.target = ParseTarget(cursor, std::move(with))};
  cursor.Expect("SET");
  update.assignments = ParseAssignments(cursor, {",", "FROM", "WHERE", "RETURNING"});
  if (cursor.Take("FROM")) update.from = cursor.Until({"WHERE", "RETURNING"}, "a table");
  update.where = ParseWhere(cursor);
  return update;
}

// Reads `*`, BY NAME, BY POSITION or nothing at all, if that is what follows.
bool ParseFill(Cursor& cursor, MergeClause& clause) {
  if (cursor.Take("SET *") || cursor.Take("*") || cursor.Take("BY NAME")) {
    clause.fill = MergeClause::Fill::kByName;
  } else if (cursor.Take("BY POSITION") || cursor.done() || cursor.Sees("WHEN")) {
    clause.fill = MergeClause::Fill::kByPosition;
  }
  return clause.fill != MergeClause::Fill::kListed;
}

void ParseMergeAction(Cursor& cursor, MergeClause& clause) {
  using Action = MergeClause::Action;
  const bool has_target = clause.match != MergeClause::Match::kSourceOnly;
  if (cursor.Take("DO NOTHING")) return;
  if (cursor.Take("ERROR")) {
    clause.action = Action::kError;
    if (!cursor.done() && !cursor.Sees("WHEN"))
      clause.message = cursor.Until({"WHEN"}, "a message");
  } else if (has_target && cursor.Take("DELETE")) {
    clause.action = Action::kDelete;
  } else if (has_target && cursor.Take("UPDATE")) {
    clause.action = Action::kUpdate;
    if (clause.match == MergeClause::Match::kMatched && ParseFill(cursor, clause)) return;
    cursor.Expect("SET");
    clause.assignments = ParseAssignments(cursor, {",", "WHEN", "RETURNING"});
  } else if (!has_target && cursor.Take("INSERT")) {
    clause.action = Action::kInsert;
    if (ParseFill(cursor, clause)) return;
    std::vector<std::string> columns;
    if (cursor.Sees("(")) columns = ParseNames(cursor);
    cursor.Expect("VALUES");
    Pair(columns, cursor.List("a value"), clause.assignments);
  } else {
    cursor.Fail(has_target ? "UPDATE, DELETE or DO NOTHING" : "INSERT or DO NOTHING");
  }
}

MergeClause ParseMergeClause(Cursor& cursor) {
  MergeClause clause;
  if (cursor.Take("NOT MATCHED BY SOURCE")) {
    clause.match = MergeClause::Match::kTargetOnly;
  } else if (cursor.Take("NOT MATCHED BY TARGET") || cursor.Take("NOT MATCHED")) {
    clause.match = MergeClause::Match::kSourceOnly;
  } else {
    cursor.Expect("MATCHED");
  }
  if (cursor.Take("AND")) clause.condition = cursor.Until({"THEN"}, "a condition");
  cursor.Expect("THEN");
  ParseMergeAction(cursor, clause);
  return clause;
}

Merge ParseMerge(Cursor& cursor, std::string with) {
  cursor.Expect("INTO");
  Merge merge{.target = ParseTarget(cursor, std::move(with))};
  cursor.Expect("USING");
  merge.source = cursor.Until({"ON", "USING"}, "a table or a query");
  if (cursor.Take("USING")) {
    merge.using_columns = ParseNames(cursor);
  } else {
    cursor.Expect("ON");
    merge.on = cursor.Until({"WHEN"}, "a condition");
  }
  cursor.Expect("WHEN");
  do {
    merge.clauses.push_back(ParseMergeClause(cursor));
  } while (cursor.Take("WHEN"));
  return merge;
}

std::optional<Statement> Parse(Cursor& cursor) {
  std::string with;
  if (cursor.Sees("WITH")) {
    with =
        cursor.Until({"INSERT", "UPDATE", "DELETE FROM", "MERGE INTO", "SELECT", "FROM"}, "WITH");
    with += '\n';
  }
  if (cursor.Take("INSERT")) return ParseInsert(cursor, with);
  if (cursor.Take("UPDATE")) return ParseUpdate(cursor, with);
  if (cursor.Take("DELETE")) return ParseDelete(cursor, with);
  if (cursor.Take("MERGE")) return ParseMerge(cursor, with);
  if (!cursor.Take("TRUNCATE TABLE") && !cursor.Take("TRUNCATE")) return std::nullopt;
  return Delete{.target = {.table = cursor.DottedName()}};
}

}  // namespace

std::optional<Statement> ParseRowChange(Cursor& cursor) {
  std::optional<Statement> statement = Parse(cursor);
  if (statement && cursor.Sees("RETURNING"))
    RefuseSyntax("RETURNING", "query the table afterwards");
  return statement;
}

}  // namespace cupel::sql
