// The configuration with which another engine opens this warehouse. It holds no secret: each engine
// is told to take those from its environment.
#include <fmt/format.h>

#include "base/json.h"
#include "base/lists.h"
#include "base/quote.h"
#include "base/text.h"
#include "catalog/postgres_connection.h"
#include "cli/command.h"
#include "cli/print.h"
#include "storage/location.h"
#include "storage/s3/access.h"

namespace cupel::cli {
namespace {

constexpr const char* kDefaultServer = "http://127.0.0.1:8181";

using Settings = std::vector<std::pair<std::string, std::string>>;

struct File {
  std::string name;
  std::string note;
  std::string text;
  std::vector<std::string> limits;  // What the engine gets wrong, which no setting mends.
};

struct Places {
  const Project& project;
  std::optional<PostgresAddress> postgres;
  std::optional<S3Access> s3;
  std::string rest;  // The REST catalog, for engines that cannot open SQLite.

  bool has_endpoint() const { return s3 && !s3->endpoint.empty(); }

  std::string Database() const {
    const PostgresAddress& at = postgres.value();
    std::string host = at.host.empty() ? "localhost" : at.host;
    if (host.find(':') != std::string::npos) host = "[" + host + "]";
    return fmt::format("{}:{}/{}{}", host, at.port.empty() ? "5432" : at.port,
                       PercentEncode(at.database),
                       at.ssl_mode.empty() ? "" : "?sslmode=" + at.ssl_mode);
  }

