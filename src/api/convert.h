// Between the public API's types and Cupel's own, which are free to change.
#pragma once

#include <string>
#include <vector>

#include "base/error.h"
#include "base/json.h"
#include "cupel/cupel.h"
#include "query/sql_session.h"

namespace cupel::api {

[[noreturn]] void Rethrow(const cupel::Error& error);

// Runs `work`, and throws its errors as public ones.
template <typename Work>
auto Guarded(const Work& work) {
  try {
    return work();
  } catch (const cupel::Error& error) {
    Rethrow(error);
  } catch (const Json::exception& error) {
    Rethrow(cupel::Error(ErrorKind::kData, error.what()));
  }
}

TableName ReadName(const std::string& text);
sql::Params ToParams(const Params& params);
sql::Params ToParams(const Arguments& arguments);
Result ToResult(const QueryResult& result);
// A parenthesised query that gives the rows with the schema's types.
std::string RowsSql(const Schema& schema, const std::vector<Row>& rows);

}  // namespace cupel::api
