#include "catalog/catalog.h"

#include <fmt/format.h>

#include <array>
#include <utility>

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "catalog/load_search.h"
#include "catalog/record_json.h"
#include "catalog/renames.h"

namespace cupel {
namespace {

// The first two tables are those of Iceberg's JDBC catalog, which may have made them already.
constexpr std::array kLayout = {
    R"(CREATE TABLE IF NOT EXISTS iceberg_tables (
         catalog_name VARCHAR(255) NOT NULL, table_namespace VARCHAR(255) NOT NULL,
         table_name VARCHAR(255) NOT NULL, metadata_location TEXT, previous_metadata_location TEXT,
         PRIMARY KEY (catalog_name, table_namespace, table_name)))",
    R"(CREATE TABLE IF NOT EXISTS iceberg_namespace_properties (
         catalog_name VARCHAR(255) NOT NULL, namespace VARCHAR(255) NOT NULL,
         property_key VARCHAR(255) NOT NULL, property_value TEXT,
         PRIMARY KEY (catalog_name, namespace, property_key)))",
    R"(CREATE TABLE IF NOT EXISTS cupel_settings (
         catalog_name TEXT NOT NULL, name TEXT NOT NULL, value TEXT NOT NULL,
         PRIMARY KEY (catalog_name, name)))",
    R"(CREATE TABLE IF NOT EXISTS cupel_runs (
         catalog_name TEXT NOT NULL, id BIGINT NOT NULL, record TEXT NOT NULL,
         PRIMARY KEY (catalog_name, id)))",
    R"(CREATE TABLE IF NOT EXISTS cupel_steps (
         catalog_name TEXT NOT NULL, run_id BIGINT NOT NULL, place BIGINT NOT NULL,
         table_name TEXT NOT NULL, published BIGINT NOT NULL, record TEXT NOT NULL,
         PRIMARY KEY (catalog_name, run_id, place)))",
    R"(CREATE INDEX IF NOT EXISTS cupel_steps_by_table
         ON cupel_steps (catalog_name, table_name, published, run_id, place))",
    R"(CREATE TABLE IF NOT EXISTS cupel_loads (
         catalog_name TEXT NOT NULL, id BIGINT NOT NULL, table_namespace TEXT NOT NULL,
         table_name TEXT NOT NULL, run_id BIGINT NOT NULL, source TEXT NOT NULL,
         sha256 TEXT NOT NULL, byte_count BIGINT NOT NULL, row_count BIGINT NOT NULL,
         ingested_at BIGINT NOT NULL, original TEXT NOT NULL, detail TEXT NOT NULL,
         undone BIGINT NOT NULL, PRIMARY KEY (catalog_name, id)))",
    R"(CREATE INDEX IF NOT EXISTS cupel_loads_by_table
         ON cupel_loads (catalog_name, table_namespace, table_name, id))",
    R"(CREATE TABLE IF NOT EXISTS cupel_sources (
         catalog_name TEXT NOT NULL, table_namespace TEXT NOT NULL, table_name TEXT NOT NULL,
         source TEXT NOT NULL, version TEXT NOT NULL, sha256 TEXT NOT NULL, error TEXT NOT NULL,
         PRIMARY KEY (catalog_name, table_namespace, table_name, source)))",
};

// Hops from each table's name to the next along the index, and takes that table's last step, so
// the cost follows the number of tables and not the number of runs.
constexpr const char* kLastSteps = R"(
  WITH RECURSIVE known(table_name) AS (
    SELECT min(table_name) FROM cupel_steps WHERE catalog_name = ?
    UNION ALL
    SELECT (SELECT min(s.table_name) FROM cupel_steps s
            WHERE s.catalog_name = ? AND s.table_name > known.table_name)
    FROM known WHERE known.table_name IS NOT NULL)
  SELECT (SELECT s.record FROM cupel_steps s
          WHERE s.catalog_name = ? AND s.table_name = known.table_name AND s.published = 1
            AND s.run_id <= ?
          ORDER BY s.run_id DESC, s.place DESC LIMIT 1)
  FROM known WHERE known.table_name IS NOT NULL)";

constexpr std::string_view kOfTable = "catalog_name = ? AND table_namespace = ? AND table_name = ?";

