#include "run/checks.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/json.h"
#include "catalog/ledger.h"
#include "project/yaml.h"
#include "run/schedule.h"
#include "sql/compose.h"
#include "sql/references.h"
#include "table/row_view.h"
#include "transform/rules/unreadable.h"
#include "transform/user_sql.h"

namespace cupel {
namespace {

constexpr int kRowsShown = 3;

std::string Percent(double fraction) { return fmt::format("{:.4g}%", 100 * fraction); }

// What is wrong, or "" if nothing is. Empty when the run gave no cause to try the check.
using Finding = std::optional<std::string>;

// `found` is a relation. Empty text if it has no rows.
std::string RowsFound(const Query& found, Engine& engine) {
  const Rows first =
      engine.Fetch({fmt::format("FROM {} LIMIT {}", found.sql, kRowsShown), found.inputs});
  if (first.empty()) return "";
  const int64_t rows =
      engine.Fetch({"SELECT count(*) FROM " + found.sql, found.inputs}).Integer(0, 0);
  std::vector<std::string> shown;
  for (const Json& row : RowsAsJson(first)) shown.push_back(DumpJson(row));
  return fmt::format("its query returns {}, such as {}", Counted(rows, "row"), Join(shown, ", "));
}

struct Examiner {
  const TableName& name;
  const Check& check;
  const std::vector<RunStep>& steps;
  DraftTables& tables;
  Engines& engines;
  Turn& turn;

  const RunStep* StepOf(const TableName& table) const {
    const auto step = std::ranges::find(steps, table, &RunStep::table);
    return step == steps.end() ? nullptr : &*step;
  }

  Finding operator()(const Check::NoRows& test) const {
    if (steps.empty()) return {};
    const std::string what = fmt::format("check \"{}\"", check.name);
    duck::Session& session = engines.planner().session();
    const Snippet query =
        turn.Compute(Weight::kLight, [&] { return ParseUserQuery(session, test.sql, what); });
    sql::References references;
    AddReferences(session, query.tree, references);
    std::vector<TableName>& read = references.tables;
    for (const TableName& table : read) tables.RequireDefined(table, test.sql.origin, what);
    const auto changed = [&](const TableName& table) {
      return StepOf(StoredName(table)) != nullptr && !tables.ReadsAsBefore(table);
    };
    if (StepOf(name) == nullptr && std::ranges::none_of(read, changed)) return {};
    std::erase_if(read, [&](const TableName& table) { return !tables.Find(table); });
    Inputs inputs = tables.InputsFor(read);
    SkipUnreadable(query.text, inputs);
    duck::Planner& planner = engines.planner();
    Engine& engine = engines.engine();
    try {
      return turn.Compute(Weight::kLight, [&] {
        const auto run = [&](const std::string& sql) {
          return RowsFound({Named(sql, "found"), RelationsOf(engine, inputs)}, engine);
        };
        if (engines.options().engine == EngineKind::kTrino) {
          return run(test.sql.trino ? "FROM cupel_native_query(" + QuoteText(*test.sql.trino) + ")"
                                    : BindCheck(query.text, inputs, planner));
        }
        // Binding first costs as much as a small check, and is seldom needed.
        try {
          if (!HaveJson(inputs)) return run(query.text);
        } catch (const Error& error) {
          if (error.kind() != ErrorKind::kSql && error.kind() != ErrorKind::kData) throw;
        }
        return run(BindCheck(query.text, inputs, planner));
      });
    } catch (const Error& error) {
      FailInSql(error, test.sql, what);
    }
  }

  Finding operator()(const Check::RowCountChange& test) const {
    if (StepOf(name) == nullptr || !tables.Before(name)) return {};
    const int64_t before = RowsOf(RowsInForce(tables.InputBefore(name)));
    const int64_t after = RowsOf(RowsInForce(tables.InputsFor({name}).at(name)));
    if (before == 0) return "";
    const double change =
        static_cast<double>(std::abs(after - before)) / static_cast<double>(before);
    const std::optional<double>& limit = after < before ? test.max_decrease : test.max_increase;
    if (!limit || change <= *limit) return "";
    return fmt::format("its rows go from {} to {}, a change of {} where {} is allowed",
                       FormatCount(before), FormatCount(after), Percent(change), Percent(*limit));
  }

