#include "catalog/home.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "base/error.h"
#include "base/ids.h"
#include "base/json.h"
#include "base/text.h"
#include "catalog/journal.h"
#include "storage/location.h"

namespace cupel {
namespace {

constexpr const char* kIdKey = "catalog_id";

struct Record {
  std::string project;
  std::string catalog_id;
  Home home;
};

std::string RecordLocation(const std::string& warehouse) {
  return JoinLocation(warehouse, "_cupel/home.json");
}

// Empty too for a record that is damaged: it holds nothing that cannot be written again.
std::optional<Record> ReadRecord(const std::string& warehouse, Storage& storage) {
  try {
    const Json json = ParseJson(storage.Read(RecordLocation(warehouse)), "home.json");
    if (json.at("format_version") > kFormatVersion) {
      throw Error(ErrorKind::kUnsupported,
                  fmt::format("the warehouse has format version {}, newer than this Cupel's {}",
                              DumpJson(json["format_version"]), kFormatVersion),
                  "upgrade Cupel");
    }
    return Record{.project = json.at("project").get<std::string>(),
                  .catalog_id = json.at("catalog_id").get<std::string>(),
                  .home = {.warehouse = json.at("warehouse").get<std::string>(),
                           .catalog = json.at("catalog").get<std::string>()}};
  } catch (const Json::exception&) {
    return std::nullopt;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kNotFound && error.kind() != ErrorKind::kData) throw;
    return std::nullopt;
  }
}

bool IsFile(const std::string& catalog) { return !IsPostgres(catalog); }

// Of a database server only the kind is kept: its URL may hold secrets, and differ by client.
std::string CatalogName(const std::string& catalog) {
  return IsFile(catalog) ? NormalLocation(catalog) : "postgresql://";
}

std::string RecordText(const Home& home, Catalog& catalog, const std::string& catalog_id) {
  const int64_t version =
      ParseInteger(catalog.Setting(kFormatVersionKey).value_or("")).value_or(kPlainFormatVersion);
  const Json json = {{"format_version", version},
                     {"project", catalog.name()},
                     {"catalog_id", catalog_id},
                     {"warehouse", NormalLocation(home.warehouse)},
                     {"catalog", CatalogName(home.catalog)}};
  return DumpJson(json, 2) + "\n";
}

// Nearly always it is the one that this catalog would write, and then it need not be fetched.
std::optional<Record> FindRecord(const Home& home, Catalog& catalog, Storage& storage) {
  const std::string warehouse = NormalLocation(home.warehouse);
  const std::optional<std::string> id = catalog.Setting(kIdKey);
  if (id && storage.Holds(RecordLocation(warehouse), RecordText(home, catalog, *id))) {
    return Record{catalog.name(), *id, {warehouse, CatalogName(home.catalog)}};
  }
  return ReadRecord(warehouse, storage);
}

bool SamePlace(const std::string& a, const std::string& b) {
  std::error_code ignored;
  return a == b || (IsLocal(a) && IsLocal(b) && std::filesystem::equivalent(a, b, ignored));
}

[[noreturn]] void Refuse(const std::string& problem, const std::string& hint) {
  throw Error(ErrorKind::kConflict, problem, hint);
}

void RefuseSharedWarehouse(const Record& record, const Home& home, Storage& storage) {
  const std::string& theirs = record.home.catalog;
  if (!IsFile(theirs) || SamePlace(theirs, CatalogName(home.catalog)) || !storage.Stat(theirs))
    return;
  Refuse(
      fmt::format("the warehouse at {} is kept by another catalog, {}", home.warehouse, theirs),
      "give this project a `warehouse:` of its own, or that `catalog:`. To change catalogs, move "
      "that file away and run `cupel repair`");
}

void RefuseAbsentWarehouse(const Home& home, Catalog& catalog) {
  const auto pointers = catalog.Pointers();
  const auto here = [&](const auto& entry) {
    return IsInside(NormalLocation(home.warehouse), NormalLocation(entry.second));
  };
  if (!catalog.Setting(kIdKey) || pointers.empty() || std::ranges::any_of(pointers, here)) return;
  Refuse(
      fmt::format("the catalog's tables are not in {}, but in places such as {}", home.warehouse,
                  WithoutSecrets(ParentOf(pointers.begin()->second))),
      "set `warehouse:` back, or give this project a `catalog:` of its own. If the warehouse was "
      "moved, `cupel repair` relocates it");
}

}  // namespace

