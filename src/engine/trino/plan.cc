#include "engine/trino/plan.h"

#include <fmt/format.h>

#include <map>

#include "base/text.h"
#include "engine/trino/casts.h"
#include "engine/trino/joins.h"

namespace cupel::trino {
namespace {

using bound::Rel;
using bound::RelId;

// Whether a lateral subquery only unnests, computes and filters, row by row.
bool IsRowByRow(const bound::Plan& plan, RelId id) {
  const Rel& rel = plan[id];
  if (rel.As<bound::OuterValues>() != nullptr) return true;
  const bool fits = rel.As<bound::Project>() != nullptr || rel.As<bound::Filter>() != nullptr ||
                    rel.As<bound::Unnest>() != nullptr || rel.As<bound::Generate>() != nullptr;
  return fits && rel.inputs.size() == 1 && IsRowByRow(plan, rel.inputs[0]);
}

// What DuckDB reads only to count rows.
Term Unread() { return {"0", {"BIGINT"}}; }

// The rows of range() or generate_series(), in one column named sequential_number.
std::string Series(const bound::Generate& call, const Rel& rel) {
  const std::string& function = call.function;
  const std::string what = "the table function " + function + "()";
  if (!HasName({"range", "generate_series"}, function) || !rel.inputs.empty()) {
    throw NoTranslation(what);
  }
  std::vector<__int128> bounds;
  for (const bound::Literal& constant : call.constants) {
    if (constant.null()) throw NoTranslation(function + "() of NULL");
    if (!constant.type.integer()) throw NoTranslation(what);
    bounds.push_back(std::get<__int128>(constant.value));
  }
  if (bounds.size() == 1) bounds.insert(bounds.begin(), 0);
  if (bounds.size() == 2) bounds.push_back(1);
  return fmt::format(
      "(SELECT * FROM TABLE(sequence({0}, {1}, {2})) WHERE {3} OR sequential_number <> {1})",
      bounds.at(0), bounds.at(1), bounds.at(2), function != "range");
}

class Translator {
 public:
  Translator(const bound::Plan& plan, duck::Session& session,
             const std::function<Source(const std::string&)>& source_of)
      : plan_(plan), steps_(session), source_of_(source_of) {}

  Translation Finish() {
    Step last = Visit(plan_.root);
    return {steps_.Sql(), last.name, std::move(last.columns), OrderBy(last.order)};
  }

 private:
  Step Visit(RelId id) {
    const Rel& rel = plan_[id];
    Step step = std::visit([this, &rel](const auto& op) { return this->Of(op, rel); }, rel.op);
    steps_.Provide(rel.columns, step);
    return step;
  }

  Step Input(const Rel& rel) { return Visit(rel.inputs.at(0)); }

  std::vector<Term> Terms(const std::vector<bound::Expr>& expressions) const {
    return TranslateAll(expressions, steps_.scope());
  }

  // A step whose columns are those that `rel` makes, from `query`'s by place.
  Step Naming(const std::string& query, const Rel& rel) {
    Step step;
    for (const bound::Type& type : rel.made) step.columns.push_back(steps_.NewColumn(HeldAs(type)));
    step.name =
        steps_.Add(fmt::format("SELECT * FROM ({}) AS t ({})", query, Fill("{*}", step.columns)));
    return step;
  }

  static Step Of(const bound::Opaque& opaque, const Rel& /*rel*/) {
    throw NoTranslation("the query", opaque.why);
  }

  Step Of(const bound::Read& read, const Rel& rel) {
    const Source source = source_of_(read.table.name);
    std::vector<Term> terms;
    std::vector<std::string> names;
    for (const auto& [place, name] : read.columns) {
      terms.push_back(place < 0 ? Unread()
                                : Term{source.columns.at(place), HeldAs(rel.made[terms.size()])});
      names.push_back(name);
    }
    return steps_.Select("SELECT", terms, "FROM " + source.from, names);
  }

