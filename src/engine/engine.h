// What runs a pipeline's SQL over files and hands back Parquet files. An engine never commits.
// One thread at a time; what it stages lasts as long as it does.
//
// Errors: kSql when a query does not parse or bind, kData when it fails on a value, kIo when a file
// cannot be read or decoded.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/rows.h"
#include "table/partition.h"
#include "table/scan.h"
#include "table/table_name.h"

namespace cupel {

// Columns that a scan adds to the table's own, under these names. An empty name adds none.
struct ScanColumns {
  std::string row;   // The row's place in its file, from 0.
  std::string file;  // The file's place in Scan::tasks, from 0.
};

// The few rows of a scan that a query is going to keep.
struct RowSearch {
  struct Keys {
    std::string relation;
    std::map<std::string, std::string> columns;  // For a column of the scan, that of the relation.
  };
  std::vector<std::string> columns;  // All that the query reads, keys included.
  std::vector<Keys> any_of;          // It keeps rows that equal a row of one of these, NULLs too.
};

// What each table that a query names stands for: a relation that the same engine gave.
using Relations = std::map<TableName, std::string>;

// A name means nothing outside the query that is given it.
struct Query {
  Query() = default;
  Query(std::string text, Relations tables = {})
      : sql(std::move(text)), inputs(std::move(tables)) {}

  std::string sql;
  Relations inputs;
};

// Where and how rows become a table's files.
struct WriteSpec {
  std::string folder;  // Files get new names, in partition folders under it.
  Schema schema;       // With field ids. The query has columns of these names and types.
  PartitionSpec spec;
  std::vector<std::string> sort_by;
  // One file, in the query's order: a row's place in the file then means something.
  bool single_file = false;
  int64_t target_file_bytes = int64_t{256} << 20;
};

// One pass that sends each row of a query to one place, and counts the rows by kind.
struct RouteJob {
  struct Branch {
    // Written as a table's files, or else staged for later queries.
    std::optional<WriteSpec> write;
    // The query's columns that go here: for `write`, one for each of its fields, in order.
    std::vector<std::string> columns;
    // Promises a Write with the same spec, even of no rows. The engine may then hold this branch's
    // files back, put that Write's rows in them too, and return them from there.
    bool keep_open = false;
  };
  Query query;
  std::string route_column;  // INTEGER: an index into `branches`, or -1 for nowhere.
  std::vector<Branch> branches;
  std::vector<std::string> tally_columns;  // BIGINT, never NULL, with few distinct combinations.
};

struct RouteResult {
  struct Branch {
    int64_t rows = 0;
    std::vector<DataFile> files;
    std::string relation;  // If staged.
  };
  std::vector<Branch> branches;
  std::map<std::vector<int64_t>, int64_t> tally;  // Rows, by the values of the tally columns.
};

// The keys that occur more than once among new rows, or among new and stored ones. It works on
// hashes, so it may hold a few keys too many, never one too few.
struct RepeatedKeys {
  int64_t count = 0;
  int64_t among_new = 0;  // At least this many of them repeat among the new rows alone.
  // A condition that is true of a row with such a key. It reads the key's columns by name.
  std::string condition;
};

class Engine {
 public:
  virtual ~Engine() = default;

  // SQL that can stand after FROM, with an alias, and gives the scan's rows.
  virtual std::string Relation(const Scan& scan, const ScanColumns& columns) = 0;
  // The same, but it may leave out the rows and columns that the search is not for.
  virtual std::string Search(const Scan& scan, const ScanColumns& columns,
                             const RowSearch& /*search*/) {
    return Relation(scan, columns);
  }
  virtual Rows Fetch(const Query& query) = 0;
  // Keeps a query's rows, and returns the relation that holds them.
  virtual std::string Stage(const Query& query) = 0;
  virtual std::vector<DataFile> Write(const Query& query, const WriteSpec& spec) = 0;
  virtual RouteResult Route(const RouteJob& job) = 0;

  // Both queries give the columns in `key`, of the same types; `stored` may be empty text. NULLs
  // equal each other. Keys that repeat only among stored rows do not count.
  virtual RepeatedKeys FindRepeatedKeys(const Query& fresh, const std::string& stored,
                                        const std::vector<std::string>& key) = 0;
  // A quick condition that the BIGINT `value` is among those that a query gives. None is NULL or
  // negative. Empty if the engine has no such test.
  virtual std::optional<std::string> IsAmong(const std::string& /*value*/,
                                             const Query& /*values*/) {
    return std::nullopt;
  }
};

}  // namespace cupel