std::string EnterHome(const Home& home, Catalog& catalog, Storage& storage) {
  const std::string warehouse = NormalLocation(home.warehouse);
  const std::optional<Record> record = FindRecord(home, catalog, storage);
  const bool moved = record && !SamePlace(record->home.warehouse, warehouse);
  if (!record) {
    RefuseAbsentWarehouse(home, catalog);
  } else if (moved) {
    CheckVacant(home, catalog, storage);
    Refuse(fmt::format("the warehouse at {} was moved or copied from {}", warehouse,
                       record->home.warehouse),
           "`cupel repair` relocates it, and touches nothing at the old place");
  } else if (record->project != catalog.name()) {
    Refuse(fmt::format(R"(the warehouse at {} belongs to project "{}", not "{}")", warehouse,
                       record->project, catalog.name()),
           "give this project a `warehouse:` of its own. If it was renamed, run `cupel repair`");
  } else {
    RefuseSharedWarehouse(*record, home, storage);
  }
  if ((record && record->catalog_id != catalog.Setting(kIdKey)) ||
      JournalIsAhead(catalog, storage, warehouse)) {
    Refuse(fmt::format("the catalog is lost or out of date: it does not know the warehouse at {}",
                       warehouse),
           "`cupel repair` rebuilds it from the warehouse");
  }
  const std::string spelled = record ? record->home.warehouse : warehouse;
  if (!record || !SamePlace(record->home.catalog, CatalogName(home.catalog))) {
    RecordHome({.warehouse = spelled, .catalog = home.catalog}, catalog, storage);
  }
  return spelled;
}

std::string CheckVacant(const Home& home, Catalog& catalog, Storage& storage) {
  const std::string warehouse = NormalLocation(home.warehouse);
  const std::optional<Record> record = ReadRecord(warehouse, storage);
  if (!record) return warehouse;
  if (SamePlace(record->home.warehouse, warehouse)) {
    RefuseSharedWarehouse(*record, home, storage);
    return record->home.warehouse;
  }
  const bool same_catalog = record->catalog_id == catalog.Setting(kIdKey) &&
                            SamePlace(record->home.catalog, CatalogName(home.catalog));
  const std::optional<Record> original =
      same_catalog ? ReadRecord(record->home.warehouse, storage) : std::nullopt;
  if (original && original->catalog_id == record->catalog_id) {
    Refuse(
        fmt::format("the warehouse at {} is a copy of the one at {}, and they share a catalog",
                    warehouse, record->home.warehouse),
        "give the copy a `catalog:` of its own, or remove the original; then run `cupel repair`");
  }
  return warehouse;
}

bool IsOwnCatalog(const Home& home, Catalog& catalog, Storage& storage) {
  const std::optional<Record> record = ReadRecord(home.warehouse, storage);
  const std::optional<std::string> id = catalog.Setting(kIdKey);
  return id && (!record || record->catalog_id == id);
}

void RaiseFormatVersion(const Home& home, Catalog& catalog, Storage& storage) {
  if (catalog.Setting(kFormatVersionKey) == std::to_string(kFormatVersion)) return;
  catalog.SetSetting(kFormatVersionKey, std::to_string(kFormatVersion));
  RecordHome(home, catalog, storage);
}

void RecordHome(const Home& home, Catalog& catalog, Storage& storage) {
  std::string id;
  catalog.database().Transaction([&] {
    id = catalog.Setting(kIdKey).value_or(NewUuid());
    catalog.SetSetting(kIdKey, id);
  });
  storage.Replace(RecordLocation(home.warehouse), RecordText(home, catalog, id));
}

}  // namespace cupel
