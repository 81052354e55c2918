#include "catalog/erasures.h"

#include "base/lists.h"
#include "storage/location.h"

namespace cupel {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(HashedValue, expression, digest, characters)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Erasure, id, table, erased_at, by, run, rows, remembered,
                                   lifted_at)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Erasures, version, key, list)

namespace {

constexpr const char* kSetting = "erasures";

Erasures Parse(const std::string& text, const std::string& place) {
  return text.empty() ? Erasures() : nlohmann::json(ParseJson(text, place)).get<Erasures>();
}

}  // namespace

HashedCondition Erasures::Remembered(const TableName& table) const {
  HashedCondition all;
  for (const Erasure& erasure : list) {
    if (erasure.table == table.ToString()) Append(all, erasure.remembered);
  }
  return all;
}

Erasures ReadErasures(Catalog& catalog) {
  return Parse(catalog.production().Setting(kSetting).value_or(""), "the catalog's erasures");
}

void SaveErasures(Erasures erasures, Catalog& catalog) {
  ++erasures.version;
  catalog.SetSetting(kSetting, nlohmann::json(erasures).dump());
}

void MirrorErasures(Catalog& catalog, Storage& storage, const std::string& warehouse) {
  const std::string location = JoinLocation(warehouse, "_cupel/erasures.json");
  const std::string copy = storage.Stat(location) ? storage.Read(location) : "";
  const std::string own = catalog.Setting(kSetting).value_or("");
  const int64_t ahead = Parse(own, kSetting).version - Parse(copy, location).version;
  if (ahead > 0) storage.Replace(location, own);
  if (ahead < 0) catalog.SetSetting(kSetting, copy);
}

}  // namespace cupel
