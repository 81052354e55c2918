// Keeps the catalogs of `publish:` in step with the warehouse. Our own catalog notes how far each
// table has got in each, so whatever a crash or an outage left undone is found by the next command.
// Safe across threads and processes.
#pragma once

#include <memory>
#include <set>
#include <string>
#include <vector>

#include "base/log.h"
#include "table/table.h"

namespace cupel {

class Warehouse;

// What failed is tried again once ten times as long has passed as the failure took.
struct PublishRetry {
  Micros least_pause = 0;
  Micros failed_before = 0;  // What failed before this instant is tried at once.
};

struct PublishTrouble {
  std::string target;  // In words, and without secrets.
  TableName table;
  std::string problem;
  std::string remedy;
  bool outage = false;  // It is the catalog's, and not this table's.
};

class Publisher {
 public:
  explicit Publisher(Warehouse& warehouse);
  ~Publisher();

  // A failure is noted and logged, and not thrown. REQUIRES: no transaction is open.
  void CatchUp(const PublishRetry& retry = {});
  std::vector<PublishTrouble> Troubles();

  bool Publishes(const TableName& name) const;
  // Asks each catalog, having caught it up or put back a table that it has lost.
  std::vector<PublishTrouble> Check(const TableName& name);

  // Those that a catalog may still have as a table's current one.
  std::set<SnapshotId> SnapshotsInUse(const TableName& name);

 private:
  class Target;

  std::vector<std::unique_ptr<Target>> targets_;
  Log* log_ = nullptr;
};

}  // namespace cupel
