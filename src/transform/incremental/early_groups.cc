#include "transform/incremental/early_groups.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "base/lists.h"
#include "sql/compose.h"
#include "sql/early_grouping.h"
#include "sql/print_expression.h"
#include "sql/print_rows.h"
#include "transform/incremental/group_keys.h"

namespace cupel {
namespace {

using bound::EarlyGrouping;

constexpr int64_t kFewestRows = 100'000;
constexpr int64_t kRowsPerGroup = 8;  // With fewer, the first stage costs more than it saves.
constexpr const char* kPartial = "cupel:partial";
constexpr const char* kWholeRow = "cupel:row";

enum class Naming { kOfTable, kOfPlan };

// What the first stage groups by.
std::vector<std::string> Terms(const EarlyGrouping& early, Naming naming) {
  std::vector<std::string> terms;
  for (const EarlyGrouping::Column& column : early.columns) {
    const std::string name = naming == Naming::kOfPlan ? NameOf(column.id) : QuoteName(column.name);
    if (column.need == EarlyGrouping::Need::kValue) terms.push_back(name);
    if (column.need == EarlyGrouping::Need::kHour) terms.push_back("hour(" + name + ")");
    if (column.need == EarlyGrouping::Need::kHour || column.need == EarlyGrouping::Need::kDay) {
      terms.push_back("CAST(" + name + " AS DATE)");
    }
  }
  return terms;
}

// The table's rows that pass its own filters, with the values that the measures read.
std::optional<std::string> MeasuredRows(sql::Frontend& frontend, const EarlyGrouping& early,
                                        const std::string& relation) {
  std::vector<std::string> given;
  std::vector<std::string> items = {"*"};
  given.reserve(early.columns.size());
  for (const EarlyGrouping::Column& column : early.columns) {
    given.push_back(As(QuoteName(column.name), NameOf(column.id)));
  }
  std::string where = "\nWHERE true";
  for (const bound::Expr& filter : early.filters) {
    const std::optional<std::string> sql = Print(frontend, early.rest, filter);
    if (!sql) return std::nullopt;
    where += " AND " + *sql;
  }
  for (const bound::Expr& value : early.values) {
    const std::optional<std::string> sql = Print(frontend, early.rest, value);
    if (!sql) return std::nullopt;
    items.push_back(As(*sql, value.alias));
  }
  return Select(items, Named(Select(given, relation + " AS stored"), "given")) + where;
}

// It has the table's columns, so that it can stand for the table, and the states as one struct.
std::string FirstStage(const EarlyGrouping& early, const GroupStates& states,
                       const std::string& rows) {
  std::vector<std::string> items;
  for (const EarlyGrouping::Column& column : early.columns) {
    const std::string name = NameOf(column.id);
    const EarlyGrouping::Need need = column.need;
    items.push_back(As(need == EarlyGrouping::Need::kValue     ? name
                       : need == EarlyGrouping::Need::kNothing ? "NULL"
                                                               : "any_value(" + name + ")",
                       column.name));
  }
  items.push_back(As(states.PartialStates(), kPartial));
  std::vector<std::string> values = states.ValueItems();
  values.emplace_back("*");
  return Select(items, Named(Select(values, Named(rows, "measured")), "r")) + "\nGROUP BY " +
         Join(Terms(early, Naming::kOfPlan), ", ");
}

}  // namespace

std::optional<Query> GatheredEarly(StepWork& work, const sql::SplitAggregate& aggregate,
                                   const GroupStates& states, const Relations& inputs) {
  const Model& model = work.model();
  if (model.options.engine != EngineKind::kDuckDb || !states.divisible() ||
      aggregate.tables.empty()) {
    return std::nullopt;
  }
  const auto rows_in = [&](const TableName& name) {
    return RowsOf(RowsInForce(model.inputs.at(name)));
  };
  const TableName table = std::ranges::max(aggregate.tables, {}, rows_in);
  if (rows_in(table) < kFewestRows) return std::nullopt;
  const std::optional<EarlyGrouping> early = GroupEarly(aggregate.rows_plan, aggregate.keys, table);
  if (!early) return std::nullopt;
  const std::vector<std::string> terms = Terms(*early, Naming::kOfTable);
  if (terms.empty() || EstimateValues(work, table, terms) * kRowsPerGroup > rows_in(table)) {
    return std::nullopt;
  }
  duck::Session& session = work.planner().session();
  bound::RowsRequest request{.rel = early->top, .path = early->path, .source_row = kWholeRow};
  for (const bound::Expr& key : aggregate.keys) {
    request.items.emplace_back(sql::GroupKey(request.items.size()), key);
  }
  const std::optional<bound::PrintedRows> keyed = PrintRows(session, early->rest, request);
  const std::optional<std::string> rows = MeasuredRows(session, *early, inputs.at(table));
  if (!keyed || !keyed->exact || !rows) return std::nullopt;
  Query second(states.FromPartial(keyed->sql, QuoteName(kWholeRow) + "." + QuoteName(kPartial)),
               inputs);
  try {
    second.inputs[table] = work.engine().Stage(FirstStage(*early, states, *rows));
  } catch (const Error& error) {
    // A value may fail on a row that a join was going to leave out.
    if (error.kind() != ErrorKind::kData) throw;
    session.instance().context().log.Debug(error.what());
    return std::nullopt;
  }
  return second;
}

}  // namespace cupel
