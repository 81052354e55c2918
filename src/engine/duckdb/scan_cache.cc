#include "engine/duckdb/scan_cache.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <optional>
#include <set>

#include "base/lists.h"
#include "base/quote.h"
#include "engine/duckdb/file_layout.h"
#include "engine/duckdb/types.h"
#include "storage/location.h"

namespace cupel::duck {
namespace {

using parquet::RowMarks;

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

struct ScanCache::Shared {
  // Taken first, and held while rows are read, so that they are read once.
  std::mutex tables_mutex;
  std::map<std::string, std::string> tables;
  std::recursive_mutex mutex;                             // Guards what follows.
  std::map<std::string, std::vector<int64_t>> positions;  // By delete file.
  std::map<std::string, std::shared_ptr<const RowMarks>> marks;
  std::optional<parquet::RowPicker> picker;
};

ScanCache::ScanCache(Session& session, Stage stage, const ScanCache* other)
    : session_(session),
      stage_(std::move(stage)),
      shared_(other != nullptr ? other->shared_ : std::make_shared<Shared>()) {}

void ScanCache::Load(const std::vector<const ScanTask*>& tasks) {
  const std::scoped_lock lock(shared_->mutex);
  std::set<std::string> unread;
  for (const ScanTask* task : tasks) {
    for (const auto* files : {&task->deletes, &task->selected_by}) {
      for (const auto& file : *files) {
        if (!shared_->positions.contains(file->location)) unread.insert(file->location);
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
  for (size_t i = 0; i < locations.size(); ++i)
    shared_->positions[locations[i]] = std::move(read[i]);
}

std::vector<int64_t> ScanCache::Selected(const ScanTask& task) const {
  const std::scoped_lock lock(shared_->mutex);
  const auto named = [&](const std::vector<std::shared_ptr<const DataFile>>& files) {
    std::vector<int64_t> rows;
    for (const auto& file : files) Append(rows, shared_->positions.at(file->location));
    std::ranges::sort(rows);
    rows.erase(std::ranges::unique(rows).begin(), rows.end());
    return rows;
  };
  std::vector<int64_t> rows;
  std::ranges::set_difference(named(task.selected_by), named(task.deletes),
                              std::back_inserter(rows));
  return rows;
}

std::shared_ptr<const RowMarks> ScanCache::MarksOf(const ScanTask& task) {
  const std::scoped_lock lock(shared_->mutex);
  std::shared_ptr<const RowMarks>& known = shared_->marks[KeyOf(task)];
  if (known) return known;
  RowMarks marks{.selects = !task.selected_by.empty()};
  const auto mark = [&](const std::vector<int64_t>& rows) {
    for (const int64_t row : rows) {
      if (row < task.file.rows) marks.Set(row);
    }
  };
  if (marks.selects) {
    mark(Selected(task));
  } else {
    for (const auto& file : task.deletes) mark(shared_->positions.at(file->location));
  }
  return known = std::make_shared<const RowMarks>(std::move(marks));
}

std::string ScanCache::Gives(const std::vector<const ScanTask*>& tasks, const std::string& file,
                             const std::string& row) {
  std::vector<std::shared_ptr<const RowMarks>> marks;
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

parquet::RowPicker& ScanCache::picker() {
  const std::scoped_lock lock(shared_->mutex);
  if (!shared_->picker) shared_->picker.emplace(session_.instance().context());
  return *shared_->picker;
}

std::string ScanCache::Keep(const Scan& scan, const std::function<std::string()>& query) {
  const std::scoped_lock lock(shared_->tables_mutex);
  std::string& table = shared_->tables[KeyOf(scan)];
  if (table.empty()) table = stage_(query());
  return table;
}

}  // namespace cupel::duck
