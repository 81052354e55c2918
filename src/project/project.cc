#include "project/project.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "base/error.h"
#include "base/text.h"
#include "project/definitions.h"
#include "project/link.h"
#include "project/read/files.h"
#include "project/variables.h"
#include "project/yaml.h"

namespace cupel {
namespace {

namespace fs = std::filesystem;

std::string FindSettingsFile(const fs::path& root) {
  std::error_code ignored;
  const bool yml = fs::exists(root / "cupel.yml", ignored);
  const bool yaml = fs::exists(root / "cupel.yaml", ignored);
  if (yml && yaml) FailAt({.file = "cupel.yaml"}, "there is also a cupel.yml", "keep one");
  if (yml || yaml) return yml ? "cupel.yml" : "cupel.yaml";
  throw Error(ErrorKind::kProject, "there is no cupel.yml in " + root.string(),
              "name the project's folder with -C DIR, or start one with `cupel init`");
}

void ReadSettingsFile(Project& project, Variables& variables) {
  const std::string file = FindSettingsFile(project.root);
  YamlNode settings = ParseYaml(ReadProjectFile(project.root, file), file);
  if (const YamlNode* vars = settings.Find("vars")) {
    for (const YamlNode& entry : vars->Entries()) {
      variables.Declare(entry.key, entry.Text(), entry.origin);
    }
    // A default that --var replaces is never expanded, so what it names need not be set.
    std::ranges::find(settings.children, "vars", &YamlNode::key)->children.clear();
  }
  project.vars = variables.Resolve();
  ExpandVariables(settings, variables);
  ReadProjectSettings(settings, project);
}

std::string AbsoluteFolder(const std::string& folder) {
  std::error_code error;
  const fs::path path = fs::canonical(folder.empty() ? "." : folder, error);
  if (error) {
    throw Error(ErrorKind::kProject,
                fmt::format("cannot open the project folder {}: {}", folder, error.message()),
                "start a project with `cupel init DIR`");
  }
  return path.string();
}

}  // namespace

const BronzeTable* Project::FindBronze(const TableName& table) const {
  const TableName lower{.schema = Lower(table.schema), .name = Lower(table.name)};
  const auto found = std::ranges::find(bronze, lower, &BronzeTable::name);
  return found == bronze.end() ? nullptr : &*found;
}

const DerivedTable* Project::FindDerived(const TableName& table) const {
  const TableName lower{.schema = Lower(table.schema), .name = Lower(table.name)};
  const auto found = std::ranges::find(derived, lower, &DerivedTable::name);
  return found == derived.end() ? nullptr : &*found;
}

Project LoadProject(const std::string& folder, const std::map<std::string, std::string>& vars) {
  Project project;
  project.root = AbsoluteFolder(folder);
  Variables variables(vars);
  ReadSettingsFile(project, variables);

  for (const auto& [name, definition] : ReadFolder("streams", project, variables)) {
    project.streams.push_back(ReadStream(name, definition.yaml));
  }
  for (const auto& [name, definition] : ReadFolder("bronze", project, variables)) {
    project.bronze.push_back(ReadBronze(name, definition.yaml, project.streams));
  }
  for (const char* schema : {"silver", "gold"}) {
    for (const auto& [name, definition] : ReadFolder(schema, project, variables)) {
      project.derived.push_back(
          ReadDerived({.schema = schema, .name = name}, definition.yaml, definition.sql));
    }
  }
  for (const auto& [name, definition] : ReadFolder("endpoints", project, variables)) {
    project.endpoints.push_back(ReadEndpoint(name, definition.yaml, definition.sql));
  }
  for (const std::string& file : ListFolder("macros", {".sql"}, project)) {
    project.shared.AddMacros(variables.Expand(ReadProjectFile(project.root, file), {.file = file}),
                             file);
  }
  LinkProject(project);
  for (const auto& given : vars) {
    if (variables.IsKnown(given.first)) continue;
    project.warnings.push_back(
        fmt::format("--var {} has no effect: the project has no such variable", given.first));
  }
  return project;
}

}  // namespace cupel
