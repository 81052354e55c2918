#include "catalog/renames.h"

#include <algorithm>

#include "base/json.h"

namespace cupel {
namespace {

constexpr const char* kSetting = "renames";

Json Stored(Catalog& catalog) {
  return ParseJson(catalog.Setting(kSetting).value_or("[]"), "the list of renamed tables");
}

}  // namespace

std::vector<PastRename> PastRenames(Catalog& catalog) {
  std::vector<PastRename> renames;
  for (const Json& each : Stored(catalog)) {
    renames.push_back({each.at(0), {each.at(1), each.at(2)}, {each.at(3), each.at(4)}});
  }
  return renames;
}

void NoteRename(Catalog& catalog, const PastRename& rename) {
  Json all = Stored(catalog);
  const Json entry = Json::array(
      {rename.run, rename.from.schema, rename.from.name, rename.to.schema, rename.to.name});
  if (std::find(all.begin(), all.end(), entry) != all.end()) return;
  all.push_back(entry);
  catalog.SetSetting(kSetting, DumpJson(all));
}

}  // namespace cupel
