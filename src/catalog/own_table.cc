#include "catalog/own_table.h"

#include <fmt/format.h>

#include "base/error.h"

namespace cupel {
namespace {

bool Exists(Database& database, const std::string& table) {
  try {
    database.Query(fmt::format("SELECT 1 FROM {} LIMIT 0", table), {});
    return true;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

void CreateIfMissing(Database& database, const std::string& table, const std::string& columns,
                     const std::string& index) {
  if (Exists(database, table)) return;
  try {
    database.Transaction([&] {
      database.Execute(fmt::format("CREATE TABLE {} ({})", table, columns), {});
      if (index.empty()) return;
      database.Execute(fmt::format("CREATE INDEX {0}_index ON {0} ({1})", table, index), {});
    });
  } catch (const Error&) {
    if (!Exists(database, table)) throw;  // Else another process came first.
  }
}

}  // namespace cupel
