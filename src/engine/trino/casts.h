// DuckDB's constants and casts in Trino's SQL, rounding and spelling values as DuckDB does.
#pragma once

#include "engine/duckdb/session.h"
#include "engine/trino/term.h"

namespace cupel::trino {

Term Constant(const bound::Literal& literal);

// `session` reads the constants, so that every spelling that DuckDB accepts is accepted.
Term Cast(const Term& term, const bound::Type& to, duck::Session& session);

// The cast to VARCHAR.
std::string AsText(const Term& term);

}  // namespace cupel::trino
