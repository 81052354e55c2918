// Takes rows of a model's query through its rules and its key. The rules are first tried without
// guards, which is faster, and again with them only if a value fails.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "transform/model.h"
#include "transform/rules/route_rows.h"

namespace cupel {

// REQUIRES: the model has rules, and its inputs are declared in the planner.
struct RuleJob {
  const Model& model;
  Query rows;
  std::optional<int64_t> count;  // How many there are, if that is known beforehand.
};

// Throws kData when a `fail` rule matches, or the fates do not add up to the rows.
RoutedRows ApplyRules(const RuleJob& job, const Destinations& destinations, Engine& engine,
                      duck::Planner& planner);

// The ledger that the rows would have, with nothing written. A key is not applied: every row that
// passes the rules counts as kept, unless it deletes, when it has no fate.
Ledger CountFates(const RuleJob& job, Engine& engine, duck::Planner& planner);

// What the rules make of some rows, before any key is compared.
struct JudgedRows {
  Ledger ledger;        // A row that deletes its key counts as dropped.
  int64_t deletes = 0;  // Those rows.
  int64_t held_deletes = 0;
  // Staged relations, or empty text for no rows. The first has the rows that are kept or delete,
  // with the columns of RowQuery::kept and the fate.
  std::string candidates;
  std::string quarantined;
  std::string held;  // Of a table of snapshots: the quarantined rows' HeldColumns.

  int64_t candidate_count() const { return ledger.kept + deletes; }
};

// It writes nothing. Only rows that are to be stored are held to `fail` rules and to their count.
enum class Judging { kToStore, kToCompare };
JudgedRows JudgeRows(const RuleJob& job, Judging judging, Engine& engine, duck::Planner& planner);

// The counts alone. Unless a value may fail, it computes only the columns that the rules read.
enum class Values { kMayFail, kSound };
JudgedRows TallyRows(const RuleJob& job, Values values, Engine& engine, duck::Planner& planner);

// Calls `pass` with the plain rules, and if a value fails, again with the guarded ones.
void WithRules(const Model& model, duck::Planner& planner,
               const std::function<void(const RowQuery&)>& pass);

// The ledger with its rules listed as a rebuild lists them: the table's own, in order, and then the
// other reasons that some row has.
Ledger WithRulesInOrder(const DerivedTable& table, Ledger ledger);

}  // namespace cupel
