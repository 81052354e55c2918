#include "transform/incremental/slices.h"

#include <algorithm>

#include "base/overloaded.h"

namespace cupel {
namespace {

using bound::ColumnId;
using bound::Expr;
using NodeId = PlanTree::NodeId;
using Source = PlanTree::Source;

constexpr size_t kMostSeeds = 24;

// What an expression is in each row: the value of the row's slice, that or NULL, or anything.
enum class Holds { kAnything, kValueOrNull, kValue };

bool IsUnionAll(const bound::SetOperation& operation) {
  return operation.all && operation.kind == bound::SetOperation::Kind::kUnion;
}

// Starts from the tables of one value, and cuts others where the query needs it.
class Slicer {
 public:
  explicit Slicer(const PlanTree& tree) : tree_(tree), cut_(static_cast<size_t>(tree.size())) {}

  std::optional<Slicing> From(const std::vector<Source>& seed) {
    for (bool grew = Cut(seed); grew;) {
      const size_t tables = slicing_.values.size();
      const bool apart = KeepsSlicesApart();
      // A table that was cut on the way has not been checked where it is read further down.
      grew = slicing_.values.size() > tables;
      if (apart && !grew && HasOneType()) return Finish();
    }
    return std::nullopt;
  }

 private:
  bool Cut(const std::vector<Source>& sources) {
    for (const Source& source : sources) {
      slicing_.values.try_emplace(*tree_.TableOf(source.read), source.value);
    }
    return !sources.empty();
  }

  bool HasOneType() const {
    return std::ranges::all_of(slicing_.values, [&](const auto& each) {
      return each.second.type == slicing_.values.begin()->second.type;
    });
  }

  bool KeepsSlicesApart() {
    for (NodeId id = tree_.size() - 1; id >= 0; --id) {
      const TableName* table = tree_.TableOf(id);
      cut_[id] = (table != nullptr && slicing_.values.contains(*table)) ||
                 std::ranges::any_of(tree_[id].inputs, [&](NodeId input) { return cut_[input]; });
      if (cut_[id] && !Passes(id)) return false;
    }
    return cut_[0];
  }

  Slicing Finish() {
    const std::vector<ColumnId>& columns = tree_.RelOf(0).columns;
    for (size_t place = 0; place < columns.size() && !slicing_.place; ++place) {
      const Expr column = ColumnOf(tree_.plan(), columns[place]);
      if ((EqualMeansSame(column.type) || column.type.floating()) &&
          Is(0, column) == Holds::kValue) {
        slicing_.place = place;
      }
    }
    return slicing_;
  }

  bool IsStoredValue(const TableName& table, const Expr& expression) const {
    const auto name = [&](ColumnId column) {
      return tree_.plan()[column.rel].As<bound::Read>()->columns.at(column.index).name;
    };
    return Alike(expression, slicing_.values.at(table),
                 [&](ColumnId a, ColumnId b) { return name(a) == name(b); });
  }

  Holds Is(NodeId id, const Expr& given) const {
    const Expr& expression = WithoutIdleCasts(given);
    if (!cut_[id]) return Holds::kAnything;
    if (const TableName* table = tree_.TableOf(id)) {
      return IsStoredValue(*table, expression) ? Holds::kValue : Holds::kAnything;
    }
    if (tree_.RelOf(id).As<bound::Join>() != nullptr) return IsAfterJoin(id, expression);
    Holds least = Holds::kValue;
    for (size_t place = 0; place < tree_[id].inputs.size(); ++place) {
      const std::optional<Expr> below = tree_.Below(id, place, expression);
      least = std::min(least, below ? Is(tree_[id].inputs[place], *below) : Holds::kAnything);
    }
    return least;
  }

  Holds IsAfterJoin(NodeId id, const Expr& expression) const {
    const auto& join = std::get<bound::Join>(tree_.RelOf(id).op);
    const auto on_side = [&](size_t side, const Expr& value) {
      const std::optional<Expr> below = tree_.Below(id, side, value);
      return below ? Is(tree_[id].inputs[side], *below) : Holds::kAnything;
    };
    const auto bare = [](const Expr& value) {
      const Expr& inner = value.kind == Expr::Kind::kCast ? value.args[0] : value;
      return inner.kind == Expr::Kind::kColumn;
    };
    for (const size_t side : {0, 1}) {
      const Holds holds = on_side(side, expression);
      if (holds == Holds::kAnything) continue;
      if (!Pads(join, side)) return holds;
      return bare(expression) ? Holds::kValueOrNull : Holds::kAnything;
    }
    // Every row has one side at least, so the first of the two that is not NULL is the value.
    if (expression.kind != Expr::Kind::kOperator || expression.op != bound::Op::kCoalesce ||
        expression.args.size() != 2 || !std::ranges::all_of(expression.args, bare)) {
      return Holds::kAnything;
    }
    const std::vector<Expr>& args = expression.args;
    return std::max(std::min(on_side(0, args[0]), on_side(1, args[1])),
                    std::min(on_side(0, args[1]), on_side(1, args[0])));
  }

