// What was erased, without the values. The catalog is the record, and a file in the warehouse has a
// copy, from which `cupel repair` restores it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/json.h"
#include "catalog/catalog.h"
#include "storage/storage.h"

namespace cupel {

// An expression of a table's columns, and the keyed hash of the text that it equalled.
struct HashedValue {
  std::string expression;
  std::string digest;
  int64_t characters = 0;  // By which it is sought in an unreadable line.
};

// A row is the person's if it has every value of any one of these.
using HashedCondition = std::vector<std::vector<HashedValue>>;

struct Erasure {
  int64_t id = 0;
  std::string table;
  Micros erased_at = 0;
  std::string by;
  RunId run = 0;
  int64_t rows = 0;
  HashedCondition remembered;  // Empty if it is not, or no longer.
  Micros lifted_at = 0;
};

struct Erasures {
  int64_t version = 0;
  std::string key;
  std::vector<Erasure> list;

  HashedCondition Remembered(const TableName& table) const;
};

// Those of production, for an environment too.
Erasures ReadErasures(Catalog& catalog);
// REQUIRES: the pipeline's lock, held since they were read.
void SaveErasures(Erasures erasures, Catalog& catalog);
// Brings whichever of the catalog and the file is older up to the other.
void MirrorErasures(Catalog& catalog, Storage& storage, const std::string& warehouse);

}  // namespace cupel
