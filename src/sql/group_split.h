// A query, split at its aggregates: into the rows that go into the groups of each, and what it
// makes of the groups. The parts have been bound, and found to have the plan of the whole.
#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "sql/plan.h"

namespace cupel::sql {

// An aggregate whose result follows from a few numbers, whichever way its rows are divided.
struct Measure {
  enum class Function {
    kCount,
    kCountIf,
    kAll,
    kAny,
    kSum,
    kMean,
    kSampleVariance,
    kVariance,
    kSampleDeviation,
    kDeviation,
    kMin,
    kMax,
  };
  Function function = Function::kCount;
  // SQL over its aggregate's rows, which is NULL for one that does not count. Empty for count(*).
  std::string value;
  bound::Type value_type;
  bound::Type type;
};

struct SplitAggregate {
  // A query with a column GroupKey(i) for each key, and those that the measures read.
  std::string rows;
  bound::Plan rows_plan;
  std::set<TableName> tables;
  std::vector<bound::Expr> keys;  // As `rows_plan` computes them.
  std::vector<Measure> measures;
  std::vector<std::vector<int>> sets;  // These two as in bound::Aggregate.
  std::vector<std::vector<int>> groupings;
  std::vector<bound::Type> types;  // Of what it gives: its keys, measures and groupings.
};

struct GroupSplit {
  std::vector<SplitAggregate> aggregates;  // None reads another.
  std::string result;                      // Reads them by names that ResultOver gives a meaning.
  std::set<TableName> below;               // The tables of them all.
  std::set<TableName> above;               // Those that the result reads itself.
  // Each row of the result comes from one row of the only aggregate, and nothing else.
  bool group_wise = false;

  // The whole query's result, under these names. `groups` has a query for what each aggregate
  // gives.
  std::string ResultOver(const std::vector<std::string>& groups,
                         const std::vector<std::string>& names) const;
};

std::string GroupKey(size_t place);
// The columns that the measures read are named with this and a number.
inline constexpr const char* kGroupValue = "cupel:value";
// REQUIRES: it is the type of a key or a measure, or of a value that is not only counted.
std::string TypeSql(const bound::Type& type);

using RowsOfTable = std::function<int64_t(const TableName&)>;

// `plan` is that of `query`. Empty when it has no aggregate of measures alone, over plain keys, at
// which it can be shown to split, or when the result would read the same tables anyway. Of two
// aggregates one within the other, it takes the one that is given the rows of the larger table.
std::optional<GroupSplit> SplitAtGroups(Frontend& frontend, const std::string& query,
                                        const bound::Plan& plan, const RowsOfTable& rows_of);

}  // namespace cupel::sql
