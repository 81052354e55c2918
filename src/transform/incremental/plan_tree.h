// A plan with each mention of a WITH query spelled out, so that a node is one place in the query.
// It tells which stored values an expression stands for.
#pragma once

#include <climits>
#include <optional>
#include <vector>

#include "sql/plan.h"

namespace cupel {

// Whether each row of one side counts on its own, whatever other rows that side has.
bool Keeps(const bound::Join& join, size_t side);

// Whether it may give a row with NULLs in place of that side.
bool Pads(const bound::Join& join, size_t side);

// Whether two expressions are written alike, with `same_column` judging their columns.
bool Alike(const bound::Expr& a, const bound::Expr& b,
           const std::function<bool(bound::ColumnId, bound::ColumnId)>& same_column);

bound::Expr ColumnOf(const bound::Plan& plan, bound::ColumnId column);

class PlanTree {
 public:
  using NodeId = int;
  struct Node {
    bound::RelId rel = 0;
    NodeId parent = -1;
    int depth = 0;
    std::vector<NodeId> inputs;
  };

  // The value that some row of a table gives.
  struct Source {
    NodeId read = 0;
    bound::Expr value;    // Over the columns of that read.
    bool padded = false;  // An outer join may have put NULL in its place.
    // The depth of the highest node that, for a change to one row, may change rows with other
    // values. A window does so for all but what it is partitioned by.
    int spreads_at = INT_MAX;
  };

  // Two values that are equal in every row that matches a join or passes a filter.
  struct Equality {
    bound::Expr left;  // Of a join's left side. A filter's come both ways round.
    bound::Expr right;
    bool nulls_match = false;
  };

  // Empty for a plan that is too large. It keeps a pointer to the plan.
  static std::optional<PlanTree> Of(const bound::Plan& plan);

  const bound::Plan& plan() const { return *plan_; }
  NodeId size() const { return static_cast<NodeId>(nodes_.size()); }  // The root is 0.
  const Node& operator[](NodeId id) const { return nodes_.at(static_cast<size_t>(id)); }
  const bound::Rel& RelOf(NodeId id) const { return (*plan_)[(*this)[id].rel]; }
  const TableName* TableOf(NodeId id) const;  // Null unless it is a read.

  // For an expression over a node's columns: one source for each part of a union. Empty if any row
  // may have its value from elsewhere.
  std::vector<Source> SourcesOf(NodeId id, const bound::Expr& expression) const;
  std::vector<Equality> EqualitiesOf(NodeId id) const;

  // An expression over a node's columns, as one over those of its input at `place`. Empty if it
  // reads what that input does not give.
  std::optional<bound::Expr> Below(NodeId id, size_t place, const bound::Expr& expression) const;

 private:
  explicit PlanTree(const bound::Plan& plan) : plan_(&plan) {}
  bool Collect(NodeId id, const Source& sought, std::vector<Source>& found) const;
  bool CollectOuter(NodeId id, const Source& sought, std::vector<Source>& found) const;
  bool Spreads(NodeId id, size_t place, const bound::Expr& below) const;

  const bound::Plan* plan_;
  std::vector<Node> nodes_;
};

}  // namespace cupel
