// MERGE. The source is computed once and kept. Each kind of clause is then one query, in which only
// the tables that it may name are in scope. Each query gives the same columns: a target row's
// address, a source row's number, what to do, and the new values.
#include <fmt/format.h>

#include <algorithm>
#include <list>

#include "base/quote.h"
#include "base/text.h"
#include "engine/duckdb/types.h"
#include "query/write/row_edit.h"
#include "query/write/statements.h"
#include "sql/syntax.h"

namespace cupel::sql {
namespace {

using syntax::Node;
using syntax::Role;
using Action = MergeClause::Action;
using Match = MergeClause::Match;

constexpr const char* kSourceRow = R"("cupel$source_row")";
constexpr const char* kOwnColumns = R"("cupel$f", "cupel$p", "cupel$s", "cupel$action")";

void Conjuncts(const Node& condition, std::vector<const Node*>& found) {
  if (condition.kind != Node::Kind::kAnd) return found.push_back(&condition);
  for (const Node& term : condition.children) Conjuncts(term, found);
}

// The column that an expression is, if it is one of the table called `qualifier`.
std::string ColumnOf(const Node& expression, const std::string& qualifier) {
  const std::vector<std::string>& name = expression.name;
  const bool qualified = expression.kind == Node::Kind::kColumn && name.size() == 2;
  return qualified && SameName(name[0], qualifier) ? name[1] : "";
}

const Node& FromOf(const Node& query) { return *query.Children(Role::kFrom).at(0); }

class Merger {
 public:
  Merger(const Merge& merge, Work& work, Draft& draft, const Table& table)
      : merge_(merge),
        work_(work),
        table_(table),
        edit_(work, draft, table, merge.target, "merge") {}

  void Run() {
    StageSource();
    const std::string join =
        fmt::format("FROM {} JOIN {} {}", edit_.From(), source_,
                    merge_.on.empty() ? "USING (" + QuoteNames(merge_.using_columns) + ")"
                                      : "ON (" + merge_.on + ")");
    edit_.Plan(Has(Match::kTargetOnly) ? "" : "SELECT 1 " + join + KeyRanges(join));

    const std::string matched = Stage(Match::kMatched, edit_.Address(), kSourceRow, join);
    std::string all = "FROM " + matched;
    if (Has(Match::kSourceOnly)) {
      all += " UNION ALL FROM " +
             Stage(Match::kSourceOnly, R"(NULL AS "cupel$f", NULL AS "cupel$p")", kSourceRow,
                   fmt::format(R"(FROM {} ANTI JOIN {} AS "cupel$m" ON "cupel$m"."cupel$s" = {})",
                               source_, matched, kSourceRow));
    }
    if (Has(Match::kTargetOnly)) {
      all += " UNION ALL FROM " +
             Stage(Match::kTargetOnly, edit_.Address(), "NULL",
                   fmt::format(R"(FROM {} ANTI JOIN {} AS "cupel$m" ON "cupel$m"."cupel$f" = )"
                               R"("cupel$file" AND "cupel$m"."cupel$p" = "cupel$pos")",
                               edit_.From(), matched));
    }
    Apply("(" + all + ")");
  }

 private:
  bool Has(Match match) const {
    return std::ranges::count(merge_.clauses, match, &MergeClause::match) > 0;
  }

  void StageSource() {
    const std::string query = fmt::format("{}SELECT *, row_number() OVER () AS {} FROM {}",
                                          merge_.target.with, kSourceRow, merge_.source);
    const auto parsed = work_.binder.Parse(query, work_.scope.params);
    if (!parsed->tree) throw Error(ErrorKind::kSql, "a PIVOT in a MERGE must list its values");
    const Node& from = FromOf(*parsed->tree);
    alias_ = from.alias;
    if (alias_.empty() && from.kind == Node::Kind::kTable) alias_ = from.name.back();
    if (alias_.empty()) alias_ = "source";
    const std::string& name = staged_.emplace_back(work_.session, work_.Bind(query)).name();
    source_ = name + " AS " + QuoteName(alias_);
    columns_ = work_.session.Describe("FROM " + name);
    columns_.pop_back();
  }

