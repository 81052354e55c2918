#include "catalog/journal.h"

#include <fmt/format.h>

#include <set>

#include "base/error.h"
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
  return DumpJson({{"format_version", kFormatVersion},
                   {"run", ToJson(entry.run)},
                   {"loads", std::move(loads)},
                   {"last_load", entry.last_load},
                   {"undone", entry.undone}});
}

Entry ReadEntry(Storage& storage, const std::string& location) {
  const Json json = ParseJson(storage.Read(location), WithoutSecrets(location));
  try {
    if (json.at("format_version") > kFormatVersion) {
      throw Error(
          ErrorKind::kUnsupported,
          fmt::format("{} was written by a newer version of Cupel", WithoutSecrets(location)),
          "upgrade Cupel");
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

}  // namespace cupel
