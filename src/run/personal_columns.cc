#include "run/personal_columns.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/json.h"
#include "base/text.h"

namespace cupel {
namespace {

constexpr const char* kSetting = "pipeline.personal-gold";

std::map<ColumnName, bool> Declared(const Project& project) {
  std::map<ColumnName, bool> declared;
  const auto add = [&](const auto& table) {
    for (const ColumnSpec& column : table.columns) {
      if (column.personal) declared[{table.name, Lower(column.name)}] = *column.personal;
    }
  };
  std::ranges::for_each(project.bronze, add);
  std::ranges::for_each(project.derived, add);
  return declared;
}

std::string TextOf(const ColumnName& name) { return name.table.ToString() + "." + name.column; }

std::string DeclaredText(const Project& project) {
  std::string text;
  for (const auto& [name, personal] : Declared(project)) {
    text += fmt::format("{} {}\n", TextOf(name), personal);
  }
  return text;
}

// By column, the declared ones behind it.
Json InGold(const Project& project, DraftRun& run) {
  Json gold = Json::object();
  if (Declared(project).empty()) return gold;
  for (const auto& [name, sources] :
       PersonalColumns(project, ReadLineage(*run.tables, *run.engines))) {
    if (name.table.layer() != Layer::kGold || project.FindDerived(name.table) == nullptr) continue;
    for (const ColumnName& source : sources) gold[TextOf(name)].push_back(TextOf(source));
  }
  return gold;
}

Json Saved(Catalog& catalog) {
  return ParseJson(catalog.production().Setting(kSetting).value_or("{}"), kSetting);
}

}  // namespace

std::map<ColumnName, std::set<ColumnName>> PersonalColumns(
    const Project& project, const std::map<TableName, TableLineage>& lineage) {
  const std::map<ColumnName, bool> declared = Declared(project);
  std::multimap<ColumnName, ColumnName> feeds;
  for (const auto& [table, reading] : lineage) {
    for (const auto& [column, sources] : reading.columns) {
      for (const ColumnName& source : sources) {
        feeds.insert({{source.table, Lower(source.column)}, {table, Lower(column)}});
      }
    }
  }
  std::map<ColumnName, std::set<ColumnName>> personal;
  for (const auto& entry : declared) {
    for (std::vector<ColumnName> next = {entry.first}; !next.empty();) {
      const ColumnName name = next.back();
      next.pop_back();
      if (declared.contains(name) && !declared.at(name)) continue;
      if (!personal[name].insert(entry.first).second) continue;
      for (auto [edge, end] = feeds.equal_range(name); edge != end; ++edge) {
        next.push_back(edge->second);
      }
    }
  }
  return personal;
}

std::string PersonalGoldText(Lakehouse& lakehouse, DraftRun& run) {
  const Project& project = lakehouse.project();
  const std::string declared = DeclaredText(project);
  const bool rebuilt =
      std::ranges::count(run.report.record.steps, StepAction::kRebuild, &RunStep::action) > 0;
  if (!project.environment.empty() ||
      (Saved(lakehouse.catalog()).value("declared", "") == declared &&
       (declared.empty() || !rebuilt))) {
    return {};
  }
  return DumpJson({{"declared", declared}, {"gold", InGold(project, run)}});
}

void SavePersonalGold(const std::string& text, Catalog& catalog) {
  if (!text.empty()) catalog.SetSetting(kSetting, text);
}

std::vector<std::string> PersonalGoldWarnings(Lakehouse& lakehouse, DraftRun& run) {
  const Json before = Saved(lakehouse.catalog()).value("gold", Json::object());
  const Json now = InGold(lakehouse.project(), run);
  std::vector<std::string> warnings;
  for (const auto& [column, sources] : now.items()) {
    auto fresh = sources.get<std::vector<std::string>>();
    const auto known = before.value(column, std::vector<std::string>());
    std::erase_if(fresh, [&](const std::string& source) { return HasName(known, source); });
    if (fresh.empty()) continue;
    warnings.push_back(fmt::format(
        "personal data newly reaches gold: {} is made from {}; if it tells of nobody, give it "
        "`personal: false`",
        column, Join(fresh, ", ")));
  }
  return warnings;
}

}  // namespace cupel
