#include "maintain/erase/reach.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "storage/location.h"
#include "transform/side_tables.h"

namespace cupel {
namespace {

constexpr size_t kMostNamed = 20;

void Name(const std::string& what, std::vector<std::string> names,
          std::vector<std::string>& places) {
  if (names.empty()) return;
  if (const size_t all = names.size(); all > kMostNamed) {
    names.resize(kMostNamed);
    names.push_back(fmt::format("and {} more", all - kMostNamed));
  }
  places.push_back(what + ": " + Join(names, ", "));
}

void NameTables(const Table& table, const Survey& survey, Lakehouse& lakehouse,
                std::vector<std::string>& places) {
  const Project& project = lakehouse.project();
  std::vector<std::string> undefined;
  for (const LostHistory& history : survey.histories) {
    const TableName& name = history.table;
    const bool side = name.name.ends_with("_quarantine") || name.name.ends_with("_deleted");
    if (name != table.name() && !side && project.FindDerived(name) == nullptr)
      undefined.push_back(name.ToString());
  }
  Name("tables that were made from it, and that the project no longer defines; drop them",
       undefined, places);

  std::vector<std::string> bronze;
  std::vector<std::string> plain;
  for (const TableName& name : lakehouse.warehouse().TableNames()) {
    if (name == table.name()) continue;
    if (project.FindBronze(name) != nullptr) {
      bronze.push_back(name.ToString());
    } else if (ProducerOf(project, name) == nullptr && !survey.followers.contains(name)) {
      plain.push_back(name.ToString());
    }
  }
  Name("other bronze tables, which were not searched", bronze, places);
  Name("tables outside the pipeline, which may be copies", plain, places);
}

}  // namespace

std::vector<std::string> BeyondReach(const Table& table, const Survey& survey,
                                     const std::vector<std::string>& values, Lakehouse& lakehouse) {
  const Project& project = lakehouse.project();
  std::vector<std::string> places;
  const std::vector<std::string> sources(survey.sources.begin(), survey.sources.end());
  Name("the landed files and the source", sources, places);
  if (sources.empty()) places.emplace_back("the landed files and the source");
  const bool in_name = std::ranges::any_of(sources, [&](const std::string& source) {
    return std::ranges::any_of(values, [&](const std::string& value) {
      return value.size() > 2 && source.find(value) != std::string::npos;
    });
  });
  if (in_name) places.emplace_back("the name of a file that holds the value, which its load keeps");

  std::vector<std::string> outside(survey.files.begin(), survey.files.end());
  std::erase_if(outside, [&](const std::string& file) { return IsInside(table.location(), file); });
  Name("files outside the table's folder", outside, places);
  NameTables(table, survey, lakehouse, places);
  if (!project.publish.empty()) places.emplace_back("what the catalogs of `publish:` keep");
  places.emplace_back("backups, reports, logs, and alerts that were sent");
  places.emplace_back(IsLocal(project.warehouse) ? "the disk's free space and snapshots"
                                                 : "the bucket's versions and replicas");
  if (IsPostgres(project.catalog))
    places.emplace_back("the write-ahead log and the old statistics of the catalog's PostgreSQL");
  return places;
}

}  // namespace cupel
