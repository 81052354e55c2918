// How an environment's tables differ from production's. It reads only the files that differ.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/json_fwd.h"
#include "run/plan.h"

namespace cupel {

struct TableDiff {
  struct Column {
    std::string name;
    std::string type_before;  // Empty if it is new.
    std::string type_after;   // Empty if it is gone.
    int64_t rows_changed = 0;
  };
  struct Rule {
    std::string name;
    int64_t before = 0;
    int64_t after = 0;
  };

  TableName table;
  bool is_new = false;
  std::vector<std::string> key;  // Without one, a changed row is one removed and one added.
  int64_t rows_before = 0;
  int64_t rows_after = 0;
  int64_t rows_added = 0;
  int64_t rows_removed = 0;
  int64_t rows_changed = 0;
  std::vector<Column> columns;  // Those that differ.
  std::vector<Rule> rules;
  std::vector<Sample> samples;  // Labelled added, removed and changed.
};

struct EnvironmentDiff {
  std::string environment;
  bool behind = false;  // Production has taken loads that the environment has not.
  std::vector<TableDiff> tables;
};

// Of the environment's tables that are `wanted`, those that differ.
EnvironmentDiff DiffEnvironment(Lakehouse& environment,
                                const std::function<bool(const TableName&)>& wanted,
                                int64_t sample_rows);

// `rows` gives a sample's form.
Json ToJson(const EnvironmentDiff& diff, Json (*rows)(const Rows&));

}  // namespace cupel
