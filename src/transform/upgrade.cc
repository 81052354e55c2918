// Revision 0 ran each query as DuckDB printed it back from its parse tree, and found a change's
// reach by the names in that tree.

#include "transform/upgrade.h"

#include <algorithm>

#include "base/text.h"
#include "sql/engine_faults.h"
#include "sql/functions.h"
#include "transform/incremental/change_analysis.h"
#include "transform/user_sql.h"

namespace cupel {
namespace {

using bound::Expr;
using syntax::Node;
using Kind = Node::Kind;

bool Holds(const Node& tree, const std::function<bool(const Node&)>& test) {
  return syntax::Find(tree, test) != nullptr;
}

bool Holds(const Node& tree, Kind kind) {
  return Holds(tree, [&](const Node& node) { return node.kind == kind; });
}

bool Holds(const bound::Plan& plan, const std::function<bool(const Expr&)>& test) {
  bool found = false;
  for (const bound::Rel& rel : plan.rels) {
    for (const Expr* expression : ExpressionsOf(rel)) {
      Walk(*expression, [&](const Expr& part) { found = found || test(part); });
    }
  }
  return found;
}

std::vector<Node> TreesOf(const DerivedTable& table, sql::Frontend& frontend) {
  std::vector<Node> trees;
  if (table.select) trees = ParseUserSelectList(frontend, *table.select);
  const auto add = [&](const UserSql& sql) {
    trees.push_back(ParseUserExpression(frontend, sql, "a rule").tree);
  };
  for (const Lookup& lookup : table.lookups) {
    for (const auto& [value, column] : lookup.on) add(value);
  }
  for (const Rule& rule : table.rules) {
    add(rule.when);
    for (const auto& [column, value] : rule.set) add(value);
  }
  if (table.unique && table.unique->delete_when) add(*table.unique->delete_when);
  if (table.sql) trees.push_back(ParseUserQuery(frontend, *table.sql, "the query").tree);
  return trees;
}

// An alias that hides a column, where DISTINCT ON or a window may name either.
bool ShadowsAKey(const Node& query, const Model& model) {
  const auto shadows = [&](const Node& item) {
    if (item.role != syntax::Role::kItem || item.alias.empty()) return false;
    if (item.kind == Kind::kColumn && SameName(item.name.back(), item.alias)) return false;
    return std::ranges::any_of(model.names_at_stake,
                               [&](const auto& read) { return HasName(read.second, item.alias); });
  };
  const auto partitions = [](const Node& node) {
    return node.kind == Kind::kWindow || (node.kind == Kind::kDistinct && !node.children.empty());
  };
  return Holds(query, shadows) && Holds(query, partitions);
}

bool HasLooseKey(const bound::Rel& rel) {
  std::vector<Expr> keys;
  if (const auto* aggregate = rel.As<bound::Aggregate>()) keys = aggregate->groups;
  if (const auto* distinct = rel.As<bound::Distinct>()) keys = distinct->on;
  if (const auto* window = rel.As<bound::Window>()) {
    for (const Expr& call : window->calls) {
      keys.insert(keys.end(), call.options->partition_by.begin(), call.options->partition_by.end());
    }
  }
  return std::ranges::any_of(
      keys, [](const Expr& key) { return !EqualMeansSame(key.type) && !key.type.floating(); });
}

// Whether an update could have missed rows that a change reached.
bool MisleadsUpdates(const Node& query, const Model& model) {
  const bound::Plan& plan = model.query.plan;
  const auto hides_its_meaning = [](const Node& node) {
    const std::string function = node.function();
    return node.kind == Kind::kCollate || function == "query" || function == "query_table" ||
           (sql::Has(function, sql::Trait::kAggregate) && node.name.size() > 1);
  };
  const auto unnests = [](const Node& node) {
    return node.role == syntax::Role::kItem && sql::Has(node.function(), sql::Trait::kUnnests);
  };
  const auto spreads_a_struct = [](const Expr& call) {
    return call.name.starts_with("struct_extract") && !call.location;
  };
  const auto aggregates_outside = [&](const bound::Rel& rel) {
    const auto* outer = rel.As<bound::OuterValues>();
    return outer != nullptr && std::ranges::any_of(outer->values, [&](const Expr& value) {
             return plan[value.column.rel].As<bound::Aggregate>() != nullptr;
           });
  };
  const auto prunes_by_year = [&](const auto& input) {
    return std::ranges::count(AnalyseChange(plan, {input.first}).shared, Grain::kYear,
                              &Rounding::grain) > 0;
  };
  return !plan.known() || Holds(query, hides_its_meaning) || ShadowsAKey(query, model) ||
         (Holds(query, unnests) && Holds(plan, spreads_a_struct)) ||
         std::ranges::any_of(plan.rels, aggregates_outside) ||
         std::ranges::any_of(plan.rels, HasLooseKey) ||
         std::ranges::any_of(model.names_at_stake, prunes_by_year);
}

// Whether the model meets a fault of DuckDB's that engine/duckdb/fault_guard.h now keeps out.
bool MeetsEngineFault(const Model& model, const std::vector<Node>& trees, duck::Planner& planner) {
  const auto misplanned = [](const bound::Rel& rel) {
    if (const auto* join = rel.As<bound::Join>()) {
      return join->pairing == bound::Join::Pairing::kNearest &&
             join->kind != bound::Join::Kind::kInner;
    }
    const auto* window = rel.As<bound::Window>();
    return window != nullptr && std::ranges::any_of(window->calls, [](const Expr& call) {
             return sql::Has(call.name, sql::Trait::kAggregate) && call.options->order_by.empty() &&
                    !call.options->partition_by.empty();
           });
  };
  if (std::ranges::any_of(model.query.plan.rels, misplanned)) return true;
  if (model.definition->sql && sql::FindFaultSites(model.query.sql, sql::Faults::kAll).mended) {
    return true;
  }
  const auto names_decimal = [](const Node& tree) {
    return Holds(tree, [](const Node& node) {
      return node.kind == Kind::kCast && node.name.at(0) == "DECIMAL";
    });
  };
  const auto rounds_at_limit = [](const Expr& cast) {
    if (cast.kind != Expr::Kind::kCast) return false;
    const bound::Type& from = cast.args.at(0).type;
    const bound::Type& to = cast.type;
    return from.id == "DECIMAL" && to.id == "DECIMAL" && to.scale > 0 && from.scale > to.scale &&
           from.width - from.scale >= to.width - to.scale;
  };
  if (std::ranges::none_of(trees, names_decimal)) return false;
  return Holds(model.query.plan, rounds_at_limit) ||
         (model.rules &&
          Holds(bound::Bind(planner.session(), model.rules->Over(model.source.stand_in)),
                rounds_at_limit));
}

}  // namespace

std::string WhyDoubted(const Model& model, const RunStep& last, duck::Planner& planner) {
  const DerivedTable& table = *model.definition;
  const std::vector<Node> trees = TreesOf(table, planner.session());
  const auto misprinted = [&](const Node& tree) {
    const bool has_joins =
        tree.kind == Kind::kSelect || tree.kind == Kind::kQuery || Holds(tree, Kind::kSubquery);
    return has_joins && !Print(planner.session(), tree);
  };
  const auto collates = [](const Node& tree) { return Holds(tree, Kind::kCollate); };
  const bound::Plan& plan = model.query.plan;
  const auto has_sets = [](const bound::Rel& rel) {
    return rel.As<bound::Aggregate>() != nullptr && !rel.As<bound::Aggregate>()->sets.empty();
  };
  const bool updated = table.sql && !model.rules && last.action != StepAction::kRebuild;
  const auto skips = [](const auto& input) { return input.second.skips_unreadable; };
  // len() and [i] took an array for text, and the files of one run made one version of a key.
  const auto lists = [](const std::string& sql) {
    return sql.find("starts_with(") != std::string::npos;
  };
  const bool doubted =
      std::ranges::any_of(model.inputs, skips) ||
      (model.query.reads_members && lists(model.query.sql)) ||
      (model.rules && model.rules->reads_members && lists(model.rules->before)) ||
      (table.unique && table.unique->history && table.unique->order_by.empty()) ||
      (model.rules && std::ranges::any_of(model.rules->order,
                                          [&](const SortKey& term) {
                                            return model.rules->own_types.contains(term.column);
                                          })) ||
      std::ranges::any_of(trees, misprinted) || MeetsEngineFault(model, trees, planner) ||
      (table.unique && std::ranges::any_of(trees, collates)) ||
      (std::ranges::any_of(plan.rels, has_sets) &&
       Holds(plan, [](const Expr& call) { return call.Calls("md5"); })) ||
      (updated && MisleadsUpdates(trees.back(), model));
  return doubted ? "an earlier release could get this query wrong" : "";
}

}  // namespace cupel