// Other engines keep views among the tables, and mark them in a column that they add at any time.
// While it is missing, its name falls through to the outer query's.
constexpr std::string_view kTablesOnly = R"(
  (SELECT catalog_name, table_namespace, table_name, metadata_location, 'TABLE' AS iceberg_type
   FROM iceberg_tables) t
  WHERE NOT EXISTS (
    SELECT 1 FROM iceberg_tables v
    WHERE v.catalog_name = t.catalog_name AND v.table_namespace = t.table_namespace
      AND v.table_name = t.table_name AND iceberg_type = 'VIEW'))";

RunStep ParseStep(const std::string& text) {
  return RunStepFromJson(ParseJson(text, "a step in the catalog"));
}

}  // namespace

Catalog::Catalog(std::unique_ptr<Database> database, std::string name)
    : database_(std::move(database)), name_(std::move(name)) {
  std::optional<std::string> version;
  try {
    version = Setting(kFormatVersionKey);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kNotFound) throw;
  }
  if (!version) {
    database_->Transaction([&] {
      for (const char* statement : kLayout) database_->Execute(statement, {});
      version = Setting(kFormatVersionKey);
      if (!version) SetSetting(kFormatVersionKey, std::to_string(kPlainFormatVersion));
    });
  }
  if (version && ParseInteger(*version).value_or(INT64_MAX) > kFormatVersion) {
    throw Error(ErrorKind::kUnsupported,
                fmt::format("the warehouse has format version {}, newer than this Cupel's {}",
                            *version, kFormatVersion),
                "upgrade Cupel");
  }
}

Catalog Catalog::OfEnvironment(const std::string& environment) {
  Catalog other = production();
  if (environment.empty()) return other;
  other.production_ = std::make_shared<Catalog>(other);
  other.name_ += "@" + environment;
  other.environment_ = environment;
  return other;
}

std::unique_ptr<Lock> Catalog::TryLock(const std::string& name, Database::LockMode mode) {
  return database_->TryLock(name_ + "." + name, mode);
}

std::vector<std::string> Catalog::Schemas() {
  std::vector<std::string> schemas;
  for (const DbRow& row :
       database_->Query("SELECT namespace FROM iceberg_namespace_properties WHERE catalog_name = ? "
                        "UNION SELECT table_namespace FROM iceberg_tables WHERE catalog_name = ?",
                        {name_, name_})) {
    if (!row.Text(0).starts_with(kStagingSchemaPrefix)) schemas.push_back(row.Text(0));
  }
  std::ranges::sort(schemas);
  return schemas;
}

bool Catalog::CreateSchema(const std::string& schema) {
  return database_->Execute(
             "INSERT INTO iceberg_namespace_properties (catalog_name, namespace, property_key, "
             "property_value) VALUES (?, ?, 'exists', 'true') ON CONFLICT DO NOTHING",
             {name_, schema}) == 1;
}

void Catalog::DropSchema(const std::string& schema) {
  database_->Execute(
      "DELETE FROM iceberg_namespace_properties WHERE catalog_name = ? AND namespace = ?",
      {name_, schema});
}

std::map<TableName, std::string> Catalog::Pointers() {
  std::map<TableName, std::string> pointers;
  for (const DbRow& row : database_->Query(
           fmt::format(
               "SELECT table_namespace, table_name, metadata_location FROM {} AND catalog_name = ?",
               kTablesOnly),
           {name_})) {
    if (row.IsNull(2) || row.Text(0).starts_with(kStagingSchemaPrefix)) continue;
    pointers[{.schema = row.Text(0), .name = row.Text(1)}] = row.Text(2);
  }
  return pointers;
}

std::optional<std::string> Catalog::Pointer(const TableName& table) {
  const std::vector<DbRow> rows = database_->Query(
      fmt::format("SELECT metadata_location FROM {} AND {}", kTablesOnly, kOfTable),
      {name_, table.schema, table.name});
  if (rows.empty() || rows[0].IsNull(0)) return std::nullopt;
  return rows[0].Text(0);
}

