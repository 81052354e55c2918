#include "engine/trino/joins.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/json.h"
#include "base/text.h"

namespace cupel::trino {
namespace {

constexpr const char* kEqual = "COMPARE_EQUAL";
constexpr const char* kNotDistinct = "COMPARE_NOT_DISTINCT_FROM";

Json Conditions(const Json& join) { return join.value("conditions", Json::array()); }

// Whether all that the join asks is this comparison, between a key of each side.
bool OnlyCompares(const Json& join, const char* comparison) {
  const Json conditions = Conditions(join);
  return !conditions.empty() && !join.value("predicate", Json()).is_object() &&
         std::ranges::all_of(conditions,
                             [&](const Json& each) { return each.at("comparison") == comparison; });
}

std::vector<Term> Keys(const Json& join, const char* side, const Step& step, const Steps& steps) {
  std::vector<Term> keys;
  for (const Json& each : Conditions(join))
    keys.push_back(Translate(each.at(side), steps.Over(step.columns)));
  return keys;
}

std::vector<std::string> Matches(const Json& join, const std::vector<Term>& left,
                                 const std::vector<Term>& right) {
  std::vector<std::string> parts;
  for (size_t i = 0; i < left.size(); ++i) {
    const std::string comparison = join.at("conditions").at(i).at("comparison");
    // Trino joins by hash only on a plain equality.
    if (comparison == kNotDistinct) parts.push_back(HashOf({left[i]}) + " = " + HashOf({right[i]}));
    parts.push_back(comparison == kEqual && !left[i].type.nested()
                        ? left[i].sql + " = " + right[i].sql
                        : Comparison(comparison, left[i], right[i]));
  }
  return parts;
}

Step AtMostOneMatch(const Json& join, Step right, Steps& steps) {
  const std::string count =
      Fill("count(*) OVER (PARTITION BY {*})", Keys(join, "right", right, steps));
  const std::vector<Term> matches = steps.Extend(right, {{count, {"BIGINT"}}});
  return steps.Where(right,
                     Fill("IF({0} > 1, fail('a subquery gave more than one row'), true)", matches));
}

// Adds a column to `left`: whether its row has a match, with the NULLs of SQL's IN.
Term Found(const Json& join, Step& left, const Step& right, Steps& steps) {
  const auto add = [&](const std::string& sql) {
    return steps.Extend(left, {{sql, {"BOOLEAN"}}})[0];
  };
  const std::vector<Term> ours = Keys(join, "left", left, steps);
  const std::vector<Term> theirs = Keys(join, "right", right, steps);
  if (ours.size() == 1 && OnlyCompares(join, kEqual)) {
    const std::string in =
        fmt::format("{} IN (SELECT {} FROM {})", ours[0].sql, theirs[0].sql, right.name);
    return join.at("type") == "LOGICAL_DELIM_JOIN" ? add(in)
                                                   : steps.ExtendEarly(left, {in, {"BOOLEAN"}});
  }
  if (OnlyCompares(join, kNotDistinct)) {
    const Step keys = steps.Select("SELECT DISTINCT", Both(theirs, {{"true", {"BOOLEAN"}}}),
                                   "FROM " + right.name);
    left.name = steps.Add(fmt::format("SELECT * FROM {} LEFT JOIN {} ON {}", left.name, keys.name,
                                      Join(Matches(join, ours, keys.columns), " AND ")));
    return add(keys.columns.back().sql + " IS NOT NULL");
  }
  const std::string condition = JoinCondition(join, left, right, steps);
  const std::string exists = "EXISTS (SELECT 1 FROM " + right.name + " WHERE ";
  if (join.at("join_type") != "MARK") return add(exists + condition + ")");
  return add(
      fmt::format("CASE WHEN {0}{1}) THEN true WHEN {0}({1}) IS NULL) THEN NULL ELSE false END",
                  exists, condition));
}

}  // namespace

Step TranslateJoin(const Json& join, Step left, Step right, Steps& steps) {
  const std::string type = join.value("join_type", "INNER");
  if (type == "SEMI" || type == "ANTI" || type == "MARK") {
    const Term found = Found(join, left, right, steps);
    if (type == "MARK") return {left.name, Both(left.columns, {found})};
    return steps.Where(left, found.sql + (type == "SEMI" ? "" : " IS DISTINCT FROM true"));
  }
  if (!HasName({"INNER", "LEFT", "RIGHT", "FULL", "OUTER", "SINGLE"}, type)) {
    throw NoTranslation("a join of type " + type);
  }
  const std::string condition = JoinCondition(join, left, right, steps);
  if (type == "SINGLE") right = AtMostOneMatch(join, right, steps);
  const std::string kind = type == "SINGLE" ? "LEFT" : ReplaceAll(type, "OUTER", "FULL");
  return {steps.Add(fmt::format("SELECT * FROM {} {} JOIN {} ON {}", left.name, kind, right.name,
                                condition)),
          Both(left.columns, right.columns)};
}

std::string JoinCondition(const Json& join, const Step& left, const Step& right,
                          const Steps& steps) {
  std::vector<std::string> parts =
      Matches(join, Keys(join, "left", left, steps), Keys(join, "right", right, steps));
  for (const char* key : {"condition", "predicate"}) {
    if (!join.contains(key) || !join[key].is_object()) continue;
    parts.push_back(Translate(join[key], steps.Over(Both(left.columns, right.columns))).sql);
  }
  return parts.empty() ? "true" : Join(parts, " AND ");
}

}  // namespace cupel::trino
