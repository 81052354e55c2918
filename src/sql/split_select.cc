// Which words of a SELECT are its keys is guessed from how they are written. A wrong guess binds to
// another plan, or not at all, and the query is then not split.
#include "sql/split_select.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/lists.h"
#include "sql/compose.h"
#include "sql/functions.h"
#include "sql/measures.h"
#include "sql/reshape.h"
#include "sql/same_plan.h"

namespace cupel::sql {
namespace {

using bound::Expr;
using bound::Plan;
using bound::RelId;
using syntax::Node;
using syntax::Role;

bool IsAggregateCall(const Node& node) {
  return node.kind == Node::Kind::kFunction && Has(node.function(), Trait::kAggregate);
}

// Walks the expressions of a SELECT that are computed from its groups.
void WalkAbove(const Node& select, const std::function<bool(const Node&)>& visit) {
  const std::vector<const Node*> terms = syntax::GroupTerms(select);
  for (const Node& clause : select.children) {
    const bool above = clause.role == Role::kItem || clause.role == Role::kModifier ||
                       (clause.role == Role::kGrouping && std::ranges::count(terms, &clause) == 0);
    if (!above) continue;
    syntax::Walk(clause,
                 [&](const Node& node) { return node.role != Role::kQuery && visit(node); });
  }
}

std::vector<const Node*> CallsOf(const Node& select) {
  std::vector<const Node*> calls;
  WalkAbove(select, [&](const Node& node) {
    if (IsAggregateCall(node)) calls.push_back(&node);
    return true;
  });
  return calls;
}

// The relation that first reads `id`; empty for the root.
std::optional<RelId> ParentOf(const Plan& plan, RelId id) {
  for (RelId parent = id + 1; parent < std::ssize(plan.rels); ++parent) {
    if (std::ranges::count(plan[parent].inputs, id) > 0) return parent;
  }
  return std::nullopt;
}

class Splitter {
 public:
  Splitter(Frontend& frontend, const Node& root, const Node& select, const Plan& plan, RelId id)
      : frontend_(frontend),
        root_(root),
        select_(select),
        items_(select.Children(Role::kItem)),
        plan_(plan),
        id_(id),
        aggregate_(*plan[id].As<bound::Aggregate>()),
        split_{.tables = TablesRead(plan, id),
               .measures = std::vector<Measure>(aggregate_.calls.size()),
               .sets = aggregate_.sets,
               .groupings = aggregate_.groupings,
               .types = plan[id].made} {}

  std::optional<SplitSelect> Run(const std::string& table) {
    if (!FindKeys() || !MakeRows()) return std::nullopt;
    FindKeysAbove();
    std::optional<std::string> rest = PrintOverGroups(frontend_, root_, select_, table, columns_);
    if (!rest) return std::nullopt;
    return SplitSelect{std::move(split_), *std::move(rest)};
  }

 private:
  // An aggregate call as it is written. Its parts are places in `lower_`.
  struct Call {
    const Node* node = nullptr;
    std::optional<size_t> argument;
    std::optional<size_t> filter;
  };

  // The plan says which select items are keys, whether by ordinal, alias or GROUP BY ALL.
  bool FindKeys() {
    std::optional<RelId> list = ParentOf(plan_, id_);
    while (list && plan_[*list].As<bound::Project>() == nullptr) list = ParentOf(plan_, *list);
    if (!list) return false;
    const std::vector<Expr>& meant = plan_[*list].As<bound::Project>()->items;
    spellings_.resize(aggregate_.groups.size());
    for (size_t i = 0; i < std::min(items_.size(), meant.size()); ++i) {
      const auto key = static_cast<size_t>(meant[i].column.index);
      if (meant[i].kind != Expr::Kind::kColumn || meant[i].column.rel != id_ ||
          key >= spellings_.size()) {
        continue;
      }
      spellings_[key].push_back(items_[i]);
      columns_[items_[i]] = GroupColumn(key);
    }
    const std::vector<const Node*> terms = syntax::GroupTerms(select_);
    for (size_t key = 0; key < terms.size(); ++key) {
      if (terms[key] != nullptr) spellings_[key].push_back(terms[key]);
    }
    if (terms.empty()) FindKeysOfHaving();
    return std::ranges::none_of(spellings_, &std::vector<const Node*>::empty);
  }

  // Under GROUP BY ALL, each mention of a column in HAVING is one more key.
  void FindKeysOfHaving() {
    for (const Node* clause : select_.Children(Role::kGrouping)) {
      syntax::Walk(*clause, [&](const Node& node) {
        for (size_t key = 0; node.kind == Node::Kind::kColumn && key < spellings_.size(); ++key) {
          if (!spellings_[key].empty() || !SameName(aggregate_.groups[key].alias, node.name.back()))
            continue;
          spellings_[key].push_back(&node);
          columns_[&node] = GroupColumn(key);
          break;
        }
        return node.role != Role::kQuery && !IsAggregateCall(node);
      });
    }
  }

