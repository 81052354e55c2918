#include "run/idle_fingerprint.h"

#include <functional>

#include "base/hash.h"
#include "base/json.h"
#include "base/lists.h"
#include "base/version.h"
#include "table/row_view.h"
#include "transform/side_tables.h"
#include "transform/table_state.h"

namespace cupel {
namespace {

constexpr const char* kSetting = "pipeline.at-rest";

// `version_of` gives a table's metadata file, or nothing when there is no such table.
std::string FingerprintOf(const Graph& graph, RunId last_run, const Project& project,
                          const std::function<std::string(const TableName&)>& version_of) {
  Json words = Json::array({Version(), kRevision, last_run});
  for (const TableNode& node : graph.derived) {
    if (!node.outside.empty()) return {};
    words.push_back(DefinitionHash(*node.table));
    words.push_back(DescriptionHash(*node.table));
    std::vector<TableName> names = TablesOf(*node.table);
    for (const TableName& input : node.inputs) names.push_back(StoredName(input));
    for (const TableName& name : names) {
      const std::string version = version_of(name);
      if (version.empty()) return {};
      const BronzeTable* bronze = project.FindBronze(name);
      words.push_back(Json::array({version, bronze != nullptr && bronze->supersede}));
    }
  }
  return Sha256::Of(DumpJson(words));
}

}  // namespace

bool IsIdle(const Graph& graph, Lakehouse& lakehouse) {
  Catalog& catalog = lakehouse.catalog();
  auto pointers = catalog.Pointers();
  const std::string fingerprint =
      FingerprintOf(graph, catalog.LastRunId(), lakehouse.project(),
                    [&](const TableName& name) { return pointers[name]; });
  return !fingerprint.empty() && catalog.Setting(kSetting) == fingerprint;
}

std::string IdleFingerprint(const Graph& graph, RunId last_run, DraftTables& tables) {
  return FingerprintOf(graph, last_run, tables.project(), [&](const TableName& name) {
    const TablePtr table = tables.Find(name);
    return table ? table->metadata_location() : "";
  });
}

void SaveIdleFingerprint(const std::string& fingerprint, Catalog& catalog) {
  if (!fingerprint.empty()) catalog.SetSetting(kSetting, fingerprint);
}

}  // namespace cupel
