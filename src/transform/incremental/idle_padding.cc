#include "transform/incremental/idle_padding.h"

#include <algorithm>
#include <set>
#include <vector>

namespace cupel {
namespace {

using bound::ColumnId;
using bound::Expr;
using Kind = bound::Join::Kind;
using Columns = std::set<ColumnId>;

// Adds the columns in which a NULL keeps the condition from being true.
void AddRequired(const Expr& condition, Columns& required) {
  const Expr& bare = WithoutIdleCasts(condition);
  if (bare.kind != Expr::Kind::kOperator) return;
  for (const Expr& argument : bare.args) {
    if (bare.op == bound::Op::kAnd) AddRequired(argument, required);
    if (bare.op != bound::Op::kEqual) continue;
    const Expr* value = &argument;
    while (value->kind == Expr::Kind::kCast) value = value->args.data();
    if (value->kind == Expr::Kind::kColumn) required.insert(value->column);
  }
}

// Whether a row of that side counts for nothing unless it has a match.
bool NeedsMatch(Kind kind, size_t side) {
  if (kind == Kind::kInner || kind == Kind::kSemi) return true;
  return side == 0 ? kind == Kind::kRight : kind == Kind::kLeft || kind == Kind::kAnti;
}

bool IsOrdinary(const bound::Join& join) {
  return join.pairing == bound::Join::Pairing::kEveryMatch && !join.correlated;
}

}  // namespace

bound::Plan WithoutIdlePadding(bound::Plan plan) {
  // For each relation, the columns in which a NULL makes its row count for nothing. Only a Reuse
  // shares its input, and it requires none.
  std::vector<Columns> required(plan.rels.size());
  for (bound::RelId id = plan.root; id >= 0; --id) {
    bound::Rel& rel = plan.rels[id];
    if (rel.As<bound::Filter>() != nullptr) required[rel.inputs[0]] = required[id];
    auto* join = std::get_if<bound::Join>(&rel.op);
    if (join == nullptr || !IsOrdinary(*join)) continue;

    const auto is_required = [&](size_t side) {
      return std::ranges::any_of(plan[rel.inputs[side]].columns,
                                 [&](ColumnId column) { return required[id].contains(column); });
    };
    if ((join->kind == Kind::kLeft && is_required(1)) ||
        (join->kind == Kind::kRight && is_required(0))) {
      join->kind = Kind::kInner;
    }
    Columns matched;
    for (const Expr* condition : ExpressionsOf(rel)) AddRequired(*condition, matched);
    for (const size_t side : {0, 1}) {
      Columns& below = required[rel.inputs[side]];
      if (NeedsMatch(join->kind, side)) below = matched;
      if (join->kind != Kind::kFull && join->kind != Kind::kSingle) {
        below.insert(required[id].begin(), required[id].end());
      }
    }
  }
  return plan;
}

}  // namespace cupel
