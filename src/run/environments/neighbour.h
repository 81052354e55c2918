// Production as an environment sees it, or an environment as production does: its tables and
// records at one moment. A draft must be alive while it is used, so that its files stay.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "catalog/warehouse.h"

namespace cupel {

class Neighbour {
 public:
  // `environment` is empty for production. `warehouse` is the viewer's own.
  Neighbour(Warehouse& warehouse, const std::string& environment);

  const std::string& environment() const { return environment_; }
  std::string title() const;  // "production", or "environment NAME"
  const std::map<TableName, std::string>& pointers() const { return pointers_; }

  // Null when it has no such table, or has since let that version go.
  TablePtr Find(const TableName& name);
  const RunStep* LastStep(const TableName& name) const;
  // Those of a bronze table. Null if they are the viewer's too.
  const std::vector<Load>* OtherLoads(const TableName& name) const;

 private:
  bool ReadLoads(Catalog& catalog, const std::map<TableName, RunStep>& ours, RunId last_run,
                 LoadId last_load);

  Warehouse& warehouse_;
  std::string environment_;
  std::map<TableName, std::string> pointers_;
  std::map<TableName, RunStep> steps_;
  std::map<TableName, std::vector<Load>> loads_;
  std::map<TableName, TablePtr> opened_;
};

// Whether the loads in force of `later` are those of `earlier`, and then perhaps more. Incremental
// steps count on that.
bool OnlyGrew(const std::vector<Load>& earlier, const std::vector<Load>& later);

}  // namespace cupel
