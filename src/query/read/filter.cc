// The conditions are walked twice: once to collect their constants, which one query then computes,
// and once to build the predicate.
#include "query/read/filter.h"

#include <algorithm>
#include <map>

#include "base/json.h"
#include "base/text.h"
#include "base/time.h"
#include "query/read/constants.h"
#include "sql/sql_tree.h"

namespace cupel::sql {
namespace {

using duck::TextOf;
using Op = Predicate::Op;

constexpr size_t kMostConstants = 500;  // Beyond these, computing them costs more than it saves.

struct Comparison {
  Op op;
  Op negated;
};

const Comparison* FindComparison(const std::string& type) {
  static const std::map<std::string, Comparison> kComparisons = {
      {"COMPARE_EQUAL", {Op::kEqual, Op::kNotEqual}},
      {"COMPARE_NOTEQUAL", {Op::kNotEqual, Op::kEqual}},
      {"COMPARE_LESSTHAN", {Op::kLess, Op::kGreaterOrEqual}},
      {"COMPARE_LESSTHANOREQUALTO", {Op::kLessOrEqual, Op::kGreater}},
      {"COMPARE_GREATERTHAN", {Op::kGreater, Op::kLessOrEqual}},
      {"COMPARE_GREATERTHANOREQUALTO", {Op::kGreaterOrEqual, Op::kLess}}};
  const auto found = kComparisons.find(type);
  return found == kComparisons.end() ? nullptr : &found->second;
}

Op Mirror(Op op) {
  if (op == Op::kLess) return Op::kGreater;
  if (op == Op::kGreater) return Op::kLess;
  if (op == Op::kLessOrEqual) return Op::kGreaterOrEqual;
  return op == Op::kGreaterOrEqual ? Op::kLessOrEqual : op;
}

Predicate Combine(bool all, std::vector<Predicate> parts) {
  const auto is_true = [](const Predicate& part) { return part.op == Op::kTrue; };
  if (!all && std::ranges::any_of(parts, is_true)) return {};
  std::erase_if(parts, is_true);
  if (parts.empty()) return {};
  if (parts.size() == 1) return std::move(parts[0]);
  return {.op = all ? Op::kAnd : Op::kOr, .children = std::move(parts)};
}

// The text of a string literal; empty for any other expression.
std::string LiteralText(const Json& expression) {
  return TextOf(expression, "class") == "CONSTANT" ? TextOf(expression.at("value"), "value") : "";
}

// A column, or the hour, day, month or year that a column of times falls in.
struct Subject {
  const Field* field = nullptr;
  std::string grain;
  Type type;  // Of the expression.
};

// The stretch of time, from its first instant to the first after it, that holds `time`.
std::pair<Micros, Micros> Stretch(const std::string& grain, Micros time) {
  if (grain == "hour" || grain == "day") {
    const Micros length = grain == "hour" ? kHour : kDay;
    return {FloorDivide(time, length) * length, (FloorDivide(time, length) + 1) * length};
  }
  const CivilDate date = DateOfDay(FloorDivide(time, kDay));
  const CivilDate first = {date.year, grain == "year" ? 1 : date.month, 1};
  const CivilDate next = grain == "year" || date.month == 12
                             ? CivilDate{date.year + 1, 1, 1}
                             : CivilDate{date.year, date.month + 1, 1};
  return {DayOfDate(first) * kDay, DayOfDate(next) * kDay};
}

// What holds of a value's neighbours too.
Op Loosen(Op op) {
  if (op == Op::kLess) return Op::kLessOrEqual;
  if (op == Op::kGreater) return Op::kGreaterOrEqual;
  return op == Op::kNotEqual ? Op::kTrue : op;
}

Predicate TestStretch(const Subject& subject, Op op, const Constant& constant) {
  constexpr int64_t kFarYears = 100'000;  // Well within what microseconds can count.
  const int64_t number = std::get<int64_t>(constant.value);
  const TypeId given = subject.type.id;
  const int64_t year = given == TypeId::kInt ? 1 : (given == TypeId::kDate ? 366 : 366 * kDay);
  if (std::abs(number / year) > kFarYears) return {};
  Micros time = given == TypeId::kDate ? number * kDay : number;
  if (given == TypeId::kInt) time = DayOfDate({static_cast<int>(number), 1, 1}) * kDay;

  const auto [from, to] = Stretch(subject.grain, time);
  const auto test = [&](Op bound, Micros at) {
    const int64_t value = subject.field->type.id == TypeId::kDate ? at / kDay : at;
    return Predicate{.op = bound, .field_id = subject.field->id, .values = {value}};
  };
  switch (constant.exact && time == from ? op : Loosen(op)) {
    case Op::kEqual:
      return Combine(true, {test(Op::kGreaterOrEqual, from), test(Op::kLess, to)});
    case Op::kNotEqual:
      return Combine(false, {test(Op::kLess, from), test(Op::kGreaterOrEqual, to)});
    case Op::kLess:
      return test(Op::kLess, from);
    case Op::kLessOrEqual:
      return test(Op::kLess, to);
    case Op::kGreater:
      return test(Op::kGreaterOrEqual, to);
    case Op::kGreaterOrEqual:
      return test(Op::kGreaterOrEqual, from);
    default:
      return {};
  }
}

Predicate Test(const Subject& subject, Op op, const Constant& constant) {
  if (!subject.grain.empty()) return TestStretch(subject, op, constant);
  if (!constant.exact) op = Loosen(op);
  if (op == Op::kTrue) return {};
  return {.op = op, .field_id = subject.field->id, .values = {constant.value}};
}

// Which rows are wanted: those on which an expression is true, or false, and perhaps NULL too.
struct Want {
  bool negated = false;
  bool or_null = false;
  bool padded = false;
};

class FilterBuilder {
 public:
  FilterBuilder(const Mention& mention, const Schema& schema)
      : mention_(mention), schema_(schema) {}

