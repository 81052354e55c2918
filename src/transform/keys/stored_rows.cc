#include "transform/keys/stored_rows.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "sql/compose.h"
#include "table/pruning.h"
#include "transform/incremental/edit_rows.h"
#include "transform/keys/key_range_filter.h"

namespace cupel {

std::vector<Field> FieldsNamed(const Schema& schema, const std::vector<std::string>& names) {
  std::vector<Field> fields;
  fields.reserve(names.size());
  for (const std::string& name : names) fields.push_back(*schema.Find(name));
  return fields;
}

namespace {

bool IsInteger(const Type& type) { return type.id == TypeId::kInt || type.id == TypeId::kLong; }

// Select items: how many NULLs a column has, and if it is an integer, its least and greatest value.
std::string Extent(const std::string& column, const Type& type) {
  return fmt::format(fmt::runtime(IsInteger(type) ? "count(*) - count({0}), min({0}), max({0})"
                                                  : "count(*) - count({0}), 0, 0"),
                     QuoteName(column));
}

// `extent` are the cells of Extent. DuckDB passes over the row groups outside a literal range.
std::string Within(const std::string& column, const Type& type, const Rows::Cell* extent) {
  if (!IsInteger(type) || extent[0] != "0" || !extent[1] || !extent[2]) return "true";
  return fmt::format("r.{} BETWEEN {} AND {}", QuoteName(column), *extent[1], *extent[2]);
}

}  // namespace

std::string WithinRangeOf(const std::string& keys, const std::string& key, const Field& column,
                          Engine& engine) {
  if (!IsInteger(column.type)) return "true";
  const Rows extent = engine.Fetch(Select({Extent(key, column.type)}, keys + " AS wanted"));
  return Within(column.name, column.type, extent.cells.at(0).data());
}

std::string WithKeyIn(const std::string& keys, const std::vector<Field>& key, Engine& engine) {
  std::vector<std::string> items;
  items.reserve(key.size());
  for (const Field& field : key) items.push_back(Extent(field.name, field.type));
  const Rows extents = engine.Fetch(Select(items, keys + " AS wanted"));
  std::vector<std::string> matches;
  std::vector<std::string> ranges;
  for (size_t i = 0; i < key.size(); ++i) {
    const Type& type = key[i].type;
    const Rows::Cell* extent = &extents.cells.at(0).at(3 * i);
    // An = is the faster. On Trino, NaN = NaN is false.
    const bool plain = extent[0] == "0" && !type.nested() && type.id != TypeId::kFloat &&
                       type.id != TypeId::kDouble;
    matches.push_back(fmt::format("r.{0} {1} wanted.{0}", QuoteName(key[i].name),
                                  plain ? "=" : "IS NOT DISTINCT FROM"));
    ranges.push_back(Within(key[i].name, type, extent));
  }
  return fmt::format("\nSEMI JOIN {} AS wanted ON {}\nWHERE {}", keys, Join(matches, " AND "),
                     Join(ranges, " AND "));
}

RowSearch SearchFor(const std::string& keys, const std::vector<Field>& key,
                    std::vector<std::string> also) {
  RowSearch search{.columns = std::move(also), .any_of = {{.relation = keys}}};
  for (const Field& field : key) {
    search.any_of[0].columns[field.name] = field.name;
    search.columns.push_back(field.name);
  }
  return search;
}

std::string StoredWithKeyIn(const Scan& scan, std::vector<std::string> also,
                            const std::string& keys, const std::vector<Field>& key,
                            Engine& engine) {
  return engine.Search(scan, PlaceColumns(), SearchFor(keys, key, std::move(also))) + " AS r" +
         WithKeyIn(keys, key, engine);
}

Scan WithinKeyRanges(const Table& table, Scan scan, const std::string& keys,
                     const std::vector<Field>& key, Engine& engine) {
  if (scan.tasks.size() < 2) return scan;
  std::vector<KeyColumn> columns;
  columns.reserve(key.size());
  for (const Field& field : key) columns.push_back({*table.schema().Find(field.name)});
  const FileFilter filter(KeyRangeFilter(engine, "FROM " + keys + " AS wanted", columns),
                          table.schema(), table.spec());
  std::erase_if(scan.tasks, [&](const ScanTask& task) {
    return task.file.spec_id == table.spec().id && !filter.MightMatch(task.file);
  });
  return scan;
}

std::string PlacesOf(const std::string& from) {
  return Select(Quoted({PlaceColumns().file, PlaceColumns().row}), from);
}

std::string RowsAt(const Scan& scan, const std::string& places, Engine& engine) {
  const std::string file = QuoteName(PlaceColumns().file);
  const Rows files =
      engine.Fetch(fmt::format("SELECT DISTINCT {} FROM {} AS places ORDER BY 1", file, places));
  if (files.empty()) return {};
  Scan opened = scan;
  opened.tasks.clear();
  std::vector<int64_t> numbers;
  for (size_t i = 0; i < files.size(); ++i) {
    numbers.push_back(files.Integer(i, 0));
    opened.tasks.push_back(scan.tasks.at(static_cast<size_t>(numbers.back())));
  }
  return fmt::format(
      "(SELECT * FROM (SELECT * REPLACE (CAST([{0}][{1} + 1] AS BIGINT) AS {1})\n"
      "FROM {2} AS opened) AS r\n"
      "SEMI JOIN {3} AS places ON r.{1} = places.{1} AND r.{4} = places.{4})",
      fmt::join(numbers, ", "), file, engine.Relation(opened, PlaceColumns()), places,
      QuoteName(PlaceColumns().row));
}

std::string RowsWithKeys(const Scan& scan, const std::string& keys, const std::vector<Field>& key,
                         Engine& engine) {
  if (scan.tasks.empty()) return {};
  const std::string places = engine.Stage(PlacesOf(StoredWithKeyIn(scan, {}, keys, key, engine)));
  return RowsAt(scan, places, engine);
}

}  // namespace cupel
