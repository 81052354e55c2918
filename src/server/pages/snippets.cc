#include <fmt/format.h>

#include "base/json.h"
#include "base/quote.h"
#include "server/pages/data.h"
#include "storage/location.h"

namespace cupel::server::pages {
namespace {

// A JSON string is also a Python one.
std::string PythonText(const std::string& text) { return DumpJson(text); }

std::string TrinoLines(const TableName& name, const std::string& location) {
  return fmt::format(
      "CREATE SCHEMA IF NOT EXISTS iceberg.{0};\n"
      "CALL iceberg.system.register_table({1}, {2}, {3});\n"
      "SELECT * FROM iceberg.{4} LIMIT 10;",
      QuoteName(name.schema), QuoteText(name.schema), QuoteText(name.name), QuoteText(location),
      TableSql(name));
}

}  // namespace

Json SnippetsData(Backend& backend, const Table& table) {
  const bool own = backend.lakehouse().warehouse().InOwnFolder(table);
  const bool delta = own && backend.project().delta;
  const std::string folder = own ? JoinLocation(table.location(), "_iceberg") : table.location();
  const std::string iceberg = PythonText(own ? folder : table.metadata_location());

  Json snippets = Json::array();
  const auto add = [&](const char* engine, const std::string& code) {
    snippets.push_back({{"engine", engine}, {"code", code}});
  };
  add("PyIceberg", fmt::format("from pyiceberg.table import StaticTable\n\n"
                               "rows = StaticTable.from_metadata({}).scan().to_arrow()",
                               iceberg));
  if (delta) {
    add("delta-rs", fmt::format("from deltalake import DeltaTable, QueryBuilder\n\n"
                                "table = DeltaTable({})\n"
                                "rows = QueryBuilder().register(\"t\", table)"
                                ".execute(\"SELECT * FROM t\").read_all()",
                                PythonText(table.location())));
  }
  add("Spark",
      fmt::format(R"(rows = spark.read.format("{}").load({}))", delta ? "delta" : "iceberg",
                  PythonText(delta ? table.location() : table.metadata_location())));
  add("Trino", TrinoLines(table.name(), folder));
  return snippets;
}

}  // namespace cupel::server::pages