  // The target's and the source's columns that the join sets equal.
  std::vector<std::pair<std::string, std::string>> Keys(const std::string& join) const {
    std::vector<std::pair<std::string, std::string>> keys;
    for (const std::string& column : merge_.using_columns) keys.emplace_back(column, column);
    const auto parsed =
        work_.binder.Parse(merge_.target.with + "SELECT 1 " + join, work_.scope.params);
    if (merge_.on.empty() || !parsed->tree) return keys;
    std::vector<const Node*> tests;
    for (const Node* on : FromOf(*parsed->tree).Children(Role::kCondition)) Conjuncts(*on, tests);
    for (const Node* test : tests) {
      if (!test->equality) continue;
      for (const size_t side : {0, 1}) {
        keys.emplace_back(ColumnOf(test->children.at(side), edit_.qualifier()),
                          ColumnOf(test->children.at(1 - side), alias_));
      }
    }
    return keys;
  }

  // " WHERE …": a target row can match only if its keys lie within the source's.
  std::string KeyRanges(const std::string& join) const {
    if (HasWord(merge_.target.with + merge_.source, "COLLATE")) return {};
    std::vector<std::string> ranges;
    for (const auto& [target, source] : Keys(join)) {
      const Field* field = table_.schema().Find(target);
      const auto column = std::ranges::find_if(
          columns_, [&](const duck::ColumnType& each) { return SameName(each.name, source); });
      if (field == nullptr || field->type.nested() || column == columns_.end()) continue;
      // Text sorts otherwise than what it is cast to.
      if ((column->type == "VARCHAR") != (field->type.id == TypeId::kString)) continue;
      const Rows ends = work_.session.Query(fmt::format(
          "SELECT min({0})::VARCHAR, max({0})::VARCHAR FROM {1}", QuoteName(source), source_));
      const std::string both = ends.Text(0, 0) + ends.Text(0, 1);
      if (!ends.cells[0][0] || both.find('\0') != std::string::npos) continue;
      ranges.push_back(fmt::format("{0} BETWEEN CAST({1} AS {3}) AND CAST({2} AS {3})",
                                   edit_.Column(*field), QuoteText(ends.Text(0, 0)),
                                   QuoteText(ends.Text(0, 1)), column->type));
    }
    return ranges.empty() ? "" : " WHERE " + Join(ranges, " AND ");
  }

  std::vector<Assignment> AssignmentsOf(const MergeClause& clause) const {
    std::vector<Assignment> assignments = clause.assignments;
    if (clause.fill != MergeClause::Fill::kListed) {
      for (const duck::ColumnType& column : columns_) {
        const bool named = clause.fill == MergeClause::Fill::kByName;
        // A source may have more columns, such as one that says what to do with the row.
        if (named && table_.schema().Find(column.name) == nullptr) continue;
        assignments.push_back(
            {named ? Name{column.name} : Name{}, QuoteName(alias_) + "." + QuoteName(column.name)});
      }
    }
    const std::vector<Field>& fields = table_.schema().fields;
    const bool placed = assignments.empty() || assignments[0].column.empty();
    if (clause.fill == MergeClause::Fill::kByName) RefuseStrayColumns(assignments);
    if (!placed) return assignments;
    if (assignments.size() != fields.size()) {
      throw Error(
          ErrorKind::kSql,
          fmt::format("MERGE gives {} for the {} of {}", Counted(std::ssize(assignments), "value"),
                      Counted(std::ssize(fields), "column"), table_.name().ToString()));
    }
    for (size_t i = 0; i < fields.size(); ++i) assignments[i].column = {fields[i].name};
    return assignments;
  }

  // A source may have fewer columns or more, but both at once is likely a misspelling.
  void RefuseStrayColumns(const std::vector<Assignment>& assignments) const {
    if (assignments.size() == table_.schema().fields.size()) return;
    for (const duck::ColumnType& column : columns_) ColumnPlace(table_, column.name);
  }

