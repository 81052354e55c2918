#include "engine/duckdb/types.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <string_view>
#include <utility>

#include "base/error.h"
#include "base/quote.h"
#include "base/text.h"
#include "base/time.h"
#include "sql/tokens.h"

namespace cupel::duck {
namespace {

struct Spelling {
  std::string_view name;
  TypeId id;
  int precision = 0;
};

constexpr auto kStorable = std::to_array<Spelling>({
    {"BOOLEAN", TypeId::kBoolean},
    {"TINYINT", TypeId::kInt},
    {"SMALLINT", TypeId::kInt},
    {"INTEGER", TypeId::kInt},
    {"UTINYINT", TypeId::kInt},
    {"USMALLINT", TypeId::kInt},
    {"\"NULL\"", TypeId::kInt},
    {"NULL", TypeId::kInt},
    {"BIGINT", TypeId::kLong},
    {"UINTEGER", TypeId::kLong},
    {"UBIGINT", TypeId::kDecimal, 20},
    {"HUGEINT", TypeId::kDecimal, 38},
    {"UHUGEINT", TypeId::kDecimal, 38},
    {"FLOAT", TypeId::kFloat},
    {"DOUBLE", TypeId::kDouble},
    {"DATE", TypeId::kDate},
    {"TIMESTAMP", TypeId::kTimestamp},
    {"TIMESTAMP_S", TypeId::kTimestamp},
    {"TIMESTAMP_MS", TypeId::kTimestamp},
    {"TIMESTAMP WITH TIME ZONE", TypeId::kTimestampTz},
    {"TIMESTAMPTZ", TypeId::kTimestampTz},
    {"BLOB", TypeId::kBinary},
    {"VARCHAR", TypeId::kString},
    {"JSON", TypeId::kString},
    {"UUID", TypeId::kString},
    {"TIME", TypeId::kString},
    {"TIME_NS", TypeId::kString},
    {"TIME WITH TIME ZONE", TypeId::kString},
    {"INTERVAL", TypeId::kString},
    {"BIT", TypeId::kString},
    {"BIGNUM", TypeId::kString},
});

// The comma-separated parts between the outer parentheses of STRUCT(…), MAP(…) or DECIMAL(…).
std::vector<std::string_view> Arguments(std::string_view type) {
  std::vector<std::string_view> parts;
  size_t start = type.find('(') + 1;
  int depth = 0;
  char quote = 0;
  for (size_t i = start; i < type.size(); ++i) {
    const char c = type[i];
    if (quote != 0) {
      if (c == quote) quote = 0;
    } else if (c == '"' || c == '\'') {
      quote = c;
    } else if (depth == 0 && (c == ',' || c == ')')) {
      parts.push_back(Trim(type.substr(start, i - start)));
      start = i + 1;
    } else if (c == '(' || c == ')') {
      depth += c == '(' ? 1 : -1;
    }
  }
  return parts;
}

// Splits `name TYPE` or `"a name" TYPE`. The type is empty for a member without a name.
std::pair<std::string, std::string_view> SplitMember(std::string_view member) {
  if (!member.starts_with('"')) {
    const size_t space = member.find(' ');
    if (space == std::string_view::npos || space > member.find('(')) return {};
    return {std::string(member.substr(0, space)), member.substr(space + 1)};
  }
  size_t end = member.find('"', 1);
  while (member.substr(end).starts_with("\"\"")) end = member.find('"', end + 2);
  return {ReplaceAll(member.substr(1, end - 1), "\"\"", "\""), Trim(member.substr(end + 1))};
}

[[noreturn]] void Refuse(std::string_view type, const std::string& column, std::string_view hint) {
  throw Error(ErrorKind::kUnsupported,
              fmt::format("column {} holds {}, which Iceberg and Delta tables cannot store",
                          QuoteName(column), type),
              std::string(hint));
}

Type ReadType(std::string_view type, const std::string& column) {
  if (type.ends_with(']')) {
    Type element = ReadType(type.substr(0, type.rfind('[')), column);
    return {.id = TypeId::kList, .fields = {{.name = "element", .type = std::move(element)}}};
  }
  if (type.starts_with("DECIMAL(")) {
    const auto parts = Arguments(type);
    return {.id = TypeId::kDecimal,
            .precision = static_cast<int>(ParseInteger(parts.at(0)).value_or(0)),
            .scale = static_cast<int>(ParseInteger(parts.at(1)).value_or(0))};
  }
  if (type.starts_with("MAP(")) {
    const auto parts = Arguments(type);
    return {.id = TypeId::kMap,
            .fields = {{.name = "key", .type = ReadType(parts.at(0), column), .required = true},
                       {.name = "value", .type = ReadType(parts.at(1), column)}}};
  }
  if (type.starts_with("STRUCT(")) {
    Type result{.id = TypeId::kStruct};
    for (const std::string_view member : Arguments(type)) {
      auto [name, member_type] = SplitMember(member);
      if (member_type.empty()) Refuse(type, column, "name the members, as in {'a': 1, 'b': 2}");
      result.fields.push_back({.name = std::move(name), .type = ReadType(member_type, column)});
    }
    return result;
  }
  if (type.starts_with("ENUM") || type.starts_with("VARCHAR ")) return {.id = TypeId::kString};
  const auto* known = std::ranges::find(kStorable, type, &Spelling::name);
  if (known != kStorable.end()) return {.id = known->id, .precision = known->precision};
  Refuse(type, column,
         type == "TIMESTAMP_NS"
             ? "cast it to TIMESTAMP, which keeps microseconds, or keep every digit with epoch_ns()"
             : "cast it to VARCHAR");
}

std::string EscapeBytes(const std::string& bytes) {
  std::string text;
  for (const char c : bytes) text += fmt::format("\\x{:02X}", static_cast<unsigned char>(c));
  return text;
}

// DuckDB keeps the largest value of a date or timestamp, and its negation, for infinity.
template <typename Stored>
std::string FormatMoment(int64_t moment, std::string (*format)(int64_t), std::string_view zone) {
  if (moment >= std::numeric_limits<Stored>::max()) return "infinity";
  if (moment <= -std::numeric_limits<Stored>::max()) return "-infinity";
  return format(moment) + std::string(zone);
}

std::string Renamed(const std::string& value, const Type& from, const Type& to, int depth) {
  if (!to.nested() || SqlType(from) == SqlType(to)) return value;
  const std::string item = fmt::format("item{}", depth);
  const auto child = [&](const std::string& of, size_t i) {
    return Renamed(of, from.fields[i].type, to.fields[i].type, depth + 1);
  };
  if (to.id == TypeId::kList) {
    return fmt::format("list_transform({}, lambda {}: {})", value, item, child(item, 0));
  }
  if (to.id == TypeId::kMap) {
    return fmt::format(
        "map_from_entries(list_transform(map_entries({}), lambda {}: {{'key': {}, 'value': {}}}))",
        value, item, child(item + "['key']", 0), child(item + "['value']", 1));
  }
  std::vector<std::string> members;
  for (size_t i = 0; i < to.fields.size(); ++i) {
    const std::string member =
        fmt::format("struct_extract({}, {})", value, QuoteText(from.fields[i].name));
    members.push_back(QuoteName(to.fields[i].name) + " := " + child(member, i));
  }
  return fmt::format("CASE WHEN {} IS NOT NULL THEN struct_pack({}) END", value,
                     Join(members, ", "));
}

}  // namespace

std::string SqlType(const Type& type) {
  switch (type.id) {
    case TypeId::kBoolean:
      return "BOOLEAN";
    case TypeId::kInt:
      return "INTEGER";
    case TypeId::kLong:
      return "BIGINT";
    case TypeId::kFloat:
      return "FLOAT";
    case TypeId::kDouble:
      return "DOUBLE";
    case TypeId::kDecimal:
      return fmt::format("DECIMAL({},{})", type.precision, type.scale);
    case TypeId::kDate:
      return "DATE";
    case TypeId::kTime:
      return "TIME";
    case TypeId::kTimestamp:
      return "TIMESTAMP";
    case TypeId::kTimestampTz:
      return "TIMESTAMP WITH TIME ZONE";
    case TypeId::kString:
      return "VARCHAR";
    case TypeId::kUuid:
      return "UUID";
    case TypeId::kFixed:
    case TypeId::kBinary:
      return "BLOB";
    case TypeId::kList:
      return SqlType(type.fields.at(0).type) + "[]";
    case TypeId::kMap:
      return fmt::format("MAP({}, {})", SqlType(type.fields.at(0).type),
                         SqlType(type.fields.at(1).type));
    case TypeId::kStruct:
      break;
  }
  std::vector<std::string> members;
  members.reserve(type.fields.size());
  for (const Field& field : type.fields) {
    members.push_back(QuoteName(field.name) + " " + SqlType(field.type));
  }
  return "STRUCT(" + Join(members, ", ") + ")";
}

std::string CastableText(const Value& value, const Type& type) {
  switch (type.id) {
    case TypeId::kFloat:
    case TypeId::kDouble:
      return std::isnan(std::get<double>(value)) ? "nan"
                                                 : fmt::format("{}", std::get<double>(value));
    case TypeId::kDate:
      return FormatMoment<int32_t>(std::get<int64_t>(value), FormatDate, "");
    case TypeId::kTimestamp:
      return FormatMoment<int64_t>(std::get<int64_t>(value), FormatTimestamp, "");
    case TypeId::kTimestampTz:
      return FormatMoment<int64_t>(std::get<int64_t>(value), FormatTimestamp, "+00");
    case TypeId::kString:
      return std::get<std::string>(value);
    case TypeId::kUuid:
      return Hex(std::get<std::string>(value));
    case TypeId::kFixed:
    case TypeId::kBinary:
      return EscapeBytes(std::get<std::string>(value));
    default:
      return FormatValue(value, type);
  }
}

std::string SqlLiteral(const Value& value, const Type& type) {
  if (IsNull(value)) return fmt::format("CAST(NULL AS {})", SqlType(type));
  const std::string text = CastableText(value, type);
  // SQL reaches DuckDB as a C string, which cannot hold a zero byte.
  if (text.find('\0') != std::string::npos) return fmt::format("decode(unhex('{}'))", Hex(text));
  return fmt::format("CAST({} AS {})", QuoteText(text), SqlType(type));
}

std::string RenameMembers(const std::string& value, const Type& from, const Type& to) {
  return Renamed(value, from, to, 0);
}

Type StorableType(const std::string& type, const std::string& column) {
  return ReadType(type, column);
}

StorableQuery DescribeStorable(Session& session, const std::string& sql) {
  StorableQuery result;
  const bool collates = sql::HasWord(sql, "COLLATE");
  for (const ColumnType& column : session.Describe(sql)) {
    if (result.schema.Find(column.name) != nullptr) {
      throw Error(ErrorKind::kSql, fmt::format("two columns are named {}", QuoteName(column.name)),
                  "give one of them another name with AS");
    }
    Type type = ReadType(column.type, column.name);
    const std::string name = QuoteName(column.name);
    const std::string stored = SqlType(type);
    std::string value = stored == column.type ? name : fmt::format("CAST({} AS {})", name, stored);
    // Stored text has no collation, so it must compare without one before it is stored too.
    if (collates && type.id == TypeId::kString) value = "(" + value + " COLLATE C)";
    result.expressions.push_back(std::move(value));
    // A bare NULL has no type to come back to.
    if (stored != column.type && column.type.find("\"NULL\"") == std::string::npos &&
        column.type != "NULL")
      result.own_types[column.name] = column.type;
    result.schema.fields.push_back({.name = column.name, .type = std::move(type)});
  }
  return result;
}

}  // namespace cupel::duck
