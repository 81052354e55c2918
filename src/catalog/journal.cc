#include "catalog/journal.h"

#include <fmt/format.h>

#include <set>

#include "base/error.h"
#include "base/hash.h"
#include "base/json.h"
#include "catalog/record_json.h"
#include "storage/location.h"

namespace cupel {
namespace {

struct Entry {
  RunRecord run;
  std::vector<Load> loads;  // Those that are new or changed since the entry before.
  LoadId last_load = 0;
  std::set<LoadId> undone;  // All of them.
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
  Json json = {{"format_version", kFormatVersion},
               {"run", ToJson(entry.run)},
               {"loads", std::move(loads)},
               {"last_load", entry.last_load},
               {"undone", entry.undone}};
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
                .undone = json.at("undone").get<std::set<LoadId>>()};
    for (const Json& load : json.at("loads")) entry.loads.push_back(LoadFromJson(load));
    return entry;
  } catch (const Json::exception& error) {
    throw Error(ErrorKind::kData, fmt::format("{} is not a journal entry: {}",
                                              WithoutSecrets(location), error.what()));
  }
}

// Only a rollback, and the runs that take up what it undid, change a load that is already there.
Entry NextEntry(Catalog& catalog, RunRecord run, const Entry& before) {
  const bool only_new = run.kind == "run" && before.undone.empty();
  Entry entry{.run = std::move(run), .last_load = before.last_load};
  for (Load& load : catalog.Loads(std::nullopt, only_new ? before.last_load : 0)) {
    const bool is_new = load.id > before.last_load;
    if (is_new && load.run > entry.run.id && !load.undone) continue;
    if (load.undone) entry.undone.insert(load.id);
    entry.last_load = std::max(entry.last_load, load.id);
    if (is_new || load.undone != before.undone.contains(load.id) || load.run >= entry.run.id) {
      entry.loads.push_back(std::move(load));
    }
  }
  return entry;
}

}  // namespace

void UpdateJournal(Catalog& catalog, Storage& storage, const std::string& warehouse) {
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

bool JournalIsAhead(Catalog& catalog, Storage& storage, const std::string& warehouse) {
  const RunId next = catalog.LastRunId() + 1;
  return storage.Stat(EntryLocation(warehouse, next)) && catalog.LastRunId() < next;
}

int64_t ReplayJournal(Catalog& catalog, Storage& storage, const std::string& warehouse) {
  int64_t count = 0;
  const std::string last = NameOf(EntryLocation(warehouse, catalog.LastRunId()));
  for (const FileInfo& file : storage.ListAfter(Folder(warehouse), last)) {
    if (!file.location.ends_with(".json")) continue;
    const Entry entry = ReadEntry(storage, file.location);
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
      const std::vector<DbValue> key = {catalog.name(), mismatch.run};
      database.Execute("DELETE FROM cupel_steps WHERE catalog_name = ? AND run_id = ?", key);
      database.Execute("DELETE FROM cupel_runs WHERE catalog_name = ? AND id = ?", key);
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
