// The test is walked twice: once to collect its constants, which one query then computes,
// and once to build the predicate.
#include "query/read/filter.h"

#include <algorithm>
#include <map>

#include "base/time.h"
#include "query/read/constants.h"

namespace cupel::sql {
namespace {

using bound::RowTest;
using Period = RowTest::Period;
using Op = Predicate::Op;

constexpr size_t kMostConstants = 500;  // Beyond these, computing them costs more than it saves.

Predicate Combine(bool all, std::vector<Predicate> parts) {
  const auto is_true = [](const Predicate& part) { return part.op == Op::kTrue; };
  if (!all && std::ranges::any_of(parts, is_true)) return {};
  std::erase_if(parts, is_true);
  if (parts.empty()) return {};
  if (parts.size() == 1) return std::move(parts[0]);
  return {.op = all ? Op::kAnd : Op::kOr, .children = std::move(parts)};
}

// The stretch of time, from its first instant to the first after it, that holds `time`.
std::pair<Micros, Micros> Stretch(Period period, Micros time) {
  if (period == Period::kHour || period == Period::kDay) {
    const Micros length = period == Period::kHour ? kHour : kDay;
    return {FloorDivide(time, length) * length, (FloorDivide(time, length) + 1) * length};
  }
  const CivilDate date = DateOfDay(FloorDivide(time, kDay));
  const CivilDate first = {date.year, period == Period::kMonth ? date.month : 1, 1};
  const CivilDate next = period != Period::kMonth || date.month == 12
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

// The type in which the constant of a test is wanted.
Type ConstantType(const RowTest& test, const Field& field) {
  if (test.period == Period::kNone) return field.type;
  if (test.period == Period::kYearNumber) return {.id = TypeId::kInt};
  return {.id = test.constant->type.zoned() ? TypeId::kTimestampTz : TypeId::kTimestamp};
}

Predicate TestStretch(const Field& field, Period period, Op op, const Constant& constant) {
  constexpr int64_t kFarYears = 100'000;  // Well within what microseconds can count.
  Micros time = std::get<int64_t>(constant.value);
  const bool counts_years = period == Period::kYearNumber;
  if (std::abs(counts_years ? time : time / (366 * kDay)) > kFarYears) return {};
  if (period == Period::kHour && field.type.id == TypeId::kDate) return {};
  if (counts_years) time = DayOfDate({static_cast<int>(time), 1, 1}) * kDay;

  const auto [from, to] = Stretch(period, time);
  const auto test = [&](Op bound, Micros at) {
    const int64_t value = field.type.id == TypeId::kDate ? at / kDay : at;
    return Predicate{.op = bound, .field_id = field.id, .values = {value}};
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

Predicate Compare(const Field& field, const RowTest& test, const Constant& constant) {
  static const std::map<bound::Op, Op> kOps = {
      {bound::Op::kEqual, Op::kEqual},     {bound::Op::kNotEqual, Op::kNotEqual},
      {bound::Op::kLess, Op::kLess},       {bound::Op::kLessOrEqual, Op::kLessOrEqual},
      {bound::Op::kGreater, Op::kGreater}, {bound::Op::kGreaterOrEqual, Op::kGreaterOrEqual}};
  Op op = kOps.at(test.op);
  if (test.period != Period::kNone) return TestStretch(field, test.period, op, constant);
  if (!constant.exact) op = Loosen(op);
  if (op == Op::kTrue) return {};
  return {.op = op, .field_id = field.id, .values = {constant.value}};
}

class FilterBuilder {
 public:
  FilterBuilder(duck::Session& session, const bound::Plan& plan, const Schema& schema)
      : session_(session), plan_(plan), schema_(schema) {}

  Predicate Run(const RowTest& test) {
    Build(test);
    constants_ = ComputeConstants(session_, plan_, operands_);
    operands_.clear();
    return Build(test);
  }

 private:
  using Kind = RowTest::Kind;

  Predicate Build(const RowTest& test) {
    if (test.kind == Kind::kAlways) return {};
    if (test.kind == Kind::kAll || test.kind == Kind::kAny) {
      std::vector<Predicate> parts;
      parts.reserve(test.parts.size());
      for (const RowTest& part : test.parts) parts.push_back(Build(part));
      return Combine(test.kind == Kind::kAll, std::move(parts));
    }
    const Field* field = schema_.Find(bound::TestedColumn(plan_, test));
    if (field == nullptr || field->type.nested()) return {};
    switch (test.kind) {
      case Kind::kIsNull:
        return {.op = Op::kIsNull, .field_id = field->id};
      case Kind::kNotNull:
        return {.op = Op::kNotNull, .field_id = field->id};
      case Kind::kIsTrue:
      case Kind::kIsFalse:
        return {.op = Op::kEqual, .field_id = field->id, .values = {test.kind == Kind::kIsTrue}};
      case Kind::kStartsWith:
        if (field->type.id != TypeId::kString) return {};
        return {.op = Op::kStartsWith, .field_id = field->id, .values = {test.prefix}};
      default:
        break;
    }
    const size_t place = operands_.size();
    if (place == kMostConstants || NeedsUtc(test, *field)) return {};
    operands_.push_back({test.constant, ConstantType(test, *field)});
    if (place >= constants_.size() || !constants_[place]) return {};
    return Compare(*field, test, *constants_[place]);
  }

  // Whether the test turns a moment into a local time, or back, and the session is in another zone.
  bool NeedsUtc(const RowTest& test, const Field& field) {
    const bool zoned = field.type.id == TypeId::kTimestampTz;
    if (zoned == test.constant->type.zoned() && (!zoned || test.period == Period::kNone))
      return false;
    if (!in_utc_)
      in_utc_ = session_.Query("SELECT current_setting('TimeZone')").Text(0, 0) == "UTC";
    return !*in_utc_;
  }

  duck::Session& session_;
  std::optional<bool> in_utc_;
  const bound::Plan& plan_;
  const Schema& schema_;
  std::vector<Operand> operands_;
  std::vector<std::optional<Constant>> constants_;
};

}  // namespace

Predicate PredicateOf(duck::Session& session, const bound::Plan& plan, const RowTest& test,
                      const Schema& schema) {
  return FilterBuilder(session, plan, schema).Run(test);
}

}  // namespace cupel::sql
