#include "engine/duckdb/parquet_access.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "base/quote.h"
#include "base/scratch_folder.h"
#include "base/text.h"
#include "engine/duckdb/file_layout.h"
#include "storage/local_storage.h"
#include "storage/location.h"

namespace cupel::duck {
namespace {

constexpr std::string_view kVectorType =
    "STRUCT(storageType VARCHAR, pathOrInlineDv VARCHAR, \"offset\" INTEGER, sizeInBytes INTEGER, "
    "cardinality BIGINT)";

// The columns of a checkpoint, as the protocol has them, in the form that read_json takes.
std::string CheckpointColumns() {
  return fmt::format(
      R"({{'txn': 'STRUCT(appId VARCHAR, version BIGINT, lastUpdated BIGINT)',
  'add': 'STRUCT(path VARCHAR, partitionValues {0}, size BIGINT, modificationTime BIGINT,
                 dataChange BOOLEAN, stats VARCHAR, tags {0}, deletionVector {1})',
  'remove': 'STRUCT(path VARCHAR, deletionTimestamp BIGINT, dataChange BOOLEAN,
                    extendedFileMetadata BOOLEAN, partitionValues {0}, size BIGINT,
                    deletionVector {1})',
  'metaData': 'STRUCT(id VARCHAR, name VARCHAR, description VARCHAR,
                      format STRUCT(provider VARCHAR, options {0}), schemaString VARCHAR,
                      partitionColumns VARCHAR[], configuration {0}, createdTime BIGINT)',
  'protocol': 'STRUCT(minReaderVersion INTEGER, minWriterVersion INTEGER,
                      readerFeatures VARCHAR[], writerFeatures VARCHAR[])'}})",
      "MAP(VARCHAR, VARCHAR)", kVectorType);
}

// Without the members that repeat others in typed form: they may hold what JSON cannot.
std::string ActionSql(Session& session, const std::string& source, const std::string& action) {
  std::vector<std::string> members;
  for (const ColumnType& member :
       session.Describe(fmt::format("SELECT unnest({}) FROM {}", QuoteName(action), source))) {
    if (member.name.ends_with("_parsed")) continue;
    members.push_back(fmt::format("{0} := {1}.{0}", QuoteName(member.name), QuoteName(action)));
  }
  return fmt::format("WHEN {} IS NOT NULL THEN json_object({}, struct_pack({}))::VARCHAR",
                     QuoteName(action), QuoteText(action), Join(members, ", "));
}

class DuckParquetAccess : public delta::ParquetAccess {
 public:
  DuckParquetAccess(std::function<Instance&()> instance, Storage& storage)
      : instance_(std::move(instance)), storage_(storage) {}

  std::vector<std::string> ReadCheckpoint(const std::vector<std::string>& parts) override {
    Session session(Reaching(parts));
    const std::string source = fmt::format(
        "read_parquet({}, union_by_name = true, hive_partitioning = false)", FileListSql(parts));
    std::vector<std::string> cases;
    for (const ColumnType& column : session.Describe("FROM " + source)) {
      if (HasName({"add", "metaData", "protocol", "sidecar"}, column.name)) {
        cases.push_back(ActionSql(session, source, column.name));
      }
    }
    if (cases.empty()) {
      throw Error(ErrorKind::kData, WithoutSecrets(parts.front()) + " is not a Delta checkpoint");
    }
    std::vector<std::string> actions;
    session.Stream(fmt::format("SELECT CASE {} END FROM {}", Join(cases, "\n"), source), {},
                   [&](Rows rows) {
                     for (std::vector<Rows::Cell>& row : rows.cells) {
                       if (Rows::Cell& cell = row[0]) actions.push_back(std::move(*cell));
                     }
                     return true;
                   });
    return actions;
  }

  void WriteCheckpoint(const std::string& location,
                       const std::vector<std::string>& actions) override {
    const ScratchFolder scratch;
    const std::unique_ptr<Storage> local = MakeLocalStorage();
    const std::string json = JoinLocation(scratch.path(), "actions.json");
    const std::string parquet = JoinLocation(scratch.path(), "checkpoint.parquet");
    local->Write(json, Join(actions, "\n"));
    const size_t longest = std::ranges::max_element(actions, {}, &std::string::size)->size();
    Session(instance_())
        .Execute(fmt::format(
            "COPY (FROM read_json({}, format = 'newline_delimited', hive_partitioning = false, "
            "maximum_object_size = {}, columns = {})) TO {} (FORMAT parquet, COMPRESSION snappy)",
            FileListSql({json}), std::max<size_t>(longest * 2, size_t{1} << 20),
            CheckpointColumns(), QuoteText(parquet)));
    storage_.Replace(location, local->Read(parquet));
  }

  std::map<std::string, std::vector<int64_t>> ReadPositionDeletes(
      const std::vector<DataFile>& deletes) override {
    std::vector<std::string> locations;
    locations.reserve(deletes.size());
    for (const DataFile& file : deletes) locations.push_back(file.location);
    // One text for each data file: far quicker to fetch than a row for each position.
    const Rows rows =
        Session(Reaching(locations))
            .Query(
                fmt::format("SELECT file_path, string_agg(pos::VARCHAR, ',') FROM read_parquet({}, "
                            "union_by_name = true, hive_partitioning = false) GROUP BY file_path",
                            FileListSql(locations)));
    std::map<std::string, std::vector<int64_t>> deleted;
    for (size_t i = 0; i < rows.size(); ++i) {
      std::vector<int64_t>& positions = deleted[rows.Text(i, 0)];
      for (const std::string& text : Split(rows.Text(i, 1), ',')) {
        if (const int64_t row = ParseInteger(text).value_or(-1); row >= 0) positions.push_back(row);
      }
      std::ranges::sort(positions);
      positions.erase(std::ranges::unique(positions).begin(), positions.end());
    }
    return deleted;
  }

  std::multimap<int, std::string> ReadFieldNames(const std::vector<std::string>& files) override {
    const Rows rows =
        Session(Reaching(files))
            .Query(fmt::format("SELECT DISTINCT field_id, name FROM parquet_schema({}) WHERE "
                               "column_id > 0 AND field_id IS NOT NULL",
                               FileListSql(files)));
    std::multimap<int, std::string> names;
    for (size_t i = 0; i < rows.size(); ++i) names.emplace(rows.Integer(i, 0), rows.Text(i, 1));
    return names;
  }

 private:
  Instance& Reaching(const std::vector<std::string>& locations) {
    Instance& instance = instance_();
    for (const std::string& location : locations) {
      if (!IsLocal(location)) instance.Reach(location);
    }
    return instance;
  }

  std::function<Instance&()> instance_;
  Storage& storage_;
};

}  // namespace

std::unique_ptr<delta::ParquetAccess> MakeParquetAccess(std::function<Instance&()> instance,
                                                        Storage& storage) {
  return std::make_unique<DuckParquetAccess>(std::move(instance), storage);
}

}  // namespace cupel::duck
