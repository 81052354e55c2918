// Writes a table's new files, which the draft owns until they are committed.
#pragma once

#include <string>
#include <vector>

#include "query/write/work.h"

namespace cupel::sql {

// `query` has one column for each of the table's, in order. They are cast to its types; a NULL in
// a NOT NULL column throws kData.
std::vector<DataFile> WriteRows(Work& work, Draft& draft, const Table& table,
                                const std::string& query);

// A position delete file for one data file. `rows` is a query for the positions.
DataFile WriteDeletes(Work& work, Draft& draft, const Table& table, const ScanTask& task,
                      const std::string& rows);

int64_t RowsIn(const std::vector<DataFile>& files);

}  // namespace cupel::sql
