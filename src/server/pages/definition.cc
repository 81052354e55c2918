// The files that define a table, as they stood when the project was read.
#include <algorithm>

#include "base/json.h"
#include "project/yaml.h"
#include "run/graph.h"
#include "server/pages/data.h"

namespace cupel::server {
namespace {

std::set<std::string> FilesOf(const Project& project, const TableName& name) {
  std::set<std::string> paths;
  if (const BronzeTable* bronze = project.FindBronze(name)) paths.insert(bronze->origin.file);
  if (const DerivedTable* derived = project.FindDerived(name)) {
    paths.insert(derived->origin.file);
    if (derived->sql) paths.insert(derived->sql->origin.file);
    paths.insert(derived->shared_files.begin(), derived->shared_files.end());
  }
  return paths;
}

}  // namespace

Definitions ReadDefinitions(const Project& project) {
  Definitions definitions;
  for (const TableName& table : ProjectTables(project)) {
    for (const std::string& path : FilesOf(project, table)) {
      definitions[path] = ReadProjectFile(project.root, path);
    }
  }
  return definitions;
}

// As written, so that no variable's value shows. A definition tells of its inputs, so it is only
// for those who may read them all.
Json pages::DefinitionData(Backend& backend, const Caller& caller, const TableName& table) {
  Json files = Json::array();
  const std::set<TableName> inputs = backend.Inputs(table);
  const bool unknown = inputs.empty() && table.layer() != Layer::kBronze;
  if (!caller.MayRead(table) || (unknown && !MayReadRuns(caller))) return files;
  if (!std::ranges::all_of(inputs, [&](const TableName& t) { return caller.MayRead(t); }))
    return files;
  for (const std::string& path : FilesOf(backend.project(), table)) {
    files.push_back({{"file", path}, {"text", backend.definitions().at(path)}});
  }
  return files;
}

}  // namespace cupel::server
