// The parts of ParseStatement.
#pragma once

#include <optional>

#include "sql/statements/cursor.h"
#include "sql/statements/statement.h"

namespace cupel::sql {

// These start after the word TABLE.
CreateTable ParseCreateTable(Cursor& cursor, const TypeReader& read_type);
AlterTable ParseAlterTable(Cursor& cursor, const TypeReader& read_type);

// INSERT, UPDATE, DELETE, TRUNCATE or MERGE, with its keyword. Empty for another statement.
std::optional<Statement> ParseRowChange(Cursor& cursor);

[[noreturn]] void RefuseSyntax(const std::string& what, const std::string& hint);

}  // namespace cupel::sql
