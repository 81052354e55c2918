// A piece of Trino SQL, with the type that DuckDB gave to what it translates.
//
// Trino lacks some of DuckDB's types. Small and unsigned integers are held in the next wider type,
// HUGEINT as decimal(38,0), INTERVAL as a bigint of microseconds, and JSON, UUID and ENUM as text.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "base/json_fwd.h"
#include "sql/expression.h"

namespace cupel::trino {

struct Term {
  std::string sql;  // Safe as an operand of any operator.
  bound::Type type;
  std::optional<std::string> constant;  // The value's text, for a number or a string.
};

// The type of a term for a value of a plan: an array is a list. Refuses a collation.
bound::Type HeldAs(bound::Type type);
std::string TrinoType(const bound::Type& type);
// DuckDB's spelling of a typeSignature that Trino sent.
std::string DuckDbType(const Json& signature);

// Trino's CAST, with Trino's meaning.
std::string As(const std::string& sql, const bound::Type& type);
// `pattern` with {0}, {1} and so on replaced by the terms, and {*} by all of them.
std::string Fill(std::string_view pattern, const std::vector<Term>& terms);
// The microseconds since 1970 of a timestamp.
std::string EpochMicros(const std::string& timestamp);
// A bigint that is equal for values that are not distinct.
std::string HashOf(const std::vector<Term>& terms);

// The error for what DuckDB can run and the translation cannot. `why` completes ", as …".
Error NoTranslation(std::string_view what, std::string_view why = {});

}  // namespace cupel::trino
