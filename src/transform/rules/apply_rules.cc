#include "transform/rules/apply_rules.h"

#include <fmt/format.h>

#include "base/error.h"
#include "catalog/ledger.h"
#include "sql/compose.h"
#include "transform/rules/guards.h"

namespace cupel {
namespace {

// Calls `pass` with the plain rules, and if a value fails, with the guarded ones.
template <typename Pass>
auto WithRules(const Model& model, duck::Planner& planner, const Pass& pass) {
  try {
    return pass(*model.rules);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kData) throw;
    planner.session().instance().context().log.Debug(
        fmt::format("trying again with guards, after: {}", error.what()));
    return pass(GuardedRules(model, planner));
  }
}

void RequireEveryRow(const DerivedTable& table, const Ledger& ledger) {
  const int64_t fates = ledger.kept + ledger.quarantined + ledger.dropped + ledger.duplicates;
  if (fates == ledger.rows_in) return;
  throw Error(ErrorKind::kData,
              fmt::format("{} took in {} but accounts for {}", table.name.ToString(),
                          Counted(ledger.rows_in, "row"), FormatCount(fates)),
              "if it has a lookup, cast the key to the type of the column that it matches");
}

}  // namespace

RoutedRows ApplyRules(const RuleJob& job, const Destinations& destinations, Engine& engine,
                      duck::Planner& planner) {
  const Model& model = job.model;
  const DerivedTable& table = *model.definition;
  for (const Lookup& lookup : table.lookups) {
    RequireUniqueLookup(lookup, job.rows.inputs.at(lookup.table), engine);
  }
  Query rows = {"(\n" + job.rows.sql + "\n)", job.rows.inputs};
  if (table.from) {
    rows.sql = rows.inputs.at(*table.from);
    if (!model.row_inputs.contains(*table.from)) rows.inputs.erase(*table.from);
  } else if (table.unique) {
    // Keys are read in a pass of their own, and the query need not run again for it.
    rows.sql = engine.Stage(job.rows);
  }
  RowQuery used;
  RoutedRows routed = WithRules(model, planner, [&](const RowQuery& rules) {
    used = rules;
    return RouteRows({.table = table,
                      .query = rules,
                      .rows = rows,
                      .has_arrival = model.source.is_bronze,
                      .compares_every_key = model.options.method == Method::kProof},
                     destinations, engine);
  });
  RequireNoFailRule(table, used, rows, routed.ledger, engine);
  routed.ledger.rows_in = job.count.value_or(routed.ledger.rows_in);
  RequireEveryRow(table, routed.ledger);
  return routed;
}

Ledger CountFates(const RuleJob& job, Engine& engine, duck::Planner& planner) {
  return WithRules(job.model, planner, [&](const RowQuery& rules) {
    std::vector<std::string> items = Quoted(rules.masks);
    items.emplace_back("count(*)");
    // A column that fails must be computed to fail, as it was when the rows were stored.
    for (const Field& field : rules.kept.fields)
      items.push_back("count(" + QuoteName(field.name) + ")");
    const Rows counts =
        engine.Fetch({Select(items, Named(rules.Over("(\n" + job.rows.sql + "\n)"), "judged")) +
                          "\nGROUP BY ALL",
                      job.rows.inputs});
    Tally tally;
    for (size_t row = 0; row < counts.size(); ++row) {
      std::vector<int64_t> masks;
      while (masks.size() < rules.masks.size()) masks.push_back(counts.Integer(row, masks.size()));
      tally[masks] = counts.Integer(row, masks.size());
    }
    return LedgerOf(*job.model.definition, rules, tally);
  });
}

}  // namespace cupel
