#include "transform/incremental/routes.h"

#include <algorithm>
#include <map>

#include "base/lists.h"

namespace cupel {
namespace {

using NodeId = PlanTree::NodeId;
using Source = PlanTree::Source;

// Every row that changes at the node of this depth stems from a row of `read` that `route` reaches.
struct Anchor {
  NodeId read = 0;
  int depth = 0;
  Route route;
};

// Whether a NULL of this join differs from FALSE. It does not as a whole term of a WHERE.
bool TellsNullFromFalse(const PlanTree& tree, NodeId id) {
  const auto* join = tree.RelOf(id).As<bound::Join>();
  if (join == nullptr || join->kind != bound::Join::Kind::kMark) return false;
  NodeId above = tree[id].parent;
  while (above >= 0 && tree.RelOf(above).As<bound::Join>() != nullptr) above = tree[above].parent;
  const auto* filter = above < 0 ? nullptr : tree.RelOf(above).As<bound::Filter>();
  return filter == nullptr ||
         std::ranges::none_of(filter->conditions, [&](const bound::Expr& term) {
           const bound::Expr& bare = WithoutIdleCasts(term);
           return bare.kind == bound::Expr::Kind::kColumn && bare.column.rel == tree[id].rel;
         });
}

class Router {
 public:
  Router(const PlanTree& tree, const std::set<TableName>& drivers)
      : tree_(tree), drivers_(drivers) {}

  // Goes up from a read, which `route` has led to, until a driver is reached.
  std::optional<std::vector<Route>> From(NodeId read, const Route& route = {}) {
    tried_.insert(read);
    std::vector<Anchor> anchors = {{read, tree_[read].depth, route}};
    for (NodeId below = read; tree_[below].parent >= 0; below = tree_[below].parent) {
      // A filter may link in several steps, so new anchors are tried at the same node.
      for (size_t i = 0; i < anchors.size(); ++i) {
        if (auto routes = Cross(Anchor(anchors[i]), below, anchors)) return routes;
      }
    }
    return std::nullopt;
  }

 private:
  // By the reads that they lead to: one, or one for each part of a union.
  using Links = std::map<std::vector<NodeId>, std::vector<Link>>;

  Links LinksOf(const Anchor& anchor, NodeId below) const {
    const NodeId at = tree_[below].parent;
    const auto* join = tree_.RelOf(at).As<bound::Join>();
    const size_t other = join != nullptr && tree_[at].inputs[0] == below ? 1 : 0;
    Links links;
    if (join != nullptr && !Keeps(*join, other)) return links;
    const bool three_valued = TellsNullFromFalse(tree_, at);
    for (const PlanTree::Equality& equality : tree_.EqualitiesOf(at)) {
      const std::vector<Source> ours =
          tree_.SourcesOf(below, other == 1 ? equality.left : equality.right);
      const std::vector<Source> theirs =
          tree_.SourcesOf(tree_[at].inputs[other], other == 1 ? equality.right : equality.left);
      const auto known = std::ranges::find(ours, anchor.read, &Source::read);
      const Link::Nulls nulls = equality.nulls_match ? Link::Nulls::kMatchEachOther
                                : three_valued       ? Link::Nulls::kMatchAll
                                                     : Link::Nulls::kMatchNothing;
      if (known == ours.end() || known->spreads_at < anchor.depth || theirs.empty()) continue;
      if (nulls != Link::Nulls::kMatchNothing &&
          (known->padded || std::ranges::any_of(theirs, &Source::padded))) {
        continue;
      }
      Add(known->value, theirs, nulls, links);
    }
    return links;
  }

  void Add(const bound::Expr& known, const std::vector<Source>& theirs, Link::Nulls nulls,
           Links& links) const {
    std::vector<NodeId> reads;
    reads.reserve(theirs.size());
    for (const Source& source : theirs) reads.push_back(source.read);
    std::vector<Link>& parts = links[reads];
    parts.resize(reads.size());
    for (size_t i = 0; i < reads.size(); ++i) {
      Link& link = parts[i];
      // A link under which a NULL matches all has one value only.
      if (!link.known.empty() && std::max(link.nulls, nulls) == Link::Nulls::kMatchAll) continue;
      link.table = *tree_.TableOf(reads[i]);
      link.known.push_back(known);
      link.sought.push_back(theirs[i].value);
      link.nulls = std::max(link.nulls, nulls);
    }
  }

  std::optional<std::vector<Route>> Cross(const Anchor& anchor, NodeId below,
                                          std::vector<Anchor>& anchors) {
    for (const auto& [reads, links] : LinksOf(anchor, below)) {
      std::vector<Route> routes(links.size(), anchor.route);
      for (size_t i = 0; i < links.size(); ++i) routes[i].push_back(links[i]);
      if (std::ranges::all_of(links,
                              [&](const Link& link) { return drivers_.contains(link.table); })) {
        return routes;
      }
      if (reads.size() > 1 || tried_.contains(reads[0])) continue;
      // That table may have been joined to a driver further down.
      if (auto onward = From(reads[0], routes[0])) return onward;
      anchors.push_back({reads[0], tree_[tree_[below].parent].depth, routes[0]});
    }
    return std::nullopt;
  }

  const PlanTree& tree_;
  const std::set<TableName>& drivers_;
  std::set<NodeId> tried_;
};

}  // namespace

std::optional<std::vector<Route>> RoutesFrom(const PlanTree& tree, const TableName& lookup,
                                             const std::set<TableName>& drivers) {
  std::vector<Route> routes;
  for (NodeId id = 0; id < tree.size(); ++id) {
    if (tree.TableOf(id) == nullptr || *tree.TableOf(id) != lookup) continue;
    const std::optional<std::vector<Route>> found = Router(tree, drivers).From(id);
    if (!found) return std::nullopt;
    Append(routes, *found);
  }
  return routes;
}

}  // namespace cupel
