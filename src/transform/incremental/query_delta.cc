#include "transform/incremental/query_delta.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "sql/compose.h"
#include "transform/incremental/plan_facts.h"
#include "transform/incremental/ways.h"

namespace cupel {
namespace {

// A lookup of one file is read whole unless it has more rows than this.
constexpr int64_t kSmallLookup = 50'000;

bool IsEmpty(const RowVersions& rows) { return rows.before.empty() && rows.now.empty(); }

// Tests of the same values become one.
void Add(KeyTest test, std::vector<KeyTest>& tests, Engine& engine) {
  const auto same = std::ranges::find_if(tests, [&](const KeyTest& other) {
    return other.values == test.values && other.nulls_match == test.nulls_match;
  });
  if (same == tests.end()) {
    tests.push_back(std::move(test));
  } else {
    same->keys = DistinctKeys({"FROM " + Both(same->keys, test.keys) + " AS k"}, engine);
  }
}

}  // namespace

QueryChange::QueryChange(StepWork& work, const bound::Plan& plan, const ChangeAnalysis& analysis)
    : work_(work), plan_(plan), analysis_(analysis), used_(ColumnsUsed(work.model().query.plan)) {}

InputRows& QueryChange::input(const TableName& name) {
  const auto used = used_.find(name);
  return inputs_
      .try_emplace(name, work_, name, used == used_.end() ? std::set<std::string>() : used->second)
      .first->second;
}

bool QueryChange::Follow(const TableName& lookup, const Route& route, Tests& tests) {
  Engine& engine = work_.engine();
  InputRows* from = &input(lookup);
  RowVersions rows{from->change().gone, from->change().came};
  for (const Link& link : route) {
    if (IsEmpty(rows)) break;
    InputRows& to = input(link.table);
    const std::optional<RowValues> known = from->ValuesOf(plan_, link.known);
    std::optional<RowValues> sought = to.ValuesOf(plan_, link.sought);
    if (!known || !sought) return false;
    std::vector<std::string> keys = {from->KeysOf(rows, *known)};
    if (link.nulls == Link::Nulls::kMatchAll) {
      if (work_.Count("(FROM " + Named(keys[0], "k") + " WHERE k0 IS NULL)") > 0) {
        keys = {to.KeysOf({to.change().gone, to.Held(RowsInForce(to.input()))}, *sought)};
        if (keys[0].empty()) break;
      }
      keys.emplace_back("SELECT NULL");
    }
    KeyTest test{*std::move(sought), DistinctKeys(keys, engine),
                 link.nulls != Link::Nulls::kMatchNothing};
    if (&link == &route.back()) {
      Add(std::move(test), tests[link.table], engine);
    } else {
      rows = to.Having({test});
      from = &to;
    }
  }
  return true;
}

bool QueryChange::Slice(DrivingRows& rows) {
  std::map<TableName, RowValues> values;
  std::vector<std::string> keys;
  for (const auto& [table, value] : analysis_.slices) {
    std::optional<RowValues> printed = input(table).ValuesOf(plan_, {value});
    if (!printed) return false;
    values[table] = *std::move(printed);
    if (!IsEmpty(rows[table])) keys.push_back(input(table).KeysOf(rows[table], values[table]));
  }
  if (keys.empty()) return true;
  slices_ = DistinctKeys(keys, work_.engine());
  for (auto& [table, versions] : rows) {
    versions = input(table).Having({{values.at(table), slices_, /*nulls_match=*/true}});
  }
  return true;
}

std::optional<DrivingRows> QueryChange::Reached() {
  const auto give_up = [&](const std::string& reason) {
    work_.RebuildInstead(reason);
    return std::nullopt;
  };
  Tests tests;
  for (const auto& [lookup, routes] : analysis_.routes) {
    for (const Route& route : routes) {
      if (!Follow(lookup, route, tests))
        return give_up("the lookup " + lookup.ToString() + " changed");
    }
  }
  DrivingRows rows;
  for (const TableName& driver : analysis_.drivers) {
    if (work_.model().row_inputs.contains(driver)) {
      return give_up("its rules read " + driver.ToString() + " too");
    }
    InputRows& each = input(driver);
    const std::vector<KeyTest>& own = tests[driver];
    const RowVersions reached = own.empty() ? RowVersions() : each.Having(own);
    rows[driver] = {Both(reached.before, each.Lacking(each.change().gone, own)),
                    Both(reached.now, each.Lacking(each.change().came, own))};
  }
  if (!analysis_.slices.empty() && !Slice(rows))
    return give_up("its keys cannot be computed apart");

  int64_t all = 0;
  int64_t again = 0;
  for (const auto& [driver, versions] : rows) {
    const NetRows& change = input(driver).change();
    const bool more = !tests[driver].empty() || !slices_.empty();
    all += RowsAbout(input(driver).input());
    again += more && !versions.before.empty() ? work_.Count(versions.before) : change.gone_count;
    reached_ += change.came_count;
  }
  reached_ += again;
  if (again > kRowsWorthRebuilding && again > all / 2) {
    return give_up("the change reaches most of its rows, so that costs less");
  }
  return rows;
}

std::optional<RowVersions> QueryChange::Needed(const TableName& table, std::span<const Link> route,
                                               const DrivingRows& rows) {
  if (route.empty()) return rows.at(table);
  const Link& link = route.front();
  if (link.nulls == Link::Nulls::kMatchAll) return std::nullopt;
  const std::optional<RowValues> known = input(table).ValuesOf(plan_, link.known);
  const std::optional<RowValues> sought = input(link.table).ValuesOf(plan_, link.sought);
  const std::optional<RowVersions> next =
      known && sought ? Needed(link.table, route.subspan(1), rows) : std::nullopt;
  if (!next || IsEmpty(*next)) return next;
  const std::string keys = input(link.table).KeysOf(*next, *sought);
  const bool nulls_match = link.nulls == Link::Nulls::kMatchEachOther;
  const std::string asked =
      fmt::format("{} {} {} {}", table.ToString(), Join(known->sql, ", "), nulls_match, keys);
  if (!needed_.contains(asked)) {
    needed_[asked] =
        input(table).Having({{*known, DistinctKeys({keys}, work_.engine()), nulls_match}});
  }
  return needed_[asked];
}

std::optional<RowVersions> QueryChange::Narrowed(const TableName& lookup, const DrivingRows& rows) {
  const auto routes = analysis_.routes.find(lookup);
  if (routes == analysis_.routes.end() || routes->second.size() != 1 ||
      work_.model().row_inputs.contains(lookup)) {
    return std::nullopt;
  }
  const TableInput& table = input(lookup).input();
  const int64_t size = RowsAbout(table);
  if (size <= 2 * reached_ || (size <= kSmallLookup && RowsInForce(table).tasks.size() < 2)) {
    return std::nullopt;
  }
  try {
    return Needed(lookup, routes->second[0], rows);
  } catch (const Error& error) {
    // A key may fail on a row that the query leaves out first.
    if (error.kind() != ErrorKind::kData) throw;
    return std::nullopt;
  }
}

Delta QueryChange::Around(const DrivingRows& rows) {
  const auto any = [&](std::string RowVersions::* version) {
    return std::ranges::any_of(rows,
                               [&](const auto& each) { return !(each.second.*version).empty(); });
  };
  Delta delta;
  if (any(&RowVersions::before)) delta.gone.emplace();
  if (any(&RowVersions::now)) delta.came.emplace();
  if (!delta.gone && !delta.came) return delta;
  Engine& engine = work_.engine();
  for (const auto& [name, table] : work_.model().inputs) {
    InputRows& each = input(name);
    const std::optional<RowVersions> part =
        rows.contains(name) ? rows.at(name) : Narrowed(name, rows);
    const std::string now =
        part ? each.AsRead(part->now) : RelationOf(engine, table, RowsInForce(table));
    if (delta.came) (*delta.came)[name] = now;
    if (!delta.gone) continue;
    (*delta.gone)[name] = part ? each.AsRead(part->before)
                          : each.files() == nullptr
                              ? now
                              : RelationOf(engine, table, RowsBefore(table, *each.files()));
  }
  return delta;
}

std::optional<Delta> DeltaOfQuery(StepWork& work, const bound::Plan& plan,
                                  const ChangeAnalysis& analysis) {
  QueryChange change(work, plan, analysis);
  const std::optional<DrivingRows> rows = change.Reached();
  return rows ? std::optional(change.Around(*rows)) : std::nullopt;
}

}  // namespace cupel
