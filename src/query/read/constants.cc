#include "query/read/constants.h"

#include <fmt/format.h>

#include <charconv>

#include "base/error.h"
#include "base/overloaded.h"
#include "base/quote.h"
#include "base/text.h"
#include "engine/duckdb/types.h"
#include "sql/print_expression.h"

namespace cupel::sql {
namespace {

std::string Cast(const std::string& value, const bound::Type& type) {
  return type.id == "DECIMAL"
             ? fmt::format("CAST({} AS DECIMAL({}, {}))", value, type.width, type.scale)
             : fmt::format("CAST({} AS {})", value, type.id);
}

// Most constants are literals under casts, which are spelled without asking DuckDB.
std::optional<std::string> Spell(duck::Session& session, const bound::Plan& plan,
                                 const bound::Expr& expression) {
  using Text = std::optional<std::string>;
  const bound::Type& type = expression.type;
  if (type.nested() || type.id == "ENUM") return std::nullopt;
  if (expression.kind == bound::Expr::Kind::kCast && !expression.try_cast) {
    const Text value = Spell(session, plan, expression.args[0]);
    return value ? Text(Cast(*value, type)) : std::nullopt;
  }
  if (expression.kind != bound::Expr::Kind::kConstant) {
    return bound::Print(session, plan, expression);
  }
  const Text text = std::visit(
      Overloaded{[](const std::string& value) -> Text { return value; },
                 [](double value) -> Text { return fmt::format("{}", value); },
                 [&](Int128 value) -> Text {
                   if (type.integer()) return fmt::format("{}", value);
                   const TypeId id = type.id == "DECIMAL" ? TypeId::kDecimal
                                     : type.id == "DATE"  ? TypeId::kDate
                                     : type.zoned()       ? TypeId::kTimestampTz
                                                          : TypeId::kTimestamp;
                   return duck::CastableText(
                       id == TypeId::kDecimal ? Value(value) : Value(static_cast<int64_t>(value)),
                       {.id = id, .precision = type.width, .scale = type.scale});
                 },
                 [](const auto& /*other*/) -> Text { return std::nullopt; }},
      expression.literal.value);
  if (!text || text->find('\0') != std::string::npos) return std::nullopt;
  return Cast(QuoteText(*text), type);
}

// The commonest constants need no query: text for text, and a small number for an integer.
std::optional<Constant> Plain(const Operand& operand) {
  const bound::Expr* expression = operand.expression;
  if (operand.type.id == TypeId::kString) {
    const std::optional<std::string> text = bound::ConstantText(*expression);
    return text ? std::optional(Constant{*text}) : std::nullopt;
  }
  while (expression->kind == bound::Expr::Kind::kCast &&
         (expression->type.id == "INTEGER" || expression->type.id == "BIGINT")) {
    expression = expression->args.data();
  }
  const auto* number = std::get_if<Int128>(&expression->literal.value);
  const bool integer = operand.type.id == TypeId::kInt || operand.type.id == TypeId::kLong;
  if (!integer || number == nullptr || expression->type.id != "INTEGER") return std::nullopt;
  return Constant{static_cast<int64_t>(*number)};
}

// What turns `value` into text that ReadValue reads.
std::string Readable(const std::string& value, const Type& type) {
  switch (type.id) {
    case TypeId::kDate:
      return fmt::format("CASE WHEN isfinite({0}) THEN {0} - DATE '1970-01-01' END", value);
    case TypeId::kTimestamp:
    case TypeId::kTimestampTz:
      return fmt::format("CASE WHEN isfinite({0}) THEN epoch_us({0}) END", value);
    case TypeId::kFloat:
      return value + "::DOUBLE";
    default:
      return value;
  }
}

Value ReadValue(const std::string& text, const Type& type) {
  switch (type.id) {
    case TypeId::kBoolean:
      return text == "true";
    case TypeId::kInt:
    case TypeId::kLong:
    case TypeId::kDate:
    case TypeId::kTimestamp:
    case TypeId::kTimestampTz:
      return ParseInteger(text).value();
    case TypeId::kFloat:
    case TypeId::kDouble: {
      double number = 0;
      const auto parsed = std::from_chars(text.data(), text.data() + text.size(), number);
      return parsed.ec == std::errc() ? Value(number) : Value();
    }
    case TypeId::kDecimal: {
      Int128 unscaled = 0;
      for (const char c : text) {
        if (c >= '0' && c <= '9') unscaled = (unscaled * 10) + (c - '0');
      }
      return text.starts_with('-') ? -unscaled : unscaled;
    }
    case TypeId::kString:
      return text;
    default:
      return {};
  }
}

}  // namespace

std::vector<std::optional<Constant>> ComputeConstants(duck::Session& session,
                                                      const bound::Plan& plan,
                                                      const std::vector<Operand>& operands) {
  std::vector<std::optional<Constant>> constants(operands.size());
  std::vector<size_t> asked;
  std::vector<std::string> items;
  std::vector<std::string> select;
  for (size_t i = 0; i < operands.size(); ++i) {
    const Operand& operand = operands[i];
    constants[i] = Plain(operand);
    if (constants[i]) continue;
    const std::optional<std::string> value = Spell(session, plan, *operand.expression);
    if (!value) continue;
    asked.push_back(i);
    items.push_back(fmt::format("{} AS c{}", *value, i));
    const std::string cast = fmt::format("TRY_CAST(c{} AS {})", i, duck::SqlType(operand.type));
    select.push_back(fmt::format("{}, {} = c{}", Readable(cast, operand.type), cast, i));
  }
  if (asked.empty()) return constants;
  Rows rows;
  try {
    rows = session.Query(
        fmt::format("SELECT {} FROM (SELECT {})", Join(select, ", "), Join(items, ", ")));
  } catch (const Error& error) {
    // The query itself reports a bad constant, if it comes to use it.
    if (error.kind() != ErrorKind::kSql && error.kind() != ErrorKind::kData) throw;
    return constants;
  }
  for (size_t i = 0; i < asked.size(); ++i) {
    const Rows::Cell& text = rows.cells.at(0).at(2 * i);
    if (!text) continue;
    Value value = ReadValue(*text, operands[asked[i]].type);
    if (IsNull(value)) continue;
    constants[asked[i]] = {std::move(value), rows.Text(0, (2 * i) + 1) == "true"};
  }
  return constants;
}

}  // namespace cupel::sql
