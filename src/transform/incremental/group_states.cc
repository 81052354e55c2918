// Which states each measure has, and their arithmetic. group_queries.cc makes queries of them.
#include "transform/incremental/group_states.h"

#include <fmt/format.h>

#include <algorithm>

#include "sql/compose.h"

namespace cupel {
namespace {

using Function = sql::Measure::Function;

// Beside each floating state is its wear: the sum of the sizes at which it has been rounded since
// its group was last gathered. Its error is about 1e-16 of that, so while the wear is within this
// many times the state, the state is right to about 2e-12.
constexpr const char* kMostWear = "16384";
// A mean is rounded at its own size. Pooled with a deviation this many times smaller, it still
// leaves a variance right to about 1e-10.
constexpr const char* kMostMeanPerDeviation = "1e6";

}  // namespace

GroupStates::GroupStates(const sql::SplitAggregate& aggregate) : aggregate_(aggregate) {
  for (size_t i = 0; i < aggregate.keys.size(); ++i) keys_.push_back(Key(i));
  // The two zeros are one key. Which of them it shows depends on which are left.
  for (size_t i = 0; i < aggregate.keys.size(); ++i) {
    if (aggregate.keys[i].type.floating()) keys_.push_back(Key(i) + "_sign");
  }
  Count("");
  for (const sql::Measure& measure : aggregate.measures) {
    results_.push_back(fmt::format("CAST({} AS {})", Finish(measure), sql::TypeSql(measure.type)));
  }
}

std::string GroupStates::Key(size_t place) { return fmt::format("k{}", place); }

std::string GroupStates::ValueOf(const std::string& sql) {
  if (sql.empty()) return {};
  if (std::ranges::count(values_, sql) == 0) values_.push_back(sql);
  return fmt::format("v{}", std::ranges::find(values_, sql) - values_.begin());
}

std::string GroupStates::Add(State state) {
  std::string name = state.name;
  if (std::ranges::count(states_, name, &State::name) == 0) states_.push_back(std::move(state));
  return name;
}

std::string GroupStates::Count(const std::string& value) {
  const std::string name = value.empty() ? kRows : value + "_count";
  return Add({.name = name,
              .type = "BIGINT",
              .gathered = fmt::format("count({})", value.empty() ? "*" : value),
              .merged = fmt::format("b_{0} - g_{0} + c_{0}", name),
              .pooled = fmt::format("sum({})", name)});
}

std::string GroupStates::ExactSum(const std::string& value, const bound::Type& type) {
  const std::string name = value + "_sum";
  return Add({.name = name,
              .type = fmt::format("DECIMAL(38,{})", type.scale),
              .gathered = fmt::format("sum({})", value),
              .merged = fmt::format("b_{0} - g_{0} + c_{0}", name),
              .pooled = fmt::format("sum({})", name)});
}

// A value that has gone was in the sum while all the others were added, hence the root of their
// count. Equal parts that go and come are subtracted first, and so change no digit.
std::string GroupStates::FloatingSum(const std::string& value) {
  const std::string count = Count(value);
  const auto sql = [&](const char* pattern) {
    return fmt::format(fmt::runtime(pattern), fmt::arg("v", value), fmt::arg("n", count),
                       fmt::arg("s", value + "_sum"), fmt::arg("w", value + "_sum_wear"),
                       fmt::arg("most", kMostWear));
  };
  doubts_.push_back(
      sql("b_{n} > g_{n} AND CASE WHEN isfinite({s}) THEN {w} > {most} * abs({s}) "
          "ELSE g_{n} > 0 END"));
  Add({.name = sql("{w}"),
       .type = "DOUBLE",
       .gathered = "0",
       .taken = sql("sum(abs({v}))"),
       .merged = sql("CASE WHEN b_{n} = g_{n} THEN 0 "
                     "ELSE b_{w} + abs(b_{s}) + abs(c_{s}) + sqrt(b_{n}) * g_{w} END")});
  return Add({.name = sql("{s}"),
              .type = "DOUBLE",
              .gathered = sql("sum({v})"),
              .merged = sql("CASE WHEN b_{n} = g_{n} THEN c_{s} ELSE b_{s} + (c_{s} - g_{s}) END"),
              .pooled = sql("sum({s})")});
}

// The mean, and the sum of the squared distances from it. Each part adds its own squares and those
// of its mean's distance from the new one; it also brings the error of its mean, times that
// distance. Values that are all equal have exactly that mean, and so no spread at all.
std::string GroupStates::Spread(const std::string& value) {
  const std::string count = Count(value);
  const auto part = [&](const char* side) {
    return fmt::format("({0}_{1}_squares + {0}_{2} * pow({0}_{1}_mean - {1}_mean, 2))", side, value,
                       count);
  };
  const auto sql = [&](const char* pattern) {
    return fmt::format(
        fmt::runtime(pattern), fmt::arg("v", value), fmt::arg("n", count),
        fmt::arg("m", value + "_mean"), fmt::arg("q", value + "_squares"),
        fmt::arg("w", value + "_squares_wear"), fmt::arg("centre", value + "_centre"),
        fmt::arg("before", part("b")), fmt::arg("gone", part("g")), fmt::arg("came", part("c")),
        fmt::arg("pooled", fmt::format("sum({0}_squares + {1} * pow({0}_mean - {0}_centre, 2))",
                                       value, count)),
        fmt::arg("most", kMostWear), fmt::arg("ratio", kMostMeanPerDeviation));
  };
  if (std::ranges::count(states_, sql("{q}"), &State::name) > 0) return sql("{q}");
  doubts_.push_back(sql("b_{n} > g_{n} AND NOT (isfinite({w}) AND {w} <= {most} * {q})"));
  centres_.push_back(sql("sum({n} * {m}) OVER pool / greatest(sum({n}) OVER pool, 1) AS {centre}"));
  Add({.name = sql("{m}"),
       .type = "DOUBLE",
       .gathered = sql("CASE WHEN var_pop({v}) = 0 THEN any_value({v}) "
                       "ELSE fsum({v}) / count({v}) END"),
       .merged = sql("CASE WHEN b_{n} = g_{n} THEN c_{m} ELSE b_{m} + (c_{n} * (c_{m} - b_{m}) - "
                     "g_{n} * (g_{m} - b_{m})) / (b_{n} - g_{n} + c_{n}) END")});
  Add({.name = sql("{w}"),
       .type = "DOUBLE",
       .gathered = "0",
       .merged =
           sql("CASE WHEN b_{n} = g_{n} THEN 0 "
               "ELSE b_{w} + {before} + {came} + sqrt(b_{n}) * {gone} + abs({m}) * "
               "(b_{n} * abs(b_{m} - {m}) + sqrt(c_{n} * {came}) + sqrt(g_{n} * {gone})) END"),
       .round = 1});
  return Add(
      {.name = sql("{q}"),
       .type = "DOUBLE",
       .gathered = sql("var_pop({v}) * count({v})"),
       .merged = sql("CASE WHEN b_{n} = g_{n} THEN c_{q} ELSE {before} + ({came} - {gone}) END"),
       .round = 1,
       .pooled =
           sql("CASE WHEN coalesce(sum({n}), 0) < 2 OR max(CASE WHEN {n} > 0 THEN {m} END) - "
               "min(CASE WHEN {n} > 0 THEN {m} END) = 0 THEN sum({q}) "
               "WHEN isfinite({pooled}) AND "
               "abs(any_value({centre})) <= {ratio} * sqrt({pooled} / sum({n})) THEN {pooled} "
               "ELSE error('a variance cannot be pooled from its groups') END")});
}

std::string GroupStates::Extreme(const std::string& value, const bound::Type& type, bool least) {
  const auto sql = [&](const char* pattern) {
    const char* function = least ? "min" : "max";
    return fmt::format(fmt::runtime(pattern), fmt::arg("v", value), fmt::arg("n", kRows),
                       fmt::arg("f", function), fmt::arg("x", value + "_" + function),
                       fmt::arg("reaches", least ? "<=" : ">="));
  };
  doubts_.push_back(sql(
      "b_{n} > g_{n} AND g_{x} {reaches} b_{x} AND NOT coalesce(c_{x} {reaches} b_{x}, false)"));
  return Add({.name = sql("{x}"),
              .type = sql::TypeSql(type),
              .gathered = sql("{f}({v})"),
              .merged = sql("CASE WHEN b_{n} = g_{n} OR b_{x} IS NULL OR c_{x} {reaches} b_{x} "
                            "THEN c_{x} ELSE b_{x} END"),
              .pooled = sql("{f}({x})"),
              .nullable = true});
}

std::string GroupStates::Finish(const sql::Measure& measure) {
  const Function function = measure.function;
  const bound::Type& type = measure.value_type;
  const std::string value = ValueOf(measure.value);
  if (function == Function::kMin || function == Function::kMax) {
    return Extreme(value, type, function == Function::kMin);
  }
  std::string count = Count(value);
  const auto of_some = [&](const std::string& result, int fewest = 1) {
    return fmt::format("CASE WHEN {} >= {} THEN {} END", count, fewest, result);
  };
  const auto trues = [&] { return Count(ValueOf("CASE WHEN " + measure.value + " THEN 1 END")); };
  const auto sum = [&] {
    if (type.id == "BOOLEAN") return trues();
    return type.floating() ? FloatingSum(value) : ExactSum(value, type);
  };
  switch (function) {
    case Function::kCountIf:
    case Function::kSum:
      return of_some(sum());
    case Function::kAll:
      return of_some(trues() + " = " + count);
    case Function::kAny:
      return of_some(trues() + " > 0");
    case Function::kMean:
      // One division of whole numbers, as DuckDB does it, so that 1.005 rounds the same way.
      return of_some(type.floating()
                         ? sum() + " / " + count
                         : fmt::format("round(CAST({0} AS DOUBLE) * 1e{1}) / ({2} * 1e{1})", sum(),
                                       type.scale, count));
    case Function::kVariance:
      return of_some(fmt::format("{} / {}", Spread(value), count));
    case Function::kDeviation:
      return of_some(fmt::format("sqrt({} / {})", Spread(value), count));
    case Function::kSampleVariance:
      return of_some(fmt::format("{} / ({} - 1)", Spread(value), count), 2);
    case Function::kSampleDeviation:
      return of_some(fmt::format("sqrt({} / ({} - 1))", Spread(value), count), 2);
    default:
      return count;
  }
}

}  // namespace cupel
