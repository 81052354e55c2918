#include "transform/incremental/same_rows.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/error.h"
#include "sql/compose.h"
#include "table/iceberg/bounds.h"
#include "transform/table_state.h"

namespace cupel {
namespace {

using iceberg::Side;
using Files = std::vector<DataFile>;

bool IsFloating(const Type& type) {
  return type.id == TypeId::kFloat || type.id == TypeId::kDouble;
}

bool HoldsFloating(const Type& type) {
  return IsFloating(type) || std::ranges::any_of(type.fields, HoldsFloating, &Field::type);
}

int64_t RowsIn(const Files& files) {
  int64_t rows = 0;
  for (const DataFile& file : files) rows += file.rows;
  return rows;
}

// Of a column over all the files. Empty unless each of them tells.
std::optional<int64_t> NullsIn(const Files& files, const Field& field) {
  int64_t nulls = 0;
  for (const DataFile& file : files) {
    const auto stats = file.stats.find(field.id);
    if (stats == file.stats.end() || !stats->second.nulls) return std::nullopt;
    nulls += *stats->second.nulls;
  }
  return nulls;
}

// As a manifest would hold it. NULL unless each file that has a value tells.
Value BoundIn(const Files& files, const Field& field, Side side) {
  Value bound;
  for (const DataFile& file : files) {
    const auto stats = file.stats.find(field.id);
    if (stats == file.stats.end()) return {};
    if (stats->second.nulls == file.rows) continue;
    const Value own = iceberg::ShortenBound(
        side == Side::kLower ? stats->second.lower : stats->second.upper, field.type, side);
    if (IsNull(own)) return {};
    if (IsNull(bound) || std::is_lt(Compare(own, bound)) == (side == Side::kLower)) bound = own;
  }
  return bound;
}

bool StatisticsDiffer(const Files& a, const Files& b, const Schema& schema) {
  if (RowsIn(a) != RowsIn(b)) return true;
  for (const Field& field : schema.fields) {
    if (field.type.nested()) continue;
    const std::optional<int64_t> nulls_a = NullsIn(a, field);
    const std::optional<int64_t> nulls_b = NullsIn(b, field);
    if (nulls_a && nulls_b && nulls_a != nulls_b) return true;
    for (const Side side : {Side::kLower, Side::kUpper}) {
      const Value bound_a = BoundIn(a, field, side);
      const Value bound_b = BoundIn(b, field, side);
      if (!IsNull(bound_a) && !IsNull(bound_b) && std::is_neq(Compare(bound_a, bound_b)))
        return true;
    }
  }
  return false;
}

// One partition's files on each side.
struct Partition {
  Files removed;
  Files added;
};

std::vector<Partition> ByPartition(const Files& removed, const Files& added) {
  const auto before = [](const std::vector<Value>& a, const std::vector<Value>& b) {
    return std::ranges::lexicographical_compare(
        a, b, [](const Value& x, const Value& y) { return std::is_lt(Compare(x, y)); });
  };
  std::map<std::vector<Value>, Partition, decltype(before)> found(before);
  for (const DataFile& file : removed) found[file.partition].removed.push_back(file);
  for (const DataFile& file : added) found[file.partition].added.push_back(file);
  std::vector<Partition> partitions;
  partitions.reserve(found.size());
  for (auto& [values, partition] : found) partitions.push_back(std::move(partition));
  return partitions;
}

bool AreDataOf(const Files& files, const Table& table) {
  return std::ranges::all_of(files, [&](const DataFile& file) {
    return file.content == FileContent::kData && file.spec_id == table.spec().id;
  });
}

// Those of a scan's files, with their deletes.
Scan Among(Scan scan, const Files& files) {
  std::set<std::string> wanted;
  for (const DataFile& file : files) wanted.insert(file.location);
  std::erase_if(scan.tasks,
                [&](const ScanTask& task) { return !wanted.contains(task.file.location); });
  return scan;
}

class Comparer {
 public:
  Comparer(const Table& table, Scan stored, Engine& engine)
      : table_(table), stored_(std::move(stored)), engine_(engine) {}

