#include "engine/duckdb/scan_cache.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/ids.h"
#include "base/lists.h"
#include "base/quote.h"
#include "engine/duckdb/file_layout.h"
#include "engine/duckdb/types.h"
#include "storage/location.h"

namespace cupel::duck {
namespace {

// Files never change, so their names say which rows a task gives.
std::string KeyOf(const ScanTask& task) {
  std::string key = task.file.location;
  for (const auto& deletes : task.deletes) key += "\n-" + deletes->location;
  for (const auto& selector : task.selected_by) key += "\n+" + selector->location;
  return key;
}

std::string KeyOf(const Scan& scan) {
  std::string key;
  for (const Field* field : AllFields(scan.schema.fields)) {
    key += fmt::format("{} {} {}\n", field->id, QuoteName(field->name), SqlType(field->type));
  }
  for (const ScanTask& task : scan.tasks) key += KeyOf(task) + "\n\n";
  return key;
}

}  // namespace

// The rows of one file that a task gives: those that are marked if it selects, else the others.
struct ScanCache::Marks {
  void Set(int64_t row) {
    const auto word = static_cast<size_t>(row) / 64;
    if (word >= words.size()) words.resize(word + 1);
    words[word] |= uint64_t{1} << (row % 64);
  }

  bool Gives(uint64_t row) const {
    return (row / 64 < words.size() && ((words[row / 64] >> (row % 64)) & 1) != 0) == selects;
  }

  bool selects = false;
  std::vector<uint64_t> words;
};

ScanCache::~ScanCache() {
  try {
    for (const auto& [key, table] : tables_) session_.Execute("DROP TABLE " + table);
  } catch (const Error& error) {
    session_.instance().context().log.Debug(error.what());  // They go with the session.
  }
}

void ScanCache::Load(const std::vector<const ScanTask*>& tasks) {
  std::set<std::string> unread;
  for (const ScanTask* task : tasks) {
    for (const auto* files : {&task->deletes, &task->selected_by}) {
      for (const auto& file : *files) {
        if (!positions_.contains(file->location)) unread.insert(file->location);
      }
    }
  }
  if (unread.empty()) return;
  const std::vector<std::string> locations(unread.begin(), unread.end());
  for (const std::string& location : locations) {
    if (!IsLocal(location)) session_.instance().Reach(location);
  }
  std::vector<std::vector<int64_t>> read(locations.size());
  session_.StreamChunks(fmt::format("SELECT file_index::BIGINT, pos::BIGINT FROM read_parquet({}, "
                                    "hive_partitioning = false) WHERE pos >= 0",
                                    FileListSql(locations)),
                        [&](void* chunk) {
                          const Columns columns =
                              Columns::Of(static_cast<duckdb_data_chunk>(chunk));
                          const auto* files = DataOf<int64_t>(columns.vectors.at(0));
                          const auto* rows = DataOf<int64_t>(columns.vectors.at(1));
                          for (idx_t i = 0; i < columns.rows; ++i)
                            read.at(files[i]).push_back(rows[i]);
                        });
  for (size_t i = 0; i < locations.size(); ++i) positions_[locations[i]] = std::move(read[i]);
}

std::vector<int64_t> ScanCache::Selected(const ScanTask& task) const {
  const auto named = [&](const std::vector<std::shared_ptr<const DataFile>>& files) {
    std::vector<int64_t> rows;
    for (const auto& file : files) Append(rows, positions_.at(file->location));
    std::ranges::sort(rows);
    rows.erase(std::ranges::unique(rows).begin(), rows.end());
    return rows;
  };
  std::vector<int64_t> rows;
  std::ranges::set_difference(named(task.selected_by), named(task.deletes),
                              std::back_inserter(rows));
  return rows;
}

std::shared_ptr<const ScanCache::Marks> ScanCache::MarksOf(const ScanTask& task) {
  std::shared_ptr<const Marks>& known = marks_[KeyOf(task)];
  if (known) return known;
  Marks marks{.selects = !task.selected_by.empty()};
  const auto mark = [&](const std::vector<int64_t>& rows) {
    for (const int64_t row : rows) {
      if (row < task.file.rows) marks.Set(row);
    }
  };
  if (marks.selects) {
    mark(Selected(task));
  } else {
    for (const auto& file : task.deletes) mark(positions_.at(file->location));
  }
  return known = std::make_shared<const Marks>(std::move(marks));
}

std::string ScanCache::Gives(const std::vector<const ScanTask*>& tasks, const std::string& file,
                             const std::string& row) {
  std::vector<std::shared_ptr<const Marks>> marks;
  marks.reserve(tasks.size());
  for (const ScanTask* task : tasks) marks.push_back(MarksOf(*task));
  const auto& test = tests_.emplace_back(
      session_.instance().functions(),
      [marks = std::move(marks)](const Columns& columns, bool* results) {
        const auto* files = DataOf<uint64_t>(columns.vectors.at(0));
        const auto* rows = DataOf<uint64_t>(columns.vectors.at(1));
        for (idx_t i = 0; i < columns.rows; ++i) {
          results[i] = files[i] < marks.size() && marks[files[i]]->Gives(rows[i]);
        }
      });
  return test.TestSql(file + ", " + row);
}

std::string ScanCache::Keep(const Scan& scan, const std::function<std::string()>& query) {
  std::string key = KeyOf(scan);
  if (const auto known = tables_.find(key); known != tables_.end()) return known->second;
  const std::string name = fmt::format("cupel_selected_{}", NewPositiveId());
  session_.Execute(fmt::format("CREATE TEMP TABLE {} AS {}", name, query()));
  return tables_[std::move(key)] = "temp.main." + name;
}

}  // namespace cupel::duck
