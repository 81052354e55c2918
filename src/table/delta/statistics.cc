#include "table/delta/statistics.h"

#include <fmt/format.h>

#include <charconv>
#include <cmath>
#include <limits>

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "base/time.h"

namespace cupel::delta {
namespace {

enum class Side { kLower, kUpper };

constexpr int64_t kFirstDay = -719162;  // 0001-01-01
constexpr int64_t kLastDay = 2932896;   // 9999-12-31
// Many readers take a JSON number as a double, which is exact to 15 digits.
constexpr int64_t kExactDecimal = 1'000'000'000'000'000;
constexpr size_t kStringPrefix = 32;  // Writers cut longer bounds, and not all of them round up.

bool InCalendar(int64_t days) { return days >= kFirstDay && days <= kLastDay; }

bool IsFloating(const Type& type) {
  return type.id == TypeId::kFloat || type.id == TypeId::kDouble;
}

std::string TimestampBound(Micros time, const Type& type, Side side) {
  if (!InCalendar(FloorDivide(time, kDay))) return {};
  const Micros rounded =
      FloorDivide(time + (side == Side::kUpper ? kMillisecond - 1 : 0), kMillisecond) *
      kMillisecond;
  if (!InCalendar(FloorDivide(rounded, kDay))) return {};
  return fmt::format("\"{:.23}{}\"", FormatIso(rounded),
                     type.id == TypeId::kTimestampTz ? "Z" : "");
}

// As JSON; empty when it is better left out.
std::string BoundText(const Value& value, const Type& type, Side side) {
  if (IsNull(value)) return {};
  switch (type.id) {
    case TypeId::kInt:
    case TypeId::kLong:
      return FormatValue(value, type);
    case TypeId::kFloat:
    case TypeId::kDouble:
      // A float gets a double's digits, so that its bound still holds if the column is widened.
      return std::isfinite(std::get<double>(value)) ? FormatValue(value, {.id = TypeId::kDouble})
                                                    : "";
    case TypeId::kDecimal: {
      const Int128 unscaled = std::get<Int128>(value);
      return unscaled > -kExactDecimal && unscaled < kExactDecimal ? FormatValue(value, type) : "";
    }
    case TypeId::kDate:
      return InCalendar(std::get<int64_t>(value)) ? '"' + FormatValue(value, type) + '"' : "";
    case TypeId::kTimestamp:
    case TypeId::kTimestampTz:
      return TimestampBound(std::get<int64_t>(value), type, side);
    case TypeId::kString: {
      const std::string text = DumpJson(std::get<std::string>(value));
      return text.find("\uFFFD") == std::string::npos ? text : "";  // It was not UTF-8.
    }
    default:
      return {};
  }
}

// The members of minValues, maxValues and nullCount, for one struct.
struct Members {
  std::string lower;
  std::string upper;
  std::string nulls;
};

void Append(std::string& members, const std::string& key, const std::string& value) {
  if (!value.empty()) members += fmt::format("{}{}:{}", members.empty() ? "" : ",", key, value);
}

std::string Object(const std::string& members) {
  return members.empty() ? "" : '{' + members + '}';
}

Members ValuesOf(const ColumnStats& stats, const Type& type) {
  Members values{.nulls = stats.nulls ? std::to_string(*stats.nulls) : ""};
  if (IsFloating(type) && stats.nans != 0) return values;
  values.lower = BoundText(stats.lower, type, Side::kLower);
  values.upper = BoundText(stats.upper, type, Side::kUpper);
  if (values.lower.empty() || values.upper.empty()) return {.nulls = values.nulls};
  return values;
}

Members MembersOf(const std::vector<Field>& fields, const DataFile& file,
                  const MappedSchema& mapped, const std::set<int>& omitted) {
  Members members;
  for (const Field& field : fields) {
    Members values;
    if (field.type.id == TypeId::kStruct) {
      const Members inner = MembersOf(field.type.fields, file, mapped, omitted);
      values = {
          .lower = Object(inner.lower), .upper = Object(inner.upper), .nulls = Object(inner.nulls)};
    } else if (const auto stats = file.stats.find(field.id);
               stats != file.stats.end() && !field.type.nested() && !omitted.contains(field.id)) {
      values = ValuesOf(stats->second, field.type);
    }
    const std::string key = DumpJson(mapped.PhysicalName(field));
    Append(members.lower, key, values.lower);
    Append(members.upper, key, values.upper);
    Append(members.nulls, key, values.nulls);
  }
  return members;
}

// Decimal digits with an optional point and exponent. Empty when they do not fit the type.
std::optional<Int128> ParseDecimal(std::string_view text, const Type& type) {
  const size_t mark = text.find_first_of("eE");
  std::string_view power = mark == std::string_view::npos ? "0" : text.substr(mark + 1);
  if (power.starts_with('+')) power.remove_prefix(1);
  const std::optional<int64_t> exponent = ParseInteger(power);
  if (!exponent || *exponent < -100 || *exponent > 100) return std::nullopt;
  const bool negative = text.starts_with('-');
  std::string digits(text.substr(0, mark).substr(negative ? 1 : 0));
  int64_t shift = type.scale + *exponent;
  if (const size_t point = digits.find('.'); point != std::string::npos) {
    digits.erase(point, 1);
    shift -= std::ssize(digits) - static_cast<int64_t>(point);
  }
  if (digits.empty() || digits.find_first_not_of("0123456789") != std::string::npos) return {};
  digits.erase(0, digits.find_first_not_of('0'));
  if (digits.empty()) return 0;
  for (; shift < 0 && digits.ends_with('0'); ++shift) digits.pop_back();
  if (shift < 0 || std::ssize(digits) + shift > type.precision) return std::nullopt;
  Int128 unscaled = 0;
  for (const char digit : digits + std::string(shift, '0'))
    unscaled = (unscaled * 10) + (digit - '0');
  return negative ? -unscaled : unscaled;
}

double AsType(double number, const Type& type) {
  const bool narrow =
      type.id == TypeId::kFloat && std::abs(number) <= std::numeric_limits<float>::max();
  return narrow ? static_cast<float>(number) : number;
}

// NULL when the text is not of the type.
Value ParseText(const std::string& text, const Type& type) {
  const auto or_null = [](const auto& parsed) { return parsed ? Value(*parsed) : Value(); };
  switch (type.id) {
    case TypeId::kBoolean:
      return SameName(text, "true") || SameName(text, "false") ? Value(SameName(text, "true"))
                                                               : Value();
    case TypeId::kInt:
    case TypeId::kLong:
      return or_null(ParseInteger(text));
    case TypeId::kFloat:
    case TypeId::kDouble: {
      double number = 0;
      const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
      return error == std::errc() && end == text.data() + text.size() ? Value(AsType(number, type))
                                                                      : Value();
    }
    case TypeId::kDecimal:
      return or_null(ParseDecimal(text, type));
    case TypeId::kDate: {
      const std::optional<Micros> time = ParseTimestamp(text);
      return time ? Value(FloorDivide(*time, kDay)) : Value();
    }
    case TypeId::kTimestamp:
    case TypeId::kTimestampTz:
      return or_null(ParseTimestamp(text));
    case TypeId::kString:
    case TypeId::kBinary:
      return text;
    default:
      return {};
  }
}

Value ParseBound(const Json& json, const Type& type, Side side) {
  if (!json.is_number() && !json.is_string()) return {};
  if (type.id == TypeId::kBinary || (type.id == TypeId::kString && !json.is_string())) return {};
  Value value = ParseText(json.is_string() ? json.get<std::string>() : DumpJson(json), type);
  if (const auto* real = std::get_if<double>(&value); real != nullptr && std::isnan(*real))
    return {};
  if (const auto* unscaled = std::get_if<Int128>(&value)) {
    if (*unscaled <= -kExactDecimal || *unscaled >= kExactDecimal) return {};
  }
  if (IsNull(value)) return value;
  if (type.id == TypeId::kTimestamp || type.id == TypeId::kTimestampTz) {
    // Writers cut to the millisecond, and before 1970 some cut upwards.
    const Micros time = std::get<int64_t>(value);
    if (side == Side::kUpper) return time + kMillisecond - 1;
    return time <= 0 ? time - kMillisecond + 1 : time;
  }
  if (const auto* text = std::get_if<std::string>(&value);
      text != nullptr && side == Side::kUpper) {
    if (FirstCharacters(*text, kStringPrefix - 1).size() < text->size()) return {};
  }
  return value;
}

const Json& Child(const Json& object, const std::string& key) {
  static const Json kMissing;
  const auto found = object.find(key);
  return found == object.end() ? kMissing : *found;
}

void ParseMembers(const std::vector<Field>& fields, const MappedSchema& mapped, const Json& lower,
                  const Json& upper, const Json& nulls, DataFile& file) {
  for (const Field& field : fields) {
    const std::string& name = mapped.PhysicalName(field);
    if (field.type.id == TypeId::kStruct) {
      ParseMembers(field.type.fields, mapped, Child(lower, name), Child(upper, name),
                   Child(nulls, name), file);
    }
    if (field.type.nested()) continue;
    ColumnStats& stats = file.stats[field.id];
    stats.lower = ParseBound(Child(lower, name), field.type, Side::kLower);
    stats.upper = ParseBound(Child(upper, name), field.type, Side::kUpper);
    const Json& count = Child(nulls, name);
    if (count.is_number_unsigned() && file.rows >= 0) {
      stats.values = file.rows;
      stats.nulls = count.get<int64_t>();
    }
  }
}

}  // namespace

std::string FormatStats(const DataFile& file, const MappedSchema& mapped,
                        const std::set<int>& omitted, bool wide) {
  const Members members = MembersOf(mapped.schema.fields, file, mapped, omitted);
  return fmt::format(
      R"({{"numRecords":{},"minValues":{{{}}},"maxValues":{{{}}},"nullCount":{{{}}}{}}})",
      file.rows, members.lower, members.upper, members.nulls,
      wide ? R"(,"tightBounds":false)" : "");
}

void ParseStats(std::string_view text, const MappedSchema& mapped, DataFile& file) {
  file.rows = -1;
  if (text.empty()) return;
  Json json;
  try {
    json = ParseJson(text, "statistics");
  } catch (const Error&) {
    return;  // Some writers put NaN or Infinity here, which are not JSON.
  }
  if (const Json& rows = Child(json, "numRecords"); rows.is_number_unsigned()) {
    file.rows = std::max<int64_t>(rows.get<int64_t>(), -1);
  }
  ParseMembers(mapped.schema.fields, mapped, Child(json, "minValues"), Child(json, "maxValues"),
               Child(json, "nullCount"), file);
}

bool CanBePartitionValue(const Value& value, const Type& type) {
  switch (type.id) {
    case TypeId::kBoolean:
    case TypeId::kInt:
    case TypeId::kLong:
      return true;
    case TypeId::kDate:
      return IsNull(value) || InCalendar(std::get<int64_t>(value));
    case TypeId::kString: {
      // Polars reads the value from the folder's name, which is cut when it is long.
      constexpr size_t kLongest = 128;
      const auto* text = std::get_if<std::string>(&value);
      return text == nullptr || (!text->empty() && *text != "__HIVE_DEFAULT_PARTITION__" &&
                                 PercentEncode(*text).size() <= kLongest);
    }
    default:
      return false;
  }
}

std::optional<std::string> PartitionText(const Value& value, const Type& type) {
  return IsNull(value) ? std::nullopt : std::optional(FormatValue(value, type));
}

Value ParsePartitionText(const std::optional<std::string>& text, const Field& column) {
  if (!text || text->empty()) return {};
  Value value = ParseText(*text, column.type);
  if (!IsNull(value)) return value;
  throw Error(
      ErrorKind::kData,
      fmt::format(R"(the Delta log gives "{}" as a value of partition column "{}", of type {})",
                  *text, column.name, TypeName(column.type)));
}

}  // namespace cupel::delta
