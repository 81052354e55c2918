#include "transform/incremental/change_analysis.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/overloaded.h"
#include "base/text.h"
#include "transform/incremental/plan_facts.h"

namespace cupel {
namespace {

using bound::ColumnId;
using bound::Expr;
using bound::Plan;
using bound::Rel;
using bound::RelId;
using JoinOp = bound::Join;
using Number = ValueNumbers::Number;

// For each relation, those of `tables` that it reads at any depth.
std::vector<std::set<TableName>> TablesUnder(const Plan& plan, const std::set<TableName>& tables) {
  std::vector<std::set<TableName>> under(plan.rels.size());
  for (size_t id = 0; id < plan.rels.size(); ++id) {
    const auto* read = plan.rels[id].As<bound::Read>();
    if (read != nullptr && tables.contains(read->table)) under[id].insert(read->table);
    for (const RelId input : plan.rels[id].inputs) {
      under[id].insert(under[input].begin(), under[input].end());
    }
  }
  return under;
}

// The table that a relation's rows would come from, if it were driven at all.
std::optional<TableName> FirstTable(const Plan& plan, RelId id) {
  while (!plan[id].inputs.empty()) {
    const auto* join = plan[id].As<JoinOp>();
    const bool right = join != nullptr && join->kind == JoinOp::Kind::kRight;
    id = plan[id].inputs[right ? 1 : 0];
  }
  const auto* read = plan[id].As<bound::Read>();
  return read == nullptr ? std::nullopt : std::optional(read->table);
}

// The query is run with only the changed rows in its drivers. So a part of a UNION ALL that reads
// none of them needs a driver too, or its rows would come out again.
std::set<TableName> FindDrivers(const Plan& plan, const std::set<TableName>& changed) {
  std::set<TableName> drivers = TablesUnder(plan, changed)[plan.root];
  for (size_t known = 0; known != drivers.size();) {
    known = drivers.size();
    const std::vector<std::set<TableName>> under = TablesUnder(plan, drivers);
    for (size_t id = 0; id < plan.rels.size(); ++id) {
      if (plan.rels[id].As<bound::SetOperation>() == nullptr || under[id].empty()) continue;
      for (const RelId part : plan.rels[id].inputs) {
        const std::optional<TableName> table = FirstTable(plan, part);
        if (under[part].empty() && table) drivers.insert(*table);
      }
    }
  }
  return drivers;
}

// The aggregate that makes one result of a call's results over two sets of rows; empty if none
// does.
std::string MergerOf(const Expr& call) {
  if (call.options->distinct) return {};
  if (HasName({"count", "count_star", "count_if", "countif"}, call.name)) return "sum";
  // Only the types that are stored as themselves: an interval's text neither adds nor sorts.
  const bound::Type& type = call.type;
  if (call.name == "sum") return type.numeric() ? "sum" : "";
  const bool ordered =
      type.numeric() || type.timestamp() ||
      (HasName({"BOOLEAN", "DATE", "VARCHAR", "BLOB"}, type.id) && type.collation.empty());
  const bool itself = HasName({"min", "max", "bool_and", "bool_or"}, call.name);
  return itself && ordered && call.args.size() == 1 ? call.name : "";
}

// Follows the driving rows up the plan. Each step returns its obstacle, if it has one.
class Follower {
 public:
  Follower(const Plan& plan, std::set<TableName> drivers, Purpose purpose)
      : plan_(plan),
        drivers_(std::move(drivers)),
        under_(TablesUnder(plan, drivers_)),
        purpose_(purpose),
        numbers_(plan) {}

  ChangeAnalysis Run() {
    std::set<RelId> reached = {plan_.root};
    for (RelId id = plan_.root; id >= 0; --id) {
      if (!reached.contains(id) || under_[id].empty()) continue;
      path_.insert(id);
      reached.insert(plan_[id].inputs.begin(), plan_[id].inputs.end());
    }
    for (const RelId id : path_) {
      at_ = id;
      std::string obstacle = std::visit([&](const auto& op) { return Step(op); }, plan_[id].op);
      if (!obstacle.empty()) return {.obstacle = std::move(obstacle)};
    }
    return Conclude();
  }

 private:
  // A place where rows meet.
  struct Meeting {
    RelId rel = 0;
    std::set<Number> agreed;  // What all rows that meet there are equal in.
    std::map<Number, bool> known;
  };

