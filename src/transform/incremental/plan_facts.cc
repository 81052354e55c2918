#include "transform/incremental/plan_facts.h"

#include <algorithm>

#include "base/overloaded.h"
#include "base/text.h"

namespace cupel {
namespace {

using bound::ColumnId;
using bound::Expr;
using bound::RelId;

std::vector<bool> Under(const bound::Plan& plan, RelId top) {
  std::vector<bool> under(plan.rels.size());
  under[top] = true;
  for (RelId id = top; id >= 0; --id) {
    if (!under[id]) continue;
    for (const RelId input : plan[id].inputs) under[input] = true;
  }
  return under;
}

// Which of several equal values stands for them all does not show, but for the sign of a zero.
bool HasOneForm(const Expr& value) { return EqualMeansSame(value.type) || value.type.floating(); }

bool IgnoresOrder(const Expr& call) {
  if (HasName({"count", "count_star", "count_if", "countif", "bool_and", "bool_or"}, call.name)) {
    return true;
  }
  if (HasName({"min", "max", "median", "quantile_cont", "quantile_disc"}, call.name)) {
    return std::ranges::all_of(call.args, HasOneForm);
  }
  return HasName({"sum", "avg", "mean"}, call.name) && call.args.at(0).type.numeric() &&
         !call.args[0].type.floating();
}

bool IgnoresTies(const Expr& call) {
  if (HasName({"rank", "dense_rank", "rank_dense", "percent_rank", "cume_dist"}, call.name)) {
    return call.options->argument_order.empty();
  }
  const auto takes_all_ties = [](const bound::FrameEdge& edge) {
    return edge.kind == bound::FrameEdge::Kind::kUnbounded ||
           edge.unit != bound::FrameEdge::Unit::kRows;
  };
  return IgnoresOrder(call) && takes_all_ties(call.options->start) &&
         takes_all_ties(call.options->end);
}

bool IsRepeatableStep(const bound::Plan& plan, const bound::Rel& rel) {
  const auto whole_rows = [&](const bound::Distinct& distinct) {
    return std::ranges::all_of(distinct.on, HasOneForm) &&
           std::ranges::all_of(rel.columns, [&](ColumnId column) {
             return std::ranges::any_of(distinct.on, [&](const Expr& value) {
               return value.kind == Expr::Kind::kColumn && value.column == column;
             });
           });
  };
  const auto plain_sets = [&](const bound::SetOperation& operation) {
    return (operation.all && operation.kind == bound::SetOperation::Kind::kUnion) ||
           std::ranges::all_of(rel.columns, [&](ColumnId column) {
             return HasOneForm({.type = plan.TypeOf(column)});
           });
  };
  return std::visit(
      Overloaded{
          [](const bound::Aggregate& op) {
            return std::ranges::all_of(op.groups, HasOneForm) &&
                   std::ranges::all_of(op.calls, IgnoresOrder);
          },
          [](const bound::Window& op) {
            return op.tags_rows || std::ranges::all_of(op.calls, IgnoresTies);
          },
          [](const bound::Join& op) { return op.pairing == bound::Join::Pairing::kEveryMatch; },
          whole_rows, plain_sets, [](const bound::Limit&) { return false; },
          [](const bound::Opaque&) { return false; }, [](const auto&) { return true; }},
      rel.op);
}

// Adds what a relation needs of its inputs, given the columns that are needed of it.
void AddNeeds(const bound::Plan& plan, RelId id, std::set<ColumnId>& used) {
  const bound::Rel& rel = plan[id];
  const auto use = [&](const Expr& expression) {
    for (const ColumnId column : ColumnsRead(expression)) used.insert(column);
  };
  if (const auto* project = rel.As<bound::Project>()) {
    for (int i = 0; i < std::ssize(project->items); ++i) {
      if (used.contains({id, i})) use(project->items[i]);
    }
    return;
  }
  for (const Expr* expression : ExpressionsOf(rel)) use(*expression);
  const auto* operation = rel.As<bound::SetOperation>();
  const bool by_place =
      rel.As<bound::Reuse>() != nullptr || (operation != nullptr && operation->all &&
                                            operation->kind == bound::SetOperation::Kind::kUnion);
  if (!by_place && operation == nullptr && rel.As<bound::Generate>() == nullptr) return;
  for (const RelId input : rel.inputs) {
    for (int i = 0; i < std::ssize(plan[input].columns); ++i) {
      if (!by_place || used.contains({id, i})) used.insert(plan[input].columns[i]);
    }
  }
}

bool IsUnderstood(const bound::Rel& rel) {
  bool understood = rel.As<bound::Opaque>() == nullptr;
  for (const Expr* expression : ExpressionsOf(rel)) {
    Walk(*expression, [&](const Expr& part) { understood &= part.kind != Expr::Kind::kOpaque; });
  }
  return understood;
}

}  // namespace

std::map<TableName, std::set<std::string>> ColumnsUsed(const bound::Plan& plan) {
  const bool all = !std::ranges::all_of(plan.rels, IsUnderstood);
  const std::vector<bool> under = Under(plan, plan.root);
  std::set<ColumnId> used(plan[plan.root].columns.begin(), plan[plan.root].columns.end());
  std::map<TableName, std::set<std::string>> names;
  for (RelId id = plan.root; id >= 0; --id) {
    if (!under[id]) continue;
    AddNeeds(plan, id, used);
    const auto* read = plan[id].As<bound::Read>();
    if (read == nullptr) continue;
    std::set<std::string>& columns = names[read->table];
    for (int i = 0; i < std::ssize(read->columns); ++i) {
      if (read->columns[i].place >= 0 && (all || used.contains({id, i}))) {
        columns.insert(read->columns[i].name);
      }
    }
  }
  return names;
}

bool IsRepeatable(const bound::Plan& plan, RelId id) {
  const std::vector<bool> under = Under(plan, id);
  for (RelId each = id; each >= 0; --each) {
    if (under[each] && !IsRepeatableStep(plan, plan[each])) return false;
  }
  return true;
}

}  // namespace cupel
