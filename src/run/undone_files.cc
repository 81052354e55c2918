#include "run/undone_files.h"

#include "base/hash.h"
#include "transform/table_state.h"

namespace cupel {
namespace {

constexpr const char* kSetting = "pipeline.definitions";

std::string HashOf(const Project& project) {
  std::string all;
  for (const DerivedTable& table : project.derived) all += DefinitionHash(table);
  return Sha256::Of(all);
}

}  // namespace

void SaveDefinitions(const Project& project, Catalog& catalog) {
  catalog.SetSetting(kSetting, HashOf(project));
}

bool DefinitionsChanged(const Project& project, Catalog& catalog) {
  const std::optional<std::string> saved = catalog.Setting(kSetting);
  return saved && *saved != HashOf(project);
}

}  // namespace cupel
