// A query's rows as text, batch by batch, so that a result of any size takes little memory.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "engine/rows.h"

namespace cupel::cli {

enum class ResultFormat {
  kTable,
  kCsv,          // Exact, for programs: NULL is nothing, and empty text is "".
  kSpreadsheet,  // CSV in which no text can be taken for a formula.
  kJson,
  kJsonLines,
};

class ResultWriter {
 public:
  ResultWriter(ResultFormat format, std::function<void(std::string_view)> write)
      : format_(format), write_(std::move(write)) {}

  void Add(Rows batch);
  // Writes nothing if there was no batch.
  void Finish();

  int64_t rows() const { return rows_; }

 private:
  void AddCsv(const Rows& batch);
  void AddJson(const Rows& batch);
  void FlushTable();

  ResultFormat format_;
  std::function<void(std::string_view)> write_;
  bool started_ = false;
  int64_t rows_ = 0;
  Rows page_;  // Of a table, whose columns are as wide as a page needs.
};

}  // namespace cupel::cli