bool Catalog::Swap(const TableName& table, const std::optional<std::string>& from,
                   const std::optional<std::string>& to) {
  if (from && to) {
    return database_->Execute(
               fmt::format("UPDATE iceberg_tables SET metadata_location = ?, "
                           "previous_metadata_location = ? WHERE {} AND metadata_location = ?",
                           kOfTable),
               {*to, *from, name_, table.schema, table.name, *from}) == 1;
  }
  if (from) {
    return database_->Execute(
               fmt::format("DELETE FROM iceberg_tables WHERE {} AND metadata_location = ?",
                           kOfTable),
               {name_, table.schema, table.name, *from}) == 1;
  }
  if (!to) return !Pointer(table);
  bool created = false;
  database_->Transaction([&] {
    CreateSchema(table.schema);
    created = database_->Execute(
                  "INSERT INTO iceberg_tables (catalog_name, table_namespace, table_name, "
                  "metadata_location) VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING",
                  {name_, table.schema, table.name, *to}) == 1;
    if (!created && !Pointer(table)) {
      throw Error(
          ErrorKind::kUsage,
          fmt::format("{} is a view that another engine keeps in the catalog", table.ToString()),
          "choose another name, or drop the view with that engine");
    }
  });
  return created;
}

std::optional<std::string> Catalog::Setting(const std::string& key) {
  const std::vector<DbRow> rows = database_->Query(
      "SELECT value FROM cupel_settings WHERE catalog_name = ? AND name = ?", {name_, key});
  if (rows.empty()) return std::nullopt;
  return rows[0].Text(0);
}

void Catalog::SetSetting(const std::string& key, const std::string& value) {
  database_->Execute(
      "INSERT INTO cupel_settings (catalog_name, name, value) VALUES (?, ?, ?) "
      "ON CONFLICT (catalog_name, name) DO UPDATE SET value = excluded.value",
      {name_, key, value});
}

RunId Catalog::LastRunId() {
  return database_->Query("SELECT max(id) FROM cupel_runs WHERE catalog_name = ?", {name_})
      .at(0)
      .Integer(0);
}

void Catalog::AddRun(const RunRecord& run) {
  Json record = ToJson(run);
  const Json steps = std::move(record["steps"]);
  record.erase("steps");
  database_->Transaction([&] {
    if (database_->Execute("INSERT INTO cupel_runs (catalog_name, id, record) VALUES (?, ?, ?) "
                           "ON CONFLICT DO NOTHING",
                           {name_, run.id, DumpJson(record)}) != 1) {
      throw Error(ErrorKind::kConflict, fmt::format("another process published run {}", run.id));
    }
    const int64_t published = run.status == RunStatus::kFailed ? 0 : 1;
    for (size_t i = 0; i < run.steps.size(); ++i) {
      database_->Execute(
          "INSERT INTO cupel_steps (catalog_name, run_id, place, table_name, published, record) "
          "VALUES (?, ?, ?, ?, ?, ?)",
          {name_, run.id, static_cast<int64_t>(i), run.steps[i].table.ToString(), published,
           DumpJson(steps[i])});
      if (const auto& old = run.steps[i].renamed_from)
        NoteRename(*this, {run.id, *old, run.steps[i].table});
    }
  });
}

std::optional<RunRecord> Catalog::FindRun(RunId id) {
  if (id == INT64_MAX) return std::nullopt;
  std::vector<RunRecord> runs = Runs(1, id + 1);
  if (runs.empty() || runs[0].id != id) return std::nullopt;
  return std::move(runs[0]);
}

std::vector<RunRecord> Catalog::Runs(int64_t limit, std::optional<RunId> before) {
  std::vector<RunRecord> runs;
  std::map<RunId, size_t> places;
  for (const DbRow& row :
       database_->Query("SELECT record FROM cupel_runs WHERE catalog_name = ? AND id < ? "
                        "ORDER BY id DESC LIMIT ?",
                        {name_, before.value_or(INT64_MAX), std::max<int64_t>(limit, 0)})) {
    runs.push_back(RunRecordFromJson(ParseJson(row.Text(0), "a run in the catalog")));
    places[runs.back().id] = runs.size() - 1;
  }
  if (runs.empty()) return runs;
  for (const DbRow& row :
       database_->Query("SELECT run_id, record FROM cupel_steps WHERE catalog_name = ? "
                        "AND run_id BETWEEN ? AND ? ORDER BY run_id, place",
                        {name_, runs.back().id, runs.front().id})) {
    const auto place = places.find(row.Integer(0));
    if (place != places.end()) runs[place->second].steps.push_back(ParseStep(row.Text(1)));
  }
  return runs;
}