  std::optional<size_t> KeyWritten(const Node& node) const {
    if (node.kind == Node::Kind::kConstant) return std::nullopt;
    const auto alike = [&](const Node* spelling) { return Alike(*spelling, node); };
    for (size_t key = 0; key < spellings_.size(); ++key) {
      if (std::ranges::any_of(spellings_[key], alike)) return key;
    }
    return std::nullopt;
  }

  std::optional<size_t> AddValue(const Node* value) {
    if (value == nullptr || value->kind == Node::Kind::kStar) return std::nullopt;
    for (size_t i = 0; i < lower_.size(); ++i) {
      if (Alike(*lower_[i].second, *value)) return i;
    }
    lower_.emplace_back(fmt::format("{}{}", kGroupValue, lower_.size()), value);
    return lower_.size() - 1;
  }

  // The select items whose aliases WHERE, a key or an argument may mean.
  std::vector<std::pair<std::string, const Node*>> AliasesBelow() const {
    std::vector<std::string> names;
    for (const Node* where : select_.Children(Role::kWhere)) Append(names, NamesMentioned(*where));
    for (const auto& [name, item] : lower_) Append(names, NamesMentioned(*item));
    const auto is_above = [](const Node& node) {
      return IsAggregateCall(node) || IsGroupingCall(node) || node.kind == Node::Kind::kWindow ||
             Has(node.function(), Trait::kUnnests);
    };
    std::vector<std::pair<std::string, const Node*>> aliases;
    for (size_t i = items_.size(); i-- > 0;) {
      const Node& item = *items_[i];
      if (!HasName(names, item.alias) || FindOutsideSubqueries(item, is_above) != nullptr) continue;
      Append(names, NamesMentioned(item));
      aliases.emplace(aliases.begin(), item.alias, &item);
    }
    return aliases;
  }

  bool MakeRows() {
    for (size_t key = 0; key < spellings_.size(); ++key) {
      lower_.emplace_back(GroupKey(key), spellings_[key][0]);
    }
    std::vector<Call> calls;
    for (const Node* node : CallsOf(select_)) {
      const std::vector<const Node*> arguments = node->Children(Role::kArgument);
      calls.push_back({.node = node,
                       .argument = AddValue(arguments.empty() ? nullptr : arguments[0]),
                       .filter = AddValue(FilterOf(*node))});
    }
    std::vector<std::pair<std::string, const Node*>> items = AliasesBelow();
    const auto aliases = static_cast<ptrdiff_t>(items.size());
    Append(items, lower_);
    const Node one = items.empty() ? syntax::ParseExpression(frontend_, "1") : Node();
    if (items.empty()) items.emplace_back("one", &one);
    const std::optional<std::string> rows = PrintUngrouped(frontend_, root_, select_, items);
    if (!rows) return false;
    split_.rows = *rows;
    split_.rows_plan = bound::Bind(frontend_, *rows);

    const bound::Rel& top = split_.rows_plan[split_.rows_plan.root];
    const auto* list = top.As<bound::Project>();
    bound::PlanMatch match(plan_, split_.rows_plan);
    if (list == nullptr || list->items.size() != items.size() ||
        !match.SameRows(plan_[id_].inputs[0], top.inputs[0])) {
      return false;
    }
    values_.assign(list->items.begin() + aliases, list->items.end());
    for (size_t key = 0; key < spellings_.size(); ++key) {
      if (!match.Same(aggregate_.groups[key], values_[key])) return false;
      split_.keys.push_back(values_[key]);
    }
    std::set<size_t> found;
    for (const Call& call : calls) {
      const std::optional<size_t> place = FindCall(call, match);
      if (!place) return false;
      found.insert(*place);
      split_.measures[*place] = MeasureOf(call, aggregate_.calls[*place]);
      columns_[call.node] = GroupColumn(spellings_.size() + *place);
    }
    return found.size() == aggregate_.calls.size();
  }

