#include "engine/trino/joins.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/text.h"

namespace cupel::trino {
namespace {

using bound::Op;
using Kind = bound::Join::Kind;

constexpr size_t kLeft = 0;
constexpr size_t kRight = 1;

// Whether all that the join asks is this comparison, between a key of each side.
bool OnlyCompares(const bound::Join& join, Op comparison) {
  return !join.comparisons.empty() && !join.condition &&
         std::ranges::all_of(join.comparisons,
                             [&](const bound::Expr& each) { return each.op == comparison; });
}

std::vector<Term> Keys(const bound::Join& join, size_t side, const Scope& scope) {
  std::vector<Term> keys;
  keys.reserve(join.comparisons.size());
  for (const bound::Expr& each : join.comparisons)
    keys.push_back(Translate(each.args[side], scope));
  return keys;
}

std::vector<std::string> Matches(const bound::Join& join, const std::vector<Term>& left,
                                 const std::vector<Term>& right) {
  std::vector<std::string> parts;
  for (size_t i = 0; i < left.size(); ++i) {
    const Op comparison = join.comparisons[i].op;
    // Trino joins by hash only on a plain equality.
    if (comparison == Op::kNotDistinct)
      parts.push_back(HashOf({left[i]}) + " = " + HashOf({right[i]}));
    parts.push_back(comparison == Op::kEqual && !left[i].type.nested()
                        ? left[i].sql + " = " + right[i].sql
                        : Comparison(comparison, left[i], right[i]));
  }
  return parts;
}

Step AtMostOneMatch(const bound::Join& join, Step right, Steps& steps) {
  const std::string count =
      Fill("count(*) OVER (PARTITION BY {*})", Keys(join, kRight, steps.scope()));
  const std::vector<Term> matches = steps.Extend(right, {{count, {"BIGINT"}}});
  return steps.Where(right,
                     Fill("IF({0} > 1, fail('a subquery gave more than one row'), true)", matches));
}

// Adds a column to `left`: whether its row has a match, with the NULLs of SQL's IN.
Term Found(const bound::Join& join, Step& left, const Step& right, Steps& steps) {
  const auto add = [&](const std::string& sql) {
    return steps.Extend(left, {{sql, {"BOOLEAN"}}})[0];
  };
  const std::vector<Term> ours = Keys(join, kLeft, steps.scope());
  const std::vector<Term> theirs = Keys(join, kRight, steps.scope());
  if (ours.size() == 1 && OnlyCompares(join, Op::kEqual)) {
    const std::string in =
        fmt::format("{} IN (SELECT {} FROM {})", ours[0].sql, theirs[0].sql, right.name);
    return join.correlated ? add(in) : steps.ExtendEarly(left, {in, {"BOOLEAN"}});
  }
  if (OnlyCompares(join, Op::kNotDistinct)) {
    const Step keys = steps.Select("SELECT DISTINCT", Both(theirs, {{"true", {"BOOLEAN"}}}),
                                   "FROM " + right.name);
    left.name = steps.Add(fmt::format("SELECT * FROM {} LEFT JOIN {} ON {}", left.name, keys.name,
                                      Join(Matches(join, ours, keys.columns), " AND ")));
    return add(keys.columns.back().sql + " IS NOT NULL");
  }
  const std::string condition = JoinCondition(join, steps.scope());
  const std::string exists = "EXISTS (SELECT 1 FROM " + right.name + " WHERE ";
  if (join.kind != Kind::kMark) return add(exists + condition + ")");
  return add(
      fmt::format("CASE WHEN {0}{1}) THEN true WHEN {0}({1}) IS NULL) THEN NULL ELSE false END",
                  exists, condition));
}

}  // namespace

Step TranslateJoin(const bound::Join& join, Step left, Step right, Steps& steps) {
  if (join.kind == Kind::kSemi || join.kind == Kind::kAnti || join.kind == Kind::kMark) {
    const Term found = Found(join, left, right, steps);
    if (join.kind == Kind::kMark) return {left.name, Both(left.columns, {found})};
    return steps.Where(left,
                       found.sql + (join.kind == Kind::kSemi ? "" : " IS DISTINCT FROM true"));
  }
  static const std::map<Kind, std::string> kWords = {{Kind::kInner, "INNER"},
                                                     {Kind::kLeft, "LEFT"},
                                                     {Kind::kRight, "RIGHT"},
                                                     {Kind::kFull, "FULL"},
                                                     {Kind::kSingle, "LEFT"}};
  const std::string condition = JoinCondition(join, steps.scope());
  if (join.kind == Kind::kSingle) right = AtMostOneMatch(join, right, steps);
  return {steps.Add(fmt::format("SELECT * FROM {} {} JOIN {} ON {}", left.name,
                                kWords.at(join.kind), right.name, condition)),
          Both(left.columns, right.columns)};
}

std::string JoinCondition(const bound::Join& join, const Scope& scope) {
  std::vector<std::string> parts =
      Matches(join, Keys(join, kLeft, scope), Keys(join, kRight, scope));
  if (join.condition) parts.push_back(Translate(*join.condition, scope).sql);
  return parts.empty() ? "true" : Join(parts, " AND ");
}

}  // namespace cupel::trino
