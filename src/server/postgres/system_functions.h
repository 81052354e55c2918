// The functions and casts of PostgreSQL that drivers and schema browsers use, as DuckDB's SQL.
// Arguments and operands are SQL that has been translated already.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "server/postgres/system_tables.h"

namespace cupel::server::postgres {

// Names are in lower case. Each of these is empty for what DuckDB takes as it is written.
std::optional<std::string> TranslateCall(const std::string& function,
                                         const std::vector<std::string>& arguments,
                                         const SystemView& view);
// For current_user and the like.
std::optional<std::string> TranslateKeyword(const std::string& word, const SystemView& view);

// A value of regclass, regtype or regnamespace is its oid, until it is shown.
bool IsAliasOfOid(const std::string& type);
std::string OidOfName(const std::string& type, const std::string& operand);
std::string NameOfOid(const std::string& type, const std::string& operand);

// The text of a string literal; empty for any other SQL.
std::optional<std::string> LiteralText(const std::string& operand);

}  // namespace cupel::server::postgres