  std::string Note() const {
    return postgres ? "The database's password comes from PGPASSWORD."
                    : "It needs `cupel serve`, and a token of `cupel token create` in CUPEL_TOKEN.";
  }
};

std::string JavaProperties(const Settings& settings, const std::string& prefix = "") {
  std::string text;
  for (const auto& [key, value] : settings) {
    text += fmt::format("{}{}={}\n", prefix, key, ReplaceAll(value, "\\", "\\\\"));
  }
  return text;
}

Settings TrinoStorage(const Places& places) {
  // Since release 458 a catalog has no file system but those that it enables. Only Hadoop's takes
  // a plain path.
  if (!places.s3) return {{"fs.hadoop.enabled", "true"}};
  Settings settings = {{"fs.native-s3.enabled", "true"}, {"s3.region", places.s3->region}};
  if (places.has_endpoint()) {
    Append(settings, {{"s3.endpoint", places.s3->EndpointUrl()}, {"s3.path-style-access", "true"}});
  }
  return settings;
}

Settings TrinoIceberg(const Places& places) {
  Settings settings = {{"connector.name", "iceberg"}};
  if (places.postgres) {
    Append(settings,
           {{"iceberg.catalog.type", "jdbc"},
            {"iceberg.jdbc-catalog.catalog-name", places.project.name},
            {"iceberg.jdbc-catalog.driver-class", "org.postgresql.Driver"},
            {"iceberg.jdbc-catalog.connection-url", "jdbc:postgresql://" + places.Database()},
            {"iceberg.jdbc-catalog.connection-user", places.postgres->user},
            {"iceberg.jdbc-catalog.connection-password", "${ENV:PGPASSWORD}"},
            {"iceberg.jdbc-catalog.default-warehouse-dir", places.project.warehouse},
            {"iceberg.register-table-procedure.enabled", "true"},
            {"iceberg.max-partitions-per-writer", "10000"}});
  } else {
    Append(settings, {{"iceberg.catalog.type", "rest"},
                      {"iceberg.rest-catalog.uri", places.rest},
                      {"iceberg.rest-catalog.security", "OAUTH2"},
                      {"iceberg.rest-catalog.oauth2.token", "${ENV:CUPEL_TOKEN}"}});
  }
  Append(settings, TrinoStorage(places));
  return settings;
}

std::string DeltaRegistrations(Warehouse& warehouse) {
  std::string sql;
  std::string schema;
  for (const TableName& table : warehouse.TableNames()) {
    if (std::exchange(schema, table.schema) != table.schema) {
      sql += fmt::format("CREATE SCHEMA IF NOT EXISTS delta.{};\n", QuoteName(schema));
    }
    sql += fmt::format("CALL delta.system.register_table({}, {}, {});\n", QuoteText(schema),
                       QuoteText(table.name), QuoteText(warehouse.FolderOf(table)));
  }
  return sql;
}

std::vector<File> ForTrino(const Places& places, Invocation& invocation) {
  std::vector<File> files = {
      {"etc/catalog/iceberg.properties", places.Note(), JavaProperties(TrinoIceberg(places))}};
  if (!places.project.delta) return files;
  Settings delta = {
      {"connector.name", "delta_lake"},
      {"hive.metastore", "file"},
      {"hive.metastore.catalog.dir", JoinLocation(places.project.warehouse, "_trino")},
      {"delta.register-table-procedure.enabled", "true"}};
  Append(delta, TrinoStorage(places));
  files.push_back({"etc/catalog/delta.properties",
                   "A Hive metastore can stand in for the file one.", JavaProperties(delta)});
  files.push_back({"delta.sql", "Run it once in Trino: Delta has no catalog of its own.",
                   DeltaRegistrations(invocation.lakehouse().warehouse())});
  return files;
}

std::vector<File> ForSpark(const Places& places) {
  Settings settings = {{"", "org.apache.iceberg.spark.SparkCatalog"}};
  std::string note = "It needs the iceberg-spark-runtime jar";
  if (places.s3) note += ", iceberg-aws-bundle";
  if (places.postgres) {
    note += " and PostgreSQL's JDBC driver, which reads the password from ~/.pgpass.";
    Append(settings, {{".type", "jdbc"},
                      {".uri", "jdbc:postgresql://" + places.Database()},
                      {".jdbc.user", places.postgres->user},
                      {".warehouse", places.project.warehouse}});
  } else {
    note += " and `cupel serve`. Put in a token of `cupel token create`.";
    Append(settings, {{".type", "rest"}, {".uri", places.rest}, {".token", "TOKEN"}});
  }
  if (places.s3) {
    Append(settings, {{".io-impl", "org.apache.iceberg.aws.s3.S3FileIO"},
                      {".client.region", places.s3->region}});
  }
  if (places.has_endpoint()) {
    Append(settings,
           {{".s3.endpoint", places.s3->EndpointUrl()}, {".s3.path-style-access", "true"}});
  }
  // A JDBC catalog shows the tables that were recorded under its own name.
  std::string text = JavaProperties(settings, "spark.sql.catalog." + places.project.name);
  std::vector<std::string> limits = {
      "Bronze files of Cupel 0.1.0 may have encodings that need "
      "spark.sql.iceberg.vectorization.enabled=false.",
      "Databricks is reported to ignore merge-on-read deletes in Iceberg: run `cupel maintain`."};
  if (places.project.delta) {
    text += JavaProperties({{"spark.sql.session.timeZone", "UTC"}});
    Append(limits,
           {"As Delta, bronze's _ingested_at is right only in a session whose time zone is UTC.",
            "As Delta, Spark 3 fails on files from before ALTER COLUMN … TYPE: rewrite them with "
            "UPDATE t SET c = c."});
  }
  return {{"conf/spark-defaults.conf", note, text, limits}};
}

std::vector<File> ForClickHouse(const Places& places, Invocation& invocation) {
  Warehouse& warehouse = invocation.lakehouse().warehouse();
  const auto quoted = [](const std::string& text) { return ReplaceAll(text, "\\", "\\\\"); };
  std::string sql;
  std::string schema;
  for (const TableName& table : warehouse.TableNames()) {
    if (std::exchange(schema, table.schema) != table.schema) {
      sql += fmt::format("CREATE DATABASE IF NOT EXISTS {};\n", quoted(QuoteName(schema)));
    }
    const bool delta = places.project.delta && schema == "bronze";
    std::string folder = warehouse.FolderOf(table) + (delta ? "/" : "/_iceberg/");
    if (places.has_endpoint()) folder = ReplaceAll(folder, "s3://", places.s3->EndpointUrl() + "/");
    sql += quoted(fmt::format("CREATE OR REPLACE VIEW {}.{} AS SELECT * FROM {}{}({});\n",
                              QuoteName(schema), QuoteName(table.name),
                              delta ? "deltaLake" : "iceberg", places.s3 ? "S3" : "Local",
                              QuoteText(folder)));
  }
  return {{"clickhouse.sql",
           "Run it in ClickHouse, and again when tables or columns change. It reads by folder.",
           sql,
           {"Before 26.8.1, ClickHouse reads bronze's _load_id, _source_file and _ingested_at as "
            "NULL in Iceberg. So bronze is read as Delta, where the project writes that."}}};
}

std::vector<File> ForPyIceberg(const Places& places) {
  Settings settings = {{"type", "sql"}, {"uri", "sqlite:///" + places.project.catalog}};
  std::string note = fmt::format("Then: load_catalog({}).", DumpJson(places.project.name));
  if (!places.project.environment.empty()) {
    note += " It needs `cupel serve`. Put in a token of `cupel token create`.";
    settings = {{"type", "rest"}, {"uri", places.rest}, {"token", "TOKEN"}};
  } else if (places.postgres) {
    note += " " + places.Note();
    settings[1].second = fmt::format("postgresql+psycopg2://{}@{}",
                                     PercentEncode(places.postgres->user), places.Database());
  }
  if (places.s3) settings.emplace_back("s3.region", places.s3->region);
  if (places.has_endpoint()) settings.emplace_back("s3.endpoint", places.s3->EndpointUrl());
  std::string text = fmt::format("catalog:\n  {}:\n", DumpJson(places.project.name));
  for (const auto& [key, value] : settings)
    text += fmt::format("    {}: {}\n", key, DumpJson(value));
  return {{".pyiceberg.yaml", note, text}};
}

int Connect(Invocation& invocation) {
  const bool production = invocation.environment().empty();
  const Project project = production ? invocation.ReadProject() : invocation.lakehouse().project();
  Places places{
      .project = project,
      .rest = JoinLocation(invocation.Value("--server").value_or(kDefaultServer),
                           production ? "iceberg" : "env/" + project.environment + "/iceberg")};
  if (production && IsPostgres(project.catalog))
    places.postgres = ParsePostgresUrl(project.catalog);
  if (IsS3(project.warehouse)) places.s3 = FindS3Endpoint();
  const std::string engine = invocation.Value("ENGINE").value();
  if (!production && engine == "clickhouse") {
    throw Error(ErrorKind::kUsage,
                "ClickHouse reads tables by folder, and a folder shows production",
                "read an environment with Trino, Spark or PyIceberg");
  }
  std::vector<File> files;
  if (engine == "trino") files = ForTrino(places, invocation);
  if (engine == "spark") files = ForSpark(places);
  if (engine == "clickhouse") files = ForClickHouse(places, invocation);
  if (engine == "pyiceberg") files = ForPyIceberg(places);

  Json listed = Json::array();
  std::vector<std::string> sections;
  for (const File& file : files) {
    listed.push_back(
        {{"name", file.name}, {"note", file.note}, {"text", file.text}, {"limits", file.limits}});
    const char* mark = file.name.ends_with(".sql") ? "--" : "#";
    std::string head = fmt::format("{0} {1}\n{0} {2}\n", mark, file.name, file.note);
    for (const std::string& limit : file.limits) head += fmt::format("{} {}\n", mark, limit);
    sections.push_back(head + file.text);
  }
  if (invocation.json()) {
    PrintJson({{"engine", engine}, {"files", listed}});
  } else {
    Print(Join(sections, "\n"));
  }
  return 0;
}

}  // namespace

Command ConnectCommand() {
  return {
      .name = "connect",
      .summary = "Prints the configuration with which another engine opens this warehouse",
      .examples = {"cupel connect trino", "cupel connect pyiceberg > ~/.pyiceberg.yaml"},
      .options = {{"ENGINE",
                   "The engine",
                   Option::Kind::kValue,
                   "",
                   {"trino", "spark", "pyiceberg", "clickhouse"},
                   true},
                  {"--server", "Where `cupel serve` is reached, if the catalog is SQLite",
                   Option::Kind::kValue, "URL"}},
      .run = Connect,
      .environments = Command::Environments::kTaken,
  };
}

}  // namespace cupel::cli
