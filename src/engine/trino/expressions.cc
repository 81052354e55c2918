#include "engine/trino/expressions.h"

#include <fmt/format.h>

#include <map>

#include "base/json.h"
#include "base/text.h"
#include "engine/trino/casts.h"

namespace cupel::trino {
namespace {

Term Boolean(std::string sql) { return {std::move(sql), {"BOOLEAN"}}; }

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

Term Case(const Json& node, const Scope& scope) {
  const TermType type = ReadType(node.at("return_type"));
  std::string sql = "CASE";
  for (const Json& check : node.at("case_checks")) {
    sql += fmt::format(" WHEN {} THEN {}", Translate(check.at("when_expr"), scope).sql,
                       Translate(check.at("then_expr"), scope).sql);
  }
  return {fmt::format("({} ELSE {} END)", sql, Translate(node.at("else_expr"), scope).sql), type};
}

Term Between(const Json& node, const Scope& scope) {
  const Term input = Translate(node.at("input"), scope);
  const std::string above = node.value("lower_inclusive", true) ? "OREQUALTO" : "";
  const std::string below = node.value("upper_inclusive", true) ? "OREQUALTO" : "";
  return Boolean(fmt::format(
      "({} AND {})",
      Comparison("COMPARE_GREATERTHAN" + above, input, Translate(node.at("lower"), scope)),
      Comparison("COMPARE_LESSTHAN" + below, input, Translate(node.at("upper"), scope))));
}

Term Operator(const Json& node, const Scope& scope) {
  const std::string kind = node.at("type");
  const std::vector<Term> terms = TranslateAll(node.at("children"), scope);
  if (kind.starts_with("CONJUNCTION_")) {
    std::vector<std::string> parts;
    parts.reserve(terms.size());
    for (const Term& term : terms) parts.push_back(term.sql);
    return Boolean("(" + Join(parts, kind == "CONJUNCTION_AND" ? " AND " : " OR ") + ")");
  }
  if (kind == "COMPARE_IN" || kind == "COMPARE_NOT_IN") {
    return Boolean(fmt::format("({} {} ({}))", terms[0].sql, kind == "COMPARE_IN" ? "IN" : "NOT IN",
                               Fill("{*}", {terms.begin() + 1, terms.end()})));
  }
  static const std::map<std::string, std::string> kPatterns = {
      {"OPERATOR_NOT", "(NOT {0})"},
      {"OPERATOR_IS_NULL", "({0} IS NULL)"},
      {"OPERATOR_IS_NOT_NULL", "({0} IS NOT NULL)"},
      {"OPERATOR_COALESCE", "coalesce({*}, NULL)"},
      {"OPERATOR_TRY", "TRY({0})"}};
  const auto pattern = kPatterns.find(kind);
  if (pattern == kPatterns.end()) throw NoTranslation(kind);
  return {Fill(pattern->second, terms), ReadType(node.at("return_type"))};
}

}  // namespace

Term Translate(const Json& expression, const Scope& scope) {
  const std::string kind = expression.at("expression_class");
  const auto child = [&](const char* key) { return Translate(expression.at(key), scope); };
  if (kind == "BOUND_REF") return scope.inputs.at(expression.at("index"));
  // The input of a table function is left unresolved. It has a single table under it.
  if (kind == "BOUND_COLUMN_REF") return scope.inputs.at(expression["binding"]["column_index"]);
  if (kind == "BOUND_CONSTANT") return Constant(expression.at("value"));
  if (kind == "BOUND_FUNCTION") return ScalarFunction(expression, scope);
  if (kind == "BOUND_CASE") return Case(expression, scope);
  if (kind == "BOUND_BETWEEN") return Between(expression, scope);
  if (kind == "BOUND_OPERATOR" || kind == "BOUND_CONJUNCTION") return Operator(expression, scope);
  if (kind == "BOUND_COMPARISON") {
    return Boolean(Comparison(expression.at("type"), child("left"), child("right")));
  }
  if (kind != "BOUND_CAST") throw NoTranslation(kind);
  const Term input = child("child");
  Term cast = Cast(input, ReadType(expression.at("return_type")), scope.session);
  if (!expression.value("try_cast", false) || cast.constant) return cast;
  // Only the cast may fail quietly, not what it is given.
  const Term value{fmt::format("value{}", input.sql.size()), input.type};
  const bool plain = input.sql.find('(') == std::string::npos;
  cast.sql = plain ? "TRY(" + cast.sql + ")"
                   : fmt::format("transform(ARRAY[{}], {} -> TRY({}))[1]", input.sql, value.sql,
                                 Cast(value, cast.type, scope.session).sql);
  return cast;
}

std::vector<Term> TranslateAll(const Json& expressions, const Scope& scope) {
  std::vector<Term> terms;
  for (const Json& expression : expressions) terms.push_back(Translate(expression, scope));
  return terms;
}

std::string Comparison(const std::string& comparison, const Term& left, const Term& right) {
  static const std::map<std::string, std::string> kOperators = {
      {"COMPARE_EQUAL", "="},
      {"COMPARE_NOTEQUAL", "<>"},
      {"COMPARE_LESSTHAN", "<"},
      {"COMPARE_GREATERTHAN", ">"},
      {"COMPARE_LESSTHANOREQUALTO", "<="},
      {"COMPARE_GREATERTHANOREQUALTO", ">="},
      {"COMPARE_DISTINCT_FROM", "IS DISTINCT FROM"},
      {"COMPARE_NOT_DISTINCT_FROM", "IS NOT DISTINCT FROM"}};
  const auto found = kOperators.find(comparison);
  if (found == kOperators.end()) throw NoTranslation(comparison);
  const std::string& op = found->second;
  if (left.type.floating() && op[0] != 'I') return CompareFloating(op, left, right);
  if (left.type.nested() && (op == "=" || op == "<>")) {
    // NULLs within nested values equal each other.
    return Fill("IF({0} IS NOT NULL AND {1} IS NOT NULL, {0} IS {2}DISTINCT FROM {1})",
                {left, right, {op == "=" ? "NOT " : ""}});
  }
  return fmt::format("({} {} {})", left.sql, op, right.sql);
}

std::string Ordering(const Json& orders, const Scope& scope) {
  std::vector<std::string> items;
  for (const Json& order : orders) {
    const std::string nulls = order.at("null_order");
    items.push_back(fmt::format("{}{}{}", Translate(order.at("expression"), scope).sql,
                                order.at("type") == "DESCENDING" ? " DESC" : "",
                                nulls.ends_with("FIRST") ? " NULLS FIRST" : ""));
  }
  return Join(items, ", ");
}

}  // namespace cupel::trino
