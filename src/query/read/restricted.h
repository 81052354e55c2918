// A table as a role sees it that has only some of its rows or columns, or has masks.
#pragma once

#include <string>

#include "engine/duckdb/session.h"
#include "project/restriction.h"
#include "query/read/sources.h"

namespace cupel::sql {

// A parenthesised query over `relation`, which has the source's rows. No expression around it is
// ever given a hidden value, so none can show one in an error. Throws kDenied if the restriction
// does not fit the source, and for a metadata table.
std::string RestrictedSql(const Source& source, const std::string& relation,
                          const Restriction& restriction, duck::Session& session);

}  // namespace cupel::sql
