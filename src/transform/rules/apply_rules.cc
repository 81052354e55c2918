#include "transform/rules/apply_rules.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "base/lists.h"
#include "catalog/ledger.h"
#include "sql/compose.h"
#include "transform/rules/guards.h"

namespace cupel {
namespace {

void RequireEveryRow(const DerivedTable& table, const Ledger& ledger) {
  const int64_t fates = ledger.kept + ledger.quarantined + ledger.dropped + ledger.duplicates;
  if (fates == ledger.rows_in) return;
  throw Error(ErrorKind::kData,
              fmt::format("{} took in {} but accounts for {}", table.name.ToString(),
                          Counted(ledger.rows_in, "row"), FormatCount(fates)),
              "if it has a lookup, cast the key to the type of the column that it matches");
}

// The job's rows as a relation, with the tables that the rules read themselves.
Query AsRelation(const RuleJob& job) {
  const DerivedTable& table = *job.model.definition;
  Query rows = {"(\n" + job.rows.sql + "\n)", job.rows.inputs};
  if (table.from) {
    rows.sql = rows.inputs.at(*table.from);
    if (!job.model.row_inputs.contains(*table.from)) rows.inputs.erase(*table.from);
  }
  return rows;
}

Tally TallyOf(const RowQuery& rules, const Query& rows, Values values, Engine& engine) {
  std::vector<std::string> items = Quoted(rules.masks);
  items.emplace_back("count(*)");
  // A column that fails must be computed to fail, as it was when the rows were stored.
  for (const Field& field : rules.kept.fields) {
    if (values == Values::kMayFail) items.push_back("count(" + QuoteName(field.name) + ")");
  }
  const Rows counts = engine.Fetch(
      {Select(items, Named(rules.Over("(\n" + rows.sql + "\n)"), "judged")) + "\nGROUP BY ALL",
       rows.inputs});
  Tally tally;
  for (size_t row = 0; row < counts.size(); ++row) {
    std::vector<int64_t> masks;
    while (masks.size() < rules.masks.size()) masks.push_back(counts.Integer(row, masks.size()));
    tally[masks] = counts.Integer(row, masks.size());
  }
  return tally;
}

JudgedRows CountsOf(const DerivedTable& table, const RowQuery& rules, const Tally& tally) {
  JudgedRows judged{.ledger = LedgerOf(table, rules, tally)};
  Ledger& ledger = judged.ledger;
  judged.deletes = ledger.rows_in - ledger.kept - ledger.quarantined - ledger.dropped;
  ledger.dropped += judged.deletes;
  for (const auto& entry : tally) {
    const std::vector<const Condition*> met = ConditionsMet(rules, entry.first);
    if (std::ranges::count(met, Condition::Kind::kDelete, &Condition::kind) == 0) continue;
    judged.held_deletes += LedgerOf(table, rules, {entry}).quarantined;
  }
  return judged;
}

JudgedRows StageFates(const DerivedTable& table, const RowQuery& rules, const Query& rows,
                      Engine& engine) {
  const std::string route =
      fmt::format("CASE WHEN {0} = {1} THEN {2} ELSE {0} END", QuoteName(RowQuery::FateColumn()),
                  +RowQuery::kDeleted, +RowQuery::kKept);
  std::vector<std::string> kept = rules.kept.Names();
  kept.push_back(RowQuery::FateColumn());
  std::vector<std::string> set_aside = rules.quarantine_columns;
  const bool holds = table.unique && table.unique->of_snapshots;
  if (holds) Append(set_aside, HeldColumns(rules));
  const RouteResult routed = engine.Route(
      {.query = {Select({"*", As(route, Inner("route"))}, Named(rules.Over(rows.sql), "judged")),
                 rows.inputs},
       .route_column = Inner("route"),
       .branches = {{.columns = kept}, {.columns = set_aside}},
       .tally_columns = rules.masks});
  JudgedRows judged = CountsOf(table, rules, routed.tally);
  const RouteResult::Branch& candidates = routed.branches[RowQuery::kKept];
  const RouteResult::Branch& quarantined = routed.branches[RowQuery::kQuarantined];
  if (candidates.rows > 0) judged.candidates = candidates.relation;
  if (quarantined.rows == 0) return judged;
  if (holds) judged.held = quarantined.relation;
  std::vector<std::string> items;
  for (const Field& field : rules.quarantine.fields) {
    items.push_back(As(QuoteName(rules.quarantine_columns.at(items.size())), field.name));
  }
  judged.quarantined = "(" + Select(items, quarantined.relation + " AS quarantined") + ")";
  return judged;
}

}  // namespace

void WithRules(const Model& model, duck::Planner& planner,
               const std::function<void(const RowQuery&)>& pass) {
  try {
    pass(*model.rules);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kData) throw;
    planner.session().instance().context().log.Debug(
        fmt::format("trying again with guards, after: {}", error.what()));
    pass(GuardedRules(model, planner));
  }
}

RoutedRows ApplyRules(const RuleJob& job, const Destinations& destinations, Engine& engine,
                      duck::Planner& planner) {
  const Model& model = job.model;
  const DerivedTable& table = *model.definition;
  for (const Lookup& lookup : table.lookups) {
    RequireUniqueLookup(lookup, job.rows.inputs.at(lookup.table), engine);
  }
  Query rows = AsRelation(job);
  // Keys are read in a pass of their own, and the query need not run again for it.
  if (!table.from && table.unique) rows.sql = engine.Stage(job.rows);
  RowQuery used;
  RoutedRows routed;
  WithRules(model, planner, [&](const RowQuery& rules) {
    used = rules;
    routed = RouteRows({.table = table,
                        .query = rules,
                        .rows = rows,
                        .count = job.count,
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
  JudgedRows judged = TallyRows(job, Values::kMayFail, engine, planner);
  judged.ledger.dropped -= judged.deletes;
  return judged.ledger;
}

JudgedRows JudgeRows(const RuleJob& job, Judging judging, Engine& engine, duck::Planner& planner) {
  const DerivedTable& table = *job.model.definition;
  const Query rows = AsRelation(job);
  RowQuery used;
  JudgedRows judged;
  WithRules(job.model, planner, [&](const RowQuery& rules) {
    used = rules;
    judged = StageFates(table, rules, rows, engine);
  });
  if (judging == Judging::kToCompare) return judged;
  for (const Lookup& lookup : table.lookups) {
    RequireUniqueLookup(lookup, job.rows.inputs.at(lookup.table), engine);
  }
  RequireNoFailRule(table, used, rows, judged.ledger, engine);
  judged.ledger.rows_in = job.count.value_or(judged.ledger.rows_in);
  RequireEveryRow(table, judged.ledger);
  return judged;
}

JudgedRows TallyRows(const RuleJob& job, Values values, Engine& engine, duck::Planner& planner) {
  JudgedRows judged;
  WithRules(job.model, planner, [&](const RowQuery& rules) {
    judged = CountsOf(*job.model.definition, rules, TallyOf(rules, job.rows, values, engine));
  });
  return judged;
}

Ledger WithRulesInOrder(const DerivedTable& table, Ledger ledger) {
  std::erase_if(ledger.rules, [](const auto& rule) { return rule.second == 0; });
  return EmptyLedger(table) + ledger;
}

}  // namespace cupel