  const Rel& rel() const { return plan_[at_]; }
  bool met() const { return !meetings_.empty(); }

  std::string Meet(const std::vector<Expr>& agreed) {
    if (limited_) return "its LIMIT spans all rows";
    Meeting& meeting = meetings_.emplace_back(Meeting{.rel = at_});
    for (const Expr& expression : agreed) meeting.agreed.insert(numbers_.Of(expression));
    return {};
  }

  // Of a step that may leave a row out, or make several of it.
  std::string ChoosesRows() {
    chooses_among_groups_ = chooses_among_groups_ || met();
    return {};
  }

  static std::string Step(const bound::Opaque& opaque) { return opaque.why; }
  static std::string Step(const bound::Values& /*reads_no_table*/) { return {}; }
  static std::string Step(const bound::OuterValues& /*reads_no_table*/) { return {}; }
  static std::string Step(const bound::Sort& /*sort*/) { return {}; }
  std::string Step(const bound::Filter& /*filter*/) { return ChoosesRows(); }
  std::string Step(const bound::Unnest& /*unnest*/) { return ChoosesRows(); }
  std::string Step(const bound::Distinct& distinct) { return Meet(distinct.on); }

  static std::string Step(const bound::Generate& generate) {
    return fmt::format("it gives its rows to {}()", generate.function);
  }

  std::string Step(const bound::Read& read) {
    for (int i = 0; i < std::ssize(read.columns); ++i) {
      if (read.columns[i].place >= 0) numbers_.Store({at_, i}, read.columns[i].name);
    }
    return {};
  }

  std::string Step(const bound::Project& project) {
    for (int i = 0; i < std::ssize(project.items); ++i) {
      const Expr& item = project.items[i];
      const Number number = numbers_.Of(item);
      numbers_.Give({at_, i}, number);
      // sum(n)::BIGINT is the same number, or fails as its merger then does.
      if (item.kind == Expr::Kind::kCast && !item.try_cast && item.args[0].type.integer() &&
          HasName({"INTEGER", "BIGINT"}, item.type.id)) {
        mergers_[number] = mergers_[numbers_.Of(item.args[0])];
      }
    }
    return {};
  }

  std::string Step(const bound::Reuse& /*reuse*/) {
    const std::vector<ColumnId>& given = plan_[rel().inputs[0]].columns;
    for (int i = 0; i < std::ssize(given); ++i) numbers_.Give({at_, i}, numbers_.Of(given[i]));
    return {};
  }

  std::string Step(const JoinOp& join) {
    const std::set<TableName>& left = under_[rel().inputs[0]];
    const std::set<TableName>& right = under_[rel().inputs[1]];
    for (const TableName& table : right) {
      if (!left.contains(table)) continue;
      return fmt::format("it compares the rows of {} with each other", table.ToString());
    }
    // A lookup's rows are behind the rows that they are joined to, though they cannot drive.
    const bool gives_both = join.kind == JoinOp::Kind::kLeft || join.kind == JoinOp::Kind::kRight ||
                            join.kind == JoinOp::Kind::kFull;
    if (purpose_ == Purpose::kTrace && gives_both && !join.correlated &&
        join.pairing == JoinOp::Pairing::kEveryMatch)
      return ChoosesRows();
    if (!Keeps(join, 0) && !Keeps(join, 1)) return "its join depends on all rows of both sides";
    const auto lookup = [](const std::set<TableName>& side) {
      return fmt::format("the lookup {} changed", side.begin()->ToString());
    };
    if (!right.empty() && !(Keeps(join, 1) && (left.empty() || !Keeps(join, 0))))
      return lookup(right);
    if (!left.empty() && !Keeps(join, 0)) return lookup(left);
    return ChoosesRows();
  }

  std::string Step(const bound::Aggregate& aggregate) {
    if (!aggregate.sets.empty()) return "its grouping sets span groups";
    const auto groups = static_cast<int>(aggregate.groups.size());
    for (int i = 0; i < groups; ++i) numbers_.Give({at_, i}, numbers_.Of(aggregate.groups[i]));
    for (int i = 0; i < std::ssize(aggregate.calls); ++i) {
      mergers_[numbers_.Of(ColumnId{at_, groups + i})] = MergerOf(aggregate.calls[i]);
    }
    return Meet(aggregate.groups);
  }

