#pragma once

#include <compare>
#include <string>

namespace cupel {

struct TableName {
  std::string schema;
  std::string name;

  std::string ToString() const { return schema + "." + name; }
  auto operator<=>(const TableName&) const = default;
};

}  // namespace cupel
