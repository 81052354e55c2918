// What a landed Parquet file says of itself.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "engine/duckdb/session.h"

namespace cupel::bronze {

struct ParquetFooter {
  struct Leaf {
    bool null_type = false;
    bool int96 = false;  // Of a top-level column.
    bool zoned = false;
    // Stored as Iceberg asks for its type, so that other engines read it.
    bool standard = false;
    std::optional<int64_t> nulls;
    // Of integers, dates and microsecond timestamps, when every row group has them. Bounds of
    // other types are not to be trusted: writers disagree on NaN, on truncation and on order.
    std::optional<int64_t> lower;
    std::optional<int64_t> upper;
  };
  std::vector<std::string> names;    // Of the top-level columns.
  std::vector<Leaf> leaves;          // Depth first.
  std::vector<size_t> first_leaves;  // Of each top-level column.
  // The schema elements that DuckDB would cut digits from, or take for geometry.
  std::set<size_t> to_relabel;
  bool geometry = false;
  int64_t rows = 0;
  // It has no field ids of its own, and no codec, encoding or form of nesting that some engine
  // lacks.
  bool portable = true;
};

// Throws kData for a codec or an encoding that DuckDB lacks.
ParquetFooter ReadParquetFooter(duck::Session& session, const std::string& path);

}  // namespace cupel::bronze
