#include "project/project.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <filesystem>

#include "base/error.h"
#include "base/text.h"
#include "project/read/files.h"
#include "project/read/values.h"
#include "project/variables.h"
#include "project/yaml.h"

namespace cupel {
namespace {

namespace fs = std::filesystem;

// What one name's files hold. With a .sql file alone, `yaml` is empty.
struct Definition {
  YamlNode yaml;
  std::optional<UserSql> sql;
};

std::string FindSettingsFile(const fs::path& root) {
  std::error_code ignored;
  const bool yml = fs::exists(root / "cupel.yml", ignored);
  const bool yaml = fs::exists(root / "cupel.yaml", ignored);
  if (yml && yaml) FailAt({.file = "cupel.yaml"}, "there is also a cupel.yml", "keep one");
  if (yml || yaml) return yml ? "cupel.yml" : "cupel.yaml";
  throw Error(ErrorKind::kProject, "there is no cupel.yml in " + root.string(),
              "name the project's folder with -C DIR, or start one with `cupel init`");
}

void CheckName(const std::string& folder, const std::string& name, const Origin& origin) {
  const bool plain = std::ranges::all_of(name, [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '_' || c == '-' || c >= 0x80;
  });
  if (!plain) {
    FailAt(origin, fmt::format("\"{}\" cannot be a name", name),
           "rename the file, with letters, digits, _ and - only");
  }
  if (folder != "silver" && folder != "gold") return;
  for (const std::string_view suffix : {"_quarantine", "_deleted"}) {
    if (!name.ends_with(suffix)) continue;
    FailAt(origin, fmt::format("names that end in {} are kept for Cupel's own tables", suffix),
           "rename the file");
  }
}

// The files that can define something, sorted. Those of editors and archivers start with . # or ~.
std::vector<fs::path> ListFolder(const std::string& folder, Project& project) {
  std::vector<fs::path> files;
  std::error_code error;
  for (const fs::directory_entry& entry :
       fs::directory_iterator(fs::path(project.root) / folder, error)) {
    const std::string name = entry.path().filename().string();
    if (name.find_first_of(".#~") == 0) continue;
    std::error_code ignored;
    if (entry.is_directory(ignored)) {
      if (!fs::equivalent(project.warehouse, project.root, ignored)) {
        project.warnings.push_back(
            fmt::format("{0}/{1} is not read: definitions stand directly in {0}/", folder, name));
      }
    } else if (HasName({".yml", ".yaml", ".sql"}, entry.path().extension().string())) {
      files.push_back(fs::path(folder) / name);
    }
  }
  if (error && error != std::errc::no_such_file_or_directory) {
    FailAt({.file = folder}, "cannot be read: " + error.message());
  }
  std::ranges::sort(files);
  return files;
}

UserSql ReadSqlFile(const std::string& root, const Origin& origin, Variables& variables) {
  YamlNode node;
  node.origin = origin;
  node.text_line = 1;
  node.text = variables.Expand(ReadProjectFile(root, origin.file), {.file = origin.file});
  return ReadSql(node);
}

std::map<std::string, Definition> ReadFolder(const std::string& folder, Project& project,
                                             Variables& variables) {
  std::map<std::string, Definition> definitions;
  std::map<std::pair<std::string, bool>, std::string> seen;
  for (const fs::path& path : ListFolder(folder, project)) {
    const Origin origin{.file = path.string(), .line = 1};
    const std::string name = Lower(path.stem().string());
    const bool is_sql = SameName(path.extension().string(), ".sql");
    CheckName(folder, name, {.file = origin.file});
    if (const auto [first, fresh] = seen.emplace(std::pair(name, is_sql), origin.file); !fresh) {
      FailAt(origin, fmt::format("\"{}\" is also defined in {}", name, first->second), "keep one");
    }
    Definition& definition = definitions[name];
    if (!is_sql) {
      definition.yaml = ReadYaml(project.root, origin.file, variables);
    } else if (folder == "bronze" || folder == "streams") {
      FailAt(origin, fmt::format("{}/ holds .yml files only", folder), "SQL belongs in silver/");
    } else {
      definition.sql = ReadSqlFile(project.root, origin, variables);
      if (definition.yaml.origin.file.empty()) definition.yaml.origin = origin;
    }
  }
  return definitions;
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
  for (const auto& given : vars) {
    if (variables.IsKnown(given.first)) continue;
    project.warnings.push_back(
        fmt::format("--var {} has no effect: the project has no such variable", given.first));
  }
  return project;
}

}  // namespace cupel
