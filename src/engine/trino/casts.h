// DuckDB's constants and casts in Trino's SQL, rounding and spelling values as DuckDB does.
#pragma once

#include "engine/duckdb/session.h"
#include "engine/trino/term.h"

namespace cupel::trino {

// From a value in a serialized plan.
Term Constant(const Json& value);

// `session` reads the constants, so that every spelling that DuckDB accepts is accepted.
Term Cast(const Term& term, const TermType& to, duck::Session& session);

// The cast to VARCHAR.
std::string AsText(const Term& term);

}  // namespace cupel::trino
