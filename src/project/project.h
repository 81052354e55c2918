// A project folder, read and checked into plain structs. Table names are in lower case, and
// variables, macros and views are already put in. The SQL in it is not yet parsed.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "base/time.h"
#include "project/database_sources.h"
#include "project/origin.h"
#include "project/publish_target.h"
#include "project/shared/shared_sql.h"
#include "table/partition.h"
#include "table/table_name.h"

namespace cupel {

// SQL that a user wrote: one text, or {duckdb: …, trino: …}.
struct UserSql {
  std::string text;
  std::optional<std::string> trino;
  Origin origin;
};

struct FileSource {
  std::string pattern;  // A glob, a folder, s3://… or https://….
};
struct StreamSource {
  std::string stream;
};
struct TableSource {
  enum class Format { kIceberg, kDelta };
  Format format = Format::kIceberg;
  std::string location;
};
using SourceSpec = std::variant<FileSource, StreamSource, TableSource, PostgresSource, KafkaSource>;

// The `read:` settings. Whatever is empty is found from the file.
struct ReadSettings {
  std::string format;  // csv, tsv, json, jsonl, xlsx or parquet.
  std::string encoding;
  std::string delimiter;
  std::string quote;
  std::optional<bool> header;
  std::optional<int> skip;  // Lines above the header.
  std::optional<bool> total_row;
  std::string sheet;    // "*" for all.
  std::string member;   // A pattern for the files to read in a zip archive.
  std::string decimal;  // "." or ",".
  std::string thousands;
  std::string date_order;  // dmy, mdy or ymd.
  std::string date_format;
  std::string timestamp_format;
  std::vector<std::string> nulls;
  std::map<std::string, std::string> types;  // Column to SQL type.
  std::optional<bool> hive_partitioning;
  std::optional<int64_t> max_bytes;  // Decompressed.
  std::string records;               // The keys that lead to a JSON array, with dots between.
  bool typed = false;                // nested: typed
};

// A condition on a whole table, tried before the run publishes.
struct Check {
  struct NoRows {
    UserSql sql;
  };
  struct RowCountChange {  // Fractions of the count before the run.
    std::optional<double> max_decrease;
    std::optional<double> max_increase;
  };
  struct Freshness {
    std::string column;
    Micros max_age = 0;
  };
  struct MaxQuarantineRate {
    double rate = 0;  // Of the rows that the run takes in.
  };
  std::string name;
  std::variant<NoRows, RowCountChange, Freshness, MaxQuarantineRate> test;
  bool blocks = true;  // `then: fail`, or `then: warn`.
  Origin origin;
};

// What `columns:` says of one column. What it asks of the values is among the rules and checks.
struct ColumnSpec {
  std::string name;
  std::string description;
  std::string type;              // In SQL. Empty for any.
  std::optional<bool> personal;  // Empty: as the columns that it is computed from.
  Origin origin;
};

struct BronzeTable {
  TableName name;
  std::string description;
  std::vector<SourceSpec> from;
  bool supersede = false;          // on_republish
  bool says_on_republish = false;  // The key is written, so new content under a name is expected.
  bool load_copies = false;        // on_copy: load
  bool by_modified = false;        // arrival: modified
  bool says_arrival = false;
  bool follows_removals = false;  // on_remove: supersede
  std::optional<UserSql> as_of;   // Set if its files are snapshots: the moment of a row's.
  std::optional<Micros> retain;   // `cupel maintain` removes the loads that are older.
  ReadSettings read;
  std::vector<ColumnSpec> columns;
  std::vector<Check> checks;
  std::vector<std::string> tags;
  std::optional<TableName> renamed_from;
  Origin origin;

