#include "engine/duckdb/row_search.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/quote.h"
#include "base/text.h"
#include "table/live_rows.h"

namespace cupel::duck {
namespace {

using parquet::PickJob;
using parquet::SoughtValues;
using Tasks = std::vector<const ScanTask*>;

constexpr int64_t kFewestRows = 100'000;  // DuckDB reads fewer as quickly.
constexpr size_t kMostKeys = 1'000'000;

bool IsText(const Field& field) { return field.type.id == TypeId::kString; }

bool CanBeSought(const Field& field) {
  return IsText(field) || field.type.id == TypeId::kInt || field.type.id == TypeId::kLong;
}

// Null if they are too many, or of a type that would be compared with the field in another way.
std::shared_ptr<const SoughtValues> ValuesOf(Session& session, const std::string& keys,
                                             const std::string& column, const Field& field,
                                             size_t most) {
  const std::string sql =
      fmt::format("SELECT TRY_CAST({0} AS {1}), typeof({0}) IN ({2}) FROM {3} AS sought LIMIT {4}",
                  QuoteName(column), IsText(field) ? "VARCHAR" : "BIGINT",
                  IsText(field) ? "'VARCHAR'" : "'INTEGER', 'BIGINT'", keys, most + 1);
  std::vector<int64_t> values;
  size_t count = 0;
  bool alike = true;
  session.StreamChunks(sql, [&](void* chunk) {
    const Columns columns = Columns::Of(static_cast<duckdb_data_chunk>(chunk));
    duckdb_vector vector = columns.vectors.at(0);
    const uint64_t* validity = duckdb_vector_get_validity(vector);
    count += columns.rows;
    for (idx_t i = 0; i < columns.rows; ++i) {
      alike = alike && DataOf<bool>(columns.vectors.at(1))[i];
      if (!IsValid(validity, i)) continue;
      values.push_back(IsText(field)
                           ? SoughtValues::OfText(ViewOf(DataOf<duckdb_string_t>(vector)[i]))
                           : DataOf<int64_t>(vector)[i]);
    }
  });
  if (!alike || count > most) return nullptr;
  const bool with_null = values.size() < count;
  return std::make_shared<const SoughtValues>(std::move(values), with_null);
}

// Sets the job's tests, as yet without values. False if some keys have no column to be sought in.
bool NameTests(const Schema& schema, const RowSearch& search, PickJob& job) {
  for (const RowSearch::Keys& keys : search.any_of) {
    std::vector<PickJob::Test>& tests = job.any_of.emplace_back();
    for (const auto& [column, key] : keys.columns) {
      const Field* field = schema.Find(column);
      if (field != nullptr && field->name == column && CanBeSought(*field))
        tests.push_back({*field});
    }
    if (tests.empty()) return false;
  }
  return true;
}

bool FetchValues(Session& session, const RowSearch& search, int64_t rows, PickJob& job) {
  const size_t most = std::min<size_t>(kMostKeys, rows / 4);
  for (size_t i = 0; i < job.any_of.size(); ++i) {
    const RowSearch::Keys& keys = search.any_of[i];
    for (PickJob::Test& test : job.any_of[i]) {
      test.values =
          ValuesOf(session, keys.relation, keys.columns.at(test.field.name), test.field, most);
    }
    std::erase_if(job.any_of[i], [](const PickJob::Test& test) { return !test.values; });
    if (job.any_of[i].empty()) return false;
  }
  return true;
}

// A scan gives a partition's value in place of the file's.
bool HoldsItsConstants(const ScanTask& task, const std::vector<Field>& fields) {
  return std::ranges::all_of(fields, [&](const Field& field) {
    const auto constant = task.constants.find(field.id);
    if (constant == task.constants.end()) return true;
    const auto stats = task.file.stats.find(field.id);
    return stats != task.file.stats.end() && stats->second.nulls == 0 &&
           !IsNull(constant->second) && stats->second.lower == constant->second &&
           stats->second.upper == constant->second;
  });
}

int64_t RowsIn(const Tasks& tasks) {
  int64_t rows = 0;
  for (const ScanTask* task : tasks) rows += task->file.rows;
  return rows;
}

}  // namespace

std::optional<Scan> PickRows(Session& session, const Scan& scan, Tasks& tasks,
                             const ScanColumns& places, const RowSearch& search, ScanCache& cache) {
  PickJob job{.places = places};
  if (scan.lookup != ColumnLookup::kFieldId || RowsIn(tasks) < kFewestRows ||
      !NameTests(scan.schema, search, job)) {
    return std::nullopt;
  }
  std::ranges::copy_if(scan.schema.fields, std::back_inserter(job.columns),
                       [&](const Field& field) { return HasName(search.columns, field.name); });
  Tasks taken;
  Tasks rest;
  for (const ScanTask* task : tasks) {
    const bool fit = HasOnlyOwnPositions(*task) && HoldsItsConstants(*task, job.columns) &&
                     (!job.any_of.empty() || !task->selected_by.empty()) &&
                     cache.picker().CanRead(task->file, job.columns);
    (fit ? taken : rest).push_back(task);
  }
  if (RowsIn(taken) < kFewestRows || !FetchValues(session, search, RowsIn(taken), job)) {
    return std::nullopt;
  }
  cache.Load(taken);
  for (const ScanTask* task : taken) {
    job.files.push_back({task->file.location, task - scan.tasks.data(), cache.MarksOf(*task)});
  }
  std::optional<Scan> picked = cache.picker().Pick(job);
  if (picked) tasks = std::move(rest);
  return picked;
}

}  // namespace cupel::duck
