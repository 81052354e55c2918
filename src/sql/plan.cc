#include "sql/plan.h"

#include "base/overloaded.h"

namespace cupel::bound {

std::vector<const Expr*> ExpressionsOf(const Rel& rel) {
  std::vector<const Expr*> all;
  const auto add = [&](const std::vector<Expr>& expressions) {
    for (const Expr& expression : expressions) all.push_back(&expression);
  };
  const auto add_order = [&](const std::vector<Ordering>& order) {
    for (const Ordering& term : order) all.push_back(&term.value);
  };
  std::visit(Overloaded{[&](const Values& values) {
                          for (const std::vector<Expr>& row : values.rows) add(row);
                        },
                        [&](const Filter& filter) { add(filter.conditions); },
                        [&](const Project& project) { add(project.items); },
                        [&](const Join& join) {
                          add(join.comparisons);
                          if (join.condition) all.push_back(&*join.condition);
                        },
                        [&](const OuterValues& outer) { add(outer.values); },
                        [&](const Aggregate& aggregate) {
                          add(aggregate.groups);
                          add(aggregate.calls);
                        },
                        [&](const Window& window) { add(window.calls); },
                        [&](const Unnest& unnest) { add(unnest.lists); },
                        [&](const Distinct& distinct) {
                          add(distinct.on);
                          add_order(distinct.order);
                        },
                        [&](const Sort& sort) { add_order(sort.order); },
                        [](const auto& /*holds_none*/) {}},
             rel.op);
  return all;
}

}  // namespace cupel::bound
