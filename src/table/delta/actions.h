// The actions of a Delta log, under the names that the protocol gives them, and the state that they
// add up to. Only those that bear on a table's rows are kept. Parsing throws kData.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace cupel::delta {

struct Protocol {
  int reader_version = 1;
  int writer_version = 2;
  std::set<std::string> reader_features;
  std::set<std::string> writer_features;
};

struct Metadata {
  std::string id;
  std::string description;
  std::string provider = "parquet";
  std::string schema;
  std::vector<std::string> partition_columns;
  std::map<std::string, std::string> configuration;

  bool operator==(const Metadata&) const = default;
};

struct DeletionVector {
  std::string storage_type;  // u: beside the table, i: inline, p: at an absolute path.
  std::string path_or_inline;
  std::optional<int64_t> offset;
  int64_t bytes = 0;
  int64_t cardinality = 0;

  bool operator==(const DeletionVector&) const = default;
};

using PartitionValues = std::map<std::string, std::optional<std::string>>;

struct AddFile {
  std::string path;  // A URI, usually relative to the table.
  PartitionValues partition_values;
  int64_t bytes = 0;
  int64_t modified_ms = 0;
  bool data_change = true;
  std::string stats;
  std::optional<DeletionVector> vector;
  // In a mirror: a hash of the Iceberg delete files that the vector stands for.
  std::string deletes;
};

struct RemoveFile {
  std::string path;
  int64_t time_ms = 0;
  bool data_change = true;
  std::optional<DeletionVector> vector;
};

// A part of a version 2 checkpoint.
struct Sidecar {
  std::string path;
};

using Action = std::variant<Protocol, Metadata, AddFile, RemoveFile, Sidecar>;

// One action a line. `where` names the file in errors.
std::vector<Action> ParseActions(std::string_view lines, std::string_view where);
// REQUIRES: it is not a sidecar.
std::string FormatAction(const Action& action);

// Between a file's location and the path that a log holds.
std::string LocationOfPath(const std::string& table_location, std::string_view path);
std::string PathOfLocation(const std::string& table_location, std::string_view location);

// A table at one version.
struct LogState {
  struct File {
    AddFile add;
    int64_t arrival = 0;  // Rises in the order in which the log adds files.
  };

  // The order of a commit's actions means nothing.
  void Apply(std::vector<Action> commit);
  std::vector<const AddFile*> InOrder() const;  // Of arrival.

  int64_t version = -1;
  std::optional<Protocol> protocol;
  std::optional<Metadata> metadata;
  std::map<std::string, File> files;  // By decoded path.
  int64_t arrivals = 0;
};

}  // namespace cupel::delta
