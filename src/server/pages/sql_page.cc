// The SQL page: a query's answer, and the names that its editor completes.
#include "base/json.h"
#include "base/text.h"
#include "server/pages/data.h"

namespace cupel::server::pages {
namespace {

constexpr int64_t kMostRows = 100'000;
constexpr int64_t kUsualBytes = 16'000'000;

// The table that was not found, or that was named without its schema. Otherwise empty.
std::string TableNamedIn(const Error& error) {
  const std::string message = error.what();
  if (message.starts_with("there is no table ")) return Split(message, ' ').back();
  return message.starts_with("reading \"") ? Split(message, '"').at(1) : "";
}

// A confined session suggests no table, as it does not know which the caller may hear of.
std::string SuggestTable(Backend& backend, const Caller& caller, const std::string& written) {
  std::vector<std::string> names;
  for (const TableName& table : backend.Tables(caller)) {
    if (SameName(table.ToString(), written)) return "`cupel run` builds it";
    names.push_back(table.ToString());
  }
  for (const std::string& name : names) {
    if (SameName(Split(name, '.').back(), Split(written, '.').back()))
      return DidYouMean(name, {name});
  }
  return DidYouMean(written, names);
}

}  // namespace

Json SqlData(Backend& backend, Caller& caller, const PageQuery& query) {
  const Micros start = SteadyNow();
  try {
    const QueryResult result = backend.Query(caller,
                                             {.sql = query.sql,
                                              .max_rows = kMostRows,
                                              .max_bytes = query.whole ? INT64_MAX : kUsualBytes},
                                             query.abandoned);
    return {{"grid", GridJson(result.rows)},
            {"most_rows", kMostRows},
            {"duration", SteadyNow() - start},
            {"files_read", result.files_read},
            {"files_total", result.files_total}};
  } catch (const Error& error) {
    const std::string written = TableNamedIn(error);
    const std::string hint = written.empty() ? "" : SuggestTable(backend, caller, written);
    if (hint.empty()) throw;
    throw Error(error.kind(), error.what(), hint);
  }
}

Json ColumnsData(Backend& backend, const Caller& caller) {
  Json tables = Json::array();
  for (const TableName& name : backend.Tables(caller)) {
    Json columns = Json::array();
    try {
      const TablePtr table = backend.lakehouse().warehouse().Find(name);
      if (!table) continue;
      const Restriction restriction = caller.RestrictionOn(name);
      for (const std::string& column : table->schema().Names()) {
        if (restriction.Shows(column)) columns.push_back(column);
      }
    } catch (const Error&) {
      continue;  // A query of it says what is wrong.
    }
    tables.push_back({{"name", name.ToString()}, {"columns", std::move(columns)}});
  }
  return {{"tables", std::move(tables)}};
}

}  // namespace cupel::server::pages
