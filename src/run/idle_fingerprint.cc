#include "run/idle_fingerprint.h"

#include <functional>

#include "base/hash.h"
#include "base/json.h"
#include "base/lists.h"
#include "base/version.h"
#include "transform/side_tables.h"
#include "transform/table_state.h"

namespace cupel {
namespace {

constexpr const char* kSetting = "pipeline.at-rest";

// `version_of` gives a table's metadata file, or nothing when there is no such table.
std::string MarkOf(const Graph& graph, RunId last_run, const Project& project,
                   const std::function<std::string(const TableName&)>& version_of) {
  Json words = Json::array({Version(), last_run});
  for (const TableNode& node : graph.derived) {
    words.push_back(DefinitionHash(*node.table));
    words.push_back(DescriptionHash(*node.table));
    std::vector<TableName> names = TablesOf(*node.table);
    Append(names, node.inputs);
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

bool IsIdle(const Graph& graph, Workbench& bench) {
  Catalog& catalog = bench.lakehouse().catalog();
  auto pointers = catalog.Pointers();
  const std::string mark = MarkOf(graph, catalog.LastRunId(), bench.project(),
                                  [&](const TableName& name) { return pointers[name]; });
  return !mark.empty() && catalog.Setting(kSetting) == mark;
}

std::string IdleFingerprint(const Graph& graph, RunId last_run, Workbench& bench) {
  return MarkOf(graph, last_run, bench.project(), [&](const TableName& name) {
    const TablePtr table = bench.Find(name);
    return table ? table->metadata_location() : "";
  });
}

void SaveIdleFingerprint(const std::string& mark, Catalog& catalog) {
  if (!mark.empty()) catalog.SetSetting(kSetting, mark);
}

}  // namespace cupel