  // Its source, if that is of this kind. A database or a topic is a table's only one.
  template <typename Kind>
  const Kind* From() const {
    return from.empty() ? nullptr : std::get_if<Kind>(&from.front());
  }
  // Whether its rows come one by one and not as files, so that it has no file for each load.
  bool OfEvents() const {
    const auto* database = From<PostgresSource>();
    return From<StreamSource>() != nullptr || From<KafkaSource>() != nullptr ||
           (database != nullptr && database->mode != PostgresSource::Mode::kSnapshot);
  }
  // Whether `_op` says which of its rows delete their key.
  bool OfChanges() const {
    const auto* database = From<PostgresSource>();
    return From<KafkaSource>() != nullptr ||
           (database != nullptr && database->mode == PostgresSource::Mode::kChanges);
  }
};

// A column whose values must be among those of another table's `key`.
struct Reference {
  std::string column;
  TableName table;
  std::string key;
};

struct Rule {
  enum class Outcome { kQuarantine, kDrop, kFlag, kFix, kFail };
  std::string name;
  std::string description;
  UserSql when;
  Outcome then = Outcome::kQuarantine;
  std::vector<std::pair<std::string, UserSql>> set;
  bool skip_deletes = false;           // It does not match a change that deletes its key.
  std::optional<Reference> reference;  // Set if that is all that `when` tests.
  Origin origin;
};

struct Unique {
  std::vector<std::string> key;
  bool keep_last = false;
  std::vector<UserSql> order_by;  // Each may end in ASC or DESC. Arrival breaks ties.
  std::optional<UserSql> delete_when;
  bool history = false;
  std::vector<std::string> track;  // If any, only a change in these begins a version.
  bool of_snapshots = false;       // Its input's files are snapshots, and `order_by` their moment.
  bool deletes_absent = false;     // when_absent: delete
  Origin origin;
};

// One row for each element of a list.
struct Explode {
  UserSql list;
  std::string element;
};

// A left join that adds columns to a silver table's input.
struct Lookup {
  TableName table;
  std::string alias;  // `as:`; the table's own name by default.
  // An input expression, and the column it equals.
  std::vector<std::pair<UserSql, std::string>> on;
  Origin origin;
};

// Whatever is empty is chosen from the table's columns.
struct Chart {
  std::string title;
  std::string type;  // bar, line, heatmap or none.
  std::string x;
  std::vector<std::string> y;
  std::string series;
  std::string value;
  std::string aggregate;  // sum, avg, min or max, over the rows that share a mark.
  std::string per;        // A column by whose sum the measure is divided.
  std::string order_by;   // A column that orders the values of x.
  std::optional<int> limit;
};

// How stored rows are taken out: by writing their files again, or by delete files beside them.
enum class WriteMode { kCopyOnWrite, kMergeOnRead };

// With kIncremental, a model that would have to rebuild for every change is an error.
enum class Refresh { kAuto, kIncremental };

// A silver or gold table. It has `from` or `sql`, never both; gold has `sql`.
struct DerivedTable {
  TableName name;
  std::string description;
  std::optional<TableName> from;
  std::optional<UserSql> select;
  std::optional<UserSql> sql;
  std::optional<Explode> explode;
  std::vector<Lookup> lookups;
  // Input columns that read as NULL, of this SQL type, until a file brings them.
  std::vector<std::pair<std::string, std::string>> optional_columns;
  std::vector<std::string> ignore;
  bool fail_on_unmapped = false;
  std::optional<Unique> unique;
  std::vector<Rule> rules;
  std::vector<PartitionTerm> partition_by;
  std::vector<std::string> cluster_by;
  WriteMode write_mode = WriteMode::kCopyOnWrite;
  Refresh refresh = Refresh::kAuto;
  std::vector<Check> checks;
  std::string question;
  std::vector<std::string> footnotes;
  std::vector<Chart> charts;
  std::vector<ColumnSpec> columns;
  std::vector<std::string> tags;
  std::optional<TableName> renamed_from;
  bool view = false;                   // Only while the project is being read.
  std::set<std::string> shared_files;  // Of the macros and views that it uses.
  Origin origin;
  std::map<std::string, Origin> key_origins;  // Of each top-level key that is present.
};

struct Stream {
  struct Field {
    std::string name;
    std::string type;  // string, integer, number, boolean, timestamp or json.
    bool required = false;
  };
  std::string name;
  std::vector<Field> fields;
  Origin origin;
};

struct Endpoint {
  struct Param {
    std::string name;
    std::string type;  // string, integer, number, boolean, date or timestamp.
    bool required = true;
    std::optional<std::string> default_value;
  };
  std::string name;
  std::string description;
  UserSql sql;
  std::vector<Param> params;
  int64_t max_rows = 10000;
  Micros timeout = 30 * kSecond;
  Origin origin;
};

struct AlertSettings {
  struct Target {
    std::string webhook;
    std::vector<std::string> command;  // Or this: a program and its arguments.
    // Of run_failed, set_aside, quarantine, unmapped, stale and budget. Empty: every kind.
    std::vector<std::string> on;
  };
  std::vector<Target> targets;
  std::optional<double> quarantine_rate;
  std::optional<int64_t> quarantine_rows;
  std::optional<Micros> stale_after;
  int64_t slot_lag = 1'000'000'000;  // Bytes of WAL that a replication slot may hold.
  std::string base_url;              // Where `cupel serve` is reached, for links.
};

struct CostSettings {
  std::string currency = "USD";
  double per_hour = 0;  // Of the machine, while a run is under way.
  double per_cpu_hour = 0;
  double per_gb_read = 0;
  double per_gb_written = 0;
  double per_gb_month = 0;       // Stored.
  std::optional<double> budget;  // For a month.
};

// The upkeep that follows a run. They mean what the flags of `cupel maintain` do.
struct MaintainSettings {
  std::optional<int64_t> keep_snapshots;
  std::optional<Micros> older_than;
  std::optional<Micros> orphans_older_than;
};

struct TrinoSettings {
  std::string url;
  std::string user = "cupel";
  std::string password;
  std::string token;
  std::string catalog = "iceberg";
  std::string ca_file;
};

struct Project {
  std::string root;  // Absolute.
  std::string name;
  std::string description;
  std::string warehouse;  // Absolute, or a URL; so is the catalog.
  std::string catalog;
  bool delta = true;
  bool use_trino = false;
  bool subfolders = false;
  std::string environment;  // In which it is opened; empty for production. No file sets it.
  std::optional<TrinoSettings> trino;
  std::map<std::string, std::string> vars;
  AlertSettings alerts;
  std::optional<CostSettings> cost;
  std::optional<MaintainSettings> maintain;
  std::vector<PublishTarget> publish;
  // Folders outside the warehouse whose files a commit over REST may name.
  std::vector<std::string> accept_files_from;
  std::string lineage_url;  // Where OpenLineage events go: a URL or a file.
  std::string lineage_api_key;
  std::string lineage_namespace;
  std::vector<BronzeTable> bronze;    // Each list is sorted by name.
  std::vector<DerivedTable> derived;  // Silver, then gold.
  std::vector<Stream> streams;
  std::vector<Endpoint> endpoints;
  SharedSql shared;
  std::vector<std::string> warnings;  // Likely slips that stop nothing, such as an unused --var.

  const BronzeTable* FindBronze(const TableName& table) const;
  const DerivedTable* FindDerived(const TableName& table) const;
};

// `vars` are those of --var. Throws kProject with the file, the line and the likely fix.
Project LoadProject(const std::string& folder, const std::map<std::string, std::string>& vars = {});

}  // namespace cupel
