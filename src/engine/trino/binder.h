// Turns DuckDB's SQL into Trino's. Whatever Trino can read has a stand-in in the DuckDB session: an
// empty table with the same columns, against which DuckDB binds the queries.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/duckdb/private_database.h"
#include "engine/duckdb/session.h"
#include "engine/engine.h"
#include "engine/trino/plan.h"
#include "table/table_name.h"

namespace cupel::trino {

// A query in DuckDB's SQL that has these columns and no rows.
std::string SelectNoRows(const std::vector<duck::ColumnType>& columns);

class Binder {
 public:
  // The columns that a query in Trino's own SQL gives.
  using DescribeNative = std::function<std::vector<duck::ColumnType>(const std::string&)>;

  Binder(duck::Session& session, DescribeNative describe);

  // Returns the stand-in's name. `stage` is called once, when a query first reads it.
  std::string AddStandIn(const std::vector<duck::ColumnType>& columns,
                         std::function<Source()> stage);
  // Gives the next query its inputs.
  void Show(const Relations& inputs);

  // `sql` with users' own Trino SQL in forms that DuckDB can bind.
  std::string Bindable(const std::string& sql);
  // REQUIRES: `sql` is Bindable's.
  Translation Translate(const std::string& sql);

 private:
  struct StandIn {
    std::function<Source()> stage;
    std::optional<Source> source;
  };

  std::string AddNativeQuery(const std::string& query);
  Source SourceOf(const std::string& table);

  duck::Session& session_;
  DescribeNative describe_;
  duck::PrivateDatabase database_{session_, duck::PrivateDatabase::Form::kView};
  std::map<std::string, StandIn> stand_ins_;
  Relations bound_;
};

}  // namespace cupel::trino
