#pragma once

#include <string>
#include <string_view>

namespace cupel::sql {

// The same for two texts that differ only in spaces, comments, a last semicolon, and the case of
// keywords and functions. The case of any other name counts, as it may name a column.
std::string PlainForm(std::string_view sql);

}  // namespace cupel::sql
