// Another catalog, in which the warehouse's tables are listed over the same files. What it says of
// a table shows whether Cupel wrote that, so every step can be done again after any failure.
// One thread at a time.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "base/error.h"
#include "catalog/mirror.h"
#include "project/publish_target.h"

namespace cupel {

class Warehouse;

// CatchUp throws kConflict for a table that someone else has made or changed there.
class OutsideCatalog : public Mirror {
 public:
  // How its table differs from this version, if it does.
  virtual std::optional<std::string> Difference(const Table& table) = 0;
  // Takes a table off its list, unless it is someone else's. It removes no data.
  virtual void Drop(const TableName& name) = 0;
};

std::unique_ptr<OutsideCatalog> RestCatalog(const RestTarget& target, Warehouse& warehouse);
// `folder` is where it may keep files.
std::unique_ptr<OutsideCatalog> GlueCatalog(const GlueTarget& target, const std::string& folder,
                                            Warehouse& warehouse);

// A table's name there. With one schema for all, gold.sales is gold_sales in it.
inline TableName OutsideName(const TableName& name, const std::string& one_schema) {
  return one_schema.empty() ? name : TableName{one_schema, name.schema + "_" + name.name};
}

inline Error ForeignTableError(const TableName& outside, const std::string& what) {
  return {ErrorKind::kConflict, "someone else has " + what + " " + outside.ToString() + " there",
          "Cupel leaves it as it is; drop it there, without purging, to have it published again"};
}

}  // namespace cupel
