// The lines that bronze could not read. No query is given them, as they would pass for rows of
// NULLs. A `from:` table quarantines them among its rules; for a `sql:` table this does.
#pragma once

#include <string>
#include <vector>

#include "project/project.h"
#include "transform/inputs.h"

namespace cupel {

inline constexpr const char* kUnreadable = "unreadable";

// Makes each bronze input that has such lines leave them out, unless `sql` asks about them by
// naming _problem or _rescued.
void SkipUnreadable(const std::string& sql, Inputs& inputs);
// The same for all of a model's SQL. Its `from:` table keeps them.
void SkipUnreadable(const DerivedTable& table, Inputs& inputs);

// The columns by which such a line is found in a quarantine table, but for those in `present`.
std::vector<Field> UnreadableColumns(const Schema& present);

// A query for those among `rows`, a relation of `bronze`, with the columns of `quarantine`.
std::string UnreadableRowsSql(const Table& bronze, const std::string& rows,
                              const Schema& quarantine);

}  // namespace cupel
