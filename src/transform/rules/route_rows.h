// The pass that gives new rows their fates and writes them: into the table, its quarantine, its
// deleted keys, or nowhere.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "table/table.h"
#include "transform/rules/row_query.h"

namespace cupel {

enum class StoredRows { kStay, kReplaced };  // Those that stay keep their keys.

struct Destinations {
  std::vector<TablePtr> tables;  // For each of TablesOf, with the query's columns.
  StoredRows stored = StoredRows::kStay;
  std::function<void(const DataFile&)> written;
};

struct RoutingJob {
  const DerivedTable& table;
  const RowQuery& query;
  Query rows;                    // Its SQL is a relation: it can stand after FROM.
  std::optional<int64_t> count;  // How many there are, if that is known beforehand.
  bool has_arrival = false;      // See Deduplication.
  // Otherwise keys are hashed first, and only the rows whose hash repeats are compared.
  bool compares_every_key = false;
};

struct RoutedRows {
  // Of the new rows. Each fate is counted where it befalls, and none is what the others leave over.
  Ledger ledger;
  Ledger displaced;  // To add to the table's total, for the stored rows that became duplicates.
  int64_t held_deletes = 0;     // New rows that would have deleted their key, but are quarantined.
  std::vector<Change> changes;  // For each destination.
};

// It writes files and changes no table. Throws kData when an expression fails on a value.
RoutedRows RouteRows(const RoutingJob& job, const Destinations& destinations, Engine& engine);

// A ledger with no rows, and every rule of the table.
Ledger EmptyLedger(const DerivedTable& table);

using Tally = std::map<std::vector<int64_t>, int64_t>;  // Rows, by the values of their masks.
// The fates that the rules give, before any key is compared. A row that deletes its key has none.
Ledger LedgerOf(const DerivedTable& table, const RowQuery& query, const Tally& tally);

}  // namespace cupel
