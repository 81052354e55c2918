#include "ingest/erase/remembered.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/lists.h"
#include "base/text.h"
#include "engine/duckdb/scan_sql.h"
#include "ingest/erase/condition.h"
#include "ingest/erase/excise.h"
#include "ingest/erase/logged_events.h"
#include "ingest/originals.h"
#include "storage/location.h"
#include "table/iceberg/metadata.h"
#include "table/iceberg/planning.h"
#include "table/provenance.h"

namespace cupel::bronze {
namespace {

// One snapshot, in place of all since `before`, with their work and the excision's.
void Squash(const Table* before, const Table& loaded, const Change& excised, Draft& draft) {
  const Snapshot* base = before == nullptr ? nullptr : before->current_snapshot();
  FileChanges files = loaded.Diff(base, loaded.current_snapshot());
  std::erase_if(files.added, [&](const DataFile& file) {
    return std::ranges::count(excised.removed, file.location, &DataFile::location) > 0;
  });
  for (DataFile& file : files.added) {
    if (base == nullptr || file.sequence_number > before->metadata().last_sequence_number)
      file.sequence_number = 0;
  }
  Append(files.added, excised.added);
  Change change{.operation = files.removed.empty() ? Operation::kAppend : Operation::kOverwrite,
                .added = std::move(files.added),
                .removed = std::move(files.removed)};
  for (const auto& entry : loaded.current_snapshot()->summary) {
    if (entry.first.starts_with("cupel.stream.")) change.summary.insert(entry);
  }
  draft.Edit(loaded.name(), [&](iceberg::TableMetadata& metadata) {
    const iceberg::TableMetadata earlier =
        before == nullptr ? iceberg::TableMetadata() : before->metadata();
    metadata.snapshots = earlier.snapshots;
    metadata.snapshot_log = earlier.snapshot_log;
    metadata.refs.erase(iceberg::kMainBranch);
    if (base != nullptr)
      metadata.refs[iceberg::kMainBranch] = earlier.refs.at(iceberg::kMainBranch);
  });
  draft.Apply(loaded.name(), change);
}

}  // namespace

void ApplyErasures(const BronzeTable& table, const Erasures& erasures, const TablePtr& before,
                   const IngestRequest& request, Lakehouse& lakehouse, Draft& draft,
                   IngestResult& result) {
  const TablePtr loaded = draft.Find(table.name);
  if (result.loads.empty() || !loaded || loaded->current_snapshot() == nullptr) return;
  Scan fresh = loaded->PlanScan();
  std::erase_if(fresh.tasks, [&](const ScanTask& task) {
    return before && task.file.sequence_number <= before->metadata().last_sequence_number;
  });
  duck::Session session(lakehouse.duckdb());
  const std::string condition =
      RememberedSql(erasures.Remembered(table.name), erasures.key, *loaded, session);
  LoadsById loads;
  if (!table.OfEvents()) {
    for (Load& load : lakehouse.catalog().Loads(table.name)) loads[load.id] = std::move(load);
  }
  for (const Load& load : result.loads) loads[load.id] = load;
  const Excision excision =
      Exciser(lakehouse, draft, request.run).Excise(*loaded, fresh, condition, loads);

  if (table.OfEvents()) CountOut(excision.rows, request.run, loads);
  if (table.From<StreamSource>() != nullptr && excision.total() > 0 && !request.preview) {
    LogPositions positions;
    AddPositions(session.Query(fmt::format("SELECT _load_id, _row FROM {} WHERE {}",
                                           duck::ScanSql(session, fresh), condition)),
                 loads, lakehouse, positions);
    BlankAll(positions, lakehouse);
  }
  std::set<std::string> unneeded;
  const Originals originals(table.name, lakehouse);
  for (Load& load : result.loads) {
    if (load.original != loads.at(load.id).original) unneeded.insert(originals.LocationOf(load));
    load = loads.at(load.id);
  }
  if (!excision.change.removed.empty()) {
    Squash(before.get(), *loaded, excision.change, draft);
    unneeded.merge(iceberg::ReachableFiles(*loaded));
    for (const std::string& location : iceberg::ReachableFiles(*draft.Find(table.name)))
      unneeded.erase(location);
  }
  draft.Discard(unneeded);

  result.erased = excision.total();
  if (result.erased == 0) return;
  result.notices.push_back(fmt::format("{}: left out {} of those who were erased",
                                       table.name.ToString(), Counted(result.erased, "row")));
}

}  // namespace cupel::bronze
