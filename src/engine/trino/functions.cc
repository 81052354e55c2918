// Scalar functions whose translation depends on a constant, a lambda or a user's own text.
#include <fmt/format.h>

#include <algorithm>

#include "base/json.h"
#include "base/quote.h"
#include "base/text.h"
#include "engine/trino/casts.h"
#include "engine/trino/expressions.h"
#include "engine/trino/function_patterns.h"
#include "engine/trino/native_sql.h"

namespace cupel::trino {
namespace {

using bound::Expr;

const std::string& ConstantOf(const Term& term, const std::string& function) {
  if (!term.constant) throw NoTranslation(function + "() with an argument that is not a constant");
  return *term.constant;
}

std::optional<Term> NativeExpression(const Expr& call, const Scope& scope) {
  if (!call.Calls("struct_extract")) return std::nullopt;
  const Expr& packed = call.args.at(0);
  if (!packed.Calls("struct_pack") || packed.type.names.at(0) != kNativeMember) return std::nullopt;
  const std::vector<Expr>& parts = packed.args;
  size_t next = 2;
  const std::string sql =
      ReplaceColumns(ConstantOf(Translate(parts.at(0), scope), kNativeMember),
                     [&](const auto& /*name*/) { return Translate(parts.at(next++), scope).sql; });
  const bound::Type type = HeldAs(call.type);
  return Term{As("(" + sql + ")", type), type};
}

std::string Member(const std::vector<Term>& arguments) {
  const std::vector<std::string>& names = arguments[0].type.names;
  std::string place = ConstantOf(arguments[1], "struct_extract");
  if (arguments[1].type.text()) {
    const auto found =
        std::ranges::find_if(names, [&](const std::string& name) { return SameName(name, place); });
    place = std::to_string(found - names.begin() + 1);
  }
  return fmt::format("{}[{}]", arguments[0].sql, place);
}

// A lambda's body counts its parameter first, then the call's other arguments, which it captured.
std::string WithLambda(const Expr& call, std::vector<Term> arguments, const Scope& scope) {
  const std::string& name = call.name;
  if (call.options->lambda_takes_index || name.ends_with("reduce")) {
    throw NoTranslation(name + "() with a lambda of two parameters");
  }
  const Term list = arguments[0];
  arguments[0] = {fmt::format("x{}", scope.lambda_depth), list.type.members.at(0)};
  const Scope inner{scope.session, scope.columns, scope.now, arguments, scope.lambda_depth + 1};
  return fmt::format("{}({}, {} -> {})", name.ends_with("filter") ? "filter" : "transform",
                     list.sql, arguments[0].sql,
                     Translate(call.options->lambda.value(), inner).sql);
}

// What array_to_string, list_sum and their like expand to.
std::string ListAggregate(const Expr& call, const std::vector<Term>& arguments) {
  const std::string aggregate = Lower(ConstantOf(arguments.at(1), "list_aggregate"));
  const Term present{Fill("filter({0}, each -> each IS NOT NULL)", arguments)};
  if (aggregate == "count") return Fill("cardinality({0})", {present});
  if (aggregate == "min" || aggregate == "max")
    return "array_" + aggregate + Fill("({0})", {present});
  if (aggregate == "sum") {
    const bound::Type type = HeldAs(call.type);
    return fmt::format("reduce({}, {}, (total, each) -> {}, total -> total)", present.sql,
                       As("NULL", type), As("coalesce(total, 0) + each", type));
  }
  const std::optional<Expr>& inner = call.options->list_aggregate;
  if (aggregate != "string_agg" || !inner)
    throw NoTranslation("list_aggregate() with " + aggregate);
  return fmt::format("IF(cardinality({0}) > 0, array_join(transform({0}, each -> {1}), {2}))",
                     present.sql, AsText({"each", arguments[0].type.members.at(0)}),
                     QuoteText(inner->options->separator));
}

// DuckDB's \1 is Java's $1.
std::string JavaReplacement(const std::string& text) {
  std::string result;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '\\' && text[i + 1] != '\\') {
      result += '$';
    } else if (text[i] == '\\') {
      result += text.substr(i++, 2);
    } else {
      result += text[i] == '$' ? "\\$" : text.substr(i, 1);
    }
  }
  return result;
}

std::string Regexp(const std::string& name, std::vector<Term> arguments) {
  const bool replaces = name == "regexp_replace";
  const bool extracts = name.starts_with("regexp_extract");
  const size_t options_at = replaces || extracts ? 3 : 2;
  const std::string options =
      arguments.size() > options_at ? ConstantOf(arguments[options_at], name) : "";
  if (options.find_first_not_of("cgis") != std::string::npos) {
    throw NoTranslation(fmt::format("{}() with the options '{}'", name, options));
  }
  std::string before;
  std::string after;
  for (const char flag : {'i', 's'}) {
    if (options.find(flag) != std::string::npos) before += fmt::format("(?{})", flag);
  }
  std::string replacement = replaces ? JavaReplacement(ConstantOf(arguments[2], name)) : "";
  if (name == "regexp_full_match") {
    before += "\\A(?:";
    after = ")\\z";
  } else if (replaces && options.find('g') == std::string::npos) {
    // Trino replaces every match, so the first is made to take the rest of the text with it.
    before += "(?:";
    after = ")(?<rest>[\\s\\S]*)";
    replacement += "${rest}";
  }
  Term& pattern = arguments[1];
  pattern.sql = pattern.constant ? QuoteText(before + *pattern.constant + after)
                                 : fmt::format("({} || {} || {})", QuoteText(before), pattern.sql,
                                               QuoteText(after));
  if (replaces) return Fill("regexp_replace({0}, {1}, ", arguments) + QuoteText(replacement) + ")";
  if (!extracts) return Fill("regexp_like({0}, {1})", arguments);
  if (arguments.size() == 2) arguments.push_back({"0", {"INTEGER"}});
  if (!arguments[2].type.integer()) throw NoTranslation(name + "() with named groups");
  if (name == "regexp_extract_all") return Fill("regexp_extract_all({0}, {1}, {2})", arguments);
  return Fill("coalesce(regexp_extract({0}, {1}, {2}), substr({0}, 1, 0))", arguments);
}

