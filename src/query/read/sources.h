// What the names in one query stand for. All of them see the catalog at one moment.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "lakehouse/lakehouse.h"
#include "query/read/parsed_query.h"
#include "query/read/time_travel.h"

namespace cupel::sql {

inline constexpr const char* kDefaultSchema = "main";

// Rows that are either in files, which `plan` finds, or in `sql`.
struct Source {
  TableName name;  // Empty for a table that is not in the catalog.
  TablePtr table;
  bool current = false;   // It is `table` as it stands.
  bool one_file = false;  // It is known to have no more, so pruning would gain little.
  Schema schema;
  std::function<Scan(const Predicate&)> plan;
  std::string sql;
};

class Sources {
 public:
  // `pinned`, if not null, stands in for the catalog's version of its table.
  Sources(Lakehouse& lakehouse, std::string default_schema, TablePtr pinned);

  // The table whose grant covers a mention, whether or not it exists.
  TableName Guarded(const Mention& mention);
  bool Exists(const Mention& mention);
  bool KnowsSchema(const Mention& mention);
  // Throws kNotFound; with `suggest`, naming the nearest table.
  Source Open(const Mention& mention, const std::optional<Moment>& moment, bool suggest);
  // What to travel to for the table's snapshot among these; nothing while that is its current one.
  std::optional<Moment> MomentOf(const Mention& mention,
                                 const std::map<TableName, SnapshotId>& snapshots);
  // For iceberg_scan and delta_scan.
  Source OpenLocation(const std::string& function, const std::string& location,
                      const std::optional<Moment>& moment);

 private:
  const std::map<TableName, std::string>& Pointers();
  TablePtr Load(const TableName& name);
  Source OpenIceberg(const TablePtr& table, const std::string& kind,
                     const std::optional<Moment>& moment);
  Source OpenDelta(const std::string& location, const Table* mirrored, const std::string& kind,
                   const std::optional<Moment>& moment);
  [[noreturn]] void Missing(const Mention& mention, bool suggest);

  Lakehouse& lakehouse_;
  std::string default_schema_;
  std::optional<std::map<TableName, std::string>> pointers_;
  std::map<TableName, TablePtr> loaded_;
};

// 0 when it has none.
SnapshotId CurrentSnapshotId(const Table& table);

// Whether the first of a name's three parts is iceberg, delta or the project's name.
bool IsOwnCatalog(const Project& project, const std::string& name);

}  // namespace cupel::sql
