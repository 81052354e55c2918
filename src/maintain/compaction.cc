#include "maintain/compaction.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <map>
#include <unordered_set>

#include "base/quote.h"
#include "engine/duckdb/duckdb_engine.h"
#include "engine/duckdb/scan_sql.h"
#include "engine/parquet/position_deletes.h"
#include "ingest/ingest.h"
#include "table/delta/column_names.h"
#include "table/iceberg/delete_index.h"
#include "table/live_rows.h"

namespace cupel {
namespace {

constexpr int64_t kBriefRows = 250'000;
constexpr int64_t kRoutineFileBytes = int64_t{8} << 20;  // It keeps a routine merge brief.
constexpr size_t kRoutineFiles = 8;
constexpr int64_t kRoutineDeadShare = 10;  // One row in so many.

int64_t TargetBytes(const Table& table) {
  return std::max<int64_t>(
      1, iceberg::IntegerProperty(table.properties(), "write.target-file-size-bytes")
             .value_or(WriteSpec().target_file_bytes));
}

// Whether routine upkeep writes a file again for its deletes' sake.
bool IsWorn(const ScanTask& task) {
  if (task.deletes.empty()) return false;
  if (!HasOnlyOwnPositions(task)) return task.deletes.size() >= kRoutineFiles;
  return (task.file.rows - LiveRows(task)) * kRoutineDeadShare >= task.file.rows;
}

// Names the job that would rewrite a file. Empty for a file that is fine as it is.
std::string JobOf(const ScanTask& task, const Table& table, Effort effort) {
  const DataFile& file = task.file;
  const bool small = file.bytes < TargetBytes(table) / 4;
  if (effort == Effort::kFull) {
    if (file.spec_id != table.spec().id) return "repartition";
    return small || !task.deletes.empty() ? iceberg::PartitionKey(file) : "";
  }
  if (file.spec_id != table.spec().id) return "";
  if (!IsWorn(task) && (!small || file.bytes >= kRoutineFileBytes)) return "";
  // Sizes are alike when their rows lie between the same two powers of eight.
  const int tier = static_cast<int>(std::bit_width(static_cast<uint64_t>(file.rows))) / 3;
  return fmt::format("{} {}", tier, iceberg::PartitionKey(file));
}

bool Worthwhile(const std::vector<ScanTask>& job, const Table& table, Effort effort) {
  const bool full = effort == Effort::kFull;
  return job.size() >= (full ? 2 : kRoutineFiles) || job.front().file.spec_id != table.spec().id ||
         std::ranges::any_of(job, [&](const ScanTask& task) {
           return full ? !task.deletes.empty() : IsWorn(task);
         });
}

std::vector<DataFile> SpentDeletes(const Table& table, const std::vector<ScanTask>& kept) {
  const Snapshot& snapshot = *table.current_snapshot();
  if (iceberg::IntegerProperty(snapshot.summary, "total-delete-files") == 0) return {};
  std::unordered_set<std::string> needed;
  for (const ScanTask& task : kept) {
    for (const auto& deletes : task.deletes) needed.insert(deletes->location);
  }
  std::vector<DataFile> spent = table.Diff(nullptr, &snapshot).added;
  std::erase_if(spent, [&](const DataFile& file) {
    return file.content == FileContent::kData || needed.contains(file.location);
  });
  return spent;
}

void Rename(std::vector<Field>& fields, const std::map<int, std::string>& names) {
  for (Field& field : fields) {
    if (const auto name = names.find(field.id); name != names.end()) field.name = name->second;
    Rename(field.type.fields, names);
  }
}

WriteSpec RewriteSpecOf(const Table& table) {
  WriteSpec spec = {.folder = table.data_location(),
                    .schema = table.schema(),
                    .spec = table.spec(),
                    .target_file_bytes = TargetBytes(table)};
  Rename(spec.schema.fields, delta::FileNames(table));
  for (const std::string& column : table.sort_by()) {
    spec.sort_by.push_back(spec.schema.FindById(table.schema().Find(column)->id)->name);
  }
  return spec;
}

std::vector<DataFile> Rewrite(duck::Session& session, Storage& storage, const Scan& scan,
                              WriteSpec spec) {
  int64_t bytes = 0;
  for (const ScanTask& task : scan.tasks) bytes += task.file.bytes;
  spec.single_file =
      bytes <= spec.target_file_bytes && scan.tasks.front().file.spec_id == spec.spec.id;
  std::string sql = "SELECT * FROM " + duck::ScanSql(session, scan);
  if (spec.single_file && !spec.sort_by.empty()) {
    sql += " ORDER BY " + QuoteNames(std::exchange(spec.sort_by, {}));
  }
  return duck::WriteFiles(session, storage, sql, spec);
}

// A file that holds other rows than its manifest says must not be replaced by what was read of it.
void CheckRows(const Table& table, const std::vector<ScanTask>& job,
               const std::vector<DataFile>& written) {
  int64_t before = 0;
  int64_t after = 0;
  const auto known = [&](const ScanTask& task) {
    return task.whole() || (table.pipeline_owned() && HasOnlyOwnPositions(task));
  };
  for (const ScanTask& task : job) before += known(task) ? LiveRows(task) : task.file.rows;
  for (const DataFile& file : written) after += file.rows;
  const bool counted = std::ranges::all_of(job, known);
  if (counted ? after == before : after <= before) return;
  throw Error(ErrorKind::kData,
              fmt::format("cannot compact {}: files that should hold {} rows gave {}",
                          table.name().ToString(), before, after),
              "`cupel verify --deep` names the damaged file");
}

DataFile MergeDeletes(Lakehouse& lakehouse, const Table& table, const ScanTask& task) {
  std::vector<DataFile> deletes;
  deletes.reserve(task.deletes.size());
  for (const auto& file : task.deletes) deletes.push_back(*file);
  const auto named = lakehouse.parquet().ReadPositionDeletes(deletes);
  if (named.size() != 1 || named.begin()->second.empty()) {
    throw Error(ErrorKind::kData,
                fmt::format("cannot compact {}: its delete files do not hold what it says of them",
                            table.name().ToString()),
                "`cupel verify --deep` names the damaged file");
  }
  return parquet::WritePositionDeletes(lakehouse.storage(), table, task, named.begin()->second);
}

}  // namespace

std::vector<DataFile> CompactionPlan::Removed() const {
  std::vector<DataFile> files = spent_deletes;
  for (const std::vector<ScanTask>& job : jobs) {
    for (const ScanTask& task : job) files.push_back(task.file);
  }
  return files;
}

CompactionPlan PlanCompaction(const Table& table, Effort effort) {
  if (NumbersRowsByPlace(table) || table.current_snapshot() == nullptr) return {};

  CompactionPlan plan = {.scan = table.PlanScan()};
  std::map<std::string, std::vector<ScanTask>> jobs;
  for (ScanTask& task : std::exchange(plan.scan.tasks, {})) {
    const std::string job = JobOf(task, table, effort);
    jobs[job].push_back(std::move(task));
  }
  std::vector<ScanTask> kept;
  for (auto& [name, job] : jobs) {
    if (!name.empty() && Worthwhile(job, table, effort) &&
        (effort != Effort::kBrief || IsBrief(job))) {
      plan.jobs.push_back(std::move(job));
    } else {
      std::ranges::move(job, std::back_inserter(kept));
    }
  }
  for (ScanTask& task : kept) {
    if (task.deletes.size() < kRoutineFiles || !HasOnlyOwnPositions(task)) continue;
    plan.cluttered.push_back(task);
    task.deletes.clear();
  }
  plan.spent_deletes = SpentDeletes(table, kept);
  return plan;
}

bool IsBrief(const std::vector<ScanTask>& job) {
  int64_t rows = 0;
  for (const ScanTask& task : job) rows += task.file.rows;
  return rows <= kBriefRows;
}

Change WriteCompaction(Lakehouse& lakehouse, Draft& draft, const Table& table,
                       const CompactionPlan& plan) {
  const WriteSpec spec = RewriteSpecOf(table);
  Change change = {.operation = Operation::kReplace, .removed = plan.Removed()};
  Scan scan = plan.scan;
  scan.schema = spec.schema;
  duck::Session session(lakehouse.duckdb());
  for (const std::vector<ScanTask>& job : plan.jobs) {
    scan.tasks = job;
    std::vector<DataFile> written = Rewrite(session, lakehouse.storage(), scan, spec);
    for (const DataFile& file : written) draft.Own(file.location);
    CheckRows(table, job, written);
    std::ranges::move(written, std::back_inserter(change.added));
  }
  for (const ScanTask& task : plan.cluttered) {
    draft.Own(change.added.emplace_back(MergeDeletes(lakehouse, table, task)).location);
  }
  return change;
}

int64_t Compact(Lakehouse& lakehouse, Draft draft, const Table& table, const CompactionPlan& plan) {
  const Change change = WriteCompaction(lakehouse, draft, table, plan);
  lakehouse.warehouse().Commit(std::move(draft), table.name(), change);
  return std::ssize(change.added);
}

}  // namespace cupel
