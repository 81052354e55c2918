// What is left to do once an erasure has committed. The catalog notes it in the same transaction,
// it names no value, and every step can be done again, so any later command can finish it.
#pragma once

#include <map>
#include <set>
#include <string>

#include "ingest/erase/logged_events.h"
#include "lakehouse/lakehouse.h"

namespace cupel {

// Held from the start of an erasure to the end of its purge, and taken before the pipeline's.
inline constexpr const char* kErasureLock = "erasure";

struct Purge {
  std::set<std::string> schemas_and_names;  // Of the tables, each as a JSON pair.
  std::set<std::string> files;              // Of stored groups.
  bronze::LogPositions events;
  std::set<RunId> runs;                        // Whose words were redacted.
  std::map<std::string, Micros> environments;  // To make again, with their lifetimes.
  Micros erased_at = 0;                        // 0 if only old loads were let go.

  void Add(const TableName& table);
  std::vector<TableName> Tables() const;
};

// Adds it to what is owed. With `erased_at`, every environment is dropped too, as each holds its
// own versions of the tables. REQUIRES: the erasure's transaction.
void OwePurge(Purge purge, Catalog& catalog);

// Does what is owed, or throws. REQUIRES: kErasureLock, and no draft or other lock.
void DoPurge(Lakehouse& production);

// Finishes all that a crash left undone after a commit: mirrors, and a purge that nobody is at.
void CatchUp(Lakehouse& lakehouse);

}  // namespace cupel
