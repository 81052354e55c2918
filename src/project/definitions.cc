#include "project/definitions.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <filesystem>

#include "base/text.h"
#include "project/read/values.h"

namespace cupel {
namespace {

namespace fs = std::filesystem;
using Values = std::vector<std::pair<std::string, std::string>>;  // Of some variables.

constexpr size_t kMostInstances = 1000;
constexpr int kMostDepth = 16;  // A link may lead back up.

void CheckName(const std::string& folder, const std::string& name, const Origin& origin,
               const char* hint = "rename the file, with letters, digits, _ and - only") {
  const bool plain = std::ranges::all_of(name, [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '_' || c == '-' || c >= 0x80;
  });
  if (!plain) {
    FailAt(origin, fmt::format("\"{}\" cannot be a name", name), hint);
  }
  if (folder != "silver" && folder != "gold") return;
  for (const std::string_view suffix : {"_quarantine", "_deleted"}) {
    if (!name.ends_with(suffix)) continue;
    FailAt(origin, fmt::format("names that end in {} are kept for Cupel's own tables", suffix),
           "rename the file");
  }
}

// The files of editors and archivers start with . # or ~, or end with ~.
void ListInto(const fs::path& folder, const std::vector<std::string>& extensions, Project& project,
              std::vector<std::string>& files) {
  if (std::distance(folder.begin(), folder.end()) > kMostDepth) {
    FailAt({.file = folder.string()}, "its folders nest too deeply",
           "look for a link that leads up");
  }
  std::error_code error;
  std::error_code ignored;
  const bool among_tables = fs::equivalent(project.warehouse, project.root, ignored);
  for (const fs::directory_entry& entry : fs::directory_iterator(project.root / folder, error)) {
    const fs::path path = folder / entry.path().filename();
    const std::string name = path.filename().string();
    if (name.find_first_of(".#~") == 0 || name.ends_with('~')) continue;
    if (!entry.is_directory(ignored)) {
      if (HasName(extensions, path.extension().string())) {
        files.push_back(path.string());
      } else if (!HasName({".md", ".txt"}, path.extension().string())) {
        project.warnings.push_back(fmt::format("{} is not read: it is not a {} file", path.string(),
                                               Join(extensions, " or ")));
      }
    } else if (project.subfolders) {
      if (!fs::exists(entry.path() / "_iceberg", ignored))
        ListInto(path, extensions, project, files);
    } else if (!among_tables) {
      project.warnings.push_back(fmt::format(
          "{} is not read: definitions stand directly in {}/, unless cupel.yml has `subfolders: "
          "true`",
          path.string(), folder.string()));
    }
  }
  if (error && error != std::errc::no_such_file_or_directory) {
    FailAt({.file = folder.string()}, "cannot be read: " + error.message());
  }
}

// By name, before variables are put in.
std::map<std::string, Definition> ReadWritten(const std::string& folder, Project& project) {
  std::map<std::string, Definition> definitions;
  std::map<std::pair<std::string, bool>, std::string> seen;
  for (const fs::path path : ListFolder(folder, {".yml", ".yaml", ".sql"}, project)) {
    const Origin origin{.file = path.string(), .line = 1};
    const std::string name = Lower(path.stem().string());
    const bool is_sql = SameName(path.extension().string(), ".sql");
    CheckName(folder, name, {.file = origin.file});
    if (const auto [first, fresh] = seen.emplace(std::pair(name, is_sql), origin.file); !fresh) {
      FailAt(origin, fmt::format("\"{}\" is also defined in {}", name, first->second), "keep one");
    }
    Definition& definition = definitions[name];
    if (!is_sql) {
      definition.yaml = ParseYaml(ReadProjectFile(project.root, origin.file), origin.file);
    } else if (folder == "bronze" || folder == "streams") {
      FailAt(origin, fmt::format("{}/ holds .yml files only", folder), "SQL belongs in silver/");
    } else {
      definition.sql = {.text = ReadProjectFile(project.root, origin.file), .origin = origin};
      if (definition.yaml.origin.file.empty()) definition.yaml.origin = origin;
    }
  }
  return definitions;
}

// Takes `for_each` out of the file, and gives every combination of its values.
std::vector<Values> TakeInstances(YamlNode& file, Variables& variables) {
  std::vector<Values> instances(1);
  const auto written = std::ranges::find(file.children, "for_each", &YamlNode::key);
  if (!file.is_map() || written == file.children.end()) return instances;
  YamlNode each = *written;
  file.children.erase(written);
  ExpandVariables(each, variables);
  if (each.Entries().empty()) each.Expected("variables and their values, as {region: [eu, us]}");
  for (const YamlNode& variable : each.Entries()) {
    const std::vector<std::string> values = variable.Texts();
    if (values.empty() || instances.size() * values.size() > kMostInstances) {
      variable.Fail(fmt::format("\"for_each\" must make from 1 to {} definitions", kMostInstances));
    }
    for (const Values& known : std::exchange(instances, {})) {
      for (const std::string& value : values) {
        instances.emplace_back(known).emplace_back(variable.key, value);
      }
    }
  }
  return instances;
}

Definition Instantiate(Definition definition, const Values& values, Variables& variables) {
  const Variables::Scope scope(variables, {values.begin(), values.end()});
  ExpandVariables(definition.yaml, variables);
  if (!definition.sql) return definition;
  const Origin origin = definition.sql->origin;
  definition.sql = ReadSql({.text = variables.Expand(definition.sql->text, {.file = origin.file}),
                            .origin = origin,
                            .text_line = 1});
  return definition;
}

}  // namespace

std::vector<std::string> ListFolder(const std::string& folder,
                                    const std::vector<std::string>& extensions, Project& project) {
  std::vector<std::string> files;
  ListInto(folder, extensions, project, files);
  std::ranges::sort(files);
  return files;
}

std::map<std::string, Definition> ReadFolder(const std::string& folder, Project& project,
                                             Variables& variables) {
  std::map<std::string, Definition> definitions;
  for (auto& [stem, written] : ReadWritten(folder, project)) {
    const Origin origin = written.yaml.origin;
    for (const Values& values : TakeInstances(written.yaml, variables)) {
      std::string name = stem;
      for (const auto& [variable, value] : values) name += "_" + Lower(value);
      if (!values.empty()) {
        CheckName(folder, name, origin,
                  "give \"for_each\" values of letters, digits, _ and - only");
      }
      const auto [first, fresh] =
          definitions.emplace(name, Instantiate(written, values, variables));
      if (fresh) continue;
      FailAt(origin,
             fmt::format("\"{}\" is also defined in {}", name, first->second.yaml.origin.file),
             "keep one");
    }
  }
  return definitions;
}

}  // namespace cupel
