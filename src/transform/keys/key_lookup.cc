#include "transform/keys/key_lookup.h"

#include <fmt/format.h>

#include "engine/duckdb/types.h"
#include "sql/compose.h"
#include "transform/keys/key_search.h"

namespace cupel {

Scan FilesWithKeys(const Table& table, const Query& keys, const std::vector<std::string>& key,
                   Engine& engine, const std::function<void(const DataFile&)>& written) {
  if (key.empty()) return table.PlanScan();
  // Equal values of two types have two hashes.
  std::vector<std::string> items;
  items.reserve(key.size());
  for (const std::string& name : key) {
    const std::string type = duck::SqlType(table.schema().Find(name)->type);
    items.push_back(As(fmt::format("CAST({} AS {})", QuoteName(name), type), name));
  }
  const Query stored_forms = {Select(items, Named(keys.sql, "sought")), keys.inputs};
  return KeySearch(stored_forms, key, IndexUse::kAllowed, engine, written).FilesOf(table);
}

}  // namespace cupel
