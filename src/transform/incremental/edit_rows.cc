#include "transform/incremental/edit_rows.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <mutex>
#include <set>

#include "base/error.h"
#include "base/parallel.h"
#include "engine/parquet/position_deletes.h"
#include "sql/compose.h"
#include "storage/location.h"
#include "table/iceberg/manifest_reader.h"
#include "table/iceberg/metadata.h"
#include "table/live_rows.h"
#include "transform/layout.h"
#include "transform/rules/row_scope.h"

namespace cupel {
namespace {

// Under copy-on-write, files under this size are written again with each change, so that a small
// table stays one file.
constexpr int64_t kSmallFile = int64_t{256} << 10;
constexpr int64_t kMostSmallBytes = 16 * kSmallFile;
constexpr int64_t kMostPositions = 1 << 20;  // That are held in memory at once.
constexpr int kRemoteWrites = 8;
constexpr int64_t kLosesNothing = -1;

using Losses = std::map<int64_t, int64_t>;  // Rows, by their file's place in the scan.

bool MergesSmallFiles(const Table& table) {
  return table.spec().fields.empty() && WriteModeOf(table) == WriteMode::kCopyOnWrite;
}

class Editor {
 public:
  Editor(const Table& table, const RowEdit& edit, Engine& engine,
         const std::function<void(const DataFile&)>& written)
      : table_(table),
        edit_(edit),
        engine_(engine),
        written_(written),
        added_(edit.added),
        rewritten_(edit.scan) {
    rewritten_.tasks.clear();
  }

  EditedRows Edit() {
    const bool on_read = WriteModeOf(table_) == WriteMode::kMergeOnRead;
    Losses marked;
    for (const auto& [number, lost] : CountLosses()) {
      const ScanTask& task = edit_.scan.tasks.at(static_cast<size_t>(number));
      const int64_t staying = LiveRows(task) - lost;
      edited_.removed += lost;
      if (staying == 0) {
        edited_.change.removed.push_back(task.file);
      } else if (on_read && 2 * staying >= task.file.rows && lost <= kMostPositions) {
        marked[number] = lost;
      } else {
        Rewrite(task, number, staying);
      }
    }
    if (MergesSmallFiles(table_)) TakeSmallFiles();
    WriteRows();
    while (!marked.empty()) WriteDeletes(TakeBatch(marked));
    return std::move(edited_);
  }

 private:
  Losses CountLosses() {
    Losses losses;
    if (edit_.places.empty()) return losses;
    const Rows counts = engine_.Fetch(
        fmt::format("SELECT {0}, count(*) FROM {1} AS places GROUP BY {0}", file_, edit_.places));
    for (size_t i = 0; i < counts.size(); ++i) losses[counts.Integer(i, 0)] = counts.Integer(i, 1);
    return losses;
  }

  void Rewrite(const ScanTask& task, int64_t number, int64_t staying) {
    edited_.change.removed.push_back(task.file);
    edited_.added -= staying;
    rewritten_.tasks.push_back(task);
    numbers_.push_back(number);
  }

  // Stages the added rows, so that their query runs once.
  bool AddsRows() {
    if (!added_) return false;
    const std::string staged =
        engine_.Stage({Select(columns_, Named(added_->sql, "added")), added_->inputs});
    added_ = Query("FROM " + staged + " AS staged");
    return engine_.Fetch("SELECT count(*) FROM " + staged + " AS staged").Integer(0, 0) > 0;
  }

  void TakeSmallFiles() {
    std::set<std::string> removed;
    for (const DataFile& file : edited_.change.removed) removed.insert(file.location);
    std::vector<ScanTask> small = edit_.scan.tasks;
    std::erase_if(small, [&](const ScanTask& task) {
      return task.file.bytes >= kSmallFile || removed.contains(task.file.location);
    });
    // A file that has nothing to be merged with would only be copied.
    const bool alone = small.size() == 1 && rewritten_.tasks.empty() && !added_;
    if (small.empty() || alone || (edited_.removed == 0 && !AddsRows())) return;
    int64_t bytes = 0;
    for (const ScanTask& task : small) {
      bytes += task.file.bytes;
      if (bytes <= kMostSmallBytes) Rewrite(task, kLosesNothing, LiveRows(task));
    }
  }

  std::string StayingRows() {
    if (std::ranges::max(numbers_) == kLosesNothing) {
      return Select(columns_, engine_.Relation(rewritten_, {}) + " AS r");
    }
    return Select(columns_, fmt::format("{0} AS r\nANTI JOIN {1} AS places\n"
                                        "ON places.{2} = [{3}][r.{2} + 1] AND places.{4} = r.{4}",
                                        engine_.Relation(rewritten_, PlaceColumns()), edit_.places,
                                        file_, fmt::join(numbers_, ", "), row_));
  }

