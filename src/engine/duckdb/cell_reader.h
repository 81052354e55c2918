// DuckDB's vectors as the text of Rows.
#pragma once

#include <string>
#include <vector>

#include "engine/duckdb/c_api.h"
#include "engine/rows.h"

namespace cupel::duck {

// A type as DuckDB spells it, fit for a cast.
std::string SpellType(duckdb_logical_type type);
Rows::Kind KindOf(duckdb_logical_type type);

std::vector<Rows::Column> ColumnsOf(duckdb_result& result);

// Reads one flat vector, which must outlive it.
class CellReader {
 public:
  explicit CellReader(duckdb_vector vector);

  // What a cast to VARCHAR gives, but JSON for a nested value. Throws kUnsupported for the types
  // that the C API cannot read.
  Rows::Cell Read(idx_t row) const;

 private:
  template <typename T>
  const T& At(idx_t row) const {
    return static_cast<const T*>(data_)[row];
  }
  __int128 IntegerAt(duckdb_type storage, idx_t row) const;
  std::string ScalarText(idx_t row) const;
  OwnedValue ValueAt(idx_t row) const;
  std::string JsonAt(idx_t row) const;
  std::string ArrayJson(idx_t offset, idx_t length) const;
  std::string MapJson(duckdb_list_entry entry) const;
  std::string StructJson(idx_t row) const;

  OwnedType type_;
  duckdb_type id_;
  Rows::Kind kind_;
  const void* data_;
  const uint64_t* validity_;
  std::vector<CellReader> children_;
  std::vector<std::string> names_;  // Of a struct's members.
};

}  // namespace cupel::duck