  // DuckDB may have cast an argument or a filter. A call for which it has not is the likelier.
  std::optional<size_t> FindCall(const Call& call, const bound::PlanMatch& match) const {
    for (const bool cast : {false, true}) {
      const auto same = [&](const Expr* meant, std::optional<size_t> written) {
        if (meant == nullptr || !written) return meant == nullptr && !written;
        return match.Same(*meant, values_[*written]) ||
               (cast && meant->kind == Expr::Kind::kCast && !meant->try_cast &&
                match.Same(meant->args[0], values_[*written]));
      };
      for (size_t i = 0; i < aggregate_.calls.size(); ++i) {
        const Expr& meant = aggregate_.calls[i];
        const std::optional<Expr>& filter = meant.options->filter;
        // Of several names for one function, each has its own column.
        const bool named =
            meant.name == call.node->function() ||
            (cast && MeasureCalled(meant.name) == MeasureCalled(call.node->function()));
        if (named && same(meant.args.empty() ? nullptr : meant.args.data(), call.argument) &&
            same(filter ? &*filter : nullptr, call.filter)) {
          return i;
        }
      }
    }
    return std::nullopt;
  }

  Measure MeasureOf(const Call& call, const Expr& meant) const {
    Measure measure{.function = MeasureCalled(meant.name).value(), .type = meant.type};
    if (call.argument) {
      measure.value = QuoteName(lower_[*call.argument].first);
      measure.value_type = meant.args[0].type;
      if (values_[*call.argument].type != measure.value_type) {
        measure.value = fmt::format("CAST({} AS {})", measure.value, TypeSql(measure.value_type));
      }
    }
    if (call.filter) {
      measure.value =
          fmt::format("CASE WHEN CAST({} AS BOOLEAN) THEN {} END",
                      QuoteName(lower_[*call.filter].first), call.argument ? measure.value : "1");
    }
    return measure;
  }

  std::optional<size_t> GroupingWritten(const Node& call) const {
    std::vector<int> keys;
    for (const Node& argument : call.children) {
      const std::optional<size_t> key = KeyWritten(argument);
      if (!key) return std::nullopt;
      keys.push_back(static_cast<int>(*key));
    }
    const auto found = std::ranges::find(aggregate_.groupings, keys);
    if (found == aggregate_.groupings.end()) return std::nullopt;
    return spellings_.size() + aggregate_.calls.size() + (found - aggregate_.groupings.begin());
  }

  // A name that is a whole term of ORDER BY or DISTINCT ON means a select item before a column.
  bool NamesItem(const Node& term) const {
    const auto named = [&](const Node* item) { return SameName(item->alias, term.name[0]); };
    return term.kind == Node::Kind::kColumn && term.name.size() == 1 &&
           std::ranges::any_of(items_, named);
  }

  void FindKeysAbove() {
    std::set<const Node*> names_of_items;
    for (const Node* modifier : select_.Children(Role::kModifier)) {
      for (const Node& term : modifier->children) {
        const Node& value = term.kind == Node::Kind::kOrderTerm ? term.children.at(0) : term;
        if (NamesItem(value)) names_of_items.insert(&value);
      }
    }
    WalkAbove(select_, [&](const Node& node) {
      if (columns_.contains(&node) || names_of_items.contains(&node)) return false;
      const std::optional<size_t> place =
          IsGroupingCall(node) ? GroupingWritten(node) : KeyWritten(node);
      if (place) columns_[&node] = GroupColumn(*place);
      return !place;
    });
  }

  Frontend& frontend_;
  const Node& root_;
  const Node& select_;
  const std::vector<const Node*> items_;
  const Plan& plan_;
  const RelId id_;
  const bound::Aggregate& aggregate_;
  SplitAggregate split_;
  std::vector<std::vector<const Node*>> spellings_;  // The ways in which each key is written.
  std::vector<std::pair<std::string, const Node*>> lower_;  // The keys, then the values.
  std::vector<Expr> values_;                                // The same, bound.
  std::map<const Node*, std::string> columns_;              // What the groups give.
};

}  // namespace

std::string GroupColumn(size_t place) { return fmt::format("cupel:group{}", place); }

bool Resembles(const Node& select, const bound::Aggregate& aggregate) {
  std::set<std::optional<Measure::Function>> written;
  std::set<std::optional<Measure::Function>> meant;
  for (const Node* call : CallsOf(select)) written.insert(MeasureCalled(call->function()));
  for (const Expr& call : aggregate.calls) meant.insert(MeasureCalled(call.name));
  const size_t terms = syntax::GroupTerms(select).size();
  const auto is_star = [](const Node* item) { return item->kind == Node::Kind::kStar; };
  return written == meant && std::ranges::none_of(select.Children(Role::kItem), is_star) &&
         (aggregate.groups.empty() || !select.Children(Role::kGrouping).empty()) &&
         (terms == 0 || terms == aggregate.groups.size());
}

std::optional<SplitSelect> SplitSelectAt(Frontend& frontend, const Node& root, const Node& select,
                                         const Plan& plan, RelId id, const std::string& table) {
  return Splitter(frontend, root, select, plan, id).Run(table);
}

}  // namespace cupel::sql
