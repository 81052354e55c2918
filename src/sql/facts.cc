#include "sql/facts.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/text.h"
#include "sql/sql_tree.h"

namespace cupel {
namespace {

using duck::TextOf;
using Names = std::set<std::string, std::less<>>;

// DuckDB takes a fifth of a second to list its functions, so these lists are our own. A test holds
// them against DuckDB's.
constexpr std::string_view kAggregates =
    "any_value approx_count_distinct approx_quantile approx_top_k arbitrary arg_max arg_max_null "
    "arg_max_nulls_last arg_min arg_min_null arg_min_nulls_last argmax argmin array_agg avg "
    "bit_and bit_or bit_xor bitstring_agg bool_and bool_or corr count count_if count_star countif "
    "covar_pop covar_samp cume_dist dense_rank entropy favg fill first first_value fsum geomean "
    "geometric_mean group_concat histogram histogram_exact json_group_array json_group_object "
    "json_group_structure kahan_sum kurtosis kurtosis_pop lag last last_value lead list listagg "
    "mad max max_by mean median min min_by mode nth_value ntile percent_rank product quantile "
    "quantile_cont quantile_disc rank rank_dense regr_avgx regr_avgy regr_count regr_intercept "
    "regr_r2 regr_slope regr_sxx regr_sxy regr_syy reservoir_quantile row_number sem skewness "
    "stddev stddev_pop stddev_samp string_agg sum sum_no_overflow sumkahan var_pop var_samp "
    "variance wavg weighted_avg";
constexpr std::string_view kVolatile =
    "ago current_connection_id current_database current_date current_localtime "
    "current_localtimestamp current_query current_query_id current_schema current_schemas "
    "current_transaction_id currval error gen_random_uuid get_current_time get_current_timestamp "
    "in_search_path nextval now random setseed sleep_ms stats today transaction_timestamp "
    "txid_current uuid uuidv4 uuidv7 write_log";
// These parse as columns.
constexpr std::string_view kClockWords =
    "current_date current_time current_timestamp localtime localtimestamp";

Names NamesIn(std::string_view list) {
  const std::vector<std::string> names = Split(list, ' ');
  return {names.begin(), names.end()};
}

Json Canonical(const Json& node) {
  if (!node.is_structured()) return node;
  Json result = node.is_array() ? Json::array() : Json::object();
  for (const auto& [key, child] : node.items()) {
    if (node.is_array()) {
      result.push_back(Canonical(child));
    } else if (key == "column_names") {
      result[key] = Lower(child.dump());
    } else if (key != "query_location" && key != "alias") {
      result[key] = Canonical(child);
    }
  }
  return result;
}

void InlineInto(Json& tree, std::map<std::string, Json> known) {
  if (!tree.is_structured()) return;
  if (TextOf(tree, "type") == "BASE_TABLE" && TextOf(tree, "schema_name").empty()) {
    const std::string name = TextOf(tree, "table_name");
    const auto found = known.find(Lower(name));
    if (found == known.end()) return;
    const Json& renames = tree.at("column_name_alias");
    tree = Json{{"type", "SUBQUERY"},
                {"alias", TextOf(tree, "alias").empty() ? name : TextOf(tree, "alias")},
                {"sample", tree.at("sample")},
                {"subquery", found->second.at("query")},
                {"column_name_alias", renames.empty() ? found->second.at("aliases") : renames}};
    return;
  }
  if (tree.is_object() && tree.contains("cte_map")) {
    Json recursive = Json::array();
    for (Json& entry : tree["cte_map"]["map"]) {
      const std::string name = Lower(TextOf(entry, "key"));
      const bool recurs = TextOf(entry["value"]["query"]["node"], "type") == "RECURSIVE_CTE_NODE";
      if (recurs) known.erase(name);
      InlineInto(entry["value"]["query"], known);
      if (recurs) {
        recursive.push_back(entry);
      } else {
        known[name] = entry["value"];
      }
    }
    tree["cte_map"]["map"] = std::move(recursive);
  }
  for (auto& [key, child] : tree.items()) {
    if (key != "cte_map" && child.is_structured()) InlineInto(child, known);
  }
}

}  // namespace

bool IsClass(const Json& node, std::string_view name) { return TextOf(node, "class") == name; }

std::string FunctionName(const Json& node) {
  return IsClass(node, "FUNCTION") ? Lower(TextOf(node, "function_name")) : std::string();
}

std::vector<std::string> ReferenceParts(const Json& node) {
  if (!IsClass(node, "COLUMN_REF")) return {};
  return node.at("column_names").get<std::vector<std::string>>();
}

Json Reference(const std::string& column) {
  return {{"class", "COLUMN_REF"},
          {"type", "COLUMN_REF"},
          {"alias", ""},
          {"column_names", Json::array({column})}};
}

Json Call(const std::string& function, Json arguments) {
  return {{"class", "FUNCTION"},
          {"type", "FUNCTION"},
          {"function_name", function},
          {"children", std::move(arguments)},
          {"order_bys", {{"type", "ORDER_MODIFIER"}, {"orders", Json::array()}}}};
}

std::string ItemName(const Json& item) {
  std::string alias = TextOf(item, "alias");
  return alias.empty() && IsClass(item, "COLUMN_REF") ? ReferenceParts(item).back() : alias;
}

const Json* FindOutsideSubqueries(const Json& tree, const std::function<bool(const Json&)>& test) {
  if (!tree.is_structured()) return nullptr;
  if (tree.is_object() && test(tree)) return &tree;
  for (auto child = tree.begin(); child != tree.end(); ++child) {
    if (tree.is_object() && child.key() == "subquery") continue;
    if (const Json* found = FindOutsideSubqueries(*child, test)) return found;
  }
  return nullptr;
}

void Rewrite(Json& tree, const std::function<bool(Json&)>& change) {
  if (!tree.is_structured() || (tree.is_object() && change(tree))) return;
  for (Json& child : tree) Rewrite(child, change);
}

bool IsAggregateFunction(std::string_view name) {
  static const Names names = NamesIn(kAggregates);
  return names.contains(name);
}

bool HasAggregate(const Json& expression) {
  return FindOutsideSubqueries(expression, [](const Json& node) {
           return IsAggregateFunction(FunctionName(node));
         }) != nullptr;
}

bool HasWindow(const Json& expression) {
  return FindOutsideSubqueries(expression,
                               [](const Json& node) { return IsClass(node, "WINDOW"); }) != nullptr;
}

bool HasUnnest(const Json& expression) {
  return FindOutsideSubqueries(expression, [](const Json& node) {
           return HasName({"unnest", "unlist", "generate_subscripts", "regexp_split_to_table"},
                          FunctionName(node));
         }) != nullptr;
}

bool HasSubquery(const Json& tree) {
  return FindOutsideSubqueries(tree, [](const Json& node) { return IsClass(node, "SUBQUERY"); }) !=
         nullptr;
}

bool IsVolatileFunction(std::string_view name) {
  static const Names names = NamesIn(kVolatile);
  return names.contains(name);
}

std::string VolatileCall(const Json& tree) {
  static const Names clock_words = NamesIn(kClockWords);
  std::string found;
  duck::Walk(tree, [&](const Json& node) {
    if (!found.empty()) return;
    const std::string function = FunctionName(node);
    const std::vector<std::string> parts = ReferenceParts(node);
    // With one argument, age() measures from today.
    if (IsVolatileFunction(function) || (function == "age" && node.at("children").size() == 1)) {
      found = function;
    } else if (parts.size() == 1 && clock_words.contains(Lower(parts[0]))) {
      found = Lower(parts[0]);
    }
  });
  return found;
}

std::vector<std::string> NamesMentioned(const Json& tree) {
  std::vector<std::string> names;
  duck::Walk(tree, [&](const Json& node) {
    for (std::string& part : ReferenceParts(node)) {
      if (!HasName(names, part)) names.push_back(std::move(part));
    }
  });
  return names;
}

bool SameExpression(const Json& a, const Json& b) { return Canonical(a) == Canonical(b); }

Json InlineCommonTables(Json query) {
  InlineInto(query, {});
  return query;
}

}  // namespace cupel
