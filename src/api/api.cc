#include <fmt/format.h>

#include "api/convert.h"
#include "api/open_project.h"
#include "cupel/cupel.h"
#include "engine/duckdb/types.h"
#include "maintain/upkeep.h"
#include "table/iceberg/metadata.h"
#include "table/table_sql.h"

namespace cupel::api {
namespace {

std::string Where(const std::string& condition) {
  return condition.empty() ? "" : " WHERE " + condition;
}

std::optional<Micros> ToMicros(const std::optional<std::chrono::seconds>& length) {
  return length ? std::optional(length->count() * kSecond) : std::nullopt;
}

}  // namespace

struct Table::Version {
  std::shared_ptr<OpenProject> project;
  TablePtr table;
};

std::string Table::name() const { return version_->table->name().ToString(); }

std::vector<Column> Table::columns() const {
  std::vector<Column> columns;
  for (const Field& field : version_->table->schema().fields) {
    columns.push_back({field.name, duck::SqlType(field.type)});
  }
  return columns;
}

std::optional<int64_t> Table::snapshot() const {
  const auto* current = Guarded([&] { return version_->table->current_snapshot(); });
  return current == nullptr ? std::nullopt : std::optional(current->id);
}

std::vector<Snapshot> Table::snapshots() const {
  return Guarded([&] {
    std::vector<Snapshot> snapshots;
    for (const cupel::Snapshot& each : version_->table->snapshots()) {
      const std::chrono::system_clock::time_point time{std::chrono::microseconds(each.time)};
      snapshots.push_back({each.id, each.parent, time,
                           std::string(iceberg::OperationName(each.operation)), each.summary});
    }
    return snapshots;
  });
}

Result Table::Scan(const std::string& where, const Params& params) const {
  const auto& [project, table] = *version_;
  const std::string sql = "FROM " + TableSql(table->name()) + Where(where);
  return Guarded([&] { return ToResult(project->Execute(sql, params, table)); });
}

Result Table::ScanAt(int64_t snapshot, const std::string& where, const Params& params) const {
  const std::string sql = fmt::format("FROM {} AT (VERSION => {}){}",
                                      TableSql(version_->table->name()), snapshot, Where(where));
  return Guarded([&] { return ToResult(version_->project->Execute(sql, params, nullptr)); });
}

Table Table::Append(const std::vector<Row>& rows) const {
  const cupel::Table& table = *version_->table;
  return Apply(Guarded([&] {
    return fmt::format("INSERT INTO {} FROM {}", TableSql(table.name()),
                       RowsSql(table.schema(), rows));
  }));
}

Table Table::DeleteWhere(const std::string& where, const Params& params) const {
  return Apply(fmt::format("DELETE FROM {} WHERE {}", TableSql(version_->table->name()), where),
               params);
}

Table Table::Apply(const std::string& statement, const Params& params) const {
  const auto& [project, table] = *version_;
  const TablePtr next = Guarded([&] { return project->Execute(statement, params, table).written; });
  return next ? Table(std::make_shared<const Version>(Version{project, next})) : *this;
}

Table Table::Latest() const {
  const auto& [project, table] = *version_;
  const TablePtr latest =
      Guarded([&] { return project->lakehouse().warehouse().Get(table->name()); });
  return Table(std::make_shared<const Version>(Version{project, latest}));
}

Lakehouse::Lakehouse(const std::string& folder, const Options& options)
    : project_(Guarded([&] { return std::make_shared<OpenProject>(folder, options); })) {}

Result Lakehouse::Sql(const std::string& sql, const Params& params) const {
  return Guarded([&] { return ToResult(project_->Execute(sql, params, nullptr)); });
}

std::vector<std::string> Lakehouse::Tables() const {
  std::vector<std::string> names;
  for (const TableName& name :
       Guarded([&] { return project_->lakehouse().warehouse().TableNames(); })) {
    names.push_back(name.ToString());
  }
  return names;
}

Table Lakehouse::Open(const std::string& name) const {
  const TablePtr table =
      Guarded([&] { return project_->lakehouse().warehouse().Get(ReadName(name)); });
  return Table(std::make_shared<const Table::Version>(Table::Version{project_, table}));
}

MaintainResult Lakehouse::Maintain(const std::string& table, const MaintainOptions& options) const {
  if (options.keep_snapshots.value_or(1) < 1) {
    throw Error(Error::Kind::kUsage, "keep_snapshots must be at least 1", "");
  }
  const UpkeepReport report = Guarded([&] {
    cupel::Lakehouse& lakehouse = project_->lakehouse();
    return cupel::Maintain(lakehouse, lakehouse.warehouse().Get(ReadName(table))->name(),
                           {.keep_snapshots = options.keep_snapshots,
                            .older_than = ToMicros(options.older_than),
                            .orphans_older_than = ToMicros(options.orphans_older_than),
                            .dry_run = options.dry_run});
  });
  if (report.failure) Rethrow(*report.failure);
  return {.files_compacted = report.files_compacted,
          .files_written = report.files_written,
          .snapshots_expired = report.snapshots_expired,
          .files_removed = std::ssize(report.removed),
          .orphans_removed = report.orphans};
}

}  // namespace cupel::api