  std::string Step(const bound::Window& window) {
    if (window.tags_rows) return {};
    std::string obstacle;
    for (const Expr& call : window.calls) obstacle = Meet(call.options->partition_by);
    return obstacle;
  }

  std::string Step(const bound::SetOperation& operation) {
    if (!operation.all || operation.kind != bound::SetOperation::Kind::kUnion) {
      return "its set operation compares all rows";
    }
    if (met() || limited_) return "it unites groups";
    const auto idle = [&](RelId part) { return under_[part].empty(); };
    if (std::ranges::any_of(rel().inputs, idle)) return "some of its rows do not come from a table";
    united_ = true;
    return {};
  }

  std::string Step(const bound::Limit& /*limit*/) {
    if (purpose_ != Purpose::kTrace || limited_) return "its LIMIT spans all rows";
    limited_ = rel().inputs[0];
    return {};
  }

  bool Agreed(Number number) {
    return std::ranges::all_of(meetings_, [&](Meeting& meeting) {
      return numbers_.Follows(number, meeting.agreed, meeting.known);
    });
  }

  bool IsKey(Number number) {
    const bound::Type& type = numbers_.TypeOf(number);
    if (numbers_.IsConstant(number) || !(EqualMeansSame(type) || type.floating())) return false;
    // A lookup may give a row other values on another run, as a sum of doubles does.
    return met() ? Agreed(number) : united_ || numbers_.IsFromStored(number);
  }

  std::optional<std::vector<std::string>> FindMergers(const std::vector<Number>& result) {
    if (meetings_.size() != 1 || chooses_among_groups_ ||
        plan_[meetings_[0].rel].As<bound::Window>() != nullptr) {
      return std::nullopt;
    }
    for (const Number group : meetings_[0].agreed) {
      const bool shown = std::ranges::count(result, group) > 0 && IsKey(group);
      if (!shown && !numbers_.IsConstant(group)) return std::nullopt;
    }
    std::vector<std::string> mergers;
    for (const Number number : result) {
      const std::string& merger = mergers.emplace_back(mergers_[number]);
      if (merger.empty() && !Agreed(number)) return std::nullopt;
    }
    return mergers;
  }

  ChangeAnalysis Conclude() {
    ChangeAnalysis analysis{
        .drivers = drivers_, .row_wise = !met(), .shows_every_key = !chooses_among_groups_};
    const RelId before = met() ? plan_[meetings_[0].rel].inputs[0] : limited_.value_or(plan_.root);
    analysis.repeatable = IsRepeatable(plan_, before);
    analysis.rows = {.rel = before, .path = path_};
    std::vector<Number> result;
    for (const ColumnId column : plan_[plan_.root].columns) result.push_back(numbers_.Of(column));
    for (size_t place = 0; place < result.size(); ++place) {
      if (!IsKey(result[place])) continue;
      std::optional<Expr> key = numbers_.Express(result[place], plan_[before].columns);
      if (!key) analysis.rows.reset();
      if (analysis.rows) {
        analysis.rows->items.emplace_back(KeyName(analysis.keys.size()), *std::move(key));
      }
      analysis.keys.push_back(place);
      if (const auto rounding = numbers_.RoundingOf(result[place])) {
        analysis.shared.push_back(*rounding);
        analysis.shared.back().place = place;
      }
    }
    analysis.mergers = FindMergers(result);
    return analysis;
  }

  const Plan& plan_;
  const std::set<TableName> drivers_;
  const std::vector<std::set<TableName>> under_;
  const Purpose purpose_;
  ValueNumbers numbers_;
  std::set<RelId> path_;  // The relations that the driving rows pass, from the bottom up.
  RelId at_ = 0;
  std::vector<Meeting> meetings_;
  std::map<Number, std::string> mergers_;  // Of each aggregate's result.
  bool chooses_among_groups_ = false;
  bool united_ = false;
  std::optional<RelId> limited_;  // What a LIMIT picks from.
};

}  // namespace

ChangeAnalysis AnalyseChange(const Plan& plan, const std::set<TableName>& changed,
                             Purpose purpose) {
  if (!plan.known()) return {.obstacle = plan[plan.root].As<bound::Opaque>()->why};
  std::set<TableName> drivers = FindDrivers(plan, changed);
  if (drivers.empty()) return {.row_wise = true};
  return Follower(plan, std::move(drivers), purpose).Run();
}

std::string KeyName(size_t place) { return fmt::format("cupel:key{}", place); }

}  // namespace cupel
