// Tests travel from the root to the tables. The test of a relation says that rows which fail it may
// be added to its output or taken from it, and the query's result stays the same.
#include "sql/pruning.h"

#include <algorithm>
#include <functional>
#include <optional>

#include "base/text.h"
#include "sql/functions.h"

namespace cupel::bound {
namespace {

using Kind = RowTest::Kind;
using Period = RowTest::Period;

// A WITH query gets the tests of all its mentions, so a chain of them could double at each step.
constexpr size_t kMostTests = 2000;

RowTest Combine(Kind kind, std::vector<RowTest> parts) {
  const auto always = [](const RowTest& part) { return part.kind == Kind::kAlways; };
  if (kind == Kind::kAny && std::ranges::any_of(parts, always)) return {};
  std::erase_if(parts, always);
  if (parts.empty()) return {};
  if (parts.size() == 1) return std::move(parts[0]);
  return {.kind = kind, .parts = std::move(parts)};
}

size_t SizeOf(const RowTest& test) {
  size_t size = 1;
  for (const RowTest& part : test.parts) size += SizeOf(part);
  return size;
}

// Puts another test in place of each test of a column.
RowTest Map(const RowTest& test, const std::function<RowTest(RowTest)>& change) {
  if (test.kind == Kind::kAlways) return {};
  if (test.parts.empty()) return change(test);
  std::vector<RowTest> parts;
  parts.reserve(test.parts.size());
  for (const RowTest& part : test.parts) parts.push_back(Map(part, change));
  return Combine(test.kind, std::move(parts));
}

bool IsTime(const Type& type) {
  return type.id == "DATE" || type.id == "TIMESTAMP" || type.zoned();
}

// Whether a cast keeps values apart and in order.
bool Widens(const Type& from, const Type& to) {
  if (from.integer()) {
    return to.integer() || to.id == "DECIMAL" || (from.id == "INTEGER" && to.id == "DOUBLE");
  }
  if (from.id == "DECIMAL") return to.id == "DECIMAL" && to.scale >= from.scale;
  if (from.id == "FLOAT") return to.id == "DOUBLE";
  return IsTime(from) && IsTime(to) && to.id != "DATE";
}

Period PeriodOf(const Expr& expression) {
  static const std::map<std::string, Period> kPeriods = {{"hour", Period::kHour},
                                                         {"day", Period::kDay},
                                                         {"month", Period::kMonth},
                                                         {"year", Period::kYear}};
  const std::vector<Expr>& args = expression.args;
  if (args.empty() || !IsTime(args.back().type)) return Period::kNone;
  if (expression.kind == Expr::Kind::kCast && expression.type.id == "DATE") return Period::kDay;
  if (expression.Calls("year")) return Period::kYearNumber;
  if (!expression.Calls("date_trunc") && !expression.Calls("datetrunc")) return Period::kNone;
  const auto period = kPeriods.find(Lower(ConstantText(args[0]).value_or("")));
  return period == kPeriods.end() ? Period::kNone : period->second;
}

// `test`, which is of the value of `subject`, as a test of the column that this is made from.
RowTest TestOf(const Expr& subject, RowTest test) {
  const Expr& bare = WithoutIdleCasts(subject);
  if (!bare.type.collation.empty()) return {};
  if (bare.kind == Expr::Kind::kColumn) {
    test.column = bare.column;
    return test;
  }
  if (test.kind != Kind::kCompare || bare.args.empty() || bare.try_cast) return {};
  const Expr& inner = bare.args.back();
  if (bare.kind == Expr::Kind::kCast && Widens(inner.type, bare.type)) {
    return TestOf(inner, std::move(test));
  }
  const Period period = PeriodOf(bare);
  if (period == Period::kNone || test.period != Period::kNone) return {};
  test.period = period;
  return TestOf(inner, std::move(test));
}

bool IsConstant(const Expr& expression) {
  const bool steady = expression.kind == Expr::Kind::kFunction && !expression.options->lambda &&
                      sql::IsSteady(expression.name, expression.args.size());
  return expression.kind == Expr::Kind::kConstant ||
         ((steady || expression.kind == Expr::Kind::kCast) &&
          std::ranges::all_of(expression.args, IsConstant));
}

// Which rows are wanted: those on which a condition is true, or false, and perhaps NULL too.
struct Want {
  bool negated = false;
  bool or_null = false;
};

// `test` is of a condition that is NULL only where the column is.
RowTest WithNulls(RowTest test, Want want) {
  if (!want.or_null || test.kind == Kind::kAlways) return test;
  // The year of an infinite time is NULL, though the time is not.
  if (test.period == Period::kYearNumber) return {};
  RowTest null{.kind = Kind::kIsNull, .column = test.column};
  return Combine(Kind::kAny, {std::move(test), std::move(null)});
}

RowTest Comparison(Op op, const Expr& left, const Expr& right, Want want) {
  struct Forms {
    Op negated;
    Op mirrored;
  };
  static const std::map<Op, Forms> kForms = {
      {Op::kEqual, {Op::kNotEqual, Op::kEqual}},
      {Op::kNotEqual, {Op::kEqual, Op::kNotEqual}},
      {Op::kLess, {Op::kGreaterOrEqual, Op::kGreater}},
      {Op::kLessOrEqual, {Op::kGreater, Op::kGreaterOrEqual}},
      {Op::kGreater, {Op::kLessOrEqual, Op::kLess}},
      {Op::kGreaterOrEqual, {Op::kLess, Op::kLessOrEqual}}};
  const bool mirrored = IsConstant(left);
  if (!kForms.contains(op) || mirrored == IsConstant(right)) return {};
  if (want.negated) op = kForms.at(op).negated;
  RowTest test{.kind = Kind::kCompare,
               .op = mirrored ? kForms.at(op).mirrored : op,
               .constant = mirrored ? &left : &right};
  return WithNulls(TestOf(mirrored ? right : left, std::move(test)), want);
}

RowTest Prefix(const Expr& call, Want want) {
  if (want.negated || call.args.size() != 2 ||
      !HasName({"~~", "^@", "starts_with", "prefix"}, call.name)) {
    return {};
  }
  std::string prefix = ConstantText(call.args[1]).value_or("");
  if (call.name == "~~") prefix = prefix.substr(0, prefix.find_first_of("%_\\"));
  if (prefix.empty()) return {};
  return WithNulls(TestOf(call.args[0], {.kind = Kind::kStartsWith, .prefix = prefix}), want);
}

// A test that the wanted rows pass.
RowTest Wanted(const Expr& condition, Want want) {
  const Expr& bare = WithoutIdleCasts(condition);
  if (bare.kind == Expr::Kind::kFunction) return Prefix(bare, want);
  if (bare.kind == Expr::Kind::kColumn) {
    return WithNulls(TestOf(bare, {.kind = want.negated ? Kind::kIsFalse : Kind::kIsTrue}), want);
  }
  if (bare.kind != Expr::Kind::kOperator) return {};
  const std::vector<Expr>& args = bare.args;
  std::vector<RowTest> parts;
  switch (bare.op) {
    case Op::kAnd:
    case Op::kOr:
      for (const Expr& term : args) parts.push_back(Wanted(term, want));
      return Combine((bare.op == Op::kAnd) != want.negated ? Kind::kAll : Kind::kAny,
                     std::move(parts));
    case Op::kIn:
    case Op::kNotIn:
      want.negated = want.negated != (bare.op == Op::kNotIn);
      for (size_t i = 1; i < args.size(); ++i) {
        parts.push_back(Comparison(Op::kEqual, args[0], args[i], want));
      }
      return Combine(want.negated ? Kind::kAll : Kind::kAny, std::move(parts));
    case Op::kNot:
      return Wanted(args.at(0), {.negated = !want.negated, .or_null = want.or_null});
    case Op::kIsNull:
    case Op::kIsNotNull:
      return TestOf(
          args.at(0),
          {.kind = (bare.op == Op::kIsNull) != want.negated ? Kind::kIsNull : Kind::kNotNull});
    default:
      return args.size() == 2 ? Comparison(bare.op, args[0], args[1], want) : RowTest{};
  }
}

// What a test says of the columns of `input` alone.
RowTest Within(const RowTest& test, const Rel& input) {
  return Map(test, [&](RowTest leaf) {
    return std::ranges::count(input.columns, leaf.column) > 0 ? std::move(leaf) : RowTest{};
  });
}

// A test of columns that are made by `items`, in terms of what those read.
RowTest Through(const RowTest& test, const std::vector<Expr>& items) {
  return Map(test, [&](RowTest leaf) {
    const auto place = static_cast<size_t>(leaf.column.index);
    return place < items.size() ? TestOf(items[place], std::move(leaf)) : RowTest{};
  });
}

RowTest ByPlace(const RowTest& test, const Rel& input) {
  return Map(test, [&](RowTest leaf) {
    leaf.column = input.columns.at(leaf.column.index);
    return leaf;
  });
}

RowTest ForSide(const Join& join, bool left, const Rel& side, const RowTest& above) {
  using How = Join::Kind;
  if (join.pairing != Join::Pairing::kEveryMatch) return {};
  if (!left && (join.correlated || join.kind == How::kMark || join.kind == How::kSingle)) return {};
  const bool padded = join.kind == How::kFull || join.kind == (left ? How::kRight : How::kLeft);
  // Without a row, its partner may come out beside NULLs, so these must fail the test too.
  std::vector<RowTest> parts = {Map(above, [&](RowTest leaf) {
    return padded && leaf.kind == Kind::kIsNull ? RowTest{} : std::move(leaf);
  })};
  const bool only_matches_count = join.kind == How::kInner || join.kind == How::kSemi ||
                                  (join.kind == How::kAnti && !left) ||
                                  (padded && join.kind != How::kFull);
  if (only_matches_count && join.condition) parts.push_back(Wanted(*join.condition, {}));
  return Within(Combine(Kind::kAll, std::move(parts)), side);
}

// The test of a relation's input, from its own.
RowTest ForInput(const Plan& plan, const Rel& rel, size_t place, const RowTest& above) {
  const Rel& input = plan[rel.inputs[place]];
  if (const auto* filter = rel.As<Filter>()) {
    std::vector<RowTest> parts = {above};
    for (const Expr& condition : filter->conditions) parts.push_back(Wanted(condition, {}));
    return Combine(Kind::kAll, std::move(parts));
  }
  if (const auto* project = rel.As<Project>()) return Through(above, project->items);
  if (const auto* join = rel.As<Join>()) return ForSide(*join, place == 0, input, above);
  if (const auto* aggregate = rel.As<Aggregate>()) {
    return aggregate->sets.empty() ? Through(above, aggregate->groups) : RowTest{};
  }
  if (const auto* set = rel.As<SetOperation>()) {
    return set->all && set->kind == SetOperation::Kind::kUnion ? ByPlace(above, input) : RowTest{};
  }
  if (rel.As<Reuse>() != nullptr) return ByPlace(above, input);
  if (rel.As<Sort>() != nullptr || rel.As<Unnest>() != nullptr) return Within(above, input);
  return {};
}

// A test for two readers of the same rows.
RowTest Either(std::optional<RowTest> known, RowTest other) {
  if (known) other = Combine(Kind::kAny, {*std::move(known), std::move(other)});
  return SizeOf(other) > kMostTests ? RowTest{} : std::move(other);
}

}  // namespace

std::map<TableName, RowTest> RowsThatMatter(const Plan& plan) {
  std::map<TableName, RowTest> tables;
  std::vector<std::optional<RowTest>> tests(plan.rels.size());
  for (size_t id = plan.rels.size(); id-- > 0;) {
    const Rel& rel = plan.rels[id];
    const RowTest test = std::move(tests[id]).value_or(RowTest{});
    if (const auto* read = rel.As<Read>()) {
      const auto [known, first] = tables.emplace(read->table, test);
      if (!first) known->second = Either(known->second, test);
    }
    for (size_t place = 0; place < rel.inputs.size(); ++place) {
      std::optional<RowTest>& known = tests.at(rel.inputs[place]);
      known = Either(known, ForInput(plan, rel, place, test));
    }
  }
  return tables;
}

RowTest RowsLeftOut(const Plan& plan, const TableName& table) {
  if (plan[plan.root].As<Project>() == nullptr) return {};
  const Rel& where = plan[plan[plan.root].inputs.at(0)];
  const auto* filter = where.As<Filter>();
  if (filter == nullptr) return {};
  // A subquery of the condition adds a column to each row, and leaves none out.
  const Rel* rows = &plan[where.inputs.at(0)];
  while (const auto* join = rows->As<Join>()) {
    if (join->kind != Join::Kind::kMark && join->kind != Join::Kind::kSingle) return {};
    rows = &plan[rows->inputs.at(0)];
  }
  if (rows->As<Read>() == nullptr || rows->As<Read>()->table != table) return {};
  std::vector<RowTest> parts;
  for (const Expr& condition : filter->conditions) {
    parts.push_back(Wanted(condition, {.negated = true, .or_null = true}));
  }
  return Within(Combine(Kind::kAny, std::move(parts)), *rows);
}

const std::string& TestedColumn(const Plan& plan, const RowTest& test) {
  return std::get<Read>(plan[test.column.rel].op).columns.at(test.column.index).name;
}

}  // namespace cupel::bound