  // Only DuckDB hashes a row.
  bool HashesDiffer(const Partition& files) const {
    const std::string hash = "hash(" + Join(Quoted(table_.schema().Names()), ", ") + ")";
    const auto sum = [&](const std::string& rows) {
      return engine_.Fetch(Select({"count(*)", "sum(" + hash + ")"}, rows + " AS hashed")).cells;
    };
    return sum(Removed(files)) != sum(Added(files));
  }

  bool RowsDiffer(const Partition& files) const {
    std::vector<std::string> items;
    for (const Field& field : table_.schema().fields) {
      const std::string value = QuoteName(field.name);
      items.push_back(value);
      // -0.0 equals 0.0, but is not it.
      if (IsFloating(field.type)) {
        items.push_back(fmt::format("CASE WHEN {0} = 0 THEN atan2({0}, -1) < 0 END", value));
      } else if (HoldsFloating(field.type)) {
        items.push_back("CAST(" + value + " AS VARCHAR)");
      }
    }
    std::vector<std::string> names;
    for (std::string& item : items) {
      names.push_back(fmt::format("v{}", names.size()));
      item = As(item, names.back());
    }
    const auto weighed = [&](const std::string& rows, const char* weight) {
      std::vector<std::string> all = items;
      all.push_back(As(weight, "weight"));
      return Select(all, rows + " AS part");
    };
    const std::string both =
        weighed(Removed(files), "-1") + "\nUNION ALL\n" + weighed(Added(files), "1");
    return !engine_
                .Fetch(Select({"1 AS found"}, Named(both, "weighed")) +
                       fmt::format("\nGROUP BY {}\nHAVING sum(weight) <> 0\nLIMIT 1",
                                   Join(names, ", ")))
                .empty();
  }

 private:
  std::string Removed(const Partition& files) const {
    return engine_.Relation(Among(stored_, files.removed), {});
  }

  std::string Added(const Partition& files) const {
    Scan scan = Among(stored_, {});
    for (const DataFile& file : files.added) scan.tasks.push_back({.file = file});
    return engine_.Relation(scan, {});
  }

  const Table& table_;
  const Scan stored_;
  Engine& engine_;
};

bool Differs(const Table& table, const Change& change, EngineKind kind, Engine& engine) {
  const Schema& schema = table.schema();
  if (!AreDataOf(change.added, table) || !AreDataOf(change.removed, table)) return true;
  if (!change.remove_all && StatisticsDiffer(change.removed, change.added, schema)) return true;
  Scan stored = table.PlanScan();
  if (!change.remove_all) stored = Among(std::move(stored), change.removed);
  Partition all{.added = change.added};
  bool deletes = false;
  for (const ScanTask& task : stored.tasks) {
    all.removed.push_back(task.file);
    deletes = deletes || !task.deletes.empty();
  }
  if (all.removed.empty() || !AreDataOf(all.removed, table)) return true;

  // Statistics count deleted rows too.
  const std::vector<Partition> partitions = ByPartition(all.removed, all.added);
  if (!deletes && std::ranges::any_of(partitions, [&](const Partition& files) {
        return StatisticsDiffer(files.removed, files.added, schema);
      })) {
    return true;
  }
  const Comparer comparer(table, std::move(stored), engine);
  const bool hashes = kind == EngineKind::kDuckDb;
  // An edit to a query mostly shows in any one partition.
  const Partition& middle = partitions[partitions.size() / 2];
  if (hashes && partitions.size() > 1 && comparer.HashesDiffer(middle)) return true;
  return (hashes && comparer.HashesDiffer(all)) || comparer.RowsDiffer(all);
}

}  // namespace

bool SameLayout(const Table& a, const Table& b) {
  return a.schema().fields == b.schema().fields && a.spec().id == b.spec().id &&
         a.sort_by() == b.sort_by() && ColumnNotes(a.properties()) == ColumnNotes(b.properties());
}

bool WritesSameRows(const Table& table, const Change& change, EngineKind kind, Engine& engine) {
  if (change.added.empty() || (!change.remove_all && change.removed.empty())) return false;
  try {
    return !Differs(table, change, kind, engine);
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kInterrupted) throw;
    return false;
  }
}

}  // namespace cupel