// From any of DuckDB's spellings: a key, an index, /a/0 or $.a[0].
std::string JsonPath(const Term& term) {
  const std::string& path = ConstantOf(term, "json_extract");
  if (term.type.integer()) return "$[" + path + "]";
  if (path.find_first_of("*#") != std::string::npos || path.find("[-") != std::string::npos) {
    throw NoTranslation("the JSON path " + path);
  }
  std::string result = "$";
  const auto add = [&](const std::string& key) { result += "[" + DumpJson(Json(key)) + "]"; };
  if (path.starts_with('/')) {
    for (const std::string& key : Split(path.substr(1), '/')) add(key);
  } else if (!path.starts_with('$')) {
    add(path);
  }
  for (size_t at = 1; path.starts_with('$') && at < path.size();) {
    const bool quoted = path.compare(at, 2, ".\"") == 0;
    const size_t start = at + (quoted ? 2 : 1);
    const size_t end = std::min(path.find_first_of(quoted ? "\"" : ".[]", start), path.size());
    add(path.substr(start, end - start));
    at = quoted || path[at] == '[' ? end + 1 : end;
  }
  return result;
}

std::optional<std::string> JsonFunction(const std::string& name,
                                        const std::vector<Term>& arguments) {
  if (arguments.empty()) return std::nullopt;
  const auto at_path = [&](std::string_view pattern) {
    // Parsing first makes malformed JSON an error, as it is in DuckDB.
    const std::string document =
        arguments[0].type.id == "JSON" ? "{0}" : "IF(json_parse({0}) IS NOT NULL, {0})";
    const std::string path = arguments.size() > 1 ? JsonPath(arguments[1]) : "$";
    return Fill(pattern, {{Fill(document, arguments) + ", " + QuoteText(path)}});
  };
  if (name == "->>" || name == "json_extract_string" || name == "json_extract_path_text") {
    return at_path(
        "coalesce(json_extract_scalar({0}), nullif(json_format(json_extract({0})), 'null'))");
  }
  if (name == "json_extract" || name == "json_extract_path") {
    return at_path("json_format(json_extract({0}))");
  }
  if (name == "json_valid") {
    return Fill("IF({0} IS NOT NULL, TRY(json_parse({0})) IS NOT NULL)", arguments);
  }
  if (name == "json_exists") {
    return Fill("IF({0} IS NOT NULL, ", arguments) + at_path("json_extract({0}) IS NOT NULL)");
  }
  if (name == "json_array_length") {
    return at_path(
        "IF(json_extract({0}) IS NOT NULL, coalesce(json_array_length(json_extract({0})), 0))");
  }
  return std::nullopt;
}

// Since release 477, Trino rounds a product of over 38 digits to as few as 6 decimals. Whole
// numbers lose nothing, so such a product is made of its factors' digits.
std::optional<std::string> WideProduct(const Expr& call, const std::vector<Term>& factors) {
  if (!HasName({"*", "multiply"}, call.name) || call.type.id != "DECIMAL" || call.type.scale <= 6 ||
      factors.at(0).type.width + factors.at(1).type.width < 38) {
    return std::nullopt;
  }
  const auto digits = [](const Term& factor) {
    return fmt::format("CAST(replace(CAST({} AS varchar), '.', '') AS decimal(38,0))",
                       As(factor.sql, factor.type));
  };
  return fmt::format("(CAST({} * {} AS varchar) || 'E-{}')", digits(factors[0]), digits(factors[1]),
                     call.type.scale);
}

std::string CallSql(const Expr& call, const Scope& scope) {
  if (std::optional<std::string> sql = TimeFunction(call, scope)) return *std::move(sql);
  const std::string& name = call.name;
  const std::vector<Term> arguments = TranslateAll(call.args, scope);
  if (call.options->lambda) return WithLambda(call, arguments, scope);
  if (name.starts_with("struct_extract")) return Member(arguments);
  if (HasName({"list_aggr", "list_aggregate", "array_aggr", "array_aggregate"}, name)) {
    return ListAggregate(call, arguments);
  }
  if (HasName({"regexp_matches", "regexp_full_match", "regexp_extract", "regexp_extract_all",
               "regexp_replace"},
              name)) {
    return Regexp(name, arguments);
  }
  if (std::optional<std::string> sql = WideProduct(call, arguments)) return *std::move(sql);
  if (std::optional<std::string> sql = JsonFunction(name, arguments)) return *std::move(sql);
  if (std::optional<std::string> sql = ByPattern(name, arguments)) return *std::move(sql);
  std::vector<std::string> types;
  types.reserve(arguments.size());
  for (const Term& argument : arguments) types.push_back(argument.type.id);
  throw NoTranslation(fmt::format("{}({})", name, Join(types, ", ")));
}

}  // namespace

Term ScalarFunction(const Expr& call, const Scope& scope) {
  if (std::optional<Term> native = NativeExpression(call, scope)) return *std::move(native);
  const bound::Type type = HeldAs(call.type);
  const std::string sql = CallSql(call, scope);
  const bool exact = type.id == "BOOLEAN" || type.id == "NULL" || type.id == "VARCHAR";
  return {exact ? sql : As(sql, type), type};
}

}  // namespace cupel::trino
