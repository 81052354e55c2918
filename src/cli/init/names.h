// Names that need no quoting, made from those that people give.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace cupel::cli {

// "Order ID" and OrderID become order_id. Letters of other alphabets stay.
std::string ColumnNameFrom(std::string_view name);
// The same in ASCII, which may leave nothing.
std::string TableNameFrom(std::string_view name);
// `name`, with a number after it if it is taken.
std::string Unused(const std::string& name, const std::vector<std::string>& taken);

}  // namespace cupel::cli
