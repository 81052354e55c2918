// Checks the warehouse's promises against its stored files. It changes no row, but first
// finishes what a published commit still owes, such as its Delta mirror.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "lakehouse/lakehouse.h"

namespace cupel {

struct Failure {
  std::string table;  // Empty for one of the catalog as a whole.
  std::string check;  // files, history, delta, ledger, keys, journal; if deep, bytes and rebuild.
  std::string file;
  std::string problem;
  std::string remedy;
};

// A check that is neither passed nor failed does not apply, or needs one that failed.
struct VerifiedTable {
  TableName name;
  int64_t files = 0;
  std::optional<int64_t> rows;  // Empty when they could not be counted.
  std::vector<std::string> passed;
  std::vector<std::string> failed;
  std::vector<std::string> left_out;  // Volatile columns, which a rebuild cannot match.
};

struct VerifyReport {
  std::vector<VerifiedTable> tables;
  std::vector<Failure> failures;
  std::vector<std::string> notes;  // What was not checked, and why.
};

// Waits for a run that is under way, and holds off the next.
VerifyReport Verify(Lakehouse& lakehouse, bool deep);

}  // namespace cupel
