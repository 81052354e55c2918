// Rows that C++ makes, put where SQL can read them: a temporary table, filled a vector at a time.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <variant>

#include "engine/duckdb/session.h"
#include "table/schema.h"

namespace cupel::duck {

class RowStage {
 public:
  // int64_t is a long, or a timestamp's microseconds. Text must be valid UTF-8.
  using Cell = std::variant<std::monostate, bool, int64_t, double, std::string_view>;

  // REQUIRES: each column is a boolean, a long, a double, a timestamp or a string.
  RowStage(Session& session, const Schema& schema);
  ~RowStage();  // Drops the table.

  // REQUIRES: a cell for each column, NULL or of its type.
  void Add(std::span<const Cell> row);
  // A query for the rows that were added, in their order.
  std::string Finish();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace cupel::duck
