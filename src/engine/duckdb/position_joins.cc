#include "engine/duckdb/position_joins.h"

#include <fmt/format.h>

#include <map>

#include "base/json.h"
#include "base/quote.h"
#include "base/text.h"
#include "engine/duckdb/file_layout.h"
#include "storage/location.h"

namespace cupel::duck {
namespace {

constexpr int kRowBits = 40;  // A row's address is its file's place, then this many bits of row.

using Tasks = std::vector<const ScanTask*>;
using DeleteFiles = std::vector<std::shared_ptr<const DataFile>>;

// The addresses of the rows that position delete files name. They name a data file as its writer
// did, perhaps before the table moved, so its name alone is matched wherever that is unambiguous.
std::string NamedRowsSql(const Tasks& tasks, DeleteFiles ScanTask::* part) {
  std::map<std::string, int> name_uses;
  for (const ScanTask* task : tasks) ++name_uses[NameOf(task->file.location)];
  std::vector<std::string> files;
  std::map<std::string, size_t> places;
  Json links = Json::array();
  for (size_t i = 0; i < tasks.size(); ++i) {
    const std::string& location = tasks[i]->file.location;
    const std::string name = NameOf(location);
    const std::string path = location.substr(location.find('/'));
    for (const auto& file : tasks[i]->*part) {
      if (file->content != FileContent::kPositionDeletes) continue;
      const auto [place, added] = places.try_emplace(file->location, files.size());
      if (added) files.push_back(file->location);
      links.push_back({{"source", place->second},
                       {"target", i},
                       {"name", name},
                       {"path", name_uses[name] > 1 ? path : ""}});
    }
  }
  if (files.empty()) return {};
  const std::string source = fmt::format(
      "read_parquet({}, schema = MAP {{"
      "'file_path': {{name: 'c1', type: 'VARCHAR', default_value: NULL}}, "
      "'pos': {{name: 'c2', type: 'BIGINT', default_value: NULL}}}}, hive_partitioning = false)",
      FileListSql(files));
  return fmt::format(
      "SELECT (l.target << {}) + d.c2 FROM {} d JOIN (SELECT unnest(from_json({}, "
      R"('[{{"source": "UBIGINT", "target": "BIGINT", "name": "VARCHAR", "path": "VARCHAR"}}]'), )"
      "recursive := true)) l ON l.source = d.file_index "
      "AND l.name = parse_filename(d.c1, 'forward_slash') AND ends_with(d.c1, l.path)",
      kRowBits, source, QuoteText(DumpJson(links)));
}

std::string DeletionVectorsSql(const Tasks& tasks) {
  std::string addresses;
  for (size_t i = 0; i < tasks.size(); ++i) {
    for (const int64_t row : tasks[i]->deleted_rows) {
      if (!addresses.empty()) addresses += ',';
      addresses += std::to_string(static_cast<int64_t>(i << kRowBits) + row);
    }
  }
  if (addresses.empty()) return {};
  return fmt::format("SELECT unnest(string_split('{}', ','))::BIGINT", addresses);
}

std::string JoinSql(const char* kind, const std::string& addresses, const char* alias) {
  return fmt::format(
      "\n{0} JOIN ({1}) {2}(address) "
      "ON {2}.address = (t.file_index::BIGINT << {3}) + t.file_row_number",
      kind, addresses, alias, kRowBits);
}

}  // namespace

std::string WithoutDeletedPositions(const Tasks& tasks) {
  std::vector<std::string> sources = {NamedRowsSql(tasks, &ScanTask::deletes),
                                      DeletionVectorsSql(tasks)};
  std::erase(sources, "");
  return JoinSql("ANTI", Join(sources, " UNION ALL "), "gone");
}

std::string OnlySelectedPositions(const Tasks& tasks) {
  return JoinSql("SEMI", NamedRowsSql(tasks, &ScanTask::selected_by), "chosen");
}

}  // namespace cupel::duck
