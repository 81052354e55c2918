// Which delete files apply to a data file, by the spec's rules: position deletes from the same
// commit or a later one, equality deletes from a later one only, and both within a partition unless
// equality deletes are unpartitioned.
#pragma once

#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "table/data_file.h"
#include "table/iceberg/metadata.h"

namespace cupel::iceberg {

// The one data file that a position delete file names, as its bounds show. Null for any other file.
const std::string* TiedLocation(const DataFile& deletes);

// Equal for two files exactly when they have one spec and one partition.
std::string PartitionKey(const DataFile& file);

class DeleteIndex {
 public:
  using Files = std::vector<std::shared_ptr<const DataFile>>;

  // `metadata` must outlive this.
  explicit DeleteIndex(const TableMetadata& metadata) : metadata_(metadata) {}

  void Add(std::shared_ptr<const DataFile> deletes);
  Files For(const DataFile& data) const;

 private:
  const TableMetadata& metadata_;
  std::unordered_map<std::string, Files> by_location_;
  std::unordered_map<std::string, Files> by_partition_;
  Files global_;
};

}  // namespace cupel::iceberg
