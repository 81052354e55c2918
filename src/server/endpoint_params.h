#pragma once

#include <map>
#include <string>

#include "query/sql_session.h"

namespace cupel::server {

// An endpoint's parameters from a query string, checked and typed. Throws kUsage for one that is
// missing, unknown or not of its type.
std::map<std::string, QueryRequest::Param> BindParams(
    const Endpoint& endpoint, const std::map<std::string, std::string>& given);

// Throws kUsage unless `text` is of the parameter's type.
QueryRequest::Param BindParam(const Endpoint::Param& param, const std::string& text);

}  // namespace cupel::server
