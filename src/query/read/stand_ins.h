// Empty temporary tables, over which a query is bound before its files are chosen. They are in the
// query's own connection, so its settings, variables and macros hold.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "engine/duckdb/session.h"

namespace cupel::sql {

class StandIns {
 public:
  explicit StandIns(duck::Session& session) : session_(session) {}

  // Starts on another query, which may use again the tables made for earlier ones.
  void Reset();
  // The name of a table with these columns, which this query has not been given before. It needs no
  // quotes, and cannot be guessed.
  std::string Next(const std::vector<duck::ColumnType>& columns);

 private:
  struct Alike {
    std::vector<std::string> names;
    size_t given = 0;
  };

  duck::Session& session_;
  std::map<std::string, Alike> tables_;  // By their list of columns.
};

}  // namespace cupel::sql