std::map<TableName, RunStep> Catalog::StepsAsOf(std::optional<RunId> run) {
  std::map<TableName, RunStep> steps;
  for (const DbRow& row :
       database_->Query(kLastSteps, {name_, name_, name_, run.value_or(INT64_MAX)})) {
    if (row.IsNull(0)) continue;
    const RunStep step = ParseStep(row.Text(0));
    if (step.snapshot || step.action != StepAction::kRestore) steps[step.table] = step;
  }
  if (!run) return steps;
  for (const PastRename& rename : PastRenames(*this)) {
    auto entry = rename.run > *run ? steps.extract(rename.from) : decltype(steps)::node_type();
    if (!entry) continue;
    entry.mapped().table = entry.key() = rename.to;
    steps.insert(std::move(entry));
  }
  return steps;
}

std::map<RunId, RunStep> Catalog::StepsOf(const TableName& table, int64_t limit) {
  std::map<RunId, RunStep> steps;
  for (std::optional<TableName> name = table; name && std::ssize(steps) < limit;) {
    const RunId before = steps.empty() ? INT64_MAX : steps.begin()->first;
    const std::string text = std::exchange(name, std::nullopt)->ToString();
    for (const DbRow& row : database_->Query(
             "SELECT run_id, record FROM cupel_steps WHERE catalog_name = ? AND table_name = ? "
             "AND published = 1 AND run_id < ? ORDER BY run_id DESC, place DESC LIMIT ?",
             {name_, text, before, limit - std::ssize(steps)})) {
      name = steps.emplace(row.Integer(0), ParseStep(row.Text(1))).first->second.renamed_from;
      if (name) break;
    }
  }
  return steps;
}

LoadId Catalog::LastLoadId() {
  return database_->Query("SELECT max(id) FROM cupel_loads WHERE catalog_name = ?", {name_})
      .at(0)
      .Integer(0);
}

void Catalog::PutLoad(const Load& load) {
  database_->Execute(
      "INSERT INTO cupel_loads (catalog_name, id, table_namespace, table_name, run_id, source, "
      "sha256, byte_count, row_count, ingested_at, original, detail, undone) "
      "VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (catalog_name, id) DO UPDATE SET "
      "table_namespace = excluded.table_namespace, table_name = excluded.table_name, "
      "run_id = excluded.run_id, source = excluded.source, sha256 = excluded.sha256, "
      "byte_count = excluded.byte_count, row_count = excluded.row_count, "
      "ingested_at = excluded.ingested_at, original = excluded.original, "
      "detail = excluded.detail, undone = excluded.undone",
      {name_, load.id, load.table.schema, load.table.name, load.run, load.source, load.sha256,
       load.bytes, load.rows, load.ingested_at, load.original, load.detail,
       int64_t{load.undone ? 1 : 0}});
}

std::vector<Load> Catalog::Loads(const std::optional<TableName>& table, LoadId after) {
  if (!table) return LoadsWhere(*this, "id > ?", {after});
  return LoadsWhere(*this, "id > ? AND table_namespace = ? AND table_name = ?",
                    {after, table->schema, table->name});
}

std::vector<SeenSource> Catalog::SeenSources(const TableName& table) {
  std::vector<SeenSource> sources;
  for (const DbRow& row : database_->Query(
           fmt::format("SELECT source, version, sha256, error FROM cupel_sources WHERE {}",
                       kOfTable),
           {name_, table.schema, table.name})) {
    sources.push_back({.table = table,
                       .source = row.Text(0),
                       .version = row.Text(1),
                       .sha256 = row.Text(2),
                       .error = row.Text(3)});
  }
  std::ranges::sort(sources, {}, &SeenSource::source);
  return sources;
}

void Catalog::PutSeenSource(const SeenSource& source) {
  database_->Execute(
      "INSERT INTO cupel_sources (catalog_name, table_namespace, table_name, source, version, "
      "sha256, error) VALUES (?, ?, ?, ?, ?, ?, ?) "
      "ON CONFLICT (catalog_name, table_namespace, table_name, source) DO UPDATE SET "
      "version = excluded.version, sha256 = excluded.sha256, error = excluded.error",
      {name_, source.table.schema, source.table.name, source.source, source.version, source.sha256,
       source.error});
}

}  // namespace cupel
