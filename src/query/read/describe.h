// A table's definition, for people.
#pragma once

#include <string>
#include <vector>

#include "table/table.h"

namespace cupel::sql {

// Queries for the results of DESCRIBE and of SHOW CREATE TABLE.
std::string DescribeSql(const Schema& schema);
std::string ShowCreateSql(const Table& table);

std::vector<PartitionTerm> PartitionTermsOf(const Table& table);

}  // namespace cupel::sql
