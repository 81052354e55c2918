#include "transform/inputs.h"

#include "catalog/superseded.h"
#include "engine/duckdb/types.h"
#include "engine/numbered_rows.h"
#include "sql/compose.h"
#include "table/live_rows.h"
#include "table/provenance.h"

namespace cupel {

Scan RowsInForce(const TableInput& input, const Predicate& filter) {
  Scan scan = input.table->PlanScan({.filter = filter});
  TakeLoads(scan, input.superseded);
  return scan;
}

ScanColumns AddedColumns(const Table& table) {
  return {.row = NumbersRowsByPlace(table) ? kRowColumn : ""};
}

std::string RelationOf(Engine& engine, const Table& table, const Scan& scan) {
  return NumbersRowsByPlace(table) ? NumberedRelation(engine, scan) : engine.Relation(scan, {});
}

std::string RelationOf(Engine& engine, const TableInput& input, const Scan& scan) {
  std::string stored = RelationOf(engine, *input.table, scan);
  if (input.types.empty() && !input.skips_unreadable) return stored;
  std::vector<std::string> casts;
  for (const auto& [column, type] : input.types) {
    casts.push_back(As("CAST(" + QuoteName(column) + " AS " + type + ")", column));
  }
  return "(" +
         Select({casts.empty() ? "*" : "* REPLACE (" + Join(casts, ", ") + ")"},
                stored + " AS stored") +
         (input.skips_unreadable ? " WHERE " + QuoteName(kProblemColumn) + " IS NULL)" : ")");
}

Relations RelationsOf(Engine& engine, const Inputs& inputs) {
  Relations relations;
  for (const auto& [name, input] : inputs) {
    relations[name] = RelationOf(engine, input, RowsInForce(input));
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

std::map<TableName, std::vector<duck::ColumnType>> ColumnsOf(const Inputs& inputs) {
  std::map<TableName, std::vector<duck::ColumnType>> columns;
  for (const auto& [name, input] : inputs) {
    for (const Field& field : ColumnsOf(*input.table)) {
      const auto own = input.types.find(field.name);
      columns[name].push_back(
          {field.name, own == input.types.end() ? duck::SqlType(field.type) : own->second});
    }
  }
  return columns;
}

int64_t RowsOf(const Scan& scan) {
  int64_t rows = 0;
  for (const ScanTask& task : scan.tasks) rows += LiveRows(task);
  return rows;
}

int64_t BytesOf(const Scan& scan) {
  int64_t bytes = 0;
  for (const ScanTask& task : scan.tasks) bytes += task.file.bytes;
  return bytes;
}

}  // namespace cupel
