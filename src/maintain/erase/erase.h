// Takes some rows out of every place in the warehouse that holds them, or a value from them.
#pragma once

#include <string>
#include <vector>

#include "catalog/erasures.h"
#include "maintain/erase/survey.h"

namespace cupel {

struct EraseRequest {
  TableName table;
  std::string where;
  std::string by;
};

struct Receipt {
  Erasure erasure;  // Without an id, nothing was done.
  Survey survey;
  bool remembered = false;
  std::vector<std::string> environments;  // That start again from production.
  int64_t messages = 0;                   // That were redacted.
  std::vector<std::string> beyond_reach;
  std::vector<std::string> faults;  // What the check at its end still found.
};

Receipt PreviewErasure(Lakehouse& lakehouse, const EraseRequest& request);

// Waits for any run. If it throws before its commit, nothing has changed; after it, the next
// command finishes the work.
Receipt Erase(Lakehouse& lakehouse, const EraseRequest& request);

// Lets such rows in again. Throws kNotFound.
Erasure LiftErasure(Lakehouse& lakehouse, int64_t id);

}  // namespace cupel
