#include "engine/trino/plan.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/json.h"
#include "base/text.h"
#include "engine/trino/casts.h"
#include "engine/trino/joins.h"
#include "sql/sql_tree.h"

namespace cupel::trino {
namespace {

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
      : steps_(session), source_of_(source_of) {}

  Translation Finish(const Json& plan) {
    Step last = Visit(plan);
    return {steps_.Sql(), last.name, std::move(last.columns), last.order};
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

  Step Get(const Json& node) {
    const std::string function = node.at("name");
    if (function == "unnest") return UnnestFunction(node);
    const Source source =
        function == "seq_scan" ? source_of_(node["function_data"]["table"]) : Series(node);
    std::vector<Term> terms;
    std::vector<std::string> names;
    for (const Json& column : node.at("column_indexes")) {
      const uint64_t i = column.at("index");
      // Past the table's own are the columns that DuckDB reads only to count rows.
      const bool own = i < source.columns.size();
      terms.push_back(own ? Term{source.columns[i], ReadType(node["returned_types"][i])}
                          : Term{"0", {"BIGINT"}});
      names.push_back(own ? node["names"][i].get<std::string>() : "");
    }
    return steps_.Select("SELECT", terms, "FROM " + source.from, names);
  }

  static Source Series(const Json& node) {
    const std::string function = node.at("name");
    if ((function != "range" && function != "generate_series") || !node.at("children").empty() ||
        node["returned_types"][0]["id"] != "BIGINT") {
      throw NoTranslation("the table function " + function + "()");
    }
    std::vector<int64_t> bounds;
    for (const Json& value : node.at("parameters")) {
      if (!value.contains("value")) throw NoTranslation(function + "() of NULL");
      bounds.push_back(value["value"]);
    }
    if (bounds.size() == 1) bounds.insert(bounds.begin(), 0);
    if (bounds.size() == 2) bounds.push_back(1);
    return {
        fmt::format(
            "(SELECT * FROM TABLE(sequence({0}, {1}, {2})) WHERE {3} OR sequential_number <> {1})",
            bounds[0], bounds[1], bounds[2], function != "range"),
        {"sequential_number"}};
  }

  Step OneRow(const Json& /*node*/) { return steps_.Select("SELECT", {{"0", {"INTEGER"}}}, ""); }

  Step Values(const Json& node) {
    Step step;
    for (const Json& type : node.at("expr_types"))
      step.columns.push_back(steps_.NewColumn(ReadType(type)));
    std::vector<std::string> rows;
    for (const Json& row : node.at("expressions")) {
      rows.push_back(Fill("ROW({*})", TranslateAll(row, steps_.Over({}))));
    }
    step.name = steps_.Add(fmt::format("SELECT * FROM (VALUES {}) AS t ({})", Join(rows, ", "),
                                       Fill("{*}", step.columns)));
    return step;
  }

  Step Projection(const Json& node) {
    Step step = Input(node);
    const Json& expressions = node.at("expressions");
    std::vector<std::string> aliases;
    for (const Json& expression : expressions) aliases.push_back(duck::TextOf(expression, "alias"));
    step.columns =
        steps_.Extend(step, TranslateAll(expressions, steps_.Over(step.columns)), aliases);
    return step;
  }

  Step Filter(const Json& node) {
    Step step = Input(node);
    std::vector<std::string> conditions;
    for (const Term& term : TranslateAll(node.at("expressions"), steps_.Over(step.columns))) {
      conditions.push_back(term.sql);
    }
    return steps_.Where(step, Join(conditions, " AND "));
  }

  Step Group(const Json& node) {
    Step input = Input(node);
    const Scope scope = steps_.Over(input.columns);
    const std::vector<Term> keys = steps_.Extend(input, TranslateAll(node.at("groups"), scope));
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
    return steps_.Select("SELECT", terms, fmt::format("FROM {} GROUP BY {}", input.name, grouping));
  }

  Step Window(const Json& node) {
    Step step = Input(node);
    std::vector<Term> terms;
    for (const Json& call : node.at("expressions"))
      terms.push_back(WindowFunction(call, steps_.Over(step.columns)));
    const std::vector<Term> added = steps_.Extend(step, terms);
    step.columns = Both(step.columns, added);
    return step;
  }

  // Returns the columns of the elements.
  std::vector<Term> JoinElements(Step& step, std::vector<Term> lists) {
    std::vector<Term> elements;
    for (Term& list : lists) {
      elements.push_back(steps_.NewColumn(list.type.members.at(0)));
      // Trino would make a column of each member.
      if (elements.back().type.id == "STRUCT")
        list.sql = Fill("transform({0}, each -> ROW(each))", {list});
    }
    step.name = steps_.Add(fmt::format("SELECT * FROM {} CROSS JOIN UNNEST({}) AS t ({})",
                                       step.name, Fill("{*}", lists), Fill("{*}", elements)));
    return elements;
  }

  Step Unnest(const Json& node) {
    Step step = Input(node);
    std::vector<Term> lists;
    for (const Json& call : node.at("expressions"))
      lists.push_back(Translate(call.at("child"), steps_.Over(step.columns)));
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
    step.order = " ORDER BY " + Ordering(node.at("orders"), steps_.Over(step.columns));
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
    step.name = steps_.Add("SELECT * FROM " + step.name + clauses);
    return step;
  }

  Step Distinct(const Json& node) {
    Step step = Input(node);
    const Scope scope = steps_.Over(step.columns);
    const std::vector<Term> targets = TranslateAll(node.at("distinct_targets"), scope);
    if (Fill("{*}", targets) == Fill("{*}", step.columns)) {
      return steps_.Select("SELECT DISTINCT", targets, "FROM " + step.name);
    }
    const Json& order = node.at("order_by");
    const std::string rank =
        fmt::format("row_number() OVER (PARTITION BY {}{})", Fill("{*}", targets),
                    order.is_object() ? " ORDER BY " + Ordering(order.at("orders"), scope) : "");
    const std::string place = steps_.Extend(step, {{rank, {"BIGINT"}}})[0].sql;
    return steps_.Where(step, place + " = 1");
  }

  Step SetOperation(const Json& node) {
    Step step;
    std::vector<std::string> sides;
    for (const Json& child : node.at("children")) {
      const Step side = Visit(child);
      sides.push_back(Fill("SELECT {*} FROM ", side.columns) + side.name);
      if (sides.size() > 1) continue;
      for (const Term& column : side.columns) step.columns.push_back(steps_.NewColumn(column.type));
    }
    const std::string verb = node.value("type", "").substr(std::string_view("LOGICAL_").size());
    const std::string between = " " + verb + (node.value("setop_all", true) ? " ALL " : " ");
    step.name = steps_.Add(fmt::format("SELECT * FROM ({}) AS t ({})", Join(sides, between),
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
    return row_by_row ? outer
                      : steps_.Select("SELECT DISTINCT", outer.columns, "FROM " + outer.name);
  }

  Step JoinOf(const Json& node) {
    const Json& second = node.at("children").at(1);
    const Step left = Input(node);
    if (node.at("type") != "LOGICAL_DELIM_JOIN")
      return TranslateJoin(node, left, Visit(second), steps_);
    const Json& passed = node.at("duplicate_eliminated_columns");
    const bool row_by_row = node.at("join_type") == "INNER" && IsRowByRow(second);
    // DuckDB may number the outer rows, which Trino would do twice and differently.
    if (!row_by_row && node["children"][0].dump().find("\"delim_index\"") != std::string::npos) {
      throw NoTranslation("a subquery that reads a list or a struct of the outer query");
    }
    outers_.emplace_back(Step{left.name, TranslateAll(passed, steps_.Over(left.columns))},
                         row_by_row);
    const Step right = Visit(second);
    outers_.pop_back();
    if (!row_by_row) return TranslateJoin(node, left, right, steps_);
    const Step joined{right.name, Both(left.columns, right.columns)};
    return steps_.Where(joined, JoinCondition(node, left, right, steps_));
  }

  Steps steps_;
  const std::function<Source(const std::string&)>& source_of_;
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
