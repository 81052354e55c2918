// The files that a bronze table's patterns stand for.
#pragma once

#include <string>
#include <vector>

#include "formats/source_file.h"
#include "project/project.h"
#include "storage/storage.h"

namespace cupel::bronze {

struct Found {
  std::string source;  // As _source_file shows it: relative to the project, and without secrets.
  FileInfo info;
  bool table = false;  // It is an export of another tool's table.
};

// The files that match, in the natural order of their names, less those that no one means: hidden
// files, unfinished downloads, the markers that Spark leaves, and whatever is inside `warehouse`.
std::vector<Found> FindFiles(Storage& storage, const std::string& root, const std::string& pattern,
                             const std::string& warehouse);

// The columns that folders such as year=2026/ give a file.
std::vector<FolderColumn> FolderColumns(const std::string& source, const ReadSettings& settings);

// A source's file name, without the query of a URL.
std::string FileNameOf(const std::string& source);

}  // namespace cupel::bronze
