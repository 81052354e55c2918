#include "transform/keys/key_lookup.h"

#include "transform/keys/key_range_filter.h"

namespace cupel {

Scan FilesWithKeys(const Table& table, const Query& keys, const std::vector<std::string>& key,
                   Engine& engine, const std::function<void(const DataFile&)>& /*written*/) {
  std::vector<KeyColumn> columns;
  columns.reserve(key.size());
  for (const std::string& name : key) columns.push_back({*table.schema().Find(name)});
  return table.PlanScan({.filter = KeyRangeFilter(engine, keys, columns)});
}

}  // namespace cupel
