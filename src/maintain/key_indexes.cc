#include "maintain/key_indexes.h"

#include <algorithm>

#include "engine/duckdb/duckdb_engine.h"
#include "transform/side_tables.h"

namespace cupel {
namespace {

// The key by which runs will look the table's files up in an index, if they will.
std::optional<KeyIds> IndexedKey(const Project& project, const Table& table, const Scan& scan,
                                 bool has_index) {
  const DerivedTable* definition = ProducerOf(project, table.name());
  if (definition == nullptr || !definition->unique || project.use_trino ||
      table.name() == QuarantineOf(definition->name)) {
    return std::nullopt;
  }
  std::vector<DataFile> files;
  int64_t rows = 0;
  for (const ScanTask& task : scan.tasks) {
    files.push_back(task.file);
    rows += task.file.rows;
  }
  std::optional<KeyIds> key = KeyIdsOf(table, definition->unique->key);
  if (!key || rows < kFewestIndexedRows) return std::nullopt;
  return has_index || HasScatteredKeys(table, *key, files) ? key : std::nullopt;
}

}  // namespace

bool RenewKeyIndex(Lakehouse& lakehouse, const TableName& name, IndexCheck check) {
  const TablePtr table = lakehouse.warehouse().Find(name);
  if (!table || !IsIndexable(*table)) return false;
  Storage& storage = lakehouse.storage();
  KeyIndex index(*table, storage);
  const bool has_index =
      !index.segments.empty() || !index.foreign.empty() || !index.unreadable.empty();
  Scan scan = table->PlanScan();
  const std::optional<KeyIds> key = IndexedKey(lakehouse.project(), *table, scan, has_index);
  if (!has_index && !key) return false;

  duck::Session session(lakehouse.duckdb());
  const std::unique_ptr<Engine> engine = duck::MakeEngine(session, storage);
  KeyHasher& hasher = *HasherOf(*engine);
  const std::map<std::string, std::string> faults = FaultsOf(index, *table, check, hasher);
  for (const auto& [location, fault] : faults) storage.Remove(location);
  std::erase_if(index.segments,
                [&](const KeySegment& segment) { return faults.contains(segment.location()); });
  bool mended = !faults.empty();
  if (key) {
    const IndexPlaces places = PlacesIn(index.segments, *key);
    for (ScanTask& task : std::exchange(scan.tasks, {})) {
      const auto found = places.find(IndexedName(*table, task.file));
      mended = mended || found == places.end();
      if (found == places.end() ||
          !index.segments[found->second.segment].label().parts[found->second.part].exact) {
        scan.tasks.push_back(std::move(task));
      }
    }
    IndexFiles(*table, *key, scan, hasher, [&](const std::string& /*segment*/) { storage.Sync(); });
  }
  TidyKeyIndex(*table, Merging::kAll, storage, lakehouse.context());
  return mended;
}

}  // namespace cupel