  Step Of(const bound::Generate& call, const Rel& rel) {
    const std::string series = call.function == "unnest" ? "" : Series(call, rel);
    if (call.result_count != 1) throw NoTranslation("WITH ORDINALITY");
    Step step;
    Term value;
    if (!series.empty()) {
      step = steps_.Select("SELECT", {{"sequential_number", {"BIGINT"}}}, "FROM " + series,
                           {call.function});
      value = step.columns[0];
    } else if (rel.inputs.empty()) {
      step = steps_.Select("SELECT", {}, "");
      value = JoinElements(step, {Constant(call.constants.at(0))})[0];
    } else {
      step = Input(rel);
      value = JoinElements(step, {step.columns.at(0)})[0];
    }
    std::vector<Term> terms;
    terms.reserve(call.results.size());
    for (const int place : call.results) terms.push_back(place < 0 ? Unread() : value);
    step.columns = {value};
    step.columns = Both(steps_.Extend(step, terms), steps_.TermsOf(call.passed));
    return step;
  }

  Step Of(const bound::Values& values, const Rel& rel) {
    std::vector<std::string> rows;
    rows.reserve(values.rows.size());
    for (const auto& row : values.rows) rows.push_back(Fill("ROW({*})", Terms(row)));
    return Naming("VALUES " + Join(rows, ", "), rel);
  }

  Step Of(const bound::Project& project, const Rel& rel) {
    Step step = Input(rel);
    std::vector<std::string> aliases;
    aliases.reserve(project.items.size());
    for (const bound::Expr& item : project.items) aliases.push_back(item.alias);
    step.columns = steps_.Extend(step, Terms(project.items), aliases);
    return step;
  }

  Step Of(const bound::Filter& filter, const Rel& rel) {
    Step step = Input(rel);
    step.columns = steps_.TermsOf(rel.columns);
    std::vector<std::string> conditions;
    for (const Term& term : Terms(filter.conditions)) conditions.push_back(term.sql);
    return steps_.Where(step, Join(conditions, " AND "));
  }

  Step Of(const bound::Aggregate& aggregate, const Rel& rel) {
    Step input = Input(rel);
    const std::vector<Term> keys = steps_.Extend(input, Terms(aggregate.groups));
    const auto some_keys = [&](const std::vector<int>& places) {
      std::vector<Term> chosen;
      chosen.reserve(places.size());
      for (const int place : places) chosen.push_back(keys.at(place));
      return Fill("({*})", chosen);
    };
    std::vector<Term> terms = Both(keys, Terms(aggregate.calls));
    for (const std::vector<int>& places : aggregate.groupings) {
      terms.push_back({As("grouping" + some_keys(places), {"BIGINT"}), {"BIGINT"}});
    }
    std::vector<std::string> sets;
    sets.reserve(aggregate.sets.size());
    for (const std::vector<int>& places : aggregate.sets) sets.push_back(some_keys(places));
    std::string grouping = keys.empty() ? "()" : Fill("{*}", keys);
    if (sets.size() > 1) grouping = "GROUPING SETS (" + Join(sets, ", ") + ")";
    return steps_.Select("SELECT", terms, fmt::format("FROM {} GROUP BY {}", input.name, grouping));
  }

  Step Of(const bound::Window& window, const Rel& rel) {
    Step step = Input(rel);
    const std::vector<Term> added = steps_.Extend(step, Terms(window.calls));
    step.columns = Both(step.columns, added);
    return step;
  }

  // Returns the columns of the elements.
  std::vector<Term> JoinElements(Step& step, std::vector<Term> lists) {
    std::vector<Term> elements;
    for (Term& list : lists) {
      elements.push_back(steps_.NewColumn(list.type.members.at(0)));
      // Trino would make a column of each member.
      if (elements.back().type.id == "STRUCT")
        list.sql = Fill("transform({0}, each -> ROW(each))", {list});
    }
    step.name = steps_.Add(fmt::format("SELECT * FROM {} CROSS JOIN UNNEST({}) AS t ({})",
                                       step.name, Fill("{*}", lists), Fill("{*}", elements)));
    return elements;
  }

  Step Of(const bound::Unnest& unnest, const Rel& rel) {
    Step step = Input(rel);
    const std::vector<Term> elements = JoinElements(step, Terms(unnest.lists));
    step.columns = Both(step.columns, elements);
    return step;
  }

  Step Of(const bound::Sort& sort, const Rel& rel) {
    Step step = Input(rel);
    step.order = SortKeys(sort.order, steps_.scope());
    return step;
  }

