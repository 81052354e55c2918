#include "engine/trino/plan.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <map>

#include "base/json.h"
#include "base/text.h"
#include "engine/duckdb/sql_tree.h"
#include "engine/trino/casts.h"
#include "engine/trino/expressions.h"

namespace cupel::trino {
namespace {

// An operator's result. Column names are unique in the whole query, so most steps are `SELECT *`
// plus what they add: that keeps sort keys within reach, and Trino prunes what is not used.
struct Step {
  std::string name;
  std::vector<Term> columns;
  std::string order;
};

std::vector<Term> Both(std::vector<Term> left, const std::vector<Term>& right) {
  left.insert(left.end(), right.begin(), right.end());
  return left;
}

// Whether a lateral subquery only unnests, computes and filters, row by row.
bool IsRowByRow(const Json& node) {
  if (node.at("type") == "LOGICAL_DELIM_GET") return true;
  return HasName({"LOGICAL_PROJECTION", "LOGICAL_FILTER", "LOGICAL_UNNEST", "LOGICAL_GET"},
                 node.value("type", "")) &&
         node.at("children").size() == 1 && IsRowByRow(node["children"][0]);
}

class Translator {
 public:
  Translator(duck::Session& session, const std::function<Source(const std::string&)>& source_of)
      : session_(session), source_of_(source_of) {}

  Translation Finish(const Json& plan) {
    Step last = Visit(plan);
    return {"WITH\n" + Join(steps_, ",\n"), last.name, std::move(last.columns), last.order};
  }

 private:
  Step Visit(const Json& node) {
    static const std::map<std::string, Step (Translator::*)(const Json&)> kOperators = {
        {"GET", &Translator::Get},
        {"DUMMY_SCAN", &Translator::OneRow},
        {"EXPRESSION_GET", &Translator::Values},
        {"PROJECTION", &Translator::Projection},
        {"FILTER", &Translator::Filter},
        {"AGGREGATE_AND_GROUP_BY", &Translator::Group},
        {"WINDOW", &Translator::Window},
        {"UNNEST", &Translator::Unnest},
        {"ORDER_BY", &Translator::Order},
        {"LIMIT", &Translator::Limit},
        {"DISTINCT", &Translator::Distinct},
        {"UNION", &Translator::SetOperation},
        {"EXCEPT", &Translator::SetOperation},
        {"INTERSECT", &Translator::SetOperation},
        {"CROSS_PRODUCT", &Translator::JoinOf},
        {"COMPARISON_JOIN", &Translator::JoinOf},
        {"ANY_JOIN", &Translator::JoinOf},
        {"DELIM_JOIN", &Translator::JoinOf},
        {"DELIM_GET", &Translator::Correlated},
        {"MATERIALIZED_CTE", &Translator::With},
        {"CTE_REF", &Translator::CteRef}};
    const std::string type = node.value("type", "").substr(std::string_view("LOGICAL_").size());
    const auto found = kOperators.find(type);
    if (found == kOperators.end()) throw NoTranslation(Lower(ReplaceAll(type, "_", " ")));
    return (this->*found->second)(node);
  }

  Step Input(const Json& node) { return Visit(node.at("children").at(0)); }
  Scope Over(std::vector<Term> columns) const { return {session_, std::move(columns), now_}; }

  std::string Add(const std::string& sql) {
    std::string name = fmt::format("s{}", steps_.size() + 1);
    steps_.push_back(fmt::format("{} AS ({})", name, sql));
    return name;
  }

  Term NewColumn(const TermType& type, const std::string& hint = "") {
    const bool plain =
        !hint.empty() && hint.size() < 40 && std::isdigit(hint[0]) == 0 &&
        std::ranges::all_of(hint, [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; });
    return {fmt::format("{}_{}", plain ? hint : "c", ++columns_), type};
  }

  // Gives a term a column of its own, and adds its definition to a select list.
  Term Define(const Term& term, std::vector<std::string>& list, const std::string& hint = "") {
    Term column = NewColumn(term.type, hint);
    list.push_back(fmt::format("\n  {} AS {}", term.sql, column.sql));
    return column;
  }

