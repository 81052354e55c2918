// From AT (…) to a snapshot or a Delta version. Throws kNotFound, saying whether it has expired.
#pragma once

#include <optional>
#include <string>

#include "catalog/catalog.h"
#include "table/delta/reader.h"
#include "table/table.h"

namespace cupel::sql {

inline constexpr const char* kBeforeAnySnapshot = "start";  // A unit that needs no value.

// A Travel whose expression has been computed.
struct Moment {
  std::string unit;
  std::string value;
};

// Null when the table had no snapshot yet. `catalog` is null for a table that is not in it.
const Snapshot* SnapshotAt(const Table& table, const Moment& moment, Catalog* catalog);

// `mirrored` and `catalog` are null for another writer's table.
delta::VersionChoice DeltaVersionAt(const Table* mirrored, const Moment& moment, Catalog* catalog);

}  // namespace cupel::sql
