#include "run/moved_rows.h"

#include <fmt/format.h>

#include "base/error.h"
#include "table/provenance.h"
#include "transform/side_tables.h"

namespace cupel {
namespace {

// How many source rows are in both tables.
int64_t SharedRows(const TablePtr& a, const TablePtr& b, Engine& engine) {
  std::vector<std::string> relations;
  for (const TablePtr& table : {a, b}) {
    if (!table || table->schema().Find(kLoadIdColumn) == nullptr ||
        table->schema().Find(kRowColumn) == nullptr) {
      return 0;
    }
    const Scan scan = table->PlanScan();
    if (scan.tasks.empty()) return 0;
    relations.push_back(RelationOf(engine, *table, scan));
  }
  const bool items =
      a->schema().Find(kItemColumn) != nullptr && b->schema().Find(kItemColumn) != nullptr;
  return engine
      .Fetch(fmt::format("SELECT count(*) FROM {} AS a SEMI JOIN {} AS b USING ({}, {}{})",
                         relations[0], relations[1], kLoadIdColumn, kRowColumn,
                         items ? ", _item" : ""))
      .Integer(0, 0);
}

}  // namespace

void CountMovedRows(const TableName& name, DraftTables& tables, Engine& engine, RunStep& step) {
  const TableName quarantine = QuarantineOf(name);
  if (tables.ReadsAsBefore(quarantine)) return;
  try {
    step.moved_to_silver = SharedRows(tables.Before(quarantine), tables.Find(name), engine);
    step.moved_to_quarantine = SharedRows(tables.Before(name), tables.Find(quarantine), engine);
  } catch (const Error& error) {
    // A rebuild is the remedy for a lost or damaged file, so it must not depend on the old ones.
    if (error.kind() == ErrorKind::kInterrupted) throw;
    step.reason += "; its old files could not be read, so moved rows are not counted";
  }
}

}  // namespace cupel
