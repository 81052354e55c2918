// Where a query's rows go: into a table's files, or into a table of DuckDB's own.
#pragma once

#include <memory>
#include <string>

#include "engine/duckdb/session.h"
#include "engine/duckdb/shredder.h"
#include "engine/parquet/table_writer.h"

namespace cupel::duck {

// One thread's way in. Several may lead to one place.
class Sink {
 public:
  virtual ~Sink() = default;
  // REQUIRES: there is a row.
  virtual void Take(const Columns& columns, Selection rows) = 0;
  // Passes on whatever it has held back.
  virtual void Flush() = 0;
};

std::unique_ptr<Sink> MakeParquetSink(parquet::TableWriter& writer, int lane, int64_t memory_bytes);
std::unique_ptr<Sink> MakeTableSink(Instance& instance, const std::string& database,
                                    const std::string& table);

// Copies `rows` of `from` to `to`, which has the same types, from its row `offset` on.
void CopyRows(const Columns& from, Selection rows, const Columns& to, idx_t offset);

}  // namespace cupel::duck
