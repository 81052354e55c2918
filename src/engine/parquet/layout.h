// How a schema lies in a Parquet file, as the Iceberg specification's appendix on Parquet has it.
#pragma once

#include <string>
#include <vector>

#include "table/schema.h"

namespace cupel::parquet {

// The numbers are Parquet's.
enum class Physical {
  kBoolean = 0,
  kInt32 = 1,
  kInt64 = 2,
  kFloat = 4,
  kDouble = 5,
  kBytes = 6,
  kFixed = 7,
};

// A primitive field, which Parquet stores as one column.
struct Leaf {
  int field_id = 0;
  Type type;
  Physical physical = Physical::kBytes;
  int width = 0;  // Bytes in a value; 0 when that varies.
  int max_definition = 0;
  int max_repetition = 0;
  std::vector<std::string> path;
};

struct Layout {
  explicit Layout(const Schema& schema);

  std::vector<Leaf> leaves;  // Depth first.
  std::string elements;      // The footer's list of SchemaElement.
  size_t element_count = 0;
};

}  // namespace cupel::parquet
