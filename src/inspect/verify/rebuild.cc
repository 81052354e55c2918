#include "inspect/verify/rebuild.h"

#include "inspect/scratch_lakehouse.h"
#include "run/derive.h"
#include "transform/side_tables.h"

namespace cupel {
namespace {

// For each table that a run would change, why. A table that cannot be built yet is left out.
std::map<TableName, std::string> TablesBehind(Lakehouse& lakehouse) {
  DraftTables tables(lakehouse);
  Engines engines(lakehouse);
  std::map<TableName, std::string> behind;
  for (const TableNode& node : OrderTables(tables, engines).derived) {
    std::string reason;
    for (const TableName& input : node.inputs) {
      const DerivedTable* producer = ProducerOf(lakehouse.project(), input);
      if (!tables.Find(input) || (producer != nullptr && behind.contains(producer->name))) {
        reason = input.ToString() + " is behind";
      }
    }
    if (reason.empty()) reason = WhyBehind(node, tables, engines);
    if (!reason.empty()) behind[node.table->name] = reason;
  }
  return behind;
}

}  // namespace

void RebuildInScratch(Lakehouse& lakehouse,
                      const std::function<void(const std::vector<RebuiltTable>&)>& use) {
  std::map<TableName, std::string> behind = TablesBehind(lakehouse);
  ScratchLakehouse scratch(lakehouse.project(), lakehouse.context());
  DraftTables built_anew(*scratch, &lakehouse);
  Engines engines(*scratch, EngineKind::kDuckDb, Method::kProof);
  const Graph graph = OrderTables(built_anew, engines);
  Derived derived;
  DeriveTables(graph, {.full = true}, built_anew, engines, derived);
  lakehouse.context().log.Working("");

  std::vector<RebuiltTable> tables;
  for (const TableNode& node : graph.derived) {
    const auto found = derived.built.find(node.table->name);
    if (found == derived.built.end()) continue;
    const Derived::Facts& built = found->second;
    for (const TableName& name : TablesOf(*node.table)) {
      tables.push_back({.name = name,
                        .table = built_anew.Find(name),
                        .total = name == node.table->name ? built.total : std::nullopt,
                        .volatile_columns = built.volatile_columns,
                        .volatile_rows = built.volatile_rows,
                        .behind = behind[node.table->name]});
    }
  }
  use(tables);
}

}  // namespace cupel
