#include "transform/incremental/plan_tree.h"

#include <algorithm>

namespace cupel {
namespace {

using bound::ColumnId;
using bound::Expr;
using bound::Op;
using Kind = bound::Join::Kind;

constexpr size_t kMostNodes = 2000;
constexpr int kLongestValue = 200;

template <typename Replacement>
std::optional<Expr> Substitute(const Expr& expression, const Replacement& replacement) {
  const Expr& bare = WithoutIdleCasts(expression);
  if (bare.kind == Expr::Kind::kColumn) {
    std::optional<Expr> value = replacement(bare.column);
    // COLLATE is a column under another type.
    return value && value->type == bare.type ? value : std::nullopt;
  }
  Expr result = bare;
  for (Expr& argument : result.args) {
    std::optional<Expr> value = Substitute(argument, replacement);
    if (!value) return std::nullopt;
    argument = *std::move(value);
  }
  return result;
}

// Whether it is short, reads a column, and can be computed again from one row. The names in a
// struct_pack are not printed.
bool IsPlain(const Expr& expression) {
  int size = 0;
  bool plain = !ColumnsRead(expression).empty();
  Walk(expression, [&](const Expr& part) {
    ++size;
    plain = plain && part.type.collation.empty() && part.kind != Expr::Kind::kOpaque &&
            part.kind != Expr::Kind::kLambdaSlot && !part.Calls("struct_pack");
  });
  return plain && size <= kLongestValue;
}

bool IsNullForNull(const Expr& expression) {
  return expression.kind == Expr::Kind::kColumn ||
         (expression.kind == Expr::Kind::kCast && IsNullForNull(expression.args[0]));
}

// Whether rows that are equal in `keys` are equal in it too.
bool Follows(const Expr& expression, const std::vector<Expr>& keys, bool whole = true) {
  const Expr& bare = WithoutIdleCasts(expression);
  const auto is_it = [&](const Expr& key) { return Alike(key, bare, std::equal_to()); };
  if (std::ranges::any_of(keys, is_it)) return whole || EqualMeansSame(bare.type);
  return bare.kind != Expr::Kind::kColumn && std::ranges::all_of(bare.args, [&](const Expr& part) {
           return Follows(part, keys, /*whole=*/false);
         });
}

bool Gives(const bound::Rel& rel, const Expr& expression) {
  return std::ranges::all_of(ColumnsRead(expression), [&](ColumnId column) {
    return std::ranges::find(rel.columns, column) != rel.columns.end();
  });
}

void AddEqualities(const Expr& condition, std::vector<PlanTree::Equality>& found) {
  const Expr& bare = WithoutIdleCasts(condition);
  if (bare.kind != Expr::Kind::kOperator) return;
  if (bare.op == Op::kAnd) {
    for (const Expr& term : bare.args) AddEqualities(term, found);
  } else if ((bare.op == Op::kEqual || bare.op == Op::kNotDistinct) &&
             bare.args[0].type == bare.args[1].type) {
    found.push_back({bare.args[0], bare.args[1], bare.op == Op::kNotDistinct});
    found.push_back({bare.args[1], bare.args[0], bare.op == Op::kNotDistinct});
  }
}

}  // namespace

bool Keeps(const bound::Join& join, size_t side) {
  if (join.pairing == bound::Join::Pairing::kByPosition) return false;
  if (side == 0) return join.kind != Kind::kRight && join.kind != Kind::kFull;
  return (join.kind == Kind::kInner || join.kind == Kind::kRight) && !join.correlated &&
         join.pairing == bound::Join::Pairing::kEveryMatch;
}

bool Pads(const bound::Join& join, size_t side) {
  if (join.kind == Kind::kFull || join.pairing == bound::Join::Pairing::kByPosition) return true;
  return side == 0 ? join.kind == Kind::kRight
                   : join.kind == Kind::kLeft || join.kind == Kind::kSingle;
}

bool Alike(const Expr& a, const Expr& b,
           const std::function<bool(ColumnId, ColumnId)>& same_column) {
  const Expr& x = WithoutIdleCasts(a);
  const Expr& y = WithoutIdleCasts(b);
  if (x.kind != y.kind || x.type != y.type || x.kind == Expr::Kind::kOpaque) return false;
  if (x.kind == Expr::Kind::kColumn) return same_column(x.column, y.column);
  return x.op == y.op && x.name == y.name && x.try_cast == y.try_cast && x.literal == y.literal &&
         (!x.options || (x.options->settings == y.options->settings && !x.options->lambda)) &&
         std::ranges::equal(x.args, y.args,
                            [&](const Expr& i, const Expr& j) { return Alike(i, j, same_column); });
}

Expr ColumnOf(const bound::Plan& plan, ColumnId column) {
  return {.kind = Expr::Kind::kColumn, .type = plan.TypeOf(column), .column = column};
}

std::optional<PlanTree> PlanTree::Of(const bound::Plan& plan) {
  PlanTree tree(plan);
  tree.nodes_.push_back({.rel = plan.root});
  for (NodeId id = 0; id < tree.size(); ++id) {
    if (tree.nodes_.size() > kMostNodes) return std::nullopt;
    for (const bound::RelId input : tree.RelOf(id).inputs) {
      tree.nodes_[id].inputs.push_back(tree.size());
      tree.nodes_.push_back({.rel = input, .parent = id, .depth = tree[id].depth + 1});
    }
  }
  return tree;
}

const TableName* PlanTree::TableOf(NodeId id) const {
  const auto* read = RelOf(id).As<bound::Read>();
  return read == nullptr ? nullptr : &read->table;
}

std::optional<Expr> PlanTree::Below(NodeId id, size_t place, const Expr& expression) const {
  const bound::Rel& rel = RelOf(id);
  const bound::Rel& input = (*plan_)[rel.inputs.at(place)];
  if (rel.As<bound::Opaque>() != nullptr) return std::nullopt;
  std::optional<Expr> below = Substitute(expression, [&](ColumnId column) -> std::optional<Expr> {
    if (column.rel != (*this)[id].rel) return ColumnOf(*plan_, column);
    const auto index = static_cast<size_t>(column.index);
    if (const auto* project = rel.As<bound::Project>()) return project->items.at(index);
    if (const auto* aggregate = rel.As<bound::Aggregate>()) {
      if (!aggregate->sets.empty() || index >= aggregate->groups.size()) return std::nullopt;
      return aggregate->groups[index];
    }
    if (rel.As<bound::Reuse>() == nullptr && rel.As<bound::SetOperation>() == nullptr) {
      return std::nullopt;
    }
    return ColumnOf(*plan_, input.columns.at(index));
  });
  if (!below || !Gives(input, *below) || !IsPlain(*below)) return std::nullopt;
  return WithoutIdleCasts(*below);
}

bool PlanTree::Spreads(NodeId id, size_t place, const Expr& below) const {
  const bound::Rel& rel = RelOf(id);
  if (const auto* join = rel.As<bound::Join>()) return !Keeps(*join, place);
  if (const auto* distinct = rel.As<bound::Distinct>()) return !Follows(below, distinct->on);
  if (const auto* aggregate = rel.As<bound::Aggregate>()) return !Follows(below, aggregate->groups);
  if (const auto* window = rel.As<bound::Window>()) {
    return !window->tags_rows && !std::ranges::all_of(window->calls, [&](const Expr& call) {
      return Follows(below, call.options->partition_by);
    });
  }
  if (const auto* operation = rel.As<bound::SetOperation>()) {
    if (operation->all && operation->kind == bound::SetOperation::Kind::kUnion) return false;
    std::vector<Expr> columns;
    for (const ColumnId column : (*plan_)[rel.inputs[place]].columns) {
      columns.push_back(ColumnOf(*plan_, column));
    }
    return !Follows(below, columns);
  }
  return rel.As<bound::Limit>() != nullptr;
}

bool PlanTree::CollectOuter(NodeId id, const Source& sought, std::vector<Source>& found) const {
  const auto& outer = std::get<bound::OuterValues>(RelOf(id).op);
  NodeId join = (*this)[id].parent;
  const auto correlates = [&](NodeId above) {
    const auto* op = RelOf(above).As<bound::Join>();
    return op != nullptr && op->correlated && RelOf(above).inputs[0] == outer.outer;
  };
  while (join >= 0 && !correlates(join)) join = (*this)[join].parent;
  Source next = sought;
  const std::optional<Expr> value = Substitute(sought.value, [&](ColumnId column) {
    return std::optional(outer.values.at(static_cast<size_t>(column.index)));
  });
  if (join < 0 || !value || !IsPlain(*value)) return false;
  next.value = WithoutIdleCasts(*value);
  return Collect((*this)[join].inputs[0], next, found);
}

bool PlanTree::Collect(NodeId id, const Source& sought, std::vector<Source>& found) const {
  const bound::Rel& rel = RelOf(id);
  if (const auto* read = rel.As<bound::Read>()) {
    found.push_back(sought);
    found.back().read = id;
    return std::ranges::all_of(ColumnsRead(sought.value), [&](ColumnId column) {
      return read->columns.at(static_cast<size_t>(column.index)).place >= 0;
    });
  }
  if (rel.As<bound::OuterValues>() != nullptr) return CollectOuter(id, sought, found);
  const auto* join = rel.As<bound::Join>();
  bool any = false;
  for (size_t place = 0; place < rel.inputs.size(); ++place) {
    std::optional<Expr> below = Below(id, place, sought.value);
    if (!below && join != nullptr) continue;
    if (!below) return false;
    Source next{
        .value = *std::move(below), .padded = sought.padded, .spreads_at = sought.spreads_at};
    if (Spreads(id, place, next.value))
      next.spreads_at = std::min(next.spreads_at, (*this)[id].depth);
    if (join != nullptr && Pads(*join, place)) {
      if (!IsNullForNull(next.value)) return false;
      next.padded = true;
    }
    if (!Collect((*this)[id].inputs[place], next, found)) return false;
    any = true;
  }
  return any;
}

std::vector<PlanTree::Source> PlanTree::SourcesOf(NodeId id, const Expr& expression) const {
  std::vector<Source> found;
  if (!IsPlain(expression) || !Collect(id, {.value = WithoutIdleCasts(expression)}, found))
    return {};
  return found;
}

std::vector<PlanTree::Equality> PlanTree::EqualitiesOf(NodeId id) const {
  const bound::Rel& rel = RelOf(id);
  const bool join = rel.As<bound::Join>() != nullptr;
  std::vector<Equality> found;
  if (!join && rel.As<bound::Filter>() == nullptr) return found;
  for (const Expr* condition : ExpressionsOf(rel)) AddEqualities(*condition, found);
  std::erase_if(found, [&](const Equality& each) {
    return !IsPlain(each.left) || !IsPlain(each.right) ||
           !Gives((*plan_)[rel.inputs[0]], each.left) ||
           !Gives((*plan_)[rel.inputs[join ? 1 : 0]], each.right);
  });
  return found;
}

}  // namespace cupel
