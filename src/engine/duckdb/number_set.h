// The numbers that a query gives, as a bitmap that other queries can test against.
#pragma once

#include <string>

#include "engine/duckdb/functions.h"

namespace cupel::duck {

// Runs `sql`, whose one column is a BIGINT. The body tells if its argument is among those.
// REQUIRES: neither is ever NULL.
Functions::Callback::Body MemberTest(Session& session, const std::string& sql);

}  // namespace cupel::duck
