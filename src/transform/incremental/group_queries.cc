// The queries of group_states.h.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

#include "base/hash.h"
#include "base/lists.h"
#include "engine/duckdb/types.h"
#include "sql/compose.h"
#include "transform/incremental/group_states.h"

namespace cupel {
namespace {

constexpr int kRounds = 2;
constexpr size_t kLayoutDigits = 16;

std::string Cast(const std::string& value, const std::string& type) {
  return fmt::format("CAST({} AS {})", value, type);
}

std::string GroupBy(const std::vector<std::string>& keys) {
  return keys.empty() ? "" : "\nGROUP BY " + Join(keys, ", ");
}

// A test that is true in the grouping sets that pass `test`.
template <typename Test>
std::string InSets(const std::vector<std::vector<int>>& sets, const Test& test) {
  std::vector<size_t> places;
  for (size_t i = 0; i < sets.size(); ++i) {
    if (test(sets[i])) places.push_back(i);
  }
  return places.empty() ? "false" : fmt::format("set_id IN ({})", fmt::join(places, ", "));
}

std::string InSetsWith(const std::vector<std::vector<int>>& sets, size_t key) {
  return InSets(sets, [&](const std::vector<int>& set) {
    return std::ranges::count(set, static_cast<int>(key)) > 0;
  });
}

}  // namespace

std::vector<std::string> GroupStates::Names() const {
  std::vector<std::string> names = keys_;
  for (const State& state : states_) names.push_back(state.name);
  return names;
}

std::map<std::string, std::string> GroupStates::Types() const {
  std::map<std::string, std::string> types;
  for (size_t i = 0; i < keys_.size(); ++i) {
    types[keys_[i]] =
        i < aggregate_.keys.size() ? sql::TypeSql(aggregate_.keys[i].type) : "BOOLEAN";
  }
  for (const State& state : states_) types[state.name] = state.type;
  return types;
}

std::string GroupStates::Layout() const {
  return Sha256::Of(fmt::format("{}\n{}", Gathered(), Types())).substr(0, kLayoutDigits);
}

Schema GroupStates::Stored() const {
  const std::map<std::string, std::string> types = Types();
  Schema schema;
  for (const std::string& name : Names()) {
    schema.fields.push_back({.id = static_cast<int>(schema.fields.size()) + 1,
                             .name = name,
                             .type = duck::StorableType(types.at(name), name)});
  }
  return schema;
}

std::string GroupStates::AsStored(const std::string& groups) const {
  std::vector<std::string> items;
  for (const Field& field : Stored().fields) {
    items.push_back(As(Cast(field.name, duck::SqlType(field.type)), field.name));
  }
  return Select(items, groups + " AS groups");
}

std::string GroupStates::FromStored(const std::string& stored) const {
  const std::map<std::string, std::string> types = Types();
  std::vector<std::string> items;
  for (const std::string& name : Names()) items.push_back(As(Cast(name, types.at(name)), name));
  return Select(items, stored + " AS stored");
}

std::vector<std::string> GroupStates::GivenKeys() const {
  std::vector<std::string> given;
  for (size_t i = 0; i < aggregate_.keys.size(); ++i) {
    const std::string key = QuoteName(sql::GroupKey(i));
    given.push_back(As(key, Key(i)));
    if (!aggregate_.keys[i].type.floating()) continue;
    given.push_back(As(fmt::format("{0} = 0 AND atan2({0}, -1) < 0", key), Key(i) + "_sign"));
  }
  return given;
}

std::vector<std::string> GroupStates::ValueItems() const {
  std::vector<std::string> items;
  items.reserve(values_.size());
  for (const std::string& value : values_)
    items.push_back(As(value, fmt::format("v{}", items.size())));
  return items;
}

std::string GroupStates::Gather(const std::string& only, bool to_take) const {
  std::vector<std::string> given = GivenKeys();
  Append(given, ValueItems());
  if (given.empty()) given.emplace_back("1");
  std::string rows = Named(Select(given, Named(aggregate_.rows, "given")), "r");
  if (!only.empty() && !keys_.empty()) {
    rows += fmt::format("\nSEMI JOIN {} AS wanted ON {}", only, SameKey(keys_, "r", "wanted"));
  }

  std::vector<std::string> items = keys_;
  for (const State& state : states_) {
    const std::string& value = to_take && !state.taken.empty() ? state.taken : state.gathered;
    items.push_back(
        As(Cast(state.nullable ? value : "coalesce(" + value + ", 0)", state.type), state.name));
  }
  return Select(items, rows) + (keys_.empty() ? "\nHAVING count(*) > 0" : GroupBy(keys_));
}

std::string GroupStates::Gathered(const std::string& only) const {
  return Gather(only, /*to_take=*/false);
}

std::string GroupStates::GatheredToTake() const { return Gather("", /*to_take=*/true); }

std::string GroupStates::PartialStates() const {
  std::vector<std::string> members;
  members.reserve(states_.size());
  for (const State& state : states_) members.push_back(state.name + " := " + state.gathered);
  return "struct_pack(" + Join(members, ", ") + ")";
}

std::string GroupStates::FromPartial(const std::string& rows, const std::string& partial) const {
  std::vector<std::string> given = GivenKeys();
  std::vector<std::string> items = keys_;
  for (const State& state : states_) {
    given.push_back(As(partial + "." + state.name, state.name));
    const std::string& value = state.pooled.empty() ? state.gathered : state.pooled;
    items.push_back(
        As(Cast(state.nullable ? value : "coalesce(" + value + ", 0)", state.type), state.name));
  }
  return Select(items, Named(Select(given, Named(rows, "given")), "r")) +
         (keys_.empty() ? "\nHAVING count(*) > 0" : GroupBy(keys_));
}

std::string GroupStates::Merged(const std::string& groups, const std::string& gone,
                                const std::string& came) const {
  const auto part = [&](const char* side, const std::string& from) {
    std::vector<std::string> items = Names();
    items.push_back(As(QuoteText(side), "side"));
    return Select(items, from);
  };
  std::vector<std::string> parts;
  if (!gone.empty()) parts.push_back(part("g", gone + " AS gone"));
  if (!came.empty()) parts.push_back(part("c", came + " AS came"));
  const std::string touched = Named(Join(parts, "\nUNION ALL\n"), "touched");
  parts.push_back(part("b", fmt::format("{} AS groups\nSEMI JOIN {} ON {}", groups, touched,
                                        SameKey(keys_, "groups", "touched"))));

  std::vector<std::string> items = keys_;
  for (const State& state : states_) {
    for (const char* side : {"b", "g", "c"}) {
      const std::string value =
          fmt::format("any_value(CASE WHEN side = '{}' THEN {} END)", side, state.name);
      items.push_back(As(state.nullable ? value : "coalesce(" + value + ", 0)",
                         fmt::format("{}_{}", side, state.name)));
    }
  }
  std::string query = Select(items, Named(Join(parts, "\nUNION ALL\n"), "parts")) +
                      (keys_.empty() ? "\nHAVING count(*) > 0" : GroupBy(keys_));
  for (int round = 0; round < kRounds; ++round) {
    items = {"*"};
    for (const State& state : states_) {
      if (state.round == round) items.push_back(As(Cast(state.merged, state.type), state.name));
    }
    if (items.size() > 1) query = Select(items, Named(query, "merging"));
  }
  items = Names();
  for (const State& state : states_) items.push_back("b_" + state.name);
  items.push_back(fmt::format("g_{}", kRows));
  items.push_back(As(
      doubts_.empty() ? "false" : "coalesce((" + Join(doubts_, ")\n  OR (") + "), false)", kDoubt));
  return Select(items, Named(query, "merged"));
}

std::string GroupStates::Before(const std::string& merged) const {
  std::vector<std::string> items = keys_;
  for (const State& state : states_) items.push_back(As("b_" + state.name, state.name));
  return Select(items, merged + " AS merged") + fmt::format("\nWHERE b_{} > 0", kRows);
}

bool GroupStates::pools() const {
  return keys_.empty() || keys_.size() > aggregate_.keys.size() || !aggregate_.sets.empty();
}

std::vector<std::vector<int>> GroupStates::Sets() const {
  if (!aggregate_.sets.empty()) return aggregate_.sets;
  std::vector<int> all(aggregate_.keys.size());
  std::iota(all.begin(), all.end(), 0);
  return {all};
}

// Each group goes into each grouping set, without the keys that the set lacks. A row of NULLs goes
// into the sets with no key, which have a row even when there is no group.
std::string GroupStates::Pooled(const std::string& groups) const {
  const std::vector<std::vector<int>> sets = Sets();
  std::vector<std::string> ids;
  while (ids.size() < sets.size()) ids.push_back(fmt::format("({})", ids.size()));
  std::vector<std::string> pool = {"set_id"};
  std::vector<std::string> items = pool;
  for (size_t i = 0; i < aggregate_.keys.size(); ++i) {
    pool.push_back(Key(i));
    items.push_back(
        As(fmt::format("CASE WHEN {} THEN {} END", InSetsWith(sets, i), Key(i)), Key(i)));
  }
  std::vector<std::string> pooled = pool;
  for (const State& state : states_) {
    items.push_back(state.name);
    if (state.pooled.empty()) continue;
    pooled.push_back(
        As(Cast(state.nullable ? state.pooled : "coalesce(" + state.pooled + ", 0)", state.type),
           state.name));
  }
  const std::map<std::string, std::string> types = Types();
  std::vector<std::string> nulls;
  for (const std::string& name : Names()) nulls.push_back(Cast("NULL", types.at(name)));
  const std::string padded =
      Select(Names(), groups + " AS groups") + "\nUNION ALL\nSELECT " + Join(nulls, ", ");
  std::string query =
      Select(items, Named(padded, "padded")) +
      fmt::format("\nCROSS JOIN (VALUES {}) AS all_sets (set_id)\nWHERE {} IS NOT NULL OR {}",
                  Join(ids, ", "), kRows,
                  InSets(sets, [](const std::vector<int>& set) { return set.empty(); }));
  if (!centres_.empty()) {
    query = Select({"*", Join(centres_, ",\n  ")}, Named(query, "spread")) +
            fmt::format("\nWINDOW pool AS (PARTITION BY {})", Join(pool, ", "));
  }
  return Select(pooled, Named(query, "pooling")) + GroupBy(pool);
}

std::string GroupStates::Finished(const std::string& groups) const {
  std::vector<std::string> items;
  for (size_t i = 0; i < aggregate_.keys.size(); ++i) items.push_back(Key(i));
  Append(items, results_);
  for (const std::vector<int>& grouping : aggregate_.groupings) {
    std::string bits = "CAST(0 AS BIGINT)";
    for (const int key : grouping) {
      bits = fmt::format("({} * 2 + CASE WHEN {} THEN 0 ELSE 1 END)", bits,
                         pools() ? InSetsWith(Sets(), key) : "true");
    }
    items.push_back(std::move(bits));
  }
  return Select(items, pools() ? Named(Pooled(groups), "groups") : groups + " AS groups");
}

}  // namespace cupel
