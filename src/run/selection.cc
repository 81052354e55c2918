#include "run/selection.h"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>

#include "base/error.h"
#include "base/lists.h"
#include "base/text.h"

namespace cupel {
namespace {

std::vector<TableName> Tagged(const std::string& tag, const Project& project) {
  std::vector<TableName> tables;
  std::vector<std::string> known;
  const auto add = [&](const auto& table) {
    if (HasName(table.tags, tag)) tables.push_back(table.name);
    Append(known, table.tags);
  };
  std::ranges::for_each(project.bronze, add);
  std::ranges::for_each(project.derived, add);
  if (!tables.empty()) return tables;
  const std::string nearest = DidYouMean(tag, known);
  throw Error(ErrorKind::kUsage, fmt::format("no table has the tag \"{}\"", tag),
              nearest.empty() ? fmt::format("add `tags: [{}]` to a table's file", tag) : nearest);
}

// A glob with no schema is for the tables of every schema.
std::vector<TableName> Matching(const std::string& glob, const Project& project) {
  const std::string pattern = Lower(glob.find('.') == std::string::npos ? "*." + glob : glob);
  std::vector<TableName> tables = ProjectTables(project);
  std::erase_if(tables, [&](const TableName& table) {
    return fnmatch(pattern.c_str(), table.ToString().c_str(), 0) != 0;
  });
  if (!tables.empty()) return tables;
  throw Error(ErrorKind::kUsage, fmt::format("no table matches \"{}\"", glob),
              NearestTable(glob, ProjectTables(project)));
}

}  // namespace

Selector ParseSelector(const std::string& text, const Project& project) {
  constexpr std::string_view kTag = "tag:";
  Selector selector{.upstream = text.starts_with('+'),
                    .downstream = text.size() > 1 && text.ends_with('+')};
  std::string name = text.substr(selector.upstream ? 1 : 0);
  if (selector.downstream) name.pop_back();
  if (name.starts_with(kTag)) {
    selector.tables = Tagged(name.substr(kTag.size()), project);
  } else if (name.find_first_of("*?[") != std::string::npos) {
    selector.tables = Matching(name, project);
  } else {
    selector.tables = {ChooseTable(name, ProjectTables(project))};
  }
  return selector;
}

std::vector<TableName> ProjectTables(const Project& project) {
  std::vector<TableName> names;
  names.reserve(project.bronze.size() + project.derived.size());
  for (const BronzeTable& table : project.bronze) names.push_back(table.name);
  for (const DerivedTable& table : project.derived) names.push_back(table.name);
  return names;
}

TableName ChooseTable(const std::string& text, const std::vector<TableName>& known,
                      const std::string& noun) {
  std::vector<TableName> matches;
  for (const TableName& table : known) {
    if (SameName(table.ToString(), text)) return table;
    if (SameName(table.name, text)) matches.push_back(table);
  }
  if (matches.size() == 1) return matches[0];
  const auto silver = std::ranges::find(matches, Layer::kSilver, &TableName::layer);
  if (silver != matches.end()) return *silver;
  throw Error(ErrorKind::kUsage,
              fmt::format("there is {} {} named \"{}\"", matches.empty() ? "no" : "more than one",
                          noun, text),
              NearestTable(text, known));
}

std::string NearestTable(const std::string& text, const std::vector<TableName>& known) {
  std::vector<std::string> names;
  names.reserve(known.size());
  for (const TableName& table : known) names.push_back(table.ToString());
  for (const TableName& table : known) {
    if (SameName(table.name, text.substr(text.find('.') + 1))) {
      return fmt::format("did you mean \"{}\"?", table.ToString());
    }
  }
  std::string hint = DidYouMean(text, names);
  return hint.empty() && !names.empty() ? "the tables are " + Join(names, ", ") : hint;
}

}  // namespace cupel
