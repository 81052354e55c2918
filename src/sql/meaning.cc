#include "sql/meaning.h"

#include <algorithm>
#include <map>

#include "base/text.h"

namespace cupel::bound {
namespace {

bool IsMeasure(Meaning meaning) { return meaning >= Meaning::kSum; }

Meaning Mixed(const std::vector<Meaning>& parts) {
  const Meaning most = parts.empty() ? Meaning::kConstant : std::ranges::max(parts);
  return IsMeasure(most) ? Meaning::kFigure : most;
}

// That of a value which is one or another of `parts`.
Meaning OneOf(std::vector<Meaning> parts) {
  std::erase(parts, Meaning::kConstant);
  const bool alike = !parts.empty() && std::ranges::count(parts, parts[0]) == std::ssize(parts);
  return alike ? parts[0] : Mixed(parts);
}

Meaning OfAggregate(const Expr& call, Meaning argument) {
  if (call.args.size() == 1 && (call.name == "min" || call.name == "max")) {
    return call.name == "min" ? Meaning::kLeast : Meaning::kGreatest;
  }
  if (HasName({"any_value", "arbitrary", "first", "last"}, call.name)) return Mixed({argument});
  if (call.options->distinct) return Meaning::kFigure;
  if (HasName({"count", "count_star", "count_if", "countif"}, call.name)) return Meaning::kSum;
  const bool adds = HasName({"sum", "fsum", "kahan_sum", "sumkahan"}, call.name);
  return adds && argument <= Meaning::kSum ? Meaning::kSum : Meaning::kFigure;
}

class Reader {
 public:
  Reader(const Plan& plan, const std::function<Meaning(const TableColumn&)>& of_stored)
      : plan_(plan), of_stored_(of_stored) {}

  std::vector<Meaning> Run() {
    for (RelId id = 0; id < std::ssize(plan_.rels); ++id) {
      for (int i = 0; i < std::ssize(plan_[id].made); ++i) known_[{id, i}] = OfColumn(plan_[id], i);
      if (plan_[id].As<Join>() != nullptr) NoteRepeats(plan_[id]);
    }
    return Of(plan_[plan_.root].columns);
  }

 private:
  std::vector<Meaning> Of(const std::vector<ColumnId>& columns) {
    std::vector<Meaning> meanings;
    meanings.reserve(columns.size());
    for (const ColumnId column : columns) meanings.push_back(known_[column]);
    return meanings;
  }

  Meaning Of(const Expr& expression) {
    if (expression.kind == Expr::Kind::kColumn) return known_[expression.column];
    std::vector<Meaning> args;
    args.reserve(expression.args.size());
    for (const Expr& argument : expression.args) args.push_back(Of(argument));
    const std::string& name = expression.name;
    if (expression.kind == Expr::Kind::kAggregate) {
      return OfAggregate(expression, args.empty() ? Meaning::kConstant : args[0]);
    }
    if (expression.kind == Expr::Kind::kWindow) {
      const bool ranks = HasName({"row_number", "rank", "rank_dense", "dense_rank", "ntile"}, name);
      return ranks ? Meaning::kRank : Meaning::kFigure;
    }
    if (expression.kind == Expr::Kind::kCast || name == "round" ||
        (expression.kind == Expr::Kind::kOperator && expression.op == Op::kCoalesce)) {
      return OneOf(args);
    }
    const auto sums = std::ranges::count(args, Meaning::kSum);
    const bool scaled =
        sums == 1 && args.size() == 2 &&
        (args[1] == Meaning::kConstant ? name == "*" || name == "/"
                                       : name == "*" && args[0] == Meaning::kConstant);
    if (scaled || ((name == "+" || name == "-") && sums == std::ssize(args))) return Meaning::kSum;
    const bool ratio = name == "/" && args.at(1) != Meaning::kConstant;
    return ratio ? Meaning::kFigure : Mixed(args);
  }

  Meaning OfColumn(const Rel& rel, int place) {
    if (const auto* read = rel.As<Read>())
      return of_stored_({read->table, read->columns.at(place).name});
    if (const auto* project = rel.As<Project>()) return Of(project->items.at(place));
    if (const auto* window = rel.As<Window>()) return Of(window->calls.at(place));
    if (const auto* aggregate = rel.As<Aggregate>()) {
      const auto call = place - std::ssize(aggregate->groups);
      if (call < 0 || call >= std::ssize(aggregate->calls)) return Meaning::kGroup;
      // Subtotals stand among the rows that they count.
      return aggregate->sets.empty() ? Of(aggregate->calls[call]) : Meaning::kFigure;
    }
    if (rel.As<Reuse>() == nullptr && rel.As<SetOperation>() == nullptr) return Meaning::kStored;
    std::vector<Meaning> parts;
    parts.reserve(rel.inputs.size());
    for (const RelId input : rel.inputs) parts.push_back(known_[plan_[input].columns.at(place)]);
    const Meaning meaning = OneOf(parts);
    return meaning == Meaning::kConstant && parts.size() > 1 ? Meaning::kGroup : meaning;
  }

  // Where groups are joined to groups, as a day's total to its regions, one sum may stand on
  // several rows.
  void NoteRepeats(const Rel& join) {
    const auto has_measures = [&](RelId side) {
      return std::ranges::any_of(Of(plan_[side].columns), IsMeasure);
    };
    const size_t left = plan_[join.inputs[0]].columns.size();
    if (join.columns.size() <= left + join.made.size() ||
        !std::ranges::all_of(join.inputs, has_measures))
      return;
    for (const ColumnId column : join.columns) {
      if (known_[column] == Meaning::kSum) known_[column] = Meaning::kFigure;
    }
  }

  const Plan& plan_;
  const std::function<Meaning(const TableColumn&)>& of_stored_;
  std::map<ColumnId, Meaning> known_;
};

}  // namespace

std::vector<Meaning> MeaningsOf(const Plan& plan,
                                const std::function<Meaning(const TableColumn&)>& of_stored) {
  return Reader(plan, of_stored).Run();
}

}  // namespace cupel::bound
