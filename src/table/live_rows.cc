#include "table/live_rows.h"

#include <algorithm>

#include "table/iceberg/delete_index.h"

namespace cupel {
namespace {

bool IsTied(const std::shared_ptr<const DataFile>& deletes) {
  return iceberg::TiedLocation(*deletes) != nullptr;
}

}  // namespace

bool HasOnlyOwnPositions(const ScanTask& task) {
  return task.deleted_rows.empty() && std::ranges::all_of(task.deletes, IsTied) &&
         std::ranges::all_of(task.selected_by, IsTied);
}

int64_t LiveRows(const ScanTask& task) {
  if (task.whole()) return task.file.rows;
  int64_t selected = 0;
  for (const auto& deletes : task.selected_by) selected += deletes->rows;
  if (selected > 0) return std::min(selected, task.file.rows);
  int64_t live = task.file.rows - std::ssize(task.deleted_rows);
  for (const auto& deletes : task.deletes) live -= IsTied(deletes) ? deletes->rows : 0;
  return std::max<int64_t>(live, 0);
}

}  // namespace cupel
