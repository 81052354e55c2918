#include "server/pages/backend.h"

#include <algorithm>
#include <set>

#include "base/json.h"
#include "base/text.h"
#include "catalog/record_json.h"
#include "engine/duckdb/types.h"
#include "run/graph.h"
#include "table/row_view.h"
#include "table/table_sql.h"
#include "transform/references.h"
#include "transform/side_tables.h"

namespace cupel::server::pages {

QueryResult Backend::Query(Caller& caller, const std::string& sql, int64_t max_rows) {
  return services_.queries.Execute(caller, {.sql = sql, .max_rows = max_rows}, sql);
}

QueryResult Backend::Query(Caller& caller, const QueryRequest& request,
                           const std::function<bool()>& abandoned) {
  return services_.queries.Execute(caller, request, request.sql, abandoned);
}

QueryResult Backend::QueryAs(Caller& caller, const std::string& sql, const std::string& audited) {
  return services_.queries.Execute(caller, {.sql = sql}, audited);
}

std::vector<TableName> Backend::Tables(const Caller& caller) {
  std::set<TableName> names;
  for (const BronzeTable& table : project().bronze) names.insert(table.name);
  for (const DerivedTable& table : project().derived) names.insert(table.name);
  for (const auto& pointer : catalog().Pointers()) names.insert(pointer.first);
  std::vector<TableName> tables;
  std::ranges::copy_if(names, std::back_inserter(tables),
                       [&](const TableName& table) { return caller.MayReadPart(table); });
  std::ranges::stable_sort(tables, {}, &TableName::layer);
  return tables;
}

TableName Backend::RequireTable(Caller& caller, const std::string& text) {
  const size_t dot = text.find('.');
  if (dot == std::string::npos) {
    throw Error(ErrorKind::kUsage, '"' + text + "\" is not a table's name", "write schema.table");
  }
  const TableName asked{.schema = text.substr(0, dot), .name = text.substr(dot + 1)};
  if (!caller.MayReadPart(asked)) caller.RequireReadPart(asked);
  std::vector<std::string> names;
  for (const TableName& table : Tables(caller)) {
    if (SameName(table.ToString(), text)) return table;
    names.push_back(table.ToString());
  }
  throw Error(ErrorKind::kNotFound, "there is no table " + text, DidYouMean(text, names));
}

Schema Backend::SchemaFor(Caller& caller, const Table& table) {
  if (caller.MayRead(table.name())) return table.schema();
  Schema schema;
  const QueryResult empty = Query(caller, "FROM " + TableSql(table.name()) + " LIMIT 0");
  for (const Rows::Column& column : empty.rows.columns) {
    const Field* stored = table.schema().Find(column.name);
    if (stored == nullptr) continue;
    schema.fields.emplace_back(*stored).type = duck::StorableType(column.type, column.name);
  }
  return schema;
}

const DerivedTable& Backend::RequireDerived(const TableName& table) {
  if (const DerivedTable* derived = project().FindDerived(table)) return *derived;
  throw Error(ErrorKind::kNotFound, table.ToString() + " has no rules",
              "rules belong to the silver and gold tables of the project");
}

std::set<TableName> Backend::Inputs(const TableName& table) {
  std::call_once(inputs_read_, [this] {
    duck::Session session(lakehouse().duckdb());
    for (const DerivedTable& derived : project().derived) {
      try {
        for (TableName& input : ReferencesOf(derived, session).tables)
          inputs_[derived.name].insert(StoredName(std::move(input)));
      } catch (const Error& error) {
        if (error.kind() != ErrorKind::kProject) throw;
      }
    }
  });
  const auto found = inputs_.find(table);
  return found == inputs_.end() ? std::set<TableName>() : found->second;
}

bool MayReadRuns(const Caller& caller) {
  return caller.MayRead({.schema = "cupel", .name = "runs"});
}

bool MayReadAlert(const Caller& caller, const Alert& alert) {
  const size_t dot = alert.table.find('.');
  if (dot == std::string::npos) return MayReadRuns(caller);
  const TableName table{.schema = alert.table.substr(0, dot), .name = alert.table.substr(dot + 1)};
  // These quote a run's error or notices, and so what other tables hold.
  const bool quotes_others =
      HasName({"run_failed", "set_aside", "check", "unmapped", "warning"}, alert.kind);
  return caller.MayRead(table) && (!quotes_others || MayReadRuns(caller));
}

bool IsSideTable(const Project& project, const TableName& table) {
  const DerivedTable* producer = ProducerOf(project, table);
  return producer != nullptr && producer->name != table;
}

int64_t SummaryCount(const Snapshot& snapshot, const std::string& key) {
  const auto found = snapshot.summary.find(key);
  return found == snapshot.summary.end() ? 0 : ParseInteger(found->second).value_or(0);
}

Json GridJson(const Rows& rows) {
  Json columns = Json::array();
  for (const Rows::Column& column : rows.columns) {
    columns.push_back({{"name", column.name},
                       {"type", column.type},
                       {"numeric", column.kind == Rows::Kind::kNumber}});
  }
  Json lines = Json::array();
  for (const std::vector<Rows::Cell>& row : rows.cells) {
    Json& line = lines.emplace_back(Json::array());
    for (const Rows::Cell& cell : row) line.push_back(cell ? Json(*cell) : Json());
  }
  return {
      {"columns", std::move(columns)}, {"rows", std::move(lines)}, {"truncated", rows.truncated}};
}

Json LoadJson(const Load& load) {
  Json json = ToJson(load);
  for (const char* key : {"original", "detail"}) json.erase(key);
  return json;
}

Json LedgerJson(const Ledger& ledger) {
  Json json = ToJson(ledger);
  json["rules"] = Json::array();
  for (const auto& [name, rows] : ledger.rules) {
    json["rules"].push_back({{"name", name}, {"rows", rows}});
  }
  return json;
}

}  // namespace cupel::server::pages