  // A step with these terms and nothing else.
  Step Select(const std::string& verb, const std::vector<Term>& terms, const std::string& rest) {
    Step step;
    std::vector<std::string> list;
    for (const Term& term : terms) step.columns.push_back(Define(term, list));
    step.name =
        Add(fmt::format("{}{}\n  {}", verb, list.empty() ? " 1 AS one" : Join(list, ","), rest));
    return step;
  }

  // Adds terms to a step, and returns their columns.
  std::vector<Term> Extend(Step& step, const std::vector<Term>& terms, const Json& nodes = {}) {
    std::vector<std::string> list = {"*"};
    std::vector<Term> added;
    for (size_t i = 0; i < terms.size(); ++i) {
      const bool present = std::ranges::count(step.columns, terms[i].sql, &Term::sql) > 0;
      const std::string hint = nodes.is_array() ? duck::TextOf(nodes[i], "alias") : "";
      added.push_back(present ? terms[i] : Define(terms[i], list, hint));
    }
    if (list.size() > 1)
      step.name = Add(fmt::format("SELECT {} FROM {}", Join(list, ","), step.name));
    return added;
  }

  Step Get(const Json& node) {
    const std::string function = node.at("name");
    if (function == "unnest") return UnnestFunction(node);
    const Source source =
        function == "seq_scan" ? source_of_(node["function_data"]["table"]) : Series(node);
    Step step;
    std::vector<std::string> list;
    for (const Json& column : node.at("column_indexes")) {
      const uint64_t i = column.at("index");
      // Past the table's own are the columns that DuckDB reads only to count rows.
      step.columns.push_back(i < source.columns.size()
                                 ? Define({source.columns[i], ReadType(node["returned_types"][i])},
                                          list, node["names"][i])
                                 : Define({"0", {"BIGINT"}}, list));
    }
    step.name = Add(
        fmt::format("SELECT{} FROM {}", list.empty() ? " 1 AS one" : Join(list, ","), source.from));
    return step;
  }

  static Source Series(const Json& node) {
    const std::string function = node.at("name");
    if ((function != "range" && function != "generate_series") || !node.at("children").empty() ||
        node["returned_types"][0]["id"] != "BIGINT") {
      throw NoTranslation("the table function " + function + "()");
    }
    std::vector<int64_t> bounds;
    for (const Json& value : node.at("parameters")) bounds.push_back(value.at("value"));
    if (bounds.size() == 1) bounds.insert(bounds.begin(), 0);
    if (bounds.size() == 2) bounds.push_back(1);
    return {
        fmt::format(
            "(SELECT * FROM TABLE(sequence({0}, {1}, {2})) WHERE {3} OR sequential_number <> {1})",
            bounds[0], bounds[1], bounds[2], function != "range"),
        {"sequential_number"}};
  }

  Step OneRow(const Json& /*node*/) { return Select("SELECT", {{"0", {"INTEGER"}}}, ""); }

  Step Values(const Json& node) {
    Step step;
    for (const Json& type : node.at("expr_types"))
      step.columns.push_back(NewColumn(ReadType(type)));
    std::vector<std::string> rows;
    for (const Json& row : node.at("expressions")) {
      rows.push_back(Fill("ROW({*})", TranslateAll(row, Over({}))));
    }
    step.name = Add(fmt::format("SELECT * FROM (VALUES {}) AS t ({})", Join(rows, ", "),
                                Fill("{*}", step.columns)));
    return step;
  }

  Step Projection(const Json& node) {
    Step step = Input(node);
    const Json& expressions = node.at("expressions");
    step.columns = Extend(step, TranslateAll(expressions, Over(step.columns)), expressions);
    return step;
  }

  Step Filter(const Json& node) {
    Step step = Input(node);
    std::vector<std::string> conditions;
    for (const Term& term : TranslateAll(node.at("expressions"), Over(step.columns))) {
      conditions.push_back(term.sql);
    }
    return Where(step, Join(conditions, " AND "));
  }

  Step Where(Step step, const std::string& condition) {
    step.name = Add(fmt::format("SELECT * FROM {} WHERE {}", step.name, condition));
    return step;
  }

