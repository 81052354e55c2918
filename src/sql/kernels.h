// Puts Cupel's own faster functions in place of DuckDB's, where the plan shows that the meaning
// stays. There is one: md5(a || CAST(b AS VARCHAR) || …), the usual surrogate key, as a call that
// formats the parts straight into the hash's input.
#pragma once

#include <string>

#include "sql/frontend.h"

namespace cupel::sql {

// Each part is two arguments, of which one is NULL on every row: the value, if it is of a type that
// the function can format, and else its text.
inline constexpr const char* kMd5Function = "cupel_md5";

// REQUIRES: the query is Trimmed and binds, and `frontend` knows the function.
std::string WithKernels(Frontend& frontend, const std::string& query);
// False for a query, or a part of one, that WithKernels would surely leave as it is.
bool MayUseKernels(const std::string& text);

}  // namespace cupel::sql
