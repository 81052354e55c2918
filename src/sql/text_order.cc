#include "sql/text_order.h"

#include <map>

#include "base/text.h"
#include "sql/member_path.h"

namespace cupel::bound {
namespace {

class Finder {
 public:
  explicit Finder(const Plan& plan) : plan_(plan) {
    for (RelId id = 0; id < std::ssize(plan.rels); ++id) {
      NameColumns(id);
      for (const Expr* expression : ExpressionsOf(plan[id])) {
        Walk(*expression, [&](const Expr& part) { Look(part); });
      }
      if (const auto* sort = plan[id].As<Sort>()) Note(sort->order);
      if (const auto* distinct = plan[id].As<Distinct>()) Note(distinct->order);
    }
  }

  void Note(const Expr& ordered) {
    if (const Named value = NameOf(ordered); value.member) found.insert(value.name);
  }

  std::set<std::string> found;

 private:
  // A stored column, or a member of one.
  struct Named {
    std::string name;
    bool member = false;
  };

  Named NameOf(const Expr& expression) {
    const Expr& bare = WithoutIdleCasts(expression);
    if (bare.kind == Expr::Kind::kColumn) return names_[bare.column];
    if (bare.kind == Expr::Kind::kOperator && bare.op == Op::kCoalesce) return NameOf(bare.args[0]);
    if (!bare.Calls(sql::kMemberFunction) || bare.args.size() != 2) return {};
    const std::string path = ConstantText(bare.args[1]).value_or("");
    return path.starts_with('$') ? Named{NameOf(bare.args[0]).name + path.substr(1), true}
                                 : Named();
  }

  void NameColumns(RelId id) {
    const Rel& rel = plan_[id];
    for (int i = 0; i < std::ssize(rel.made); ++i) {
      Named name;
      if (const auto* read = rel.As<Read>()) name = {read->columns.at(i).name};
      if (const auto* project = rel.As<Project>()) name = NameOf(project->items.at(i));
      if (const auto* groups = rel.As<Aggregate>();
          groups != nullptr && i < std::ssize(groups->groups)) {
        name = NameOf(groups->groups[i]);
      }
      if (rel.As<Reuse>() != nullptr || rel.As<SetOperation>() != nullptr) {
        name = names_[plan_[rel.inputs[0]].columns.at(i)];
      }
      names_[{id, i}] = name;
    }
  }

  void Note(const std::vector<Ordering>& order) {
    for (const Ordering& term : order) Note(term.value);
  }

  void Look(const Expr& part) {
    const bool by_size = part.kind == Expr::Kind::kOperator &&
                         (part.op == Op::kLess || part.op == Op::kLessOrEqual ||
                          part.op == Op::kGreater || part.op == Op::kGreaterOrEqual);
    if (by_size ||
        HasName({"min", "max", "least", "greatest", "median", "quantile", "quantile_disc"},
                part.name)) {
      for (const Expr& argument : part.args) Note(argument);
    }
    if (!part.options) return;
    const bool picks = part.name.starts_with("arg") || part.name.ends_with("_by");
    if (part.kind != Expr::Kind::kFunction && picks && part.args.size() > 1) Note(part.args[1]);
    Note(part.options->order_by);
    Note(part.options->argument_order);
  }

  const Plan& plan_;
  std::map<ColumnId, Named> names_;
};

}  // namespace

std::set<std::string> MembersOrderedAsText(const Plan& plan,
                                           const std::vector<size_t>& ordered_later) {
  if (!plan.known()) return {};
  Finder finder(plan);
  for (const size_t place : ordered_later) {
    finder.Note({.kind = Expr::Kind::kColumn, .column = plan[plan.root].columns.at(place)});
  }
  return std::move(finder.found);
}

}  // namespace cupel::bound
