// Writes rows that come one by one as a table's Parquet files, in bounded memory.
#pragma once

#include <atomic>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "catalog/records.h"
#include "engine/parquet/table_writer.h"
#include "formats/shredder.h"
#include "lakehouse/lakehouse.h"
#include "pgwire/types.h"

namespace cupel::bronze {

// A value that its column cannot hold, where the schema has no _problem to keep it in.
class Misfit : public Error {
 public:
  explicit Misfit(const std::string& column)
      : Error(ErrorKind::kData, "a value does not fit " + column), column_(column) {}

  const std::string& column() const { return column_; }

 private:
  std::string column_;
};

// The files that any number of RowWriters fill together.
class RowFiles {
 public:
  // Each column is plain, or a list of plain values. With a `load`, the rows get its provenance,
  // and are counted in it.
  RowFiles(Lakehouse& lakehouse, WriteSpec spec, Load* load);

  const Schema& schema() const { return writer_.spec().schema; }
  // REQUIRES: every RowWriter has been flushed.
  std::vector<DataFile> Finish() { return writer_.Finish(); }

 private:
  friend class RowWriter;

  parquet::TableWriter writer_;
  uint32_t partition_;
  Load* load_;
  std::atomic<int> lanes_ = 0;
};

// One thread at a time. A column is its place in the schema, and is NULL unless the row puts it.
class RowWriter {
 public:
  explicit RowWriter(RowFiles& files);

  size_t PlaceOf(std::string_view column) const;  // REQUIRES: the schema has it.

  // As in exact_values.h, or an array for a list. What does not fit is rescued.
  void PutText(size_t column, std::string_view text);
  void PutBinary(size_t column, pgwire::Oid source, std::string_view bytes);
  template <typename Number>
  void PutNumber(size_t column, Number number) {
    columns_[column].data.Put(number);
    Present(column);
  }
  // Gives the row a problem, and keeps `text` as the value of `name`, or else as the whole row's.
  void Rescue(const std::string& problem, const std::string& name, std::string_view text);

  void EndRow();
  void Flush();

 private:
  void Present(size_t column);
  bool PutList(size_t column, std::string_view text);
  void Refuse(size_t column, std::string_view text);
  void PutProvenance(Load& load);
  void PadTo(size_t column, size_t rows);

  RowFiles& files_;
  const std::vector<parquet::Leaf>& leaves_;
  int lane_;
  std::vector<LeafValues> columns_;
  std::vector<size_t> filled_;  // The rows that each column has.
  size_t rows_ = 0;
  size_t bytes_ = 0;
  std::string problem_;
  std::map<std::string, std::string> rescued_;
};

}  // namespace cupel::bronze