  void WriteRows() {
    std::vector<std::string> parts;
    if (!rewritten_.tasks.empty()) parts.push_back(StayingRows());
    if (added_) parts.push_back(Select(columns_, Named(added_->sql, "added")));
    if (parts.empty()) return;
    const Query rows{Join(parts, "\nUNION ALL\n"), added_ ? added_->inputs : Relations()};
    for (DataFile& made : engine_.Write(rows, WriteSpecOf(table_))) {
      written_(made);
      edited_.added += made.rows;
      edited_.change.added.push_back(std::move(made));
    }
  }

  static std::vector<int64_t> TakeBatch(Losses& marked) {
    std::vector<int64_t> numbers;
    for (int64_t held = 0; !marked.empty() && held < kMostPositions;) {
      const auto next = marked.extract(marked.begin());
      numbers.push_back(next.key());
      held += next.mapped();
    }
    return numbers;
  }

  // One delete file for each data file, so that it goes with that file and its count is exact.
  void WriteDeletes(const std::vector<int64_t>& numbers) {
    const Rows places =
        engine_.Fetch(fmt::format("SELECT {0}, {1} FROM {2} AS places WHERE {0} IN ({3})", file_,
                                  row_, edit_.places, fmt::join(numbers, ", ")));
    std::map<int64_t, std::vector<int64_t>> positions;
    for (size_t i = 0; i < places.size(); ++i) {
      positions[places.Integer(i, 0)].push_back(places.Integer(i, 1));
    }
    std::mutex mutex;
    ParallelFor(numbers.size(), IsLocal(table_.data_location()) ? 1 : kRemoteWrites, [&](size_t i) {
      std::vector<int64_t>& rows = positions.at(numbers[i]);
      std::ranges::sort(rows);
      if (std::ranges::adjacent_find(rows) != rows.end()) {
        throw Error(ErrorKind::kInternal,
                    fmt::format("a row of {} was to be removed twice", table_.name().ToString()));
      }
      DataFile file = parquet::WritePositionDeletes(table_.manifests().storage(), table_,
                                                    edit_.scan.tasks[numbers[i]], rows);
      const std::scoped_lock lock(mutex);
      written_(file);
      edited_.change.added.push_back(std::move(file));
    });
  }

  const Table& table_;
  const RowEdit& edit_;
  Engine& engine_;
  const std::function<void(const DataFile&)>& written_;
  const std::vector<std::string> columns_ = Quoted(table_.schema().Names());
  const std::string file_ = QuoteName(PlaceColumns().file);
  const std::string row_ = QuoteName(PlaceColumns().row);
  std::optional<Query> added_;
  Scan rewritten_;
  std::vector<int64_t> numbers_;  // For each of rewritten_, its place in the edit's scan.
  EditedRows edited_;
};

}  // namespace

ScanColumns PlaceColumns() { return {.row = Inner("row"), .file = Inner("file")}; }

EditedRows EditRows(const Table& table, const RowEdit& edit, Engine& engine,
                    const std::function<void(const DataFile&)>& written) {
  return Editor(table, edit, engine, written).Edit();
}

RowEdit WithSmallFiles(RowEdit edit, const Table& table, const Change& so_far) {
  if (!MergesSmallFiles(table) || (edit.places.empty() && !edit.added)) return edit;
  std::set<std::string> taken;
  for (const DataFile& file : so_far.removed) taken.insert(file.location);
  for (const ScanTask& task : edit.scan.tasks) taken.insert(task.file.location);
  Scan scan = table.PlanScan();
  for (ScanTask& task : std::exchange(scan.tasks, std::move(edit.scan.tasks))) {
    if (task.file.bytes < kSmallFile && !taken.contains(task.file.location)) {
      scan.tasks.push_back(std::move(task));
    }
  }
  edit.scan = std::move(scan);
  return edit;
}

std::optional<Change> FoldUnwantedDeletes(const Table& table, Engine& engine,
                                          const std::function<void(const DataFile&)>& written) {
  const Snapshot* snapshot = table.current_snapshot();
  if (WriteModeOf(table) == WriteMode::kMergeOnRead || snapshot == nullptr ||
      iceberg::IntegerProperty(snapshot->summary, "total-delete-files") == 0) {
    return std::nullopt;
  }
  Scan scan = table.PlanScan();
  std::erase_if(scan.tasks, [](const ScanTask& task) { return task.whole(); });
  if (scan.tasks.empty()) return std::nullopt;
  Change change{.operation = Operation::kReplace};
  int64_t missing = 0;
  for (const ScanTask& task : scan.tasks) {
    change.removed.push_back(task.file);
    missing += LiveRows(task);
  }
  change.added = engine.Write("FROM " + engine.Relation(scan, {}) + " AS r", WriteSpecOf(table));
  for (const DataFile& file : change.added) {
    written(file);
    missing -= file.rows;
  }
  if (missing == 0) return change;
  throw Error(ErrorKind::kData,
              fmt::format("the files of {} do not hold the rows that its metadata counts",
                          table.name().ToString()),
              "rebuild it with `cupel run --full`");
}

}  // namespace cupel
