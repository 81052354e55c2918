// Aggregates, over groups or over windows, and the other window functions.
#include <fmt/format.h>

#include <map>

#include "base/quote.h"
#include "base/text.h"
#include "engine/trino/casts.h"
#include "engine/trino/expressions.h"

namespace cupel::trino {
namespace {

using bound::Expr;
using bound::FrameEdge;

// One DuckDB aggregate, which may take several of Trino's. Each gets its DISTINCT, FILTER and OVER.
struct Call {
  std::string name;
  std::vector<Term> arguments;
  const bound::CallOptions& options;
  std::string order;
  std::string filter;
  std::string over;

  std::string Of(std::string_view function, std::string_view pattern, bool ordered = false) const {
    return fmt::format("{}({}{}{}){}{}", function, options.distinct ? "DISTINCT " : "",
                       Fill(pattern, arguments), ordered ? order : "",
                       filter.empty() ? "" : " FILTER (WHERE " + filter + ")", over);
  }
  std::string Values() const {
    return "filter(" + Of("array_agg", "{0}", true) + ", each -> each IS NOT NULL)";
  }
};

// Trino has only approximate quantiles, so a group's values are sorted in memory.
std::string Quantile(const Call& call, const bound::Type& result) {
  if (result.list() || call.options.descending) {
    throw NoTranslation(call.name + "() of a list of fractions, or in descending order");
  }
  const bool continuous =
      call.name == "quantile_cont" || (call.name == "median" && result.numeric());
  if (continuous && !result.numeric()) throw NoTranslation(call.name + "() of " + result.id);
  const std::string fraction = Constant(call.options.quantiles.at(0)).sql;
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

std::string AggregateSql(const Call& call, const bound::Type& result) {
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
  const bound::Type& type = call.arguments[0].type;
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
                       QuoteText(call.options.separator));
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

// `unbounded` is the way in which an edge with no bound lies.
std::string EdgeSql(const FrameEdge& edge, const std::string& unbounded, const Scope& scope) {
  if (edge.kind == FrameEdge::Kind::kUnbounded) return "UNBOUNDED " + unbounded;
  if (edge.kind == FrameEdge::Kind::kCurrentRow) return "CURRENT ROW";
  const char* way = edge.kind == FrameEdge::Kind::kPreceding ? " PRECEDING" : " FOLLOWING";
  const Expr* offset = &edge.offset.value();
  if (edge.unit != FrameEdge::Unit::kRange) return Translate(*offset, scope).sql + way;
  // DuckDB has bound it as the sort key plus or minus the distance.
  if (offset->kind == Expr::Kind::kCast) offset = &offset->args.at(0);
  if (offset->args.size() != 2) throw NoTranslation("this bound of a RANGE");
  const Term distance = Translate(offset->args[1], scope);
  if (distance.type.id != "INTERVAL") return distance.sql + way;
  return fmt::format("(INTERVAL '0.001' SECOND * ({} / 1000)){}", distance.sql, way);
}

std::string Over(const bound::CallOptions& options, bool framed, const Scope& scope) {
  if (options.excludes || options.distinct || !options.argument_order.empty()) {
    throw NoTranslation("a window function with EXCLUDE, DISTINCT or an ORDER BY of its own");
  }
  std::string clauses;
  if (!options.partition_by.empty()) {
    clauses = Fill("PARTITION BY {*}", TranslateAll(options.partition_by, scope));
  }
  clauses += OrderBy(SortKeys(options.order_by, scope));
  if (framed) {
    const bool open = options.start.kind == FrameEdge::Kind::kUnbounded;
    const FrameEdge::Unit unit = open ? options.end.unit : options.start.unit;
    std::string mode = unit == FrameEdge::Unit::kRange ? "RANGE" : "ROWS";
    if (unit == FrameEdge::Unit::kGroups) mode = "GROUPS";
    clauses +=
        fmt::format(" {} BETWEEN {} AND {}", mode, EdgeSql(options.start, "PRECEDING", scope),
                    EdgeSql(options.end, "FOLLOWING", scope));
  }
  return fmt::format(" OVER ({})", Trim(clauses));
}

Call CallOf(const Expr& call, const Scope& scope) {
  return {.name = call.name, .arguments = TranslateAll(call.args, scope), .options = *call.options};
}

std::string AggregateOverWindow(Call call, const bound::Type& result, const Scope& scope) {
  call.over = Over(call.options, true, scope);
  // Trino takes no FILTER over a window, but most aggregates pass over NULLs.
  if (const std::optional<Expr>& filter = call.options.filter) {
    if (result.list() || HasName({"first", "arbitrary", "last"}, call.name)) {
      throw NoTranslation(call.name + "() with FILTER over a window");
    }
    if (call.arguments.empty()) {
      call.name = "count";
      call.arguments.push_back({"1", {"INTEGER"}});
    }
    call.arguments[0].sql = Fill("IF({*})", {Translate(*filter, scope), call.arguments[0]});
  }
  return AggregateSql(call, result);
}

}  // namespace

Term Aggregate(const Expr& call, const Scope& scope) {
  Call read = CallOf(call, scope);
  if (read.options.filter) read.filter = Translate(*read.options.filter, scope).sql;
  read.order = OrderBy(SortKeys(read.options.argument_order, scope));
  const bound::Type type = HeldAs(call.type);
  return {As(AggregateSql(read, type), type), type};
}

Term WindowFunction(const Expr& call, const Scope& scope) {
  const bound::Type type = HeldAs(call.type);
  const std::string& name = call.name;
  if (!HasName({"row_number", "rank", "rank_dense", "percent_rank", "cume_dist", "ntile", "lag",
                "lead", "first_value", "last_value", "nth_value"},
               name)) {
    return {As(AggregateOverWindow(CallOf(call, scope), type, scope), type), type};
  }
  const bound::CallOptions& options = *call.options;
  std::vector<Term> arguments = TranslateAll(call.args, scope);
  if (name == "lead" || name == "lag") {
    arguments.push_back(options.offset ? Translate(*options.offset, scope) : Term{"1"});
    if (options.fallback) arguments.push_back(Translate(*options.fallback, scope));
  }
  const std::string sql = fmt::format(
      "{}({}){}{}", name == "rank_dense" ? "dense_rank" : name, Fill("{*}", arguments),
      options.ignore_nulls ? " IGNORE NULLS" : "", Over(options, name.ends_with("_value"), scope));
  return {As(sql, type), type};
}

}  // namespace cupel::trino
