// Where a scan's columns are in each of its files. Files that agree can share one read_parquet.
#pragma once

#include <compare>
#include <map>
#include <string>
#include <vector>

#include "engine/duckdb/session.h"
#include "table/scan.h"

namespace cupel::duck {

struct FileLayout {
  bool by_id = true;  // How top-level columns are found. DuckDB finds a struct's members by name.
  // The file's name for each field that it does not call as the schema does, by field id. A field
  // that the file lacks has a name that nothing in the file has.
  std::map<int, std::string> names;

  const std::string& NameOf(const Field& field) const;
  auto operator<=>(const FileLayout&) const = default;
};

// One for each task. It opens footers only when the scan cannot tell: for structs found by field
// id, for files that may or may not have ids, and for fields with several names.
std::vector<FileLayout> FindLayouts(Session& session, const Scan& scan);

// A VARCHAR[] that DuckDB's file readers take as these very files, whatever their characters.
std::string FileListSql(const std::vector<std::string>& locations);

}  // namespace cupel::duck
