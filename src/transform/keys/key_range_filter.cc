#include "transform/keys/key_range_filter.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/time.h"
#include "sql/compose.h"

namespace cupel {
namespace {

using Op = Predicate::Op;

constexpr size_t kMostColumns = 4;
constexpr size_t kMostDays = 500;

// A date or a timestamp, which alone can have a grain.
bool IsMoment(const Type& type) {
  return type.id == TypeId::kDate || type.id == TypeId::kTimestamp ||
         type.id == TypeId::kTimestampTz;
}

bool HasKeyRange(const Type& type) {
  return IsMoment(type) || type.id == TypeId::kInt || type.id == TypeId::kLong ||
         type.id == TypeId::kString;
}

// The first day of the period that holds `day`, and the first of the next.
std::pair<int64_t, int64_t> PeriodOf(int64_t day, Grain grain) {
  if (grain == Grain::kDay) return {day, day + 1};
  if (grain == Grain::kWeek) {
    const int64_t monday = (FloorDivide(day + 3, 7) * 7) - 3;
    return {monday, monday + 7};
  }
  const int months = grain == Grain::kMonth ? 1 : grain == Grain::kQuarter ? 3 : 12;
  const CivilDate date = DateOfDay(day);
  const int first = (date.month - 1) / months * months;
  const int next = first + months;
  return {DayOfDate({date.year, first + 1, 1}),
          DayOfDate({date.year + (next / 12), (next % 12) + 1, 1})};
}

// A bound as the engine gave it. NULL when it is not a plain value, such as an infinite date.
Value BoundOf(const std::string& text, const KeyColumn& column, bool upper) {
  const Type& type = column.field.type;
  if (type.id == TypeId::kString) return text;
  if (!IsMoment(type)) return ParseInteger(text).value();
  const std::optional<Micros> time = ParseTimestamp(text);
  if (!time) return {};
  const int64_t day = FloorDivide(*time, kDay);
  const bool date = type.id == TypeId::kDate;
  if (column.grain == Grain::kExact) return date ? day : *time;
  const auto [first, next] = PeriodOf(day, column.grain);
  const int64_t unit = date ? 1 : kDay;
  return upper ? (next * unit) - 1 : first * unit;
}

// `cells` are the least value, the greatest, and the number of NULLs.
Predicate RangeOf(const KeyColumn& column, const Rows::Cell* cells) {
  const int id = column.field.id;
  // The year of an infinite date is NULL too.
  if (cells[2] != "0" && column.grain == Grain::kYear) return {};
  Predicate any{.op = Op::kOr};
  if (cells[2] != "0") any.children.push_back({.op = Op::kIsNull, .field_id = id});
  if (!cells[0] || !cells[1]) return any;
  Predicate range{.op = Op::kAnd};
  for (const bool upper : {false, true}) {
    const Value bound = BoundOf(*cells[upper ? 1 : 0], column, upper);
    if (IsNull(bound)) return {};
    range.children.push_back(
        {.op = upper ? Op::kLessOrEqual : Op::kGreaterOrEqual, .field_id = id, .values = {bound}});
  }
  any.children.push_back(std::move(range));
  return any;
}

}  // namespace

Predicate KeyRangeFilter(Engine& engine, const Query& query, std::vector<KeyColumn> columns) {
  std::erase_if(columns, [](const KeyColumn& column) { return !HasKeyRange(column.field.type); });
  std::ranges::stable_partition(columns, [](const auto& key) { return IsMoment(key.field.type); });
  if (columns.empty()) return {};
  const bool by_day = IsMoment(columns[0].field.type);
  // Time prunes best by far, and each further column costs a pass over its values.
  columns.resize(by_day ? 1 : std::min(columns.size(), kMostColumns));

  std::vector<std::string> items;
  items.reserve(columns.size());
  for (const KeyColumn& column : columns) {
    items.push_back(
        fmt::format("min({0}), max({0}), count(*) - count({0})", QuoteName(column.field.name)));
  }
  const std::string select = Select(items, Named(query.sql, "keys"));
  Rows ranges;
  if (by_day) {
    ranges = engine.Fetch({fmt::format("{}\nGROUP BY CAST({} AS DATE) LIMIT {}", select,
                                       QuoteName(columns[0].field.name), kMostDays + 1),
                           query.inputs});
  }
  if (!by_day || ranges.size() > kMostDays)
    ranges = engine.Fetch({select + "\nHAVING count(*) > 0", query.inputs});
  if (ranges.empty()) return {.op = Op::kFalse};

  Predicate any{.op = Op::kOr};
  for (const std::vector<Rows::Cell>& row : ranges.cells) {
    Predicate& all = any.children.emplace_back(Predicate{.op = Op::kAnd});
    for (size_t i = 0; i < columns.size(); ++i)
      all.children.push_back(RangeOf(columns[i], &row[3 * i]));
  }
  return any;
}

}  // namespace cupel