  Step Group(const Json& node) {
    Step input = Input(node);
    const Scope scope = Over(input.columns);
    const std::vector<Term> keys = Extend(input, TranslateAll(node.at("groups"), scope));
    const auto some_keys = [&](const Json& places) {
      std::vector<Term> chosen;
      for (const Json& place : places) chosen.push_back(keys.at(place));
      return Fill("({*})", chosen);
    };
    std::vector<Term> terms = keys;
    for (const Json& call : node.at("expressions")) terms.push_back(Aggregate(call, scope));
    for (const Json& places : node.at("grouping_functions")) {
      terms.push_back({As("grouping" + some_keys(places), {"BIGINT"}), {"BIGINT"}});
    }
    std::vector<std::string> sets;
    for (const Json& places : node.at("grouping_sets")) sets.push_back(some_keys(places));
    std::string grouping = keys.empty() ? "()" : Fill("{*}", keys);
    if (sets.size() > 1) grouping = "GROUPING SETS (" + Join(sets, ", ") + ")";
    return Select("SELECT", terms, fmt::format("FROM {} GROUP BY {}", input.name, grouping));
  }

  Step Window(const Json& node) {
    Step step = Input(node);
    std::vector<Term> terms;
    for (const Json& call : node.at("expressions"))
      terms.push_back(WindowFunction(call, Over(step.columns)));
    const std::vector<Term> added = Extend(step, terms);
    step.columns = Both(step.columns, added);
    return step;
  }

  // Returns the columns of the elements.
  std::vector<Term> JoinElements(Step& step, std::vector<Term> lists) {
    std::vector<Term> elements;
    for (Term& list : lists) {
      elements.push_back(NewColumn(list.type.members.at(0)));
      // Trino would make a column of each member.
      if (elements.back().type.id == "STRUCT")
        list.sql = Fill("transform({0}, each -> ROW(each))", {list});
    }
    step.name = Add(fmt::format("SELECT * FROM {} CROSS JOIN UNNEST({}) AS t ({})", step.name,
                                Fill("{*}", lists), Fill("{*}", elements)));
    return elements;
  }

  Step Unnest(const Json& node) {
    Step step = Input(node);
    std::vector<Term> lists;
    for (const Json& call : node.at("expressions"))
      lists.push_back(Translate(call.at("child"), Over(step.columns)));
    const std::vector<Term> elements = JoinElements(step, lists);
    step.columns = Both(step.columns, elements);
    return step;
  }

  Step UnnestFunction(const Json& node) {
    if (node.at("returned_types").size() != 1) throw NoTranslation("WITH ORDINALITY");
    Step step = node.at("children").empty() ? OneRow(node) : Input(node);
    const Term list =
        node["children"].empty() ? Constant(node.at("parameters").at(0)) : step.columns[0];
    std::vector<Term> columns = JoinElements(step, {list});
    for (const Json& place : node.at("projected_input")) columns.push_back(step.columns.at(place));
    step.columns = std::move(columns);
    return step;
  }

  Step Order(const Json& node) {
    Step step = Input(node);
    step.order = " ORDER BY " + Ordering(node.at("orders"), Over(step.columns));
    return step;
  }

  Step Limit(const Json& node) {
    Step step = Input(node);
    std::string clauses = step.order;
    for (const std::string clause : {"offset", "limit"}) {
      const Json& value = node.at(clause + "_val");
      if (value.at("type") == "UNSET") continue;
      if (value.at("type") != "CONSTANT_VALUE") throw NoTranslation("a LIMIT that is not a number");
      clauses += fmt::format(" {} {}", Upper(clause), value.at("constant_integer").dump());
    }
    step.name = Add("SELECT * FROM " + step.name + clauses);
    return step;
  }

