// What happened to a table's rows in force between two versions: new loads, upserts, deletes and
// superseded loads alike.
#pragma once

#include <optional>

#include "transform/incremental/net_rows.h"
#include "transform/table_state.h"

namespace cupel {

// The rows now are the rows before, less `deleted`, plus `inserted`. Where a file has only gained
// position deletes, `deleted` selects just the rows that they took. Every other task is a file with
// the deletes that it has or had, so a row that was only written again is in both.
struct ChangeSet {
  Scan inserted;
  Scan deleted;
  // The very rows that went and came, as stored, if the step that changed them has staged them.
  std::optional<NetRows> staged;
  // Of bronze: `inserted` is just what an erasure left of `deleted`.
  bool only_cut = false;
};

// REQUIRES: both are as PlanScan gave them, with one filter. Each part has its own side's schema.
ChangeSet ChangeBetween(Scan before, Scan after);

// `published` is the table as the last run left it, if there was one. Empty when the files alone
// cannot tell, as when the old snapshot has expired.
std::optional<ChangeSet> ChangeSince(const InputState& before, const TableInput& now,
                                     const Table* published);

// The files that held an input's rows in force before its change. It has at least those that may
// match `filter`.
Scan RowsBefore(const TableInput& now, const ChangeSet& change, const Predicate& filter = {});

}  // namespace cupel