  Predicate Run(duck::Session& session, const std::vector<Rows::Cell>& params, bool others) {
    All(others);
    constants_ = ComputeConstants(session, operands_, params);
    operands_.clear();
    return All(others);
  }

 private:
  Predicate All(bool others) {
    std::vector<Predicate> parts;
    for (const Condition& condition : mention_.conditions) {
      parts.push_back(Build(*condition.expression, {others, others, condition.padded}));
    }
    return Combine(!others, std::move(parts));
  }

  Predicate Build(const Json& expression, Want want) {
    const std::string type = TextOf(expression, "type");
    if (type == "CONJUNCTION_AND" || type == "CONJUNCTION_OR") {
      std::vector<Predicate> parts;
      for (const Json& child : expression.at("children")) parts.push_back(Build(child, want));
      return Combine((type == "CONJUNCTION_AND") != want.negated, std::move(parts));
    }
    if (type == "OPERATOR_NOT") {
      want.negated = !want.negated;
      return Build(expression.at("children")[0], want);
    }
    if (type == "OPERATOR_IS_NULL" || type == "OPERATOR_IS_NOT_NULL") {
      const Field* field = Column(expression.at("children")[0]);
      const bool null = (type == "OPERATOR_IS_NULL") != want.negated;
      if (field == nullptr || (null && want.padded)) return {};
      return {.op = null ? Op::kIsNull : Op::kNotNull, .field_id = field->id};
    }
    Subject subject;
    Predicate test = Leaf(expression, want.negated, subject);
    if (!want.or_null || test.op == Op::kTrue) return test;
    // The year of an infinite time is NULL, though the time is not.
    if (subject.type.id == TypeId::kInt && !subject.grain.empty()) return {};
    return Combine(false, {std::move(test), {.op = Op::kIsNull, .field_id = subject.field->id}});
  }

  // A test that is NULL only where its subject is.
  Predicate Leaf(const Json& expression, bool negated, Subject& subject) {
    const std::string type = TextOf(expression, "type");
    if (const Comparison* comparison = FindComparison(type)) {
      const Op op = negated ? comparison->negated : comparison->op;
      subject = SubjectOf(expression.at("left"));
      if (subject.field != nullptr) return Tests(subject, {{op, &expression.at("right")}}, true);
      subject = SubjectOf(expression.at("right"));
      return Tests(subject, {{Mirror(op), &expression.at("left")}}, true);
    }
    if (type == "COMPARE_BETWEEN") {
      subject = SubjectOf(expression.at("input"));
      return Tests(subject,
                   {{negated ? Op::kLess : Op::kGreaterOrEqual, &expression.at("lower")},
                    {negated ? Op::kGreater : Op::kLessOrEqual, &expression.at("upper")}},
                   !negated);
    }
    if (type == "COMPARE_IN" || type == "COMPARE_NOT_IN") {
      const Json& children = expression.at("children");
      const bool none = (type == "COMPARE_NOT_IN") != negated;
      std::vector<std::pair<Op, const Json*>> tests;
      for (size_t i = 1; i < children.size(); ++i) {
        tests.emplace_back(none ? Op::kNotEqual : Op::kEqual, &children[i]);
      }
      subject = SubjectOf(children[0]);
      return Tests(subject, tests, none);
    }
    if (type == "FUNCTION") return negated ? Predicate{} : Prefix(expression, subject);
    subject.field = Column(expression);
    if (subject.field == nullptr || subject.field->type.id != TypeId::kBoolean) return {};
    return {.op = Op::kEqual, .field_id = subject.field->id, .values = {!negated}};
  }

