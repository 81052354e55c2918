// Copies rows out of DuckDB's vectors into batches: nested values become Parquet's levels and
// leaves, and NULLs leave no gap. One thread at a time.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "engine/duckdb/functions.h"
#include "engine/parquet/batch.h"
#include "engine/parquet/layout.h"
#include "table/value.h"

namespace cupel::duck {

// Places in a vector, ascending.
using Selection = std::span<const uint32_t>;

class Shredder {
 public:
  Shredder(const Schema& schema, const parquet::Layout& layout);

  // `columns` has the schema's types. Very large rows make several batches, in order. Throws kData
  // for a NULL in a required field, and for a fixed of the wrong length.
  void Shred(const Columns& columns, Selection rows,
             const std::function<void(parquet::Batch)>& take);

 private:
  // A level on its way down a nested column: a value, or the point at which there was none.
  struct Entry {
    uint32_t place = 0;
    uint8_t definition = 0;
    uint8_t repetition = 0;
    bool present = true;
  };
  // What to copy for one leaf.
  struct Plan {
    duckdb_vector vector = nullptr;
    Selection values;
    bool dense = false;  // `values` has no gap.
    std::vector<uint32_t> places;
    std::vector<uint8_t> definitions;
    std::vector<uint8_t> repetitions;
  };

  void PlanFlat(const Field& field, duckdb_vector vector, Selection rows, bool dense);
  void PlanNested(const Field& field, duckdb_vector vector, std::vector<Entry> entries, int depth);
  void Measure(size_t levels);

  const Schema& schema_;
  const parquet::Layout& layout_;
  std::vector<Plan> plans_;
  std::vector<parquet::Batch::Shape> shapes_;  // Of the leaves that are planned so far.
};

// One value of a primitive type.
Value ReadValue(duckdb_vector vector, idx_t row, const Type& type);

}  // namespace cupel::duck