  Step Distinct(const Json& node) {
    Step step = Input(node);
    const Scope scope = Over(step.columns);
    const std::vector<Term> targets = TranslateAll(node.at("distinct_targets"), scope);
    if (Fill("{*}", targets) == Fill("{*}", step.columns)) {
      return Select("SELECT DISTINCT", targets, "FROM " + step.name);
    }
    const Json& order = node.at("order_by");
    const std::string rank =
        fmt::format("row_number() OVER (PARTITION BY {}{})", Fill("{*}", targets),
                    order.is_object() ? " ORDER BY " + Ordering(order.at("orders"), scope) : "");
    const std::string place = Extend(step, {{rank, {"BIGINT"}}})[0].sql;
    return Where(step, place + " = 1");
  }

  Step SetOperation(const Json& node) {
    Step step;
    std::vector<std::string> sides;
    for (const Json& child : node.at("children")) {
      const Step side = Visit(child);
      sides.push_back(Fill("SELECT {*} FROM ", side.columns) + side.name);
      if (sides.size() > 1) continue;
      for (const Term& column : side.columns) step.columns.push_back(NewColumn(column.type));
    }
    const std::string verb = node.value("type", "").substr(std::string_view("LOGICAL_").size());
    const std::string between = " " + verb + (node.value("setop_all", true) ? " ALL " : " ");
    step.name = Add(fmt::format("SELECT * FROM ({}) AS t ({})", Join(sides, between),
                                Fill("{*}", step.columns)));
    return step;
  }

  Step With(const Json& node) {
    ctes_[node.at("table_index")] = &node.at("children").at(0);
    return Visit(node["children"].at(1));
  }

  // Each mention is translated anew, to have column names of its own.
  Step CteRef(const Json& node) { return Visit(*ctes_.at(node.at("cte_index"))); }

  // The values that a subquery takes from the query around it.
  Step Correlated(const Json& /*node*/) {
    const auto& [outer, row_by_row] = outers_.back();
    return row_by_row ? outer : Select("SELECT DISTINCT", outer.columns, "FROM " + outer.name);
  }

  Step JoinOf(const Json& node) {
    const std::string type = node.value("join_type", "INNER");
    const Json& second = node.at("children").at(1);
    const Step left = Input(node);
    if (node.at("type") != "LOGICAL_DELIM_JOIN") return Combine(node, type, left, Visit(second));
    const Json& passed = node.at("duplicate_eliminated_columns");
    const bool row_by_row = type == "INNER" && IsRowByRow(second);
    // DuckDB may number the outer rows, which Trino would do twice and differently.
    if (!row_by_row && node["children"][0].dump().find("\"delim_index\"") != std::string::npos) {
      throw NoTranslation("a subquery that reads a list or a struct of the outer query");
    }
    outers_.emplace_back(Step{left.name, TranslateAll(passed, Over(left.columns))}, row_by_row);
    const Step right = Visit(second);
    outers_.pop_back();
    if (!row_by_row) return Combine(node, type, left, right);
    const Step joined{right.name, Both(left.columns, right.columns)};
    return Where(joined, Condition(node, left.columns, right.columns));
  }

  static std::string Match(const Json& condition, const Term& left, const Term& right) {
    const std::string comparison = condition.at("comparison");
    if (comparison == "COMPARE_EQUAL" && !left.type.nested()) return left.sql + " = " + right.sql;
    std::string sql = Comparison(comparison, left, right);
    if (comparison != "COMPARE_NOT_DISTINCT_FROM") return sql;
    // Trino joins by hash only on an equality.
    return fmt::format("{} = {} AND {}", HashOf({left}), HashOf({right}), sql);
  }

  std::string Condition(const Json& node, const std::vector<Term>& left,
                        const std::vector<Term>& right) {
    std::vector<std::string> parts;
    for (const Json& each : node.value("conditions", Json::array())) {
      parts.push_back(Match(each, Translate(each.at("left"), Over(left)),
                            Translate(each.at("right"), Over(right))));
    }
    for (const char* key : {"condition", "predicate"}) {
      if (!node.contains(key) || !node[key].is_object()) continue;
      parts.push_back(Translate(node[key], Over(Both(left, right))).sql);
    }
    return parts.empty() ? "true" : Join(parts, " AND ");
  }

