#include "transform/incremental/equal_rows.h"

#include <fmt/format.h>

#include <algorithm>

#include "sql/compose.h"
#include "transform/keys/key_range_filter.h"
#include "transform/keys/stored_rows.h"

namespace cupel {
namespace {

std::vector<std::string> PlaceNames() { return {PlaceColumns().file, PlaceColumns().row}; }

// The files that may hold one of `rows`, which has the columns in `key`.
Scan FilesOf(StepWork& work, const Table& table, const std::string& rows,
             const std::vector<std::vector<Field>>& keys) {
  Scan scan = table.PlanScan();
  Predicate filter{.op = Predicate::Op::kAnd};
  for (const std::vector<Field>& key : keys) {
    if (scan.tasks.size() < 2) break;
    std::vector<KeyColumn> columns;
    columns.reserve(key.size());
    for (const Field& field : key) columns.push_back({field});
    filter.children.push_back(KeyRangeFilter(work.engine(), "FROM " + rows + " AS r", columns));
    scan = table.PlanScan({.filter = filter});
  }
  work.result().bytes_read += BytesOf(scan);
  return scan;
}

// Sets the edit's files and places. False if the table lacks one of the rows.
bool Find(StepWork& work, const Table& table, const NetRows& net, RowEdit& edit) {
  Engine& engine = work.engine();
  const std::vector<Field>& columns = table.schema().fields;
  const std::vector<Field> locators = Locators(net.gone, columns, engine);
  edit.scan = FilesOf(work, table, net.gone, {columns, locators});

  // Where as many stored rows have their locators as have gone, the other columns are not read.
  if (!locators.empty()) {
    edit.places =
        engine.Stage(PlacesOf(StoredWithKeyIn(edit.scan, {}, net.gone, locators, engine)));
    if (work.Count(edit.places) == net.gone_count) return true;
  }
  const std::string stored = engine.Search(edit.scan, PlaceColumns(),
                                           SearchFor(net.gone, locators, table.schema().Names()));
  edit.places = engine.Stage(RowsLike(stored, net.gone, columns, PlaceNames()));
  return work.Count(edit.places) == net.gone_count;
}

std::optional<Query> Added(const NetRows& net) {
  return net.came_count == 0 ? std::nullopt : std::optional<Query>("FROM " + net.came + " AS came");
}

}  // namespace

NetRows ReplaceEqualRows(StepWork& work, size_t target, const std::string& gone,
                         const std::string& came) {
  const Table& table = work.target(target);
  NetRows net = Net(gone, came, table.schema().fields, work.engine());
  RowEdit edit{.added = Added(net)};
  if (net.gone_count > 0 && !Find(work, table, net, edit)) {
    work.RebuildInstead("its stored rows are not what its query gave before");
  } else {
    work.Edit(target, edit);
  }
  return net;
}

RowsOfKeys FindRowsOfKeys(StepWork& work, size_t target, const std::vector<std::string>& key,
                          const std::string& keys, const std::string& also) {
  const Table& table = work.target(target);
  const std::vector<Field> columns = FieldsNamed(table.schema(), key);
  RowsOfKeys found{.scan = FilesOf(work, table, keys, {columns})};
  if (found.scan.tasks.empty()) return found;
  Engine& engine = work.engine();
  const std::string from =
      key.empty() ? engine.Relation(found.scan, PlaceColumns()) + " AS r WHERE true"
                  : StoredWithKeyIn(found.scan, table.schema().Names(), keys, columns, engine);
  const std::string rows =
      engine.Stage("SELECT * FROM " + from + (also.empty() ? "" : " AND " + also));
  found.count = work.Count(rows);
  if (found.count > 0) found.rows = rows;
  return found;
}

NetRows ReplaceRowsOfKeys(StepWork& work, size_t target, const RowsOfKeys& stored,
                          const std::string& came) {
  const std::vector<Field>& columns = work.target(target).schema().fields;
  NetRows net = Net(stored.rows, came, columns, work.engine());
  RowEdit edit{.scan = stored.scan, .added = Added(net)};
  if (net.gone_count == stored.count) {
    edit.places = stored.rows;
  } else if (net.gone_count > 0) {
    edit.places = work.engine().Stage(RowsLike(stored.rows, net.gone, columns, PlaceNames()));
  }
  work.Edit(target, edit);
  return net;
}

}  // namespace cupel
