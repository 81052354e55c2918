// Table pointers, in the layout of Iceberg's JDBC catalog, and beside them Cupel's own records.
// Several projects may share a database: every row carries the catalog's name. Safe across threads.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "catalog/database.h"
#include "catalog/records.h"
#include "table/table_name.h"

namespace cupel {

// The version of what a warehouse and its catalog hold. A newer one is refused.
inline constexpr int kFormatVersion = 2;
// That of a warehouse until its first environment, whose files an older upkeep would remove, or its
// first erasure or unload, which an older run would not heed.
inline constexpr int kPlainFormatVersion = 1;
inline constexpr const char* kFormatVersionKey = "format_version";

// Schemas whose names start so hold an engine's work in progress. The catalog does not list them.
inline constexpr std::string_view kStagingSchemaPrefix = "cupel_staging_";

class Catalog {
 public:
  // Lays out the database if it is new. Throws kUnsupported for a newer format version.
  Catalog(std::unique_ptr<Database> database, std::string name);

  // An environment's tables and records are those of another name in the same database.
  Catalog OfEnvironment(const std::string& environment);
  const std::string& environment() const { return environment_; }  // Empty for production.
  Catalog& production() { return production_ ? *production_ : *this; }

  const std::string& name() const { return name_; }
  Database& database() { return *database_; }
  // As Database::TryLock, but apart from the locks of other projects in the same database.
  std::unique_ptr<Lock> TryLock(const std::string& name, Database::LockMode mode);

  std::vector<std::string> Schemas();
  bool CreateSchema(const std::string& schema);  // False when it exists.
  void DropSchema(const std::string& schema);

  std::map<TableName, std::string> Pointers();
  std::optional<std::string> Pointer(const TableName& table);
  // Compare and swap. An empty `from` creates the table, and its schema; an empty `to` drops it.
  bool Swap(const TableName& table, const std::optional<std::string>& from,
            const std::optional<std::string>& to);

  // Small named values: the warehouse's location, how far each mirror is.
  std::optional<std::string> Setting(const std::string& key);
  void SetSetting(const std::string& key, const std::string& value);

  RunId LastRunId();                  // 0 before the first.
  void AddRun(const RunRecord& run);  // Throws kConflict when its id is taken.
  std::optional<RunRecord> FindRun(RunId id);
  // Newest first, with their steps; only those before `before`, if given.
  std::vector<RunRecord> Runs(int64_t limit, std::optional<RunId> before = {});
  // For each table, its last published step at or before `run`: the warehouse as it then stood.
  // A table whose last step is a restore to no snapshot did not exist, and is left out. One that
  // has been renamed since is under its present name.
  std::map<TableName, RunStep> StepsAsOf(std::optional<RunId> run = {});
  // A table's last published steps, by run.
  std::map<RunId, RunStep> StepsOf(const TableName& table, int64_t limit);

  LoadId LastLoadId();
  void PutLoad(const Load& load);  // Adds it, or replaces the one with its id.
  // Those with an id above `after`, ascending; of every table when none is given.
  std::vector<Load> Loads(const std::optional<TableName>& table, LoadId after = 0);

  std::vector<SeenSource> SeenSources(const TableName& table);
  void PutSeenSource(const SeenSource& source);

 private:
  std::shared_ptr<Database> database_;
  std::string name_;
  std::string environment_;
  std::shared_ptr<Catalog> production_;
};

}  // namespace cupel
