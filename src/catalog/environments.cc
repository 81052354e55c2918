#include "catalog/environments.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "storage/location.h"

namespace cupel {
namespace {

constexpr std::string_view kKeyPrefix = "environment.";
constexpr size_t kLongestName = 63;

std::string KeyOf(const std::string& name) { return std::string(kKeyPrefix) + name; }

Environment Parse(std::string name, const std::string& text) {
  const Json json = ParseJson(text, "an environment in the catalog");
  return {.name = std::move(name),
          .created_at = json.at("created_at"),
          .used_at = json.at("used_at"),
          .lifetime = json.at("lifetime"),
          .failed = json.at("failed"),
          .dropped = json.at("dropped")};
}

}  // namespace

std::string EnvironmentNamed(const std::string& text) {
  std::string name = Lower(text);
  if (name == kProductionName) return {};
  if (!name.empty() && name.size() <= kLongestName && !name.starts_with('-') &&
      name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_-") == std::string::npos) {
    return name;
  }
  throw Error(ErrorKind::kUsage, fmt::format("\"{}\" cannot name an environment", text),
              fmt::format("use up to {} letters, digits, _ and -, as in pr-12", kLongestName));
}

std::vector<Environment> Environments(Catalog& catalog, bool dropped_too) {
  std::vector<Environment> all;
  for (const DbRow& row : catalog.database().Query(
           "SELECT name, value FROM cupel_settings WHERE catalog_name = ? AND name LIKE ?",
           {catalog.production().name(), KeyOf("%")})) {
    Environment environment = Parse(row.Text(0).substr(kKeyPrefix.size()), row.Text(1));
    if (dropped_too || !environment.dropped) all.push_back(std::move(environment));
  }
  std::ranges::sort(all, {}, &Environment::name);
  return all;
}

std::optional<Environment> FindEnvironment(Catalog& catalog, const std::string& name) {
  const std::optional<std::string> text = catalog.production().Setting(KeyOf(name));
  if (!text) return std::nullopt;
  Environment environment = Parse(name, *text);
  return environment.dropped ? std::nullopt : std::optional(std::move(environment));
}

Environment RequireEnvironment(Catalog& catalog, const std::string& name) {
  if (std::optional<Environment> found = FindEnvironment(catalog, name)) return *std::move(found);
  std::vector<std::string> names;
  for (const Environment& known : Environments(catalog)) names.push_back(known.name);
  const std::string nearest = DidYouMean(name, names);
  throw Error(ErrorKind::kNotFound, fmt::format("there is no environment \"{}\"", name),
              nearest.empty() ? fmt::format("`cupel run --env {}` makes it", name) : nearest);
}

void PutEnvironment(Catalog& catalog, const Environment& environment) {
  catalog.production().SetSetting(KeyOf(environment.name),
                                  DumpJson({{"created_at", environment.created_at},
                                            {"used_at", environment.used_at},
                                            {"lifetime", environment.lifetime},
                                            {"failed", environment.failed},
                                            {"dropped", environment.dropped}}));
}

void CopyLoads(Catalog& environment) {
  environment.database().Execute(
      fmt::format("INSERT INTO cupel_loads (catalog_name, {0}) "
                  "SELECT CAST(? AS TEXT), {0} FROM cupel_loads WHERE catalog_name = ?",
                  "id, table_namespace, table_name, run_id, source, sha256, byte_count, "
                  "row_count, ingested_at, original, detail, undone"),
      {environment.name(), environment.production().name()});
}

void EraseEnvironment(Catalog& catalog, const std::string& name) {
  Database& database = catalog.database();
  database.Transaction([&] {
    for (const char* table : {"iceberg_tables", "iceberg_namespace_properties", "cupel_settings",
                              "cupel_runs", "cupel_steps", "cupel_loads", "cupel_sources"}) {
      database.Execute(fmt::format("DELETE FROM {} WHERE catalog_name = ?", table),
                       {catalog.OfEnvironment(name).name()});
    }
    database.Execute("DELETE FROM cupel_settings WHERE catalog_name = ? AND name = ?",
                     {catalog.production().name(), KeyOf(name)});
  });
}

std::string EnvironmentsFolder(const std::string& warehouse) {
  return JoinLocation(warehouse, "_environments");
}

bool Follows(const Table& copy, const Table& version) {
  const auto followed = copy.properties().find(kFollowsProperty);
  return followed != copy.properties().end() &&
         followed->second == NameOf(version.metadata_location());
}

std::map<std::string, TablePtr> VersionsEverywhere(Warehouse& warehouse, const TableName& name) {
  Catalog& catalog = warehouse.catalog();
  if (Environments(catalog).empty()) return {};
  std::map<std::string, std::string> pointers;
  catalog.database().Transaction([&] {
    const auto look = [&](const std::string& environment) {
      if (auto found = catalog.OfEnvironment(environment).Pointer(name))
        pointers[environment] = *found;
    };
    for (const Environment& environment : Environments(catalog)) look(environment.name);
    if (!pointers.empty()) look("");
  });
  std::map<std::string, TablePtr> versions;
  for (const auto& [environment, pointer] : pointers) {
    versions[environment] = warehouse.Open(name, pointer);
  }
  return versions;
}

}  // namespace cupel
