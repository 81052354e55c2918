#include "catalog/load_search.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace cupel {

std::vector<Load> LoadsWhere(Catalog& catalog, const std::string& condition,
                             std::vector<DbValue> params) {
  params.insert(params.begin(), catalog.name());
  std::vector<Load> loads;
  for (const DbRow& row : catalog.database().Query(
           "SELECT id, table_namespace, table_name, run_id, source, sha256, byte_count, row_count, "
           "ingested_at, original, detail, undone FROM cupel_loads WHERE catalog_name = ? AND " +
               condition + " ORDER BY id",
           params)) {
    loads.push_back({.id = row.Integer(0),
                     .table = {.schema = row.Text(1), .name = row.Text(2)},
                     .run = row.Integer(3),
                     .source = row.Text(4),
                     .sha256 = row.Text(5),
                     .bytes = row.Integer(6),
                     .rows = row.Integer(7),
                     .ingested_at = row.Integer(8),
                     .original = row.Text(9),
                     .detail = row.Text(10),
                     .undone = row.Integer(11) != 0});
  }
  return loads;
}

std::vector<SourceRows> RowsBySource(Catalog& catalog) {
  std::vector<SourceRows> sources;
  for (const DbRow& row : catalog.database().Query(
           "SELECT table_namespace, table_name, source, CAST(sum(row_count) AS BIGINT) "
           "FROM cupel_loads WHERE catalog_name = ? AND undone = 0 "
           "GROUP BY table_namespace, table_name, source ORDER BY min(id)",
           {catalog.name()})) {
    sources.push_back({.table = {.schema = row.Text(0), .name = row.Text(1)},
                       .source = row.Text(2),
                       .rows = row.Integer(3)});
  }
  return sources;
}

std::map<RunId, std::map<TableName, int64_t>> RowsLanded(Catalog& catalog, RunId first,
                                                         RunId last) {
  std::map<RunId, std::map<TableName, int64_t>> runs;
  for (const DbRow& row : catalog.database().Query(
           "SELECT run_id, table_namespace, table_name, CAST(sum(row_count) AS BIGINT) "
           "FROM cupel_loads WHERE catalog_name = ? AND run_id BETWEEN ? AND ? "
           "GROUP BY run_id, table_namespace, table_name",
           {catalog.name(), first, last})) {
    runs[row.Integer(0)][{.schema = row.Text(1), .name = row.Text(2)}] = row.Integer(3);
  }
  return runs;
}

LoadSpan LoadsOfRuns(Catalog& catalog, RunId after, RunId through) {
  const std::vector<DbRow> rows = catalog.database().Query(
      "SELECT min(id), max(id) FROM cupel_loads "
      "WHERE catalog_name = ? AND run_id > ? AND run_id <= ?",
      {catalog.name(), after, through});
  return {.first = rows.at(0).Integer(0), .last = rows.at(0).Integer(1)};
}

std::vector<Load> LoadsOfRun(Catalog& catalog, RunId run) {
  return LoadsWhere(catalog, fmt::format("run_id = {}", run));
}

std::vector<Load> FindLoads(Catalog& catalog, const std::set<LoadId>& ids) {
  if (ids.empty()) return {};
  return LoadsWhere(catalog, fmt::format("id IN ({})", fmt::join(ids, ", ")));
}

}  // namespace cupel
