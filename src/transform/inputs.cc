#include "transform/inputs.h"

#include "table/provenance.h"

namespace cupel {

Scan RowsInForce(const TableInput& input, const Predicate& filter) {
  Scan scan = input.table->PlanScan({.filter = filter});
  TakeLoads(scan, input.superseded);
  return scan;
}

std::string RelationOf(Engine& engine, const Table& table, const Scan& scan) {
  return engine.Relation(scan, {.row = NumbersRowsByPlace(table) ? kRowColumn : ""});
}

Relations RelationsOf(Engine& engine, const Inputs& inputs) {
  Relations relations;
  for (const auto& [name, input] : inputs) {
    relations[name] = RelationOf(engine, *input.table, RowsInForce(input));
  }
  return relations;
}

std::vector<Field> ColumnsOf(const Table& table) {
  std::vector<Field> columns = table.schema().fields;
  if (NumbersRowsByPlace(table)) {
    columns.push_back({.name = kRowColumn, .type = {.id = TypeId::kLong}});
  }
  return columns;
}

std::map<TableName, std::vector<Field>> ColumnsOf(const Inputs& inputs) {
  std::map<TableName, std::vector<Field>> columns;
  for (const auto& [name, input] : inputs) columns[name] = ColumnsOf(*input.table);
  return columns;
}

std::vector<ScanTask> TakeLoads(Scan& scan, const std::set<LoadId>& loads) {
  std::vector<ScanTask> taken;
  if (loads.empty()) return taken;
  const int column = scan.schema.Find(kLoadIdColumn)->id;
  for (ScanTask& task : std::exchange(scan.tasks, {})) {
    const auto load = task.constants.find(column);
    const bool wanted =
        load != task.constants.end() && loads.contains(std::get<int64_t>(load->second));
    (wanted ? taken : scan.tasks).push_back(std::move(task));
  }
  return taken;
}

int64_t RowsOf(const Scan& scan) {
  int64_t rows = 0;
  for (const ScanTask& task : scan.tasks) rows += task.file.rows;
  return rows;
}

int64_t BytesOf(const Scan& scan) {
  int64_t bytes = 0;
  for (const ScanTask& task : scan.tasks) bytes += task.file.bytes;
  return bytes;
}

}  // namespace cupel
