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

namespace cupel::trino {

struct TermType {
  std::string id;  // DuckDB's: BIGINT, DECIMAL, LIST.
  int width = 0;
  int scale = 0;
  std::vector<std::string> names;  // Of a struct's members.
  std::vector<TermType> members;   // A struct's; a list's element; a map's key and value.

  bool operator==(const TermType&) const = default;
  bool integer() const { return id.ends_with("INT") || id.ends_with("INTEGER"); }
  bool floating() const { return id == "DOUBLE" || id == "FLOAT"; }
  bool numeric() const { return integer() || floating() || id == "DECIMAL"; }
  bool timestamp() const { return id.starts_with("TIMESTAMP"); }
  bool zoned() const { return id == "TIMESTAMP WITH TIME ZONE"; }
  bool text() const { return id == "VARCHAR" || id == "JSON" || id == "UUID" || id == "ENUM"; }
  bool list() const { return id == "LIST"; }
  bool nested() const { return !members.empty(); }
};

struct Term {
  std::string sql;  // Safe as an operand of any operator.
  TermType type;
  std::optional<std::string> constant;  // The value's text, for a number or a string.
};

// From a type in a serialized plan.
TermType ReadType(const Json& type);
std::string TrinoType(const TermType& type);
// DuckDB's spelling of a typeSignature that Trino sent.
std::string DuckDbType(const Json& signature);

// Trino's CAST, with Trino's meaning.
std::string As(const std::string& sql, const TermType& type);
// `pattern` with {0}, {1} and so on replaced by the terms, and {*} by all of them.
std::string Fill(std::string_view pattern, const std::vector<Term>& terms);
// The microseconds since 1970 of a timestamp.
std::string EpochMicros(const std::string& timestamp);
// A bigint that is equal for values that are not distinct.
std::string HashOf(const std::vector<Term>& terms);

// The error for what DuckDB can run and the translation cannot.
Error NoTranslation(std::string_view what);

}  // namespace cupel::trino
