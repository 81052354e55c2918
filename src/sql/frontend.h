// DuckDB's parser and binder, as this folder needs them. engine/duckdb/session.h provides them.
#pragma once

#include <string>
#include <string_view>

namespace cupel::sql {

class Frontend {
 public:
  virtual ~Frontend() = default;

  // The result of a function from text to text, such as json_serialize_sql. Throws kInterrupted
  // once the work has been cancelled.
  virtual std::string Apply(std::string_view function, const std::string& argument) = 0;
};

}  // namespace cupel::sql
