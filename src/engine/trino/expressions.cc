#include "engine/trino/expressions.h"

#include <fmt/format.h>

#include <map>

#include "base/text.h"
#include "engine/trino/casts.h"

namespace cupel::trino {
namespace {

using bound::Expr;
using bound::Op;

// DuckDB takes NaN for the greatest number and equal to itself; to Trino it is neither.
std::string CompareFloating(const std::string& op, const Term& a, const Term& b) {
  if (op[0] == '<' && op != "<>") return CompareFloating(">" + op.substr(1), b, a);
  const std::string plain = fmt::format("{} {} {}", a.sql, op, b.sql);
  if (a.constant || (b.constant && op[0] != '>')) return "(" + plain + ")";
  if (b.constant) return fmt::format("({} OR is_nan({}))", plain, a.sql);
  if (op == "<>") return "(NOT " + CompareFloating("=", a, b) + ")";
  std::string_view nan = "is_nan({0}) AND is_nan({1})";
  if (op == ">") nan = "is_nan({0}) AND NOT is_nan({1})";
  if (op == ">=") nan = "is_nan({0}) AND {1} = {1} OR is_nan({0}) AND is_nan({1})";
  return fmt::format("({} OR {})", plain, Fill(nan, {a, b}));
}

std::string Case(const std::vector<Term>& terms) {
  std::string sql = "CASE";
  for (size_t i = 0; i + 1 < terms.size(); i += 2) {
    sql += fmt::format(" WHEN {} THEN {}", terms[i].sql, terms[i + 1].sql);
  }
  return fmt::format("({} ELSE {} END)", sql, terms.back().sql);
}

std::string Operator(Op op, const std::vector<Term>& terms) {
  if (op == Op::kAnd || op == Op::kOr) {
    std::vector<std::string> parts;
    parts.reserve(terms.size());
    for (const Term& term : terms) parts.push_back(term.sql);
    return "(" + Join(parts, op == Op::kAnd ? " AND " : " OR ") + ")";
  }
  if (op == Op::kIn || op == Op::kNotIn) {
    return fmt::format("({} {} ({}))", terms[0].sql, op == Op::kIn ? "IN" : "NOT IN",
                       Fill("{*}", {terms.begin() + 1, terms.end()}));
  }
  static const std::map<Op, std::string> kPatterns = {{Op::kNot, "(NOT {0})"},
                                                      {Op::kIsNull, "({0} IS NULL)"},
                                                      {Op::kIsNotNull, "({0} IS NOT NULL)"},
                                                      {Op::kCoalesce, "coalesce({*}, NULL)"},
                                                      {Op::kTry, "TRY({0})"}};
  const auto pattern = kPatterns.find(op);
  return pattern == kPatterns.end() ? Comparison(op, terms.at(0), terms.at(1))
                                    : Fill(pattern->second, terms);
}

Term TryCast(const Term& input, const bound::Type& to, duck::Session& session) {
  Term cast = Cast(input, to, session);
  if (cast.constant) return cast;
  // Only the cast may fail quietly, not what it is given.
  const Term value{fmt::format("value{}", input.sql.size()), input.type};
  const bool plain = input.sql.find('(') == std::string::npos;
  cast.sql = plain ? "TRY(" + cast.sql + ")"
                   : fmt::format("transform(ARRAY[{}], {} -> TRY({}))[1]", input.sql, value.sql,
                                 Cast(value, to, session).sql);
  return cast;
}

}  // namespace

Term Translate(const Expr& expression, const Scope& scope) {
  // COLLATE shows only in the type of a mention, so even a column's is checked.
  const bound::Type type = HeldAs(expression.type);
  switch (expression.kind) {
    case Expr::Kind::kColumn:
      return scope.columns.at(expression.column);
    case Expr::Kind::kLambdaSlot:
      return scope.slots.at(expression.column.index);
    case Expr::Kind::kConstant:
      return Constant(expression.literal);
    case Expr::Kind::kCast: {
      const Term input = Translate(expression.args.at(0), scope);
      return expression.try_cast ? TryCast(input, type, scope.session)
                                 : Cast(input, type, scope.session);
    }
    case Expr::Kind::kOperator:
      return {Operator(expression.op, TranslateAll(expression.args, scope)), type};
    case Expr::Kind::kCase:
      return {Case(TranslateAll(expression.args, scope)), type};
    case Expr::Kind::kFunction:
      return ScalarFunction(expression, scope);
    case Expr::Kind::kAggregate:
      return Aggregate(expression, scope);
    case Expr::Kind::kWindow:
      return WindowFunction(expression, scope);
    case Expr::Kind::kOpaque:
      break;
  }
  throw NoTranslation(expression.name);
}

std::vector<Term> TranslateAll(const std::vector<Expr>& expressions, const Scope& scope) {
  std::vector<Term> terms;
  terms.reserve(expressions.size());
  for (const Expr& expression : expressions) terms.push_back(Translate(expression, scope));
  return terms;
}

std::string Comparison(Op comparison, const Term& left, const Term& right) {
  static const std::map<Op, std::string> kOperators = {{Op::kEqual, "="},
                                                       {Op::kNotEqual, "<>"},
                                                       {Op::kLess, "<"},
                                                       {Op::kGreater, ">"},
                                                       {Op::kLessOrEqual, "<="},
                                                       {Op::kGreaterOrEqual, ">="},
                                                       {Op::kDistinct, "IS DISTINCT FROM"},
                                                       {Op::kNotDistinct, "IS NOT DISTINCT FROM"}};
  const std::string& op = kOperators.at(comparison);
  if (left.type.floating() && op[0] != 'I') return CompareFloating(op, left, right);
  if (left.type.nested() && (op == "=" || op == "<>")) {
    // NULLs within nested values equal each other.
    return Fill("IF({0} IS NOT NULL AND {1} IS NOT NULL, {0} IS {2}DISTINCT FROM {1})",
                {left, right, {op == "=" ? "NOT " : ""}});
  }
  return fmt::format("({} {} {})", left.sql, op, right.sql);
}

std::vector<SortKey> SortKeys(const std::vector<bound::Ordering>& order, const Scope& scope) {
  std::vector<SortKey> keys;
  keys.reserve(order.size());
  for (const bound::Ordering& term : order) {
    keys.push_back(
        {Translate(term.value, scope), fmt::format("{}{}", term.descending ? " DESC" : "",
                                                   term.nulls_first ? " NULLS FIRST" : "")});
  }
  return keys;
}

std::string OrderBy(const std::vector<SortKey>& keys) {
  std::string sql;
  for (const SortKey& key : keys) {
    sql += (sql.empty() ? " ORDER BY " : ", ") + key.value.sql + key.direction;
  }
  return sql;
}

}  // namespace cupel::trino
