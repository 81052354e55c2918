// Turns cells into the typed values of a Parquet file. A value is never bent to fit: it is left
// NULL, and its row gets a problem and the value's text.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "engine/parquet/batch.h"
#include "engine/parquet/layout.h"
#include "formats/reading.h"
#include "formats/shredder.h"
#include "formats/source_file.h"
#include "formats/tally.h"

namespace cupel::bronze {

// One thread at a time.
class BatchBuilder {
 public:
  // `layout` has the target's columns, then its problem fields.
  BatchBuilder(const Target& target, const parquet::Layout& layout, const CellReader& reader);

  // Starts a batch, in which every column is NULL until it is filled.
  void Begin(const Records& records);
  // Also counts the cells in `tally`, unless that is null.
  void Fill(size_t column, std::span<const Cell> cells, Tally* tally);
  parquet::Batch Finish();

  int64_t problems() const { return static_cast<int64_t>(problems_.size()); }
  // With its line. REQUIRES: the batch has a problem.
  std::string FirstProblem() const;

 private:
  using Column = LeafValues;
  struct Problem {
    std::string reason;
    std::string_view line;
    std::vector<std::pair<std::string_view, std::string_view>> values;  // By column name.
    std::string advice;  // Told with the reason, and not stored.
  };

  void FillText(Column& column, std::span<const Cell> cells, Tally* tally);
  void FillNested(size_t column, std::span<const Cell> cells, Tally* tally);
  void AddMisfit(size_t row, const Field& field, std::string_view text, Reading::Kind kind);
  void FillProblems();

  const Target& target_;
  const parquet::Layout& layout_;
  const CellReader& reader_;
  const Records* records_ = nullptr;
  std::vector<Column> columns_;         // One for each leaf.
  std::vector<size_t> first_leaves_;    // Of each of the target's columns.
  std::map<size_t, Problem> problems_;  // By row.
};

}  // namespace cupel::bronze
