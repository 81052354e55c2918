// A first silver and gold table for a bronze table, from what its rows show.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "engine/duckdb/session.h"
#include "table/table.h"

namespace cupel::cli {

struct Proposal {
  struct Column {
    std::string name;
    std::string sql_name;    // Quoted if it must be.
    std::string expression;  // Over bronze.
    Type type;
    int64_t missing = 0;
    int64_t distinct = 0;     // Roughly.
    bool fractional = false;  // Some value is not a whole number.
    bool origin = false;      // It names the row's sheet or member.
  };
  struct Key {
    std::vector<std::string> columns;
    int64_t duplicates = 0;
    int64_t conflicts = 0;  // Those of the duplicates that differ from the row that stands.
  };
  struct Rule {
    std::string name;
    std::string when;
    std::string then;
    int64_t matches = 0;
  };
  struct Summary {
    std::string name;  // After the table's own: by_month.
    std::string question;
    std::vector<std::string> select;
  };
  // A silver table of the elements of a list.
  struct Child {
    std::string name;
    std::string explode;
    std::vector<std::string> select;
  };

  int64_t rows = 0;
  std::vector<Column> columns;
  Key key;
  std::vector<Rule> rules;
  Summary summary;
  std::vector<Child> children;
};

// The columns in `as_text` are not cast, whatever they hold.
Proposal Propose(const std::string& table, const Table& bronze,
                 const std::vector<std::string>& as_text, duck::Session& session);

}  // namespace cupel::cli
