// SQL that a user wrote for Trino. There is no parser for it here, so it is only cut into tokens:
// enough to find the names in it and to put others in their place.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "table/table_name.h"

namespace cupel::trino {

// The expressions of a select list, without their aliases.
std::vector<std::string> SplitSelectList(const std::string& list);

// An expression with each column that it reads, in the order of mention, replaced. A column is
// given as its dotted parts.
std::string ReplaceColumns(
    const std::string& expression,
    const std::function<std::string(const std::vector<std::string>&)>& replacement);

// A query with each schema.table replaced for which there is a replacement, under its own name.
std::string ReplaceTables(
    const std::string& query,
    const std::function<std::optional<std::string>(const TableName&)>& replacement);

}  // namespace cupel::trino