  bool AnyIsValue(NodeId id, const std::vector<Expr>& keys) const {
    const bound::Type& type = slicing_.values.begin()->second.type;
    return std::ranges::any_of(keys, [&](const Expr& key) {
      // Rows that agree on a key agree on its cast.
      const Expr cast{.kind = Expr::Kind::kCast, .type = type, .args = {key}};
      const bool casts = key.type != type && EqualMeansSame(key.type);
      return Is(tree_[id].inputs[0], casts ? cast : key) == Holds::kValue;
    });
  }

  bool PassesJoin(NodeId id, const bound::Join& join) {
    const std::vector<NodeId>& sides = tree_[id].inputs;
    const bool both = cut_[sides[0]] && cut_[sides[1]];
    if (!both && Keeps(join, cut_[sides[0]] ? 0 : 1)) return true;
    // A NULL on the right of NOT IN counts for every slice.
    if (join.correlated || join.kind == bound::Join::Kind::kMark) return false;
    for (const PlanTree::Equality& equality : tree_.EqualitiesOf(id)) {
      const Holds needed = equality.nulls_match ? Holds::kValue : Holds::kValueOrNull;
      const bool left = Is(sides[0], equality.left) >= needed;
      const bool right = Is(sides[1], equality.right) >= needed;
      if (left && right) return true;
      if (both || left == right) continue;
      if (Cut(left ? tree_.SourcesOf(sides[1], equality.right)
                   : tree_.SourcesOf(sides[0], equality.left))) {
        break;
      }
    }
    return false;
  }

  bool PassesSetOperation(NodeId id, const bound::SetOperation& operation) {
    const std::vector<NodeId>& parts = tree_[id].inputs;
    if (IsUnionAll(operation) &&
        std::ranges::all_of(parts, [&](NodeId part) { return cut_[part]; })) {
      return true;
    }
    for (const ColumnId id_of_column : tree_.RelOf(id).columns) {
      const Expr column = ColumnOf(tree_.plan(), id_of_column);
      if (Is(id, column) == Holds::kValue) return true;
      for (size_t place = 0; place < parts.size(); ++place) {
        const std::optional<Expr> below = tree_.Below(id, place, column);
        if (below && Is(parts[place], *below) == Holds::kValue) Cut(tree_.SourcesOf(id, column));
      }
    }
    return false;
  }

  bool Passes(NodeId id) {
    const auto window = [&](const bound::Window& op) {
      return op.tags_rows || std::ranges::all_of(op.calls, [&](const Expr& call) {
               return AnyIsValue(id, call.options->partition_by);
             });
    };
    return std::visit(
        Overloaded{[&](const bound::Join& op) { return PassesJoin(id, op); },
                   [&](const bound::SetOperation& op) { return PassesSetOperation(id, op); },
                   [&](const bound::Aggregate& op) {
                     return op.sets.empty() && AnyIsValue(id, op.groups);
                   },
                   [&](const bound::Distinct& op) { return AnyIsValue(id, op.on); }, window,
                   [](const bound::Opaque&) { return false; },
                   [](const bound::Generate&) { return false; },
                   [](const bound::Limit&) { return false; }, [](const auto&) { return true; }},
        tree_.RelOf(id).op);
  }

  const PlanTree& tree_;
  Slicing slicing_;
  std::vector<bool> cut_;  // For each node, whether it reads a table that is cut.
};

// The values that a node compares rows by, each with the node whose columns it reads.
std::vector<std::pair<NodeId, Expr>> ComparedAt(const PlanTree& tree, NodeId id) {
  const bound::Rel& rel = tree.RelOf(id);
  std::vector<std::pair<NodeId, Expr>> values;
  const auto add = [&](const std::vector<Expr>& keys) {
    for (const Expr& key : keys) values.emplace_back(tree[id].inputs[0], key);
  };
  if (rel.As<bound::Join>() != nullptr) {
    for (const PlanTree::Equality& equality : tree.EqualitiesOf(id)) add({equality.left});
  } else if (const auto* aggregate = rel.As<bound::Aggregate>()) {
    add(aggregate->groups);
  } else if (const auto* distinct = rel.As<bound::Distinct>()) {
    add(distinct->on);
  } else if (const auto* window = rel.As<bound::Window>()) {
    add(window->calls.at(0).options->partition_by);
  } else if (rel.As<bound::SetOperation>() != nullptr) {
    for (const ColumnId column : rel.columns)
      values.emplace_back(id, ColumnOf(tree.plan(), column));
  }
  return values;
}

}  // namespace

std::vector<Slicing> FindSlicings(const PlanTree& tree) {
  std::vector<Slicing> found;
  size_t seeds = 0;
  for (NodeId id = 0; id < tree.size(); ++id) {
    for (const auto& [node, value] : ComparedAt(tree, id)) {
      if (++seeds > kMostSeeds) return found;
      if (auto slicing = Slicer(tree).From(tree.SourcesOf(node, value))) {
        found.push_back(*std::move(slicing));
      }
    }
  }
  return found;
}

}  // namespace cupel
