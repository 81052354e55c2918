#include "transform/incremental/equal_rows.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/lists.h"
#include "sql/compose.h"
#include "transform/keys/key_range_filter.h"

namespace cupel {
namespace {

constexpr size_t kMostLocators = 2;

bool IsFloating(const Type& type) {
  return type.id == TypeId::kFloat || type.id == TypeId::kDouble;
}

// Expressions that are all equal just when two rows are the same. -0.0 equals 0.0, but is not it.
std::vector<std::string> Identity(const std::vector<Field>& columns, const std::string& alias) {
  std::vector<std::string> terms;
  for (const Field& field : columns) {
    const std::string value = alias + "." + QuoteName(field.name);
    terms.push_back(value);
    if (!IsFloating(field.type)) continue;
    terms.push_back(fmt::format("CASE WHEN {0} = 0 THEN atan2({0}, -1) < 0 END", value));
  }
  return terms;
}

// The few plain columns that best tell the rows apart, the best first.
std::vector<Field> Locators(const std::string& rows, std::vector<Field> columns, Engine& engine) {
  std::erase_if(columns,
                [](const Field& field) { return field.type.nested() || IsFloating(field.type); });
  if (columns.size() < 2) return columns;
  std::vector<std::string> items;
  items.reserve(columns.size());
  for (const Field& field : columns)
    items.push_back("count(DISTINCT " + QuoteName(field.name) + ")");
  const Rows counts =
      engine.Fetch(Select(items, Named("FROM " + rows + " AS gone LIMIT 10000", "some")));
  std::map<std::string, int64_t> distinct;
  for (size_t i = 0; i < columns.size(); ++i) distinct[columns[i].name] = counts.Integer(0, i);
  std::ranges::stable_sort(columns, std::greater(),
                           [&](const Field& field) { return distinct.at(field.name); });
  columns.resize(kMostLocators);
  return columns;
}

// The places of as many stored rows of each kind as `gone` has.
std::string PlacesOfEqualRows(const std::string& stored, const std::string& gone,
                              const std::vector<Field>& columns) {
  const std::vector<std::string> ours = Identity(columns, "r");
  std::vector<std::string> kinds;
  std::vector<std::string> names;
  std::vector<std::string> matches;
  for (size_t i = 0; i < ours.size(); ++i) {
    names.push_back(fmt::format("v{}", i));
    kinds.push_back(As(ours[i], names[i]));
    matches.push_back(fmt::format("{} IS NOT DISTINCT FROM kinds.{}", ours[i], names[i]));
  }
  const std::vector<std::string> place = Quoted({PlaceColumns().file, PlaceColumns().row}, "r");
  const std::string counted =
      Select({"*", "count(*) AS copies"}, Named(Select(kinds, gone + " AS r"), "gone")) +
      "\nGROUP BY " + Join(names, ", ");
  const std::string numbered =
      Select({"*", "row_number() OVER () AS kind"}, Named(counted, "counted"));
  return Select(place, fmt::format("{} AS r\nJOIN {} ON {}", stored, Named(numbered, "kinds"),
                                   Join(matches, " AND "))) +
         fmt::format("\nQUALIFY row_number() OVER (PARTITION BY kinds.kind ORDER BY {}) <= copies",
                     Join(place, ", "));
}

// Sets the edit's files and places. False if the table lacks one of the rows.
bool Find(StepWork& work, const Table& table, const NetRows& net, RowEdit& edit) {
  Engine& engine = work.engine();
  const std::vector<Field>& columns = table.schema().fields;
  const std::vector<Field> locators = Locators(net.gone, columns, engine);
  std::vector<KeyColumn> key;
  for (const Field& field : columns) key.push_back({field});
  Predicate filter{.op = Predicate::Op::kAnd,
                   .children = {KeyRangeFilter(engine, "FROM " + net.gone + " AS gone", key)}};
  for (const Field& field : locators) {
    filter.children.push_back(KeyRangeFilter(engine, "FROM " + net.gone + " AS gone", {{field}}));
  }
  edit.scan = table.PlanScan({.filter = filter});
  work.result().bytes_read += BytesOf(edit.scan);
  const std::string stored = engine.Relation(edit.scan, PlaceColumns());

  // Where as many stored rows have their locators as have gone, the other columns are not read.
  if (!locators.empty()) {
    edit.places =
        engine.Stage(Select(Quoted({PlaceColumns().file, PlaceColumns().row}),
                            fmt::format("{} AS r\nSEMI JOIN {} AS gone ON {}", stored, net.gone,
                                        SameKey(Schema{.fields = locators}.Names(), "r", "gone"))) +
                     fmt::format("\nLIMIT {}", net.gone_count + 1));
    if (work.Count(edit.places) == net.gone_count) return true;
  }
  edit.places = engine.Stage(PlacesOfEqualRows(stored, net.gone, columns));
  return work.Count(edit.places) == net.gone_count;
}

}  // namespace

NetRows Net(const std::string& gone, const std::string& came, const std::vector<Field>& columns,
            Engine& engine) {
  const std::vector<std::string> names = Schema{.fields = columns}.Names();
  const std::string weight = QuoteName(Inner("weight"));
  const auto weighed = [&](const std::string& rows, const char* sign) {
    std::vector<std::string> items = Quoted(names);
    items.push_back(fmt::format("{} AS {}", sign, weight));
    return Select(items, rows + " AS part");
  };
  std::vector<std::string> items = Quoted(names, "r");
  items.push_back(fmt::format("CAST(sum({0}) AS BIGINT) AS {0}", weight));
  const std::string net = engine.Stage(
      Select(items, Named(weighed(gone, "-1") + "\nUNION ALL\n" + weighed(came, "1"), "r")) +
      fmt::format("\nGROUP BY {}\nHAVING sum(r.{}) <> 0", Join(Identity(columns, "r"), ", "),
                  weight));
  const Rows counts = engine.Fetch(fmt::format(
      "SELECT coalesce(sum(greatest(-{0}, 0)), 0), coalesce(sum(greatest({0}, 0)), 0),\n"
      "  coalesce(max(abs({0})), 0)\nFROM {1} AS net",
      weight, net));
  const auto side = [&](const char* test) {
    std::string rows = fmt::format("FROM {} AS net WHERE {} {} 0", net, weight, test);
    if (counts.Integer(0, 2) > 1)
      rows = fmt::format("SELECT *, unnest(range(abs({})))\n{}", weight, rows);
    return "(" + Select(Quoted(names), Named(rows, "side")) + ")";
  };
  return {side("<"), side(">"), counts.Integer(0, 0), counts.Integer(0, 1)};
}

NetRows ReplaceEqualRows(StepWork& work, size_t target, const std::string& gone,
                         const std::string& came) {
  const Table& table = work.target(target);
  NetRows net{.gone = gone, .came = came};
  if (!gone.empty() && !came.empty()) {
    net = Net(gone, came, table.schema().fields, work.engine());
  } else {
    net.gone_count = gone.empty() ? 0 : work.Count(gone);
    net.came_count = came.empty() ? 0 : work.Count(came);
  }
  RowEdit edit;
  if (net.came_count > 0) edit.added = Query("FROM " + net.came + " AS came");
  if (net.gone_count > 0 && !Find(work, table, net, edit)) {
    work.RebuildInstead("its stored rows are not what its query gave before");
  } else {
    work.Edit(target, edit);
  }
  return net;
}

}  // namespace cupel
