// The checks of what incremental steps keep beside a table, in its folder `_cupel`.
#include "engine/duckdb/duckdb_engine.h"
#include "engine/parquet/seal.h"
#include "inspect/verify/checks.h"
#include "storage/location.h"
#include "transform/keys/index_upkeep.h"
#include "transform/table_state.h"

namespace cupel::verify {

std::optional<Findings> CheckKeyIndex(const Subject& subject, Lakehouse& lakehouse) {
  const Table& table = *subject.table;
  if (!IsIndexable(table)) return std::nullopt;
  const KeyIndex index(table, lakehouse.storage());
  if (index.segments.empty() && index.unreadable.empty()) return std::nullopt;
  duck::Session session(lakehouse.duckdb());
  const std::unique_ptr<Engine> engine = duck::MakeEngine(session, lakehouse.storage());
  Findings findings;
  for (const auto& [location, fault] :
       FaultsOf(index, table, IndexCheck::kAgainstFiles, *HasherOf(*engine))) {
    findings.push_back({location, "this part of the key index is damaged: " + fault,
                        "`cupel repair` makes it again from the table's files"});
  }
  return findings;
}

std::optional<Findings> CheckStoredGroups(const Subject& subject, const RunStep& step, bool deep,
                                          Lakehouse& lakehouse) {
  const std::optional<TableState> state = StateOf(&step);
  if (!state || state->groups.files.empty()) return std::nullopt;
  const std::string remedy = "rebuild the table with `cupel run --full`";
  Findings findings;
  for (const GroupFile& kept : state->groups.files) {
    const std::string location = JoinLocation(subject.table->location(), kept.name);
    const std::optional<FileInfo> file = lakehouse.storage().Stat(location);
    if (!file) {
      findings.push_back({location, "this file of its stored groups is missing", remedy});
    } else if (deep && parquet::SealIsBroken(lakehouse.storage(), location, file->size)) {
      findings.push_back(
          {location, "its bytes are not those that were written: the checksum differs", remedy});
    }
  }
  return findings;
}

}  // namespace cupel::verify