  Finding operator()(const Check::Freshness& test) const {
    const TablePtr table = tables.Find(name);
    const Field* field = table->schema().Find(test.column);
    const TypeId type = field == nullptr ? TypeId::kString : field->type.id;
    if (type != TypeId::kDate && type != TypeId::kTimestamp && type != TypeId::kTimestampTz) {
      FailAt(check.origin,
             fmt::format("check \"{}\" needs a date or timestamp column, and \"{}\" is not one",
                         check.name, test.column),
             field == nullptr ? DidYouMean(test.column, table->schema().Names()) : "");
    }
    const Rows newest = engines.engine().Fetch(fmt::format(
        "SELECT CAST(max({}) AS TIMESTAMP) FROM {} AS t", QuoteName(field->name),
        RelationOf(engines.engine(), *table, RowsInForce(tables.InputsFor({name}).at(name)))));
    if (!newest.cells[0][0]) return fmt::format("{} has no value", field->name);
    const std::optional<Micros> time = ParseTimestamp(newest.Text(0, 0));
    if (!time || Now() - *time <= test.max_age) return "";
    return fmt::format("the newest {} is {}, more than {} ago", field->name, newest.Text(0, 0),
                       FormatDuration(test.max_age));
  }

  Finding operator()(const Check::MaxQuarantineRate& test) const {
    const RunStep* step = StepOf(name);
    if (step == nullptr || !step->ledger) return {};
    const Ledger& ledger = LedgerForLimits(*step);
    const double rate = QuarantineRate(ledger);
    if (rate <= test.rate) return "";
    return fmt::format("{} of {} would be quarantined, which is {} where {} is allowed",
                       FormatCount(ledger.quarantined),
                       Counted(ledger.rows_in - ledger.superseded, "row"), Percent(rate),
                       Percent(test.rate));
  }
};

}  // namespace

CheckResults TryChecks(const Graph& graph, const std::vector<RunStep>& steps, DraftTables& tables,
                       Engines& engines, int lanes) {
  struct Trial {
    const TableName& name;
    const Check& check;
    Finding wrong;
  };
  std::vector<Trial> trials;
  const auto add = [&](const TableName& name, const std::vector<Check>& checks) {
    if (checks.empty() || !tables.Exists(name)) return;
    for (const Check& check : checks) trials.push_back({name, check});
  };
  for (const BronzeTable* table : graph.bronze) add(table->name, table->checks);
  for (const TableNode& node : graph.derived) add(node.table->name, node.table->checks);
  const ScheduleEnd end = RunSideBySide(
      std::vector<std::vector<size_t>>(trials.size()), lanes,
      [&](size_t i, size_t lane, Turn& turn) {
        Trial& trial = trials[i];
        const Examiner examiner{trial.name, trial.check, steps, tables, engines.InLane(lane), turn};
        trial.wrong = Blaming(trial.name, [&] { return std::visit(examiner, trial.check.test); });
      });
  if (end.failure) std::rethrow_exception(end.failure);

  CheckResults results;
  for (const auto& [name, check, wrong] : trials) {
    if (!wrong) continue;
    const std::string message =
        wrong->empty() ? ""
                       : fmt::format("{}: check \"{}\" fails on {}: {}", check.origin.ToString(),
                                     check.name, name.ToString(), *wrong);
    const bool merely_stale = std::holds_alternative<Check::Freshness>(check.test) &&
                              std::ranges::count(steps, name, &RunStep::table) == 0;
    if (!message.empty() && check.blocks && !merely_stale) {
      results.blocking.emplace_back(
          name, Error(ErrorKind::kData, message,
                      "nothing is published; mend the data, or let it through with `then: warn`"));
    } else {
      results.others.push_back({name, check.name, message});
    }
  }
  return results;
}

}  // namespace cupel
