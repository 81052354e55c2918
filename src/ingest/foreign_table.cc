#include "ingest/foreign_table.h"

#include <fmt/format.h>

#include <set>

#include "base/text.h"
#include "engine/duckdb/duckdb_engine.h"
#include "engine/duckdb/scan_sql.h"
#include "engine/parquet/file_writer.h"
#include "storage/location.h"
#include "table/delta/reader.h"
#include "table/iceberg/foreign.h"

namespace cupel::bronze {
namespace {

// Changes when a file's live rows do.
std::string Identity(const ScanTask& task) {
  std::string identity = fmt::format("{} {}", task.file.location, task.deleted_rows.size());
  for (const auto& deletes : task.deletes) identity += " " + deletes->location;
  return identity;
}

}  // namespace

ForeignTable::ForeignTable(const TableSource& source, Lakehouse& lakehouse)
    : lakehouse_(lakehouse), iceberg_(source.format == TableSource::Format::kIceberg) {
  const std::string location = ResolveLocation(lakehouse.project().root, source.location);
  if (iceberg_) {
    const iceberg::ForeignTable table(lakehouse.storage(), location);
    const Snapshot* snapshot = table.table().current_snapshot();
    version_ = fmt::format("{}@{}", table.table().uuid(), snapshot == nullptr ? 0 : snapshot->id);
    plan_ = [table](std::optional<int64_t> id) { return table.PlanScan({.snapshot = id}); };
    return;
  }
  const delta::Reader reader(location, lakehouse.storage(), lakehouse.parquet());
  version_ = fmt::format("{}@{}", reader.table_id(), reader.version());
  plan_ = [reader, location, &lakehouse](std::optional<int64_t> version) {
    if (!version) return reader.PlanScan();
    return delta::Reader(location, lakehouse.storage(), lakehouse.parquet(), {version}).PlanScan();
  };
}

std::string ForeignTable::ExportAll(const std::string& folder) const {
  const Scan scan = plan_({});
  duck::Session session(lakehouse_.duckdb());
  const std::string sql = "SELECT * FROM " + duck::ScanSql(session, scan);
  if (const auto file = Export(session, sql, scan.schema, folder)) return *file;
  const parquet::Layout layout(scan.schema);
  parquet::FileWriter empty(lakehouse_.storage(), JoinLocation(folder, "empty.parquet"), layout);
  return empty.Close().location;
}

std::optional<std::string> ForeignTable::ExportNew(
    const std::string& folder, const std::string& last_version,
    const std::function<std::vector<DataFile>()>& earlier) const {
  duck::Session session(lakehouse_.duckdb());
  if (const std::optional<Scan> appended = AppendedSince(last_version)) {
    return Export(session, "SELECT * FROM " + duck::ScanSql(session, *appended), appended->schema,
                  folder);
  }
  const Scan scan = plan_({});
  // Field ids follow a column through a rename, where the format has lasting ones.
  const bool has_ids = iceberg_ || !scan.names.empty();
  Scan taken{scan.schema, has_ids ? ColumnLookup::kFieldId : ColumnLookup::kName};
  for (DataFile& file : earlier()) taken.tasks.push_back({std::move(file)});
  const std::string sql = fmt::format("SELECT * FROM {} EXCEPT ALL SELECT * FROM {}",
                                      duck::ScanSql(session, scan), duck::ScanSql(session, taken));
  return Export(session, sql, scan.schema, folder);
}

std::optional<Scan> ForeignTable::AppendedSince(const std::string& last_version) const {
  const size_t prefix = version_.rfind('@') + 1;
  if (!last_version.starts_with(version_.substr(0, prefix))) return std::nullopt;
  const std::optional<int64_t> last = ParseInteger(last_version.substr(prefix));
  if (!last) return std::nullopt;
  std::set<std::string> before;
  try {
    for (const ScanTask& task : plan_(last).tasks) before.insert(Identity(task));
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kNotFound) throw;
    return std::nullopt;
  }
  Scan scan = plan_({});
  std::erase_if(scan.tasks, [&](const ScanTask& task) { return before.erase(Identity(task)) > 0; });
  if (!before.empty()) return std::nullopt;
  return scan;
}

std::optional<std::string> ForeignTable::Export(duck::Session& session, const std::string& sql,
                                                const Schema& schema,
                                                const std::string& folder) const {
  const std::vector<DataFile> files =
      duck::WriteFiles(session, lakehouse_.storage(), sql,
                       {.folder = folder, .schema = schema, .single_file = true});
  if (files.empty()) return std::nullopt;
  return files.front().location;
}

}  // namespace cupel::bronze
