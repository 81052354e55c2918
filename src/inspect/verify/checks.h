// The checks that make up a verification. Each returns what it found wrong with one table, and may
// throw when the table cannot be read at all.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "engine/duckdb/session.h"
#include "inspect/verify/rebuild.h"
#include "inspect/verify/verify.h"

namespace cupel::verify {

struct Finding {
  std::string file;
  std::string problem;
  std::string remedy;
};
using Findings = std::vector<Finding>;

// A table as it stood when the verification began.
struct Subject {
  TablePtr table;
  Scan scan;
  std::optional<int64_t> rows;  // Counted in its files, once they are known to be there.
};
using Subjects = std::map<TableName, Subject>;

// What to do about a table's lost or damaged file.
std::string RestoreRemedy(const Table& table);

// The current snapshot's files, and bronze's originals, are there and of their recorded size.
Findings CheckFiles(const Subject& subject, Lakehouse& lakehouse);
// The files of earlier snapshots are there.
Findings CheckHistory(const Subject& subject, Lakehouse& lakehouse);
// Every value of every file can be read.
Findings CheckDecoding(const Subject& subject, duck::Session& session);
// Bronze's originals have their hashes, sealed files their checksums, and the others decode.
Findings CheckBytes(const Subject& subject, Lakehouse& lakehouse, duck::Session& session);

// The table is what its last run left, and its counts are those of its loads or its ledger.
Findings CheckLedger(const Subject& subject, const Subjects& all,
                     const std::map<TableName, RunStep>& steps, Lakehouse& lakehouse);

// Empty when the table has no key, or was built with another definition than the project's.
std::optional<Findings> CheckKeys(const Subject& subject, const DerivedTable& definition,
                                  const RunStep& step, duck::Session& session);
// Its segments are whole, and have every key of their files. Empty when it has none.
std::optional<Findings> CheckKeyIndex(const Subject& subject, Lakehouse& lakehouse);
// The files that the step names are there, and if `deep`, unchanged. Empty when it names none.
std::optional<Findings> CheckStoredGroups(const Subject& subject, const RunStep& step, bool deep,
                                          Lakehouse& lakehouse);
// Row by row. Floating numbers may differ by rounding.
Findings CheckAgainstRebuild(const Subject& subject, const RebuiltTable& rebuilt,
                             const RunStep* step, duck::Session& session);

}  // namespace cupel::verify
