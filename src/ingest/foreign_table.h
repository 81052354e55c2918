// An Iceberg or Delta table that another tool keeps, as a source. Each version that is seen is
// written to one Parquet file, which then lands as any other does.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "lakehouse/lakehouse.h"
#include "table/scan.h"

namespace cupel::bronze {

class ForeignTable {
 public:
  ForeignTable(const TableSource& source, Lakehouse& lakehouse);

  // Names the table and its present snapshot.
  const std::string& version() const { return version_; }

  // Writes all of its rows to a new file in `folder`, and returns that file.
  std::string ExportAll(const std::string& folder) const;
  // The same for the rows that earlier exports lack, or nothing when there are none. Those reach
  // up to `last_version`; `earlier` gives them, and is called only if more than appends came since.
  std::optional<std::string> ExportNew(const std::string& folder, const std::string& last_version,
                                       const std::function<std::vector<DataFile>()>& earlier) const;

 private:
  std::optional<Scan> AppendedSince(const std::string& last_version) const;
  std::optional<std::string> Export(duck::Session& session, const std::string& sql,
                                    const Schema& schema, const std::string& folder) const;

  Lakehouse& lakehouse_;
  bool iceberg_;
  std::string version_;
  std::function<Scan(std::optional<int64_t>)> plan_;  // Of a snapshot, or of the present one.
};

}  // namespace cupel::bronze
