#include <fmt/format.h>

#include "base/json.h"
#include "base/quote.h"
#include "server/pages/data.h"
#include "storage/location.h"
#include "storage/s3/access.h"
#include "table/table_sql.h"

namespace cupel::server::pages {
namespace {

// A JSON string is also a Python one.
std::string PythonText(const std::string& text) { return DumpJson(text); }

using Options = std::vector<std::pair<std::string, std::string>>;

// A last argument of a Python call; nothing when there are no options.
std::string PythonOptions(const char* argument, const Options& options) {
  if (options.empty()) return "";
  std::string text = fmt::format(", {}={{\n", argument);
  for (const auto& [key, value] : options) {
    text += fmt::format("    {}: {},\n", PythonText(key), PythonText(value));
  }
  return text + "}";
}

// Where the store is. The keys to it are each reader's own, from its environment.
struct StoreOptions {
  Options pyiceberg;
  Options delta_rs;
};

StoreOptions OptionsFor(const std::string& location) {
  if (!IsS3(location)) return {};
  const S3Access s3 = FindS3Endpoint();
  StoreOptions options{{{"s3.region", s3.region}}, {{"AWS_REGION", s3.region}}};
  if (s3.endpoint.empty()) return options;
  options.pyiceberg.emplace_back("s3.endpoint", s3.EndpointUrl());
  options.delta_rs.emplace_back("AWS_ENDPOINT_URL", s3.EndpointUrl());
  if (!s3.tls) options.delta_rs.emplace_back("AWS_ALLOW_HTTP", "true");
  return options;
}

std::string TrinoQuery(const TableName& name) {
  return fmt::format("SELECT * FROM iceberg.{} LIMIT 10;", TableSql(name));
}

std::string TrinoRegistration(const TableName& name, const std::string& location) {
  return fmt::format(
      "CREATE SCHEMA IF NOT EXISTS iceberg.{};\n"
      "CALL iceberg.system.register_table({}, {}, {});\n",
      QuoteName(name.schema), QuoteText(name.schema), QuoteText(name.name), QuoteText(location));
}

}  // namespace

Json SnippetsData(Backend& backend, const Table& table) {
  const bool own =
      backend.lakehouse().warehouse().InOwnFolder(table) && table.home() == table.location();
  const bool delta = own && backend.project().delta;
  const std::string folder = own ? JoinLocation(table.location(), "_iceberg") : table.location();
  const std::string iceberg = PythonText(own ? folder : table.metadata_location());
  const StoreOptions store = OptionsFor(table.location());

  Json snippets = Json::array();
  const auto add = [&](const char* engine, const std::string& code) {
    snippets.push_back({{"engine", engine}, {"code", code}});
  };
  add("PyIceberg", fmt::format("from pyiceberg.table import StaticTable\n\n"
                               "rows = StaticTable.from_metadata({}{}).scan().to_arrow()",
                               iceberg, PythonOptions("properties", store.pyiceberg)));
  if (delta) {
    add("delta-rs", fmt::format("from deltalake import DeltaTable, QueryBuilder\n\n"
                                "table = DeltaTable({}{})\n"
                                "rows = QueryBuilder().register(\"t\", table)"
                                ".execute(\"SELECT * FROM t\").read_all()",
                                PythonText(table.location()),
                                PythonOptions("storage_options", store.delta_rs)));
  }
  add("Spark",
      fmt::format(R"(rows = spark.read.format("{}").load({}))", delta ? "delta" : "iceberg",
                  PythonText(delta ? table.location() : table.metadata_location())));
  add("Trino",
      "-- With the catalog that `cupel connect trino` prints.\n" + TrinoQuery(table.name()));
  add("Trino, with another catalog",
      TrinoRegistration(table.name(), folder) + TrinoQuery(table.name()));
  return snippets;
}

}  // namespace cupel::server::pages
