#include "catalog/journal.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/hash.h"
#include "base/json.h"
#include "catalog/cut_loads.h"
#include "catalog/record_json.h"
#include "storage/location.h"

namespace cupel {
namespace {

// Names the runs that ReplaceRuns has merged in the catalog, until the journal has followed.
constexpr const char* kMergingSetting = "journal.merging";

struct Entry {
  RunRecord run;
  std::vector<Load> loads;  // Those that are new or changed since the entry before.
  LoadId last_load = 0;
  std::set<LoadId> undone;  // All of them.
  RunId first = 0;          // Of the runs that it stands for, if they are several.
};

std::string Folder(const std::string& warehouse) {
  return JoinLocation(warehouse, "_cupel/journal");
}

std::string EntryLocation(const std::string& warehouse, RunId run) {
  return JoinLocation(Folder(warehouse), fmt::format("{:010}.json", run));
}

std::string FormatEntry(const Entry& entry) {
  Json loads = Json::array();
  for (const Load& load : entry.loads) loads.push_back(ToJson(load));
  Json json = {{"format_version", kPlainFormatVersion},
               {"run", ToJson(entry.run)},
               {"loads", std::move(loads)},
               {"last_load", entry.last_load},
               {"undone", entry.undone}};
  if (entry.first != 0) json["first"] = entry.first;
  const std::string checksum = Sha256::Of(DumpJson(json));
  json["sha256"] = checksum;
  return DumpJson(json) + "\n";
}

Entry ReadEntry(Storage& storage, const std::string& location) {
  Json json = ParseJson(storage.Read(location), WithoutSecrets(location));
  try {
    if (json.at("format_version") > kFormatVersion) {
      throw Error(
          ErrorKind::kUnsupported,
          fmt::format("{} was written by a newer version of Cupel", WithoutSecrets(location)),
          "upgrade Cupel");
    }
    const Json checksum = json.at("sha256");
    json.erase("sha256");
    if (checksum != Sha256::Of(DumpJson(json))) {
      throw Error(ErrorKind::kData, fmt::format("{} fails its checksum", WithoutSecrets(location)));
    }
    Entry entry{.run = RunRecordFromJson(json.at("run")),
                .last_load = json.at("last_load").get<LoadId>(),
                .undone = json.at("undone").get<std::set<LoadId>>(),
                .first = json.value("first", RunId{0})};
    for (const Json& load : json.at("loads")) entry.loads.push_back(LoadFromJson(load));
    return entry;
  } catch (const Json::exception& error) {
    throw Error(ErrorKind::kData, fmt::format("{} is not a journal entry: {}",
                                              WithoutSecrets(location), error.what()));
  }
}

// Undone events come back as new loads, so such a run takes up none that is already there.
bool OnlyLoadsEvents(Catalog& catalog, const RunRecord& run, LoadId after) {
  std::set<TableName> of_events;
  for (const Load& load : catalog.Loads(std::nullopt, after)) {
    if (load.original.empty() && load.source.starts_with("stream.")) of_events.insert(load.table);
  }
  return std::ranges::all_of(run.steps, [&](const RunStep& step) {
    return step.table.layer() != Layer::kBronze || of_events.contains(step.table);
  });
}

bool RemakesBronze(const RunStep& step) {
  return step.table.layer() == Layer::kBronze &&
         (step.action == StepAction::kRebuild || step.renamed_from);
}

// A load that is already there is changed only by an erasure, by a rollback, by the runs that take
// up what it undid, and by one that renames its table or makes a dropped one again.
Entry NextEntry(Catalog& catalog, RunRecord run, const Entry& before) {
  const bool only_adds =
      run.kind == RunKind::kRun && std::ranges::none_of(run.steps, RemakesBronze);
  LoadId after = only_adds ? before.last_load : 0;
  if (!before.undone.empty() && !OnlyLoadsEvents(catalog, run, before.last_load)) after = 0;
  Entry entry{.run = std::move(run), .last_load = before.last_load};
  if (after != 0) entry.undone = before.undone;
  for (Load& load : catalog.Loads(std::nullopt, after)) {
    const bool is_new = load.id > before.last_load;
    if (is_new && load.run > entry.run.id && !load.undone) continue;
    if (load.undone) entry.undone.insert(load.id);
    entry.last_load = std::max(entry.last_load, load.id);
    const bool moved = std::ranges::any_of(entry.run.steps, [&](const RunStep& step) {
      return step.renamed_from && step.table == load.table;
    });
    if (is_new || moved || load.undone != before.undone.contains(load.id) ||
        load.run >= entry.run.id || CutOf(load).value_or(LoadCut()).run >= entry.run.id) {
      entry.loads.push_back(std::move(load));
    }
  }
  return entry;
}

// Returns how many there were.
int64_t DeleteRuns(Catalog& catalog, RunId first, RunId last) {
  const std::vector<DbValue> range = {catalog.name(), first, last};
  catalog.database().Execute(
      "DELETE FROM cupel_steps WHERE catalog_name = ? AND run_id BETWEEN ? AND ?", range);
  return catalog.database().Execute(
      "DELETE FROM cupel_runs WHERE catalog_name = ? AND id BETWEEN ? AND ?", range);
}

LoadId LastLoadBefore(Catalog& catalog, RunId run) {
  const std::vector<DbRow> rows = catalog.database().Query(
      "SELECT id FROM cupel_loads WHERE catalog_name = ? AND run_id < ? ORDER BY id DESC LIMIT 1",
      {catalog.name(), run});
  return rows.empty() ? 0 : rows[0].Integer(0);
}

void RemoveMergedEntries(Storage& storage, const std::string& warehouse, const Entry& merged) {
  for (RunId id = merged.first; id < merged.run.id; ++id)
    storage.Remove(EntryLocation(warehouse, id));
}

// Every step can be done again, by any process.
void FinishMerging(Catalog& catalog, Storage& storage, const std::string& warehouse) {
  const std::string pending = catalog.Setting(kMergingSetting).value_or("");
  if (pending.empty()) return;
  const auto [first, last] = ParseJson(pending, kMergingSetting).get<std::pair<RunId, RunId>>();
  const std::string location = EntryLocation(warehouse, last);
  Entry entry = ReadEntry(storage, location);
  entry.first = first;
  entry.run = catalog.FindRun(last).value_or(entry.run);
  entry.loads = catalog.Loads(std::nullopt, LastLoadBefore(catalog, first));
  std::erase_if(entry.loads, [&](const Load& load) { return load.run != entry.run.id; });
  storage.Replace(location, FormatEntry(entry));
  RemoveMergedEntries(storage, warehouse, entry);
  catalog.database().Execute(
      "DELETE FROM cupel_settings WHERE catalog_name = ? AND name = ? AND value = ?",
      {catalog.name(), kMergingSetting, pending});
}

// The entries after a run. Merged runs leave gaps in their numbers.
std::vector<FileInfo> EntriesAfter(Storage& storage, const std::string& warehouse, RunId run) {
  std::vector<FileInfo> files =
      storage.ListAfter(Folder(warehouse), NameOf(EntryLocation(warehouse, run)));
  std::erase_if(files, [](const FileInfo& file) { return !file.location.ends_with(".json"); });
  return files;
}

}  // namespace

void UpdateJournal(Catalog& catalog, Storage& storage, const std::string& warehouse) {
  FinishMerging(catalog, storage, warehouse);
  const RunId last = catalog.LastRunId();
  RunId written = last;
  while (written > 0 && !storage.Stat(EntryLocation(warehouse, written))) --written;
  if (written == last) return;
  Entry entry = written == 0 ? Entry() : ReadEntry(storage, EntryLocation(warehouse, written));
  for (RunId id = written + 1; id <= last; ++id) {
    std::optional<RunRecord> run = catalog.FindRun(id);
    if (!run) continue;
    entry = NextEntry(catalog, std::move(*run), entry);
    // Each entry builds on the one before, so go on from whichever writer came first.
    const std::string location = EntryLocation(warehouse, id);
    if (!storage.WriteNew(location, FormatEntry(entry))) entry = ReadEntry(storage, location);
  }
}

void ReplaceRuns(Catalog& catalog, Storage& storage, const std::string& warehouse, RunId first,
                 const RunRecord& merged) {
  UpdateJournal(catalog, storage, warehouse);
  catalog.database().Transaction([&] {
    DeleteRuns(catalog, first, merged.id);
    catalog.AddRun(merged);
    catalog.database().Execute(
        "UPDATE cupel_loads SET run_id = ? WHERE catalog_name = ? AND id > ? "
        "AND run_id BETWEEN ? AND ?",
        {merged.id, catalog.name(), LastLoadBefore(catalog, first), first, merged.id});
    catalog.SetSetting(kMergingSetting, DumpJson(Json::array({first, merged.id})));
  });
  FinishMerging(catalog, storage, warehouse);
}

void RewriteJournalRun(Catalog& catalog, Storage& storage, const std::string& warehouse,
                       RunId run) {
  const std::string location = EntryLocation(warehouse, run);
  if (!storage.Stat(location)) return;
  Entry entry = ReadEntry(storage, location);
  entry.run = catalog.FindRun(run).value_or(entry.run);
  storage.Replace(location, FormatEntry(entry));
}

bool JournalIsAhead(Catalog& catalog, Storage& storage, const std::string& warehouse) {
  const RunId last = catalog.LastRunId();
  return !EntriesAfter(storage, warehouse, last).empty() && catalog.LastRunId() == last;
}

int64_t ReplayJournal(Catalog& catalog, Storage& storage, const std::string& warehouse) {
  int64_t count = 0;
  for (const FileInfo& file : EntriesAfter(storage, warehouse, catalog.LastRunId())) {
    const Entry entry = ReadEntry(storage, file.location);
    if (entry.first != 0 && DeleteRuns(catalog, entry.first, entry.run.id) > 0) {
      RemoveMergedEntries(storage, warehouse, entry);  // A crash may have left some.
    }
    catalog.AddRun(entry.run);
    for (const Load& load : entry.loads) catalog.PutLoad(load);
    ++count;
  }
  return count;
}

std::vector<JournalMismatch> CompareJournal(Catalog& catalog, Storage& storage,
                                            const std::string& warehouse, int64_t limit) {
  std::vector<JournalMismatch> mismatches;
  const RunId last = catalog.LastRunId();
  for (RunId id = std::max<RunId>(last - limit, 0) + 1; id <= last; ++id) {
    JournalMismatch mismatch{.run = id, .file = EntryLocation(warehouse, id)};
    std::optional<RunRecord> run;
    const auto unless_damaged = [](const auto& read) {
      try {
        read();
      } catch (const Error& error) {
        if (error.kind() != ErrorKind::kData && error.kind() != ErrorKind::kNotFound) throw;
      }
    };
    unless_damaged([&] { run = catalog.FindRun(id); });
    unless_damaged([&] { mismatch.recorded = ReadEntry(storage, mismatch.file).run; });
    const auto text = [](const std::optional<RunRecord>& record) {
      return record ? DumpJson(ToJson(*record)) : "";
    };
    if (text(run) != text(mismatch.recorded)) mismatches.push_back(std::move(mismatch));
  }
  return mismatches;
}

void Reconcile(const JournalMismatch& mismatch, Catalog& catalog, Storage& storage,
               const std::string& warehouse) {
  Database& database = catalog.database();
  if (mismatch.recorded) {
    database.Transaction([&] {
      DeleteRuns(catalog, mismatch.run, mismatch.run);
      catalog.AddRun(*mismatch.recorded);
    });
  } else if (std::optional<RunRecord> run = catalog.FindRun(mismatch.run)) {
    // What the entry held is not known, so it takes every load as it now stands.
    Entry entry{.run = std::move(*run), .loads = catalog.Loads(std::nullopt)};
    for (const Load& load : entry.loads) {
      entry.last_load = load.id;
      if (load.undone) entry.undone.insert(load.id);
    }
    storage.Replace(EntryLocation(warehouse, mismatch.run), FormatEntry(entry));
  }
}

}  // namespace cupel
