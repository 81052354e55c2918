// A query, split at one of its aggregates: into the rows that go into the groups, and what it makes
// of the groups. Both halves have been bound, and found to have the plan of the whole.
#pragma once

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
  // SQL over the split's rows, which is NULL for one that does not count. Empty for count(*).
  std::string value;
  bound::Type value_type;
  bound::Type type;
};

struct GroupSplit {
  // A query with a column GroupKey(i) for each key, and those that the measures read.
  std::string rows;
  bound::Plan rows_plan;
  std::vector<bound::Expr> keys;  // As `rows_plan` computes them.
  std::vector<Measure> measures;
  std::vector<std::vector<int>> sets;  // These two as in bound::Aggregate.
  std::vector<std::vector<int>> groupings;

  std::string result;  // Reads the groups under a name that ResultOver gives a meaning.
  std::set<TableName> below;
  std::set<TableName> above;
  // Each row of the result comes from one group of the aggregate, and nothing else.
  bool group_wise = false;

  // The whole query's result, under these names. `groups` is a query for what the aggregate gives:
  // its keys, measures and groupings, in order and with their own types.
  std::string ResultOver(const std::string& groups, const std::vector<std::string>& names) const;
};

std::string GroupKey(size_t place);
// REQUIRES: it is the type of a split's key or measure, or of a value that is not only counted.
std::string TypeSql(const bound::Type& type);

// `plan` is that of `query`. Empty when it has no aggregate of measures alone, over plain keys, at
// which it can be shown to split.
std::optional<GroupSplit> SplitAtGroups(Frontend& frontend, const std::string& query,
                                        const bound::Plan& plan);

}  // namespace cupel::sql
