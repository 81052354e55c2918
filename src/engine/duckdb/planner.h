// Where SQL is bound and not run. Its tables are empty stand-ins, so no file is opened.
#pragma once

#include <map>
#include <vector>

#include "engine/duckdb/private_database.h"

namespace cupel::duck {

class Planner {
 public:
  explicit Planner(Instance& instance);

  // Makes these the tables that its session has.
  void Declare(const std::map<TableName, std::vector<ColumnType>>& tables);
  Session& session() { return session_; }

 private:
  Session session_;
  PrivateDatabase database_{session_, PrivateDatabase::Form::kStandIn};
};

}  // namespace cupel::duck
