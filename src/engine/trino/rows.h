// Results, as the embedded engine would give them.
#pragma once

#include <string>
#include <vector>

#include "base/json_fwd.h"
#include "engine/duckdb/session.h"
#include "engine/rows.h"
#include "engine/trino/term.h"

namespace cupel::trino {

// The select list that gives these columns in the form that ReadRows takes.
std::string ResultList(const std::vector<Term>& columns);

Rows ReadRows(const std::vector<Json>& rows, const std::vector<Term>& columns,
              const std::vector<duck::ColumnType>& described);

}  // namespace cupel::trino
