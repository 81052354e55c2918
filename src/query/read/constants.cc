#include "query/read/constants.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "engine/duckdb/types.h"
#include "sql/sql_tree.h"

namespace cupel::sql {
namespace {

using duck::TextOf;

bool IsSteadyFunction(const Json& call) {
  static const std::vector<std::string> kSteady = Split(
      "abs ago ceil concat date date_add date_trunc datetrunc epoch_ms floor get_current_timestamp "
      "getvariable last_day lower make_date make_timestamp make_timestamptz md5 now round strptime "
      "timezone to_days to_hours to_microseconds to_milliseconds to_minutes to_months to_seconds "
      "to_timestamp to_weeks to_years today trim trunc upper year",
      ' ');
  return call.value("is_operator", false) || HasName(kSteady, TextOf(call, "function_name"));
}

void ReplaceParams(Json& tree, const std::vector<Rows::Cell>& params) {
  if (TextOf(tree, "class") == "PARAMETER") {
    const Rows::Cell& cell = params.at(ParseInteger(TextOf(tree, "identifier")).value_or(0) - 1);
    // SQL text cannot hold a zero byte; NULL prunes nothing.
    const bool known = cell && cell->find('\0') == std::string::npos;
    Json value = {{"type", {{"id", "VARCHAR"}}}, {"is_null", !known}};
    if (known) value["value"] = *cell;
    tree = {{"class", "CONSTANT"}, {"type", "VALUE_CONSTANT"}, {"value", std::move(value)}};
  } else if (tree.is_structured()) {
    for (Json& child : tree) ReplaceParams(child, params);
  }
}

bool ComparesFaithfully(const Type& column, const std::string& constant) {
  if (constant == "VARCHAR") return true;  // Text is cast to the column's type.
  const bool exact =
      constant.ends_with("INT") || constant.ends_with("INTEGER") || constant.starts_with("DECIMAL");
  switch (column.id) {
    case TypeId::kBoolean:
      return constant == "BOOLEAN";
    case TypeId::kInt:
      return exact || constant == "DOUBLE";
    case TypeId::kLong:
    case TypeId::kDecimal:
      return exact && !constant.ends_with("UHUGEINT");
    case TypeId::kFloat:
    case TypeId::kDouble:
      return exact || constant == "DOUBLE" || constant == "FLOAT";
    case TypeId::kDate:
    case TypeId::kTimestamp:
    case TypeId::kTimestampTz:
      return HasName({"DATE", "TIMESTAMP", "TIMESTAMP WITH TIME ZONE"}, constant);
    default:
      return false;
  }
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

std::string ConstantsSql(duck::Session& session, const std::vector<Operand>& operands,
                         const std::vector<Rows::Cell>& params) {
  Json items = Json::array();
  std::vector<std::string> select;
  for (const Operand& operand : operands) {
    const std::string name = fmt::format("c{}", items.size());
    Json item = *operand.expression;
    ReplaceParams(item, params);
    item["alias"] = name;
    items.push_back(std::move(item));
    const std::string cast = fmt::format("TRY_CAST({} AS {})", name, duck::SqlType(operand.type));
    select.push_back(
        fmt::format("typeof({0}), {1}, {2} = {0}", name, Readable(cast, operand.type), cast));
  }
  const Json node = {{"type", "SELECT_NODE"},
                     {"cte_map", {{"map", Json::array()}}},
                     {"select_list", std::move(items)},
                     {"from_table", {{"type", "EMPTY"}}},
                     {"aggregate_handling", "STANDARD_HANDLING"}};
  return fmt::format("SELECT {} FROM ({})", Join(select, ", "), duck::PrintQuery(session, node));
}

}  // namespace

bool IsConstant(const Json& expression, const Schema& schema) {
  const std::string kind = TextOf(expression, "class");
  if (kind == "CONSTANT" || kind == "PARAMETER") return true;
  if (kind == "CAST") return IsConstant(expression.at("child"), schema);
  if (kind == "COLUMN_REF") {
    const Json& names = expression.at("column_names");
    const auto name = names[0].get<std::string>();
    return names.size() == 1 && schema.Find(name) == nullptr &&
           HasName({"current_date", "current_timestamp"}, name);
  }
  return kind == "FUNCTION" && IsSteadyFunction(expression) &&
         std::ranges::all_of(expression.at("children"),
                             [&](const Json& child) { return IsConstant(child, schema); });
}

std::vector<std::optional<Constant>> ComputeConstants(duck::Session& session,
                                                      const std::vector<Operand>& operands,
                                                      const std::vector<Rows::Cell>& params) {
  std::vector<std::optional<Constant>> constants(operands.size());
  if (operands.empty()) return constants;
  Rows rows;
  try {
    rows = session.Query(ConstantsSql(session, operands, params));
  } catch (const Error& error) {
    // The query itself reports a bad constant, if it comes to use it.
    if (error.kind() != ErrorKind::kSql && error.kind() != ErrorKind::kData) throw;
    return constants;
  }
  for (size_t i = 0; i < operands.size(); ++i) {
    const Rows::Cell& text = rows.cells.at(0).at((3 * i) + 1);
    if (!text || !ComparesFaithfully(operands[i].type, rows.Text(0, 3 * i))) continue;
    Value value = ReadValue(*text, operands[i].type);
    if (!IsNull(value)) constants[i] = {std::move(value), rows.Text(0, (3 * i) + 2) == "true"};
  }
  return constants;
}

}  // namespace cupel::sql
