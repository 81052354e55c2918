// Rows made in C++, as a relation for SQL.
#pragma once

#include <string>
#include <vector>

#include "base/json.h"
#include "engine/duckdb/session.h"

namespace cupel::sql {

class LiteralTable {
 public:
  explicit LiteralTable(std::vector<duck::ColumnType> columns) : columns_(std::move(columns)) {}

  // One value for each column: null, what casts to its type, or the JSON of a nested value.
  void Add(const std::vector<Json>& row);
  // A parenthesised query.
  std::string Sql() const;

 private:
  std::vector<duck::ColumnType> columns_;
  std::string rows_;
};

template <typename T>
Json OrNull(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

}  // namespace cupel::sql
