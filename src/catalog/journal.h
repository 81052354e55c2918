// A copy of the catalog's runs and loads, kept in the warehouse as one file for each run, from
// which `cupel repair` rebuilds a lost catalog. Like the Delta log, it follows the catalog.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "catalog/catalog.h"
#include "storage/storage.h"

namespace cupel {

// Writes the runs that the journal lacks. Any process may call it at any time, and it costs one
// look at the storage when there are none. REQUIRES: no transaction is open.
void UpdateJournal(Catalog& catalog, Storage& storage, const std::string& warehouse);

// Puts `merged` in the place of the runs from `first` to its own id, in the catalog and the
// journal, and gives it their loads. UpdateJournal finishes what a crash cuts short. REQUIRES: no
// run is under way, and the last run is not among them.
void ReplaceRuns(Catalog& catalog, Storage& storage, const std::string& warehouse, RunId first,
                 const RunRecord& merged);

// Makes a run's entry say what the catalog now does of that run.
void RewriteJournalRun(Catalog& catalog, Storage& storage, const std::string& warehouse, RunId run);

// Whether the journal holds a run that the catalog does not: the catalog is lost, or an old copy.
bool JournalIsAhead(Catalog& catalog, Storage& storage, const std::string& warehouse);

// Adds those runs, and their loads, to the catalog. Returns how many they are. Throws kData for a
// damaged file.
int64_t ReplayJournal(Catalog& catalog, Storage& storage, const std::string& warehouse);

// A run on which the two differ. An entry has a checksum, which tells who is right.
struct JournalMismatch {
  RunId run = 0;
  std::string file;
  std::optional<RunRecord> recorded;  // Empty when it is the entry that is damaged or missing.
};
// Compares the newest `limit` runs. REQUIRES: no run is under way.
std::vector<JournalMismatch> CompareJournal(Catalog& catalog, Storage& storage,
                                            const std::string& warehouse, int64_t limit);
// Puts right whichever is wrong.
void Reconcile(const JournalMismatch& mismatch, Catalog& catalog, Storage& storage,
               const std::string& warehouse);

}  // namespace cupel