  Step Combine(const Json& node, const std::string& type, Step left, Step right) {
    if (type == "SEMI" || type == "ANTI" || type == "MARK") {
      const Term found = Found(node, left, right);
      if (type == "MARK") return {left.name, Both(left.columns, {found})};
      return Where(left, found.sql + (type == "SEMI" ? "" : " IS DISTINCT FROM true"));
    }
    if (!HasName({"INNER", "LEFT", "RIGHT", "FULL", "OUTER", "SINGLE"}, type))
      throw NoTranslation("a join of type " + type);
    const std::string condition = Condition(node, left.columns, right.columns);
    if (type == "SINGLE") right = AtMostOneMatch(node, right);
    const std::string kind = type == "SINGLE" ? "LEFT" : ReplaceAll(type, "OUTER", "FULL");
    return {Add(fmt::format("SELECT * FROM {} {} JOIN {} ON {}", left.name, kind, right.name,
                            condition)),
            Both(left.columns, right.columns)};
  }

  std::vector<Term> Keys(const Json& node, const char* side, const Step& step) {
    std::vector<Term> keys;
    for (const Json& each : node.at("conditions"))
      keys.push_back(Translate(each.at(side), Over(step.columns)));
    return keys;
  }

  Step AtMostOneMatch(const Json& node, Step right) {
    const std::string count = Fill("count(*) OVER (PARTITION BY {*})", Keys(node, "right", right));
    const std::vector<Term> matches = Extend(right, {{count, {"BIGINT"}}});
    return Where(right,
                 Fill("IF({0} > 1, fail('a subquery gave more than one row'), true)", matches));
  }

  // Adds a column to `left`: whether its row has a match, with the NULLs of SQL's IN.
  Term Found(const Json& node, Step& left, const Step& right) {
    const Json conditions = node.value("conditions", Json::array());
    const auto all_are = [&](const char* comparison) {
      return !conditions.empty() && !node.value("predicate", Json()).is_object() &&
             std::ranges::all_of(
                 conditions, [&](const Json& each) { return each.at("comparison") == comparison; });
    };
    const auto add = [&](const std::string& sql) { return Extend(left, {{sql, {"BOOLEAN"}}})[0]; };
    if (conditions.size() == 1 && all_are("COMPARE_EQUAL")) {
      return add(fmt::format("{} IN (SELECT {} FROM {})", Keys(node, "left", left)[0].sql,
                             Keys(node, "right", right)[0].sql, right.name));
    }
    if (all_are("COMPARE_NOT_DISTINCT_FROM")) {
      const std::vector<Term> ours = Keys(node, "left", left);
      const Step theirs =
          Select("SELECT DISTINCT", Both(Keys(node, "right", right), {{"true", {"BOOLEAN"}}}),
                 "FROM " + right.name);
      std::vector<std::string> parts;
      for (size_t i = 0; i < ours.size(); ++i)
        parts.push_back(Match(conditions[i], ours[i], theirs.columns[i]));
      left.name = Add(fmt::format("SELECT * FROM {} LEFT JOIN {} ON {}", left.name, theirs.name,
                                  Join(parts, " AND ")));
      return add(theirs.columns.back().sql + " IS NOT NULL");
    }
    const std::string condition = Condition(node, left.columns, right.columns);
    const std::string exists = "EXISTS (SELECT 1 FROM " + right.name + " WHERE ";
    if (node.at("join_type") != "MARK") return add(exists + condition + ")");
    return add(
        fmt::format("CASE WHEN {0}{1}) THEN true WHEN {0}({1}) IS NULL) THEN NULL ELSE false END",
                    exists, condition));
  }

  duck::Session& session_;
  const std::function<Source(const std::string&)>& source_of_;
  Micros now_ = Now();
  std::vector<std::string> steps_;
  int columns_ = 0;
  std::map<int64_t, const Json*> ctes_;
  std::vector<std::pair<Step, bool>> outers_;
};

}  // namespace

std::string Translation::Select(const std::string& list, const std::string& clauses) const {
  return fmt::format("{}\nSELECT {} FROM {}{}", steps, list, last, clauses);
}

Translation TranslatePlan(const Json& plan, duck::Session& session,
                          const std::function<Source(const std::string& table)>& source_of) {
  return Translator(session, source_of).Finish(plan);
}

}  // namespace cupel::trino
