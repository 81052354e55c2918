// md5(a || CAST(b AS VARCHAR) || …), the usual surrogate key, as one call that formats the parts
// straight into the hash's input and hashes many rows at once. The result is DuckDB's own.
#pragma once

#include <optional>
#include <string>

#include "engine/duckdb/functions.h"
#include "engine/duckdb/session.h"

namespace cupel::duck {

inline constexpr const char* kMd5Function = "cupel_md5";

// That function. Each part is two arguments, of which one is NULL on every row: the value, if it is
// of a type that the function can format, and else its text.
void Md5OfParts(const Columns& arguments, duckdb_vector output);

// The query with such calls in its named columns; empty when it has none to replace. It may fail
// to bind where the original does not, as when a call is also a GROUP BY term.
std::optional<std::string> WithFastMd5(Session& session, const std::string& sql);

}  // namespace cupel::duck
