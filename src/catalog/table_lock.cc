#include "catalog/table_lock.h"

#include <fmt/format.h>

#include <array>

#include "base/hash.h"
#include "base/text.h"

namespace cupel {

std::unique_ptr<Lock> LockTable(Warehouse& warehouse, const TableName& name, TableLock lock) {
  constexpr std::array kNames = {"sweep", "commit", "folder"};
  constexpr size_t kDigits = 16;  // A table's own name may be too long for a lock's.
  return warehouse.WaitForLock(fmt::format("{}-{}", kNames.at(static_cast<size_t>(lock)),
                                           Sha256::Of(Lower(name.ToString())).substr(0, kDigits)));
}

}  // namespace cupel
