// INSERT, DELETE and UPDATE.
#include <fmt/format.h>

#include "base/quote.h"
#include "base/text.h"
#include "engine/duckdb/types.h"
#include "query/write/row_edit.h"
#include "query/write/statements.h"
#include "query/write/table_writer.h"
#include "sql/statements/cursor.h"

namespace cupel::sql {
namespace {

// The places of the columns that an INSERT fills, in the order of its query's.
std::vector<size_t> FilledColumns(const Table& table, const std::vector<std::string>& names) {
  std::vector<size_t> places;
  for (const std::string& name : names.empty() ? table.schema().Names() : names) {
    const size_t place = ColumnPlace(table, name);
    if (std::ranges::count(places, place) > 0) {
      throw Error(ErrorKind::kSql, fmt::format("column {} is given twice", QuoteName(name)));
    }
    places.push_back(place);
  }
  return places;
}

// A query with all of the table's columns, from one that has those at `places`.
std::string Widened(const Table& table, const std::vector<size_t>& places,
                    const std::string& query) {
  std::vector<std::string> select(table.schema().fields.size(), "NULL");
  std::vector<std::string> names;
  for (const size_t place : places) names.push_back(select[place] = fmt::format("v{}", place));
  return fmt::format("SELECT {} FROM ({}\n) AS v({})", Join(select, ", "), query,
                     Join(names, ", "));
}

void CheckWidth(const Table& table, size_t columns, size_t given) {
  if (columns == given) return;
  throw Error(
      ErrorKind::kSql,
      fmt::format("INSERT gives {} for {} of {}", Counted(static_cast<int64_t>(given), "value"),
                  Counted(static_cast<int64_t>(columns), "column"), table.name().ToString()),
      "name the columns to fill, as in INSERT INTO t (a, b), or insert BY NAME");
}

// The rows of "VALUES (…), (…)" with each value cast to its column's type. Left to itself, DuckDB
// would give a column the one type that all its values share, and round some on the way. Empty for
// any other query.
std::string TypedValues(const Table& table, const std::vector<size_t>& places,
                        const std::string& query) {
  Cursor cursor(query);
  if (!cursor.Take("VALUES")) return {};
  std::vector<std::string> rows;
  do {
    std::vector<std::string> values = cursor.List("a value");
    CheckWidth(table, places.size(), values.size());
    for (size_t i = 0; i < values.size(); ++i) {
      values[i] =
          fmt::format("CAST(({}) AS {})", SameName(values[i], "DEFAULT") ? "NULL" : values[i],
                      duck::SqlType(table.schema().fields[places[i]].type));
    }
    rows.push_back("(" + Join(values, ", ") + ")");
  } while (cursor.Take(",") && !cursor.done());
  return cursor.done() ? "VALUES " + Join(rows, ",\n") : "";
}

std::vector<DataFile> WriteInserted(const Insert& insert, Work& work, Draft& draft,
                                    const Table& table) {
  std::vector<size_t> places = FilledColumns(table, insert.columns);
  const std::string values = insert.by_name ? "" : TypedValues(table, places, insert.query);
  std::string query = values.empty() ? insert.query : values;
  if (!insert.target.with.empty()) query = fmt::format("{}FROM ({})", insert.target.with, query);
  BoundQuery bound = work.Bind(query);
  std::optional<Staged> staged;
  if (!bound.nests) bound = {"FROM " + staged.emplace(work.session, bound).name()};
  if (values.empty()) {
    std::vector<std::string> names;
    for (const duck::ColumnType& column : work.session.Describe(bound.sql)) {
      names.push_back(column.name);
    }
    if (insert.by_name) places = FilledColumns(table, names);
    CheckWidth(table, places.size(), names.size());
  }
  return WriteRows(work, draft, table, Widened(table, places, bound.sql));
}

// "FROM … WHERE …" for an UPDATE or a DELETE.
std::string Matches(const RowEdit& edit, const std::string& from, const std::string& where) {
  return fmt::format("FROM {}{}{}", edit.From(), from.empty() ? "" : ", " + from,
                     where.empty() ? "" : "\nWHERE (" + where + ")");
}

}  // namespace

void Carry(const Insert& statement, Work& work) {
  work.Write(statement.target.table, [&](Draft& draft, const Table& table) {
    const Change change = {
        .operation = statement.overwrite ? Operation::kOverwrite : Operation::kAppend,
        .added = WriteInserted(statement, work, draft, table),
        .remove_all = statement.overwrite,
        .summary = {{kStatementKey, "INSERT"}}};
    QueryResult& result = work.scope.result;
    result.rows_inserted = RowsIn(change.added);
    result.outcome = fmt::format("inserted {} into {}{}", Counted(result.rows_inserted, "row"),
                                 table.name().ToString(),
                                 statement.overwrite ? ", in place of all that it had" : "");
    if (change.added.empty() && !statement.overwrite) return;
    std::optional<Predicate> read;
    if (statement.overwrite || work.ReadsItself()) read.emplace();
    work.Commit(draft, change, read);
  });
}

void Carry(const Delete& statement, Work& work) {
  work.Write(statement.target.table, [&](Draft& draft, const Table& table) {
    RowEdit edit(work, draft, table, statement.target, "delete");
    const std::string matches = Matches(edit, statement.from, statement.where);
    const bool joined = !statement.from.empty();
    int64_t rows = edit.Plan(statement.where.empty() ? "" : "SELECT 1 " + matches, !joined);
    // Even with no file left to read, a condition that does not bind is an error.
    const Staged gone(work.session,
                      work.Bind(fmt::format("{}SELECT {}{} {}", statement.target.with,
                                            joined ? "DISTINCT " : "", edit.Address(), matches)));
    rows += edit.Remove("FROM " + gone.name());
    edit.Commit();
    work.scope.result.rows_deleted = rows;
    work.scope.result.outcome =
        fmt::format("deleted {} from {}", Counted(rows, "row"), table.name().ToString());
  });
}

void Carry(const Update& statement, Work& work) {
  work.Write(statement.target.table, [&](Draft& draft, const Table& table) {
    RowEdit edit(work, draft, table, statement.target, "update");
    std::vector<std::string> values =
        AssignedValues(table, edit.qualifier(), statement.assignments);
    for (size_t i = 0; i < values.size(); ++i) {
      if (values[i].empty()) values[i] = edit.Column(table.schema().fields[i]);
      values[i] += fmt::format(" AS \"cupel${}\"", i);
    }
    const std::string matches = Matches(edit, statement.from, statement.where);
    edit.Plan(statement.where.empty() ? "" : "SELECT 1 " + matches);
    const Staged changed(work.session,
                         work.Bind(fmt::format("{}SELECT {}, {} {}", statement.target.with,
                                               edit.Address(), Join(values, ", "), matches)));
    const int64_t rows = edit.Remove("SELECT #1, #2 FROM " + changed.name());
    if (rows > 0) edit.Add(R"(SELECT * EXCLUDE ("cupel$f", "cupel$p") FROM )" + changed.name());
    edit.Commit();
    work.scope.result.rows_updated = rows;
    work.scope.result.outcome =
        fmt::format("updated {} in {}", Counted(rows, "row"), table.name().ToString());
  });
}

}  // namespace cupel::sql
