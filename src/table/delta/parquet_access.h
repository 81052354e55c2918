// The little that the Delta log needs of Parquet, which the table layer cannot read or write.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "table/data_file.h"

namespace cupel::delta {

class ParquetAccess {
 public:
  virtual ~ParquetAccess() = default;

  // A checkpoint's actions, each as the line of JSON that a commit would hold.
  virtual std::vector<std::string> ReadCheckpoint(const std::vector<std::string>& parts) = 0;
  virtual void WriteCheckpoint(const std::string& location,
                               const std::vector<std::string>& actions) = 0;
  // The rows that position delete files remove: ascending, by data file.
  virtual std::map<std::string, std::vector<int64_t>> ReadPositionDeletes(
      const std::vector<DataFile>& deletes) = 0;
  // Each field id that the files have, with each name that it has in them.
  virtual std::multimap<int, std::string> ReadFieldNames(const std::vector<std::string>& files) = 0;
};

}  // namespace cupel::delta