  // One for each column of the table.
  std::vector<std::string> NewValues(const MergeClause& clause) const {
    const std::vector<Field>& fields = table_.schema().fields;
    if (clause.action != Action::kUpdate && clause.action != Action::kInsert) {
      return std::vector<std::string>(fields.size(), "NULL");
    }
    std::vector<std::string> values =
        AssignedValues(table_, edit_.qualifier(), AssignmentsOf(clause));
    for (size_t i = 0; i < fields.size(); ++i) {
      if (!values[i].empty()) continue;
      values[i] = clause.action == Action::kUpdate ? edit_.Column(fields[i]) : "NULL";
    }
    return values;
  }

  // Runs the query for one kind of clause, and returns where its rows are kept.
  std::string Stage(Match match, const std::string& address, const std::string& source_row,
                    const std::string& from) {
    const std::vector<Field>& fields = table_.schema().fields;
    // One CASE gives the whole row, so a condition that depends on chance is tested just once.
    std::string row = "CASE";
    for (const MergeClause& clause : merge_.clauses) {
      if (clause.match != match) continue;
      const std::string message =
          clause.message.empty() ? "'a row met an ERROR clause of the MERGE'" : clause.message;
      const std::string action = clause.action == Action::kError
                                     ? "error(" + message + ")"
                                     : std::to_string(static_cast<int>(clause.action));
      row +=
          fmt::format("\nWHEN ({}) THEN {}", clause.condition.empty() ? "true" : clause.condition,
                      RowSql(action, NewValues(clause)));
    }
    const std::string untouched = RowSql("NULL", std::vector<std::string>(fields.size(), "NULL"));
    row = Has(match) ? fmt::format("{}\nELSE {} END", row, untouched) : untouched;
    const std::string query =
        fmt::format(R"({}SELECT "cupel$f", "cupel$p", "cupel$s", unnest("cupel$row") )"
                    R"(FROM (SELECT {}, {} AS "cupel$s", {} AS "cupel$row" {}))",
                    merge_.target.with, address, source_row, row, from);
    return staged_.emplace_back(work_.session, work_.Bind(query)).name();
  }

  std::string RowSql(const std::string& action, const std::vector<std::string>& values) const {
    std::vector<std::string> members = {
        fmt::format(R"("cupel$action" := CAST({} AS INTEGER))", action)};
    for (size_t c = 0; c < values.size(); ++c) {
      members.push_back(fmt::format(R"("cupel${}" := CAST({} AS {}))", c, values[c],
                                    duck::SqlType(table_.schema().fields[c].type)));
    }
    return "struct_pack(" + Join(members, ",\n") + ")";
  }

  void Apply(const std::string& rows) {
    const auto where = [&](Action one, Action other) {
      return fmt::format(R"(FROM {} WHERE "cupel$action" IN ({}, {}))", rows, static_cast<int>(one),
                         static_cast<int>(other));
    };
    QueryResult& result = work_.scope.result;
    const int64_t removed =
        edit_.Remove(R"(SELECT "cupel$f", "cupel$p" )" + where(Action::kUpdate, Action::kDelete));
    const Rows counts = work_.session.Query(fmt::format(R"(SELECT count(*), count("cupel$p") {})",
                                                        where(Action::kUpdate, Action::kInsert)));
    result.rows_updated = counts.Integer(0, 1);
    result.rows_inserted = counts.Integer(0, 0) - result.rows_updated;
    result.rows_deleted = removed - result.rows_updated;
    if (counts.Integer(0, 0) > 0) {
      edit_.Add(fmt::format("SELECT * EXCLUDE ({}) {}", kOwnColumns,
                            where(Action::kUpdate, Action::kInsert)));
    }
    edit_.Commit();
    result.outcome =
        fmt::format("merged into {}: {} inserted, {} updated, {} deleted", table_.name().ToString(),
                    FormatCount(result.rows_inserted), FormatCount(result.rows_updated),
                    FormatCount(result.rows_deleted));
  }

  const Merge& merge_;
  Work& work_;
  const Table& table_;
  RowEdit edit_;
  std::list<Staged> staged_;
  std::string alias_;   // The source's.
  std::string source_;  // As it stands after FROM.
  std::vector<duck::ColumnType> columns_;
};

}  // namespace

void Carry(const Merge& statement, Work& work) {
  work.Write(statement.target.table, [&](Draft& draft, const Table& table) {
    Merger(statement, work, draft, table).Run();
  });
}

}  // namespace cupel::sql