  Step Of(const bound::Limit& limit, const Rel& rel) {
    Step step = Input(rel);
    std::string clauses = OrderBy(step.order);
    if (limit.offset) clauses += fmt::format(" OFFSET {}", *limit.offset);
    if (limit.limit) clauses += fmt::format(" LIMIT {}", *limit.limit);
    step.name = steps_.Add("SELECT * FROM " + step.name + clauses);
    return step;
  }

  Step Of(const bound::Distinct& distinct, const Rel& rel) {
    Step step = Input(rel);
    const std::vector<Term> targets = Terms(distinct.on);
    if (Fill("{*}", targets) == Fill("{*}", step.columns)) {
      return steps_.Select("SELECT DISTINCT", targets, "FROM " + step.name);
    }
    const std::string rank =
        fmt::format("row_number() OVER (PARTITION BY {}{})", Fill("{*}", targets),
                    OrderBy(SortKeys(distinct.order, steps_.scope())));
    const std::string place = steps_.Extend(step, {{rank, {"BIGINT"}}})[0].sql;
    return steps_.Where(step, place + " = 1");
  }

  Step Of(const bound::SetOperation& operation, const Rel& rel) {
    using Kind = bound::SetOperation::Kind;
    static const std::map<Kind, std::string> kVerbs = {
        {Kind::kUnion, " UNION "}, {Kind::kExcept, " EXCEPT "}, {Kind::kIntersect, " INTERSECT "}};
    std::vector<std::string> sides;
    for (const RelId input : rel.inputs) {
      const Step side = Visit(input);
      sides.push_back(Fill("SELECT {*} FROM ", side.columns) + side.name);
    }
    return Naming(Join(sides, kVerbs.at(operation.kind) + (operation.all ? "ALL " : "")), rel);
  }

  Step Of(const bound::Reuse& /*reuse*/, const Rel& rel) {
    const RelId query = rel.inputs.at(0);
    if (!shared_.contains(query)) shared_.emplace(query, Visit(query));
    return steps_.Renamed(shared_.at(query));
  }

  Step Of(const bound::OuterValues& outer, const Rel& /*rel*/) {
    const auto& [name, row_by_row] = outers_.at(outer.outer);
    const std::vector<Term> values = Terms(outer.values);
    return row_by_row ? Step{name, values}
                      : steps_.Select("SELECT DISTINCT", values, "FROM " + name);
  }

  Step Of(const bound::Join& join, const Rel& rel) {
    using Pairing = bound::Join::Pairing;
    if (join.pairing != Pairing::kEveryMatch) {
      throw NoTranslation(join.pairing == Pairing::kNearest ? "asof join" : "positional join");
    }
    const Step left = Input(rel);
    const bool row_by_row = join.correlated && join.kind == bound::Join::Kind::kInner &&
                            IsRowByRow(plan_, rel.inputs.at(1));
    if (join.correlated) {
      // Trino would number the outer rows twice, and differently.
      const auto* window = plan_[rel.inputs[0]].As<bound::Window>();
      if (!row_by_row && window != nullptr && window->tags_rows) {
        throw NoTranslation("a subquery that reads a list or a struct of the outer query");
      }
      outers_[rel.inputs[0]] = {left.name, row_by_row};
    }
    const Step right = Visit(rel.inputs.at(1));
    if (!row_by_row) return TranslateJoin(join, left, right, steps_);
    const Step joined{right.name, Both(left.columns, right.columns)};
    return steps_.Where(joined, JoinCondition(join, steps_.scope()));
  }

  // The left side of a correlated join.
  struct Outer {
    std::string step;
    bool row_by_row = false;  // The subquery goes on from its rows, and needs no join.
  };

  const bound::Plan& plan_;
  Steps steps_;
  const std::function<Source(const std::string&)>& source_of_;
  std::map<RelId, Step> shared_;  // The WITH queries that have been translated.
  std::map<RelId, Outer> outers_;
};

}  // namespace

std::string Translation::Select(const std::string& list, const std::string& clauses) const {
  return fmt::format("{}\nSELECT {} FROM {}{}", steps, list, last, clauses);
}

Translation TranslatePlan(const bound::Plan& plan, duck::Session& session,
                          const std::function<Source(const std::string& table)>& source_of) {
  return Translator(plan, session, source_of).Finish();
}

}  // namespace cupel::trino
