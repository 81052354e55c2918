// PostgreSQL's own forms of a value, in text and in binary.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "pgwire/types.h"

namespace cupel::pgwire {

using Elements = std::vector<std::optional<std::string>>;

// The elements of {a,"b c",NULL}. Empty for what is not an array of one dimension that starts at 1.
std::optional<Elements> ParseArray(std::string_view text);
// The text that DuckDB casts to a list of them.
std::string ListText(const Elements& elements);

// Between a numeric's binary form and its digits, "NaN" or "Infinity".
std::string NumericText(std::string_view bytes);
void PutNumeric(std::string_view digits, std::string& to);
// The narrowest of DuckDB's decimals that holds these digits, or else DOUBLE.
std::string NumberType(std::string_view digits);

// A query's parameter, as DuckDB takes it.
struct Parameter {
  std::string type;  // Empty: whatever the query needs.
  std::optional<std::string> text;
};
// Throws for a binary value that is not of its type.
Parameter ReadParameter(Oid type, bool binary, const std::optional<std::string>& value);

}  // namespace cupel::pgwire
