// The files that hold a table's rows at one moment, in terms that neither format owns.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "table/data_file.h"
#include "table/schema.h"

namespace cupel {

struct ScanTask {
  DataFile file;
  std::map<int, Value> constants;  // Identity partition values by field id; the file may lack them.
  std::vector<std::shared_ptr<const DataFile>> deletes;  // The delete files that apply to it.
  std::vector<int64_t> deleted_rows;                     // A deletion vector, ascending.
  // What position delete files call this file, when that is not its location: its table has moved.
  std::string recorded_location;
  // Position delete files. If there are any, the task has only the rows that they name, less those
  // of `deletes`: the rows that went between two snapshots. PlanScan never gives any.
  std::vector<std::shared_ptr<const DataFile>> selected_by;

  // Whether it has every row of its file.
  bool whole() const { return deletes.empty() && deleted_rows.empty() && selected_by.empty(); }
};

// How a column is found in a file.
enum class ColumnLookup {
  kFieldId,
  kName,           // By `names`, whatever the case.
  kFieldIdOrName,  // By field id in a file that has them.
};

struct Scan {
  Schema schema;
  ColumnLookup lookup = ColumnLookup::kFieldId;
  // The names that a field may have in a file, by field id. A field left out has its own name.
  std::map<int, std::vector<std::string>> names;
  std::vector<ScanTask> tasks;
  std::vector<Field> dropped_columns;  // Those that equality deletes name and `schema` lacks.
  int64_t files_total = 0;             // Before pruning.
  // Its rows are read once, in any order, and joined to nothing. Threads may then share a row
  // group.
  bool divisible = false;
};

}  // namespace cupel