  // DuckDB compares all of these in one type, so one that cannot be used spoils the rest.
  Predicate Tests(const Subject& subject, const std::vector<std::pair<Op, const Json*>>& tests,
                  bool all) {
    const auto constant = [&](const auto& test) { return IsConstant(*test.second, schema_); };
    if (subject.field == nullptr || operands_.size() + tests.size() > kMostConstants ||
        !std::ranges::all_of(tests, constant)) {
      return {};
    }
    const size_t first = operands_.size();
    bool text = false;
    bool other = false;
    for (const auto& [op, expression] : tests) {
      operands_.push_back({expression, subject.type});
      (LiteralText(*expression).empty() ? other : text) = true;
    }
    std::vector<Predicate> parts;
    for (size_t i = 0; i < tests.size(); ++i) {
      if (first + i >= constants_.size() || !constants_[first + i]) return {};
      Constant value = *constants_[first + i];
      // Text among other constants takes their type, which may be finer than the column's.
      if (text && other) value.exact = false;
      parts.push_back(Test(subject, tests[i].first, value));
    }
    return Combine(all, std::move(parts));
  }

  Predicate Prefix(const Json& call, Subject& subject) const {
    const std::string name = TextOf(call, "function_name");
    const Json& arguments = call.at("children");
    if (arguments.size() != 2 || !HasName({"~~", "^@", "starts_with", "prefix"}, name)) return {};
    std::string prefix = LiteralText(arguments[1]);
    if (name == "~~") prefix = prefix.substr(0, prefix.find_first_of("%_\\"));
    subject.field = Column(arguments[0]);
    if (prefix.empty() || subject.field == nullptr || subject.field->type.id != TypeId::kString) {
      return {};
    }
    return {.op = Op::kStartsWith, .field_id = subject.field->id, .values = {prefix}};
  }

  const Field* Column(const Json& expression) const {
    if (TextOf(expression, "class") != "COLUMN_REF") return nullptr;
    const auto names = expression.at("column_names").get<std::vector<std::string>>();
    const bool bare =
        names.size() == 1 && !mention_.merges_all && !HasName(mention_.merged_columns, names[0]);
    const bool qualified = names.size() == 2 && SameName(names[0], mention_.Qualifier());
    const bool full = names.size() == 3 && mention_.alias.empty() && mention_.name.size() > 1 &&
                      SameName(names[0], mention_.name.end()[-2]) &&
                      SameName(names[1], mention_.name.back());
    const Field* field = bare || qualified || full ? schema_.Find(names.back()) : nullptr;
    return field == nullptr || field->type.nested() ? nullptr : field;
  }

  Subject SubjectOf(const Json& expression) const {
    if (const Field* field = Column(expression)) return {.field = field, .type = field->type};
    const std::string function = Lower(TextOf(expression, "function_name"));
    const size_t count = function.empty() ? 0 : expression.at("children").size();
    const auto argument = [&](size_t i) -> const Json& { return expression.at("children")[i]; };
    Subject subject;
    if (TextOf(expression, "class") == "CAST" &&
        TextOf(expression.at("cast_type"), "id") == "DATE") {
      subject = {Column(expression.at("child")), "day", {.id = TypeId::kDate}};
    } else if (function == "year" && count == 1) {
      subject = {Column(argument(0)), "year", {.id = TypeId::kInt}};
    } else if (function == "date_trunc" && count == 2) {
      subject = {Column(argument(1)), Lower(LiteralText(argument(0))), {.id = TypeId::kTimestamp}};
    }
    if (subject.field == nullptr || !HasName({"hour", "day", "month", "year"}, subject.grain)) {
      return {};
    }
    const TypeId id = subject.field->type.id;
    const bool timed = id == TypeId::kTimestamp || id == TypeId::kTimestampTz;
    if (id == TypeId::kTimestampTz && function == "date_trunc") subject.type.id = id;
    return timed || (id == TypeId::kDate && subject.grain != "hour") ? subject : Subject{};
  }

  const Mention& mention_;
  const Schema& schema_;
  std::vector<Operand> operands_;
  std::vector<std::optional<Constant>> constants_;
};

}  // namespace

Predicate MatchingRows(duck::Session& session, const Mention& mention, const Schema& schema,
                       const std::vector<Rows::Cell>& params) {
  return FilterBuilder(mention, schema).Run(session, params, false);
}

Predicate OtherRows(duck::Session& session, const Mention& mention, const Schema& schema,
                    const std::vector<Rows::Cell>& params) {
  return FilterBuilder(mention, schema).Run(session, params, true);
}

}  // namespace cupel::sql
