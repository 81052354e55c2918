// Aggregates, over groups or over windows, and the other window functions.
#include <fmt/format.h>

#include <map>

#include "base/json.h"
#include "base/quote.h"
#include "base/text.h"
#include "engine/trino/casts.h"
#include "engine/trino/expressions.h"

namespace cupel::trino {
namespace {

// One DuckDB aggregate, which may take several of Trino's. Each gets its DISTINCT, FILTER and OVER.
struct Call {
  std::string name;
  std::vector<Term> arguments;
  Json bound;  // What DuckDB took out of the arguments.
  bool distinct = false;
  std::string order;
  std::string filter;
  std::string over;

  std::string Of(std::string_view function, std::string_view pattern, bool ordered = false) const {
    return fmt::format("{}({}{}{}){}{}", function, distinct ? "DISTINCT " : "",
                       Fill(pattern, arguments),
                       ordered && !order.empty() ? " ORDER BY " + order : "",
                       filter.empty() ? "" : " FILTER (WHERE " + filter + ")", over);
  }
  std::string Values() const {
    return "filter(" + Of("array_agg", "{0}", true) + ", each -> each IS NOT NULL)";
  }
};

// Trino has only approximate quantiles, so a group's values are sorted in memory.
std::string Quantile(const Call& call, const TermType& result) {
  const Json& quantiles = call.bound.at("quantiles");
  if (result.list() || call.bound.value("desc", false)) {
    throw NoTranslation(call.name + "() of a list of fractions, or in descending order");
  }
  const bool continuous =
      call.name == "quantile_cont" || (call.name == "median" && result.numeric());
  if (continuous && !result.numeric()) throw NoTranslation(call.name + "() of " + result.id);
  const std::string fraction = Constant(quantiles.at(0)).sql;
  if (!continuous) {
    return fmt::format(
        "transform(ARRAY[array_sort({})], v -> element_at(v, greatest(1, "
        "CAST(ceil(cardinality(v) * {}) AS bigint))))[1]",
        call.Values(), fraction);
  }
  return fmt::format(
      "transform(ARRAY[array_sort({0})], v -> transform(ARRAY[greatest(cardinality(v) - 1, 0) * "
      "CAST({1} AS double)], p -> element_at(v, CAST(floor(p) AS bigint) + 1) * (1 - p % 1) + "
      "element_at(v, CAST(ceil(p) AS bigint) + 1) * (p % 1))[1])[1]",
      call.Values(), fraction);
}

std::string Sum(const Call& call) {
  const std::string& id = call.arguments[0].type.id;
  if (id == "BOOLEAN") return call.Of("sum", "CAST({0} AS integer)");
  return call.Of("sum", id == "BIGINT" ? "CAST({0} AS decimal(19,0))" : "{0}");
}

std::string AggregateSql(const Call& call, const TermType& result) {
  static const std::map<std::string, std::string> kRenamed = {{"count", "count"},
                                                              {"min", "min"},
                                                              {"bool_and", "bool_and"},
                                                              {"bool_or", "bool_or"},
                                                              {"stddev", "stddev_samp"},
                                                              {"stddev_samp", "stddev_samp"},
                                                              {"stddev_pop", "stddev_pop"},
                                                              {"variance", "var_samp"},
                                                              {"var_samp", "var_samp"},
                                                              {"var_pop", "var_pop"},
                                                              {"corr", "corr"},
                                                              {"covar_pop", "covar_pop"},
                                                              {"covar_samp", "covar_samp"},
                                                              {"regr_slope", "regr_slope"},
                                                              {"bit_and", "bitwise_and_agg"},
                                                              {"bit_or", "bitwise_or_agg"},
                                                              {"arg_min_null", "min_by"},
                                                              {"arg_max_null", "max_by"},
                                                              {"fsum", "sum"},
                                                              {"kahan_sum", "sum"},
                                                              {"list", "array_agg"},
                                                              {"array_agg", "array_agg"}};
  const std::string& name = call.name;
  if (name == "count_star" || call.arguments.empty()) return call.Of("count", "*");
  const TermType& type = call.arguments[0].type;
  if (name == "sum") return Sum(call);
  if (name == "count_if" || name == "countif") return Sum(call);
  if ((name == "avg" || name == "mean") && type.numeric()) {
    if (type.floating()) return call.Of("avg", "{0}");
    return fmt::format("CAST({} AS double) / {}", Sum(call), call.Of("count", "{0}"));
  }
  if (name == "max" && call.arguments.size() == 1) {
    if (!type.floating()) return call.Of("max", "{0}");
    return fmt::format("IF({}, nan(), {})", call.Of("bool_or", "is_nan({0})"),
                       call.Of("max", "{0}"));
  }
  if (HasName({"arg_min", "argmin", "min_by", "arg_max", "argmax", "max_by"}, name) &&
      call.arguments.size() == 2) {
    return call.Of(name.find("min") != std::string::npos ? "min_by" : "max_by",
                   "{0}, IF({0} IS NOT NULL, {1})");
  }
  if (HasName({"first", "arbitrary", "last", "any_value"}, name)) {
    if (call.order.empty() && call.over.empty()) return call.Of("arbitrary", "{0}");  // Any row.
    const std::string all = name == "any_value" ? call.Values() : call.Of("array_agg", "{0}", true);
    return fmt::format("element_at({}, {})", all, name == "last" ? -1 : 1);
  }
  if (HasName({"string_agg", "group_concat", "listagg"}, name)) {
    return fmt::format("IF({} > 0, array_join({}, {}))", call.Of("count", "{0}"), call.Values(),
                       QuoteText(call.bound.value("separator", "")));
  }
  if (HasName({"median", "quantile", "quantile_cont", "quantile_disc"}, name)) {
    return Quantile(call, result);
  }
  const auto renamed = kRenamed.find(name);
  if (renamed == kRenamed.end() || (name == "min" && call.arguments.size() > 1)) {
    throw NoTranslation(fmt::format("the aggregate {}({})", name, type.id));
  }
  return call.Of(renamed->second, "{*}", renamed->second == "array_agg");
}

// The member's translation, or "" when there is none.
std::string Optional(const Json& node, const char* key, const Scope& scope) {
  return node.contains(key) && node[key].is_object() ? Translate(node[key], scope).sql : "";
}

std::string FrameEdge(const Json& call, const std::string& side, const Scope& scope) {
  const std::string edge = call.at(side);
  if (edge.starts_with("UNBOUNDED")) return ReplaceAll(edge, "_", " ");
  if (edge.starts_with("CURRENT_ROW")) return "CURRENT ROW";
  const Json* offset = &call.at(side + "_expr");
  std::string sql;
  if (edge.ends_with("RANGE")) {
    // DuckDB has bound it as the sort key plus or minus the offset.
    if (offset->at("expression_class") == "BOUND_CAST") offset = &offset->at("child");
    const Term distance = Translate(offset->at("children").at(1), scope);
    sql = distance.type.id == "INTERVAL"
              ? fmt::format("(INTERVAL '0.001' SECOND * ({} / 1000))", distance.sql)
              : distance.sql;
  } else {
    sql = Translate(*offset, scope).sql;
  }
  return sql + (edge.starts_with("EXPR_PRECEDING") ? " PRECEDING" : " FOLLOWING");
}

std::string Over(const Json& call, bool framed, const Scope& scope) {
  if (call.value("exclude_clause", "NO_OTHER") != "NO_OTHER" || call.value("distinct", false) ||
      !call.value("arg_orders", Json::array()).empty()) {
    throw NoTranslation("a window function with EXCLUDE, DISTINCT or an ORDER BY of its own");
  }
  std::vector<std::string> clauses;
  if (!call.at("partitions").empty()) {
    clauses.push_back(Fill("PARTITION BY {*}", TranslateAll(call.at("partitions"), scope)));
  }
  if (!call.at("orders").empty()) clauses.push_back("ORDER BY " + Ordering(call["orders"], scope));
  if (framed) {
    const std::string edges = call.value("start", "") + call.value("end", "");
    std::string mode = edges.find("RANGE") != std::string::npos ? "RANGE" : "ROWS";
    if (edges.find("GROUPS") != std::string::npos) mode = "GROUPS";
    clauses.push_back(fmt::format("{} BETWEEN {} AND {}", mode, FrameEdge(call, "start", scope),
                                  FrameEdge(call, "end", scope)));
  }
  return " OVER (" + Join(clauses, " ") + ")";
}

Call ReadCall(const Json& call, const Scope& scope) {
  return {.name = call.value("name", ""),
          .arguments = TranslateAll(call.at("children"), scope),
          .bound = call.value("function_data", Json::object())};
}

}  // namespace

Term Aggregate(const Json& call, const Scope& scope) {
  Call read = ReadCall(call, scope);
  read.distinct = call.at("aggregate_type") == "DISTINCT";
  read.filter = Optional(call, "filter", scope);
  if (call.at("order_bys").is_object())
    read.order = Ordering(call["order_bys"].at("orders"), scope);
  const TermType type = ReadType(call.at("return_type"));
  return {As(AggregateSql(read, type), type), type};
}

Term WindowFunction(const Json& call, const Scope& scope) {
  const TermType type = ReadType(call.at("return_type"));
  Call read = ReadCall(call, scope);
  const std::string name = Lower(call.value("type", "").substr(std::string_view("WINDOW_").size()));
  if (name == "aggregate") {
    read.over = Over(call, true, scope);
    // Trino takes no FILTER over a window, but most aggregates pass over NULLs.
    if (const std::string filter = Optional(call, "filters", scope); !filter.empty()) {
      if (type.list() || HasName({"first", "arbitrary", "last"}, read.name)) {
        throw NoTranslation(read.name + "() with FILTER over a window");
      }
      if (read.arguments.empty())
        read = {"count", {{"1", {"INTEGER"}}}, {}, false, "", "", read.over};
      read.arguments[0].sql = fmt::format("IF({}, {})", filter, read.arguments[0].sql);
    }
    return {As(AggregateSql(read, type), type), type};
  }
  const bool shifts = name == "lead" || name == "lag";
  if (shifts) {
    const std::string offset = Optional(call, "offset_expr", scope);
    const std::string fallback = Optional(call, "default_expr", scope);
    read.arguments.push_back({offset.empty() ? "1" : offset});
    if (!fallback.empty()) read.arguments.push_back({fallback});
  }
  const std::string sql = fmt::format("{}({}){}{}", name == "rank_dense" ? "dense_rank" : name,
                                      Fill("{*}", read.arguments),
                                      call.value("ignore_nulls", false) ? " IGNORE NULLS" : "",
                                      Over(call, name.ends_with("_value"), scope));
  return {As(sql, type), type};
}

}  // namespace cupel::trino
