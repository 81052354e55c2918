// What a role sees of a table that it may read only in part.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace cupel {

// A token's values for the $names in grants.sql, by name in lower case.
using Attributes = std::map<std::string, std::string>;

struct Restriction {
  // What one GRANT gives. A value is seen if any share has both its column and its row.
  struct Share {
    std::vector<std::string> columns;  // Empty for all.
    std::string where;                 // Empty for every row.

    bool Has(std::string_view column) const;
    bool operator==(const Share&) const = default;
  };
  struct Mask {
    std::string column;
    std::string sql;
    bool inherited = false;  // By a side table, which may lack the column.
  };

  std::vector<Share> shares;  // With none, every row and column.
  std::vector<Mask> masks;

  bool empty() const { return shares.empty() && masks.empty(); }
  bool Shows(std::string_view column) const;
};

// With each $name as its value. Throws kDenied for one that `attributes` lacks.
Restriction WithAttributes(Restriction restriction, const Attributes& attributes);

// Two that differ have different texts.
std::string RestrictionText(const Restriction& restriction);
Restriction RestrictionOf(const std::string& text);

}  // namespace cupel
