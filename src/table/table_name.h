#pragma once

#include <compare>
#include <string>

namespace cupel {

// In the order in which rows flow.
enum class Layer { kBronze, kSilver, kGold, kOther };

struct TableName {
  std::string schema;
  std::string name;

  Layer layer() const {
    if (schema == "bronze") return Layer::kBronze;
    if (schema == "silver") return Layer::kSilver;
    return schema == "gold" ? Layer::kGold : Layer::kOther;
  }
  std::string ToString() const { return schema + "." + name; }
  auto operator<=>(const TableName&) const = default;
};

}  // namespace cupel
