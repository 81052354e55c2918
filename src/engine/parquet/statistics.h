// Exact statistics of a column chunk, and the part of them that a footer may state.
#pragma once

#include <cstdint>
#include <span>

#include "engine/parquet/batch.h"
#include "engine/parquet/layout.h"
#include "engine/parquet/thrift.h"
#include "table/data_file.h"

namespace cupel::parquet {

// `distinct` has every value of `slices` at least once: it is their dictionary, or they themselves.
ColumnStats Measure(const Leaf& leaf, std::span<const Slice> slices,
                    std::span<const Slice> distinct);

// Makes `total` cover `more` too. Both come from Measure, or `total` is empty.
void Merge(const ColumnStats& more, ColumnStats& total);

// The struct Statistics. It has no bounds when the chunk holds a NaN, lest a reader skip it.
void WriteStatistics(const Leaf& leaf, const ColumnStats& stats, Thrift out);

}  // namespace cupel::parquet
