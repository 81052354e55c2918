// A first look at the user's files: which of them belong in one table, and what they leave unclear.
#pragma once

#include <string>
#include <vector>

#include "ingest/layout.h"
#include "lakehouse/lakehouse.h"

namespace cupel::cli {

struct FileGroup {
  std::string name;                   // Of its tables.
  std::vector<std::string> patterns;  // They start where the given ones do.
  std::vector<bronze::Doubt> doubts;  // Columns that must stay text until the user decides.
  bool nested = false;                // Some column holds JSON objects or arrays.
};

// Files with mostly the same columns make a group. One that cannot be read is warned of, and left
// out where a pattern can. Throws kUsage when a pattern matches nothing, and kData when no file can
// be read.
std::vector<FileGroup> SurveyFiles(const std::vector<std::string>& patterns, Lakehouse& scratch);

// A pattern that matches just this path.
std::string EscapeGlob(const std::string& path);

}  // namespace cupel::cli
