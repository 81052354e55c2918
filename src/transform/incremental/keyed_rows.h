// Recomputes the keys of a table with `unique` that a change reaches.
//
// Of the rows that pass the rules, those that are not stored are hidden: the ledger's duplicates.
// New rows need meet only the stored ones. The input is searched only when a stored row leaves
// unbeaten while some are hidden, as one of those may then stand.
#pragma once

#include <optional>
#include <set>
#include <string>

#include "transform/incremental/step_work.h"
#include "transform/keys/standings.h"
#include "transform/rules/apply_rules.h"

namespace cupel {

inline constexpr const char* kNotAsStored = "its stored rows are not what its rules gave before";

// Relations with _load_id and _row if the table has them, or empty text.
struct TableMoves {
  std::string left;  // Among these are the rows that left the table.
  std::string entered;
};

// Edits the table and its deleted keys. The caller counts every candidate in the ledger as if it
// stood, and this moves the others to `duplicates`.
TableMoves ReplaceKeyedRows(StepWork& work, const JudgedRows& gone, const JudgedRows& came);

// The same when whole loads of bronze go, with `gone` their counts. It takes in `came` itself, and
// adds to the quarantine but takes nothing out of it.
void ReplaceKeyedLoads(StepWork& work, const std::set<LoadId>& loads, const JudgedRows& gone,
                       const std::optional<Query>& came);

}  // namespace cupel
