#include "transform/incremental/value_numbers.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/text.h"

namespace cupel {
namespace {

using bound::Expr;

constexpr int kLongestExpression = 2000;

// Equal for equal expressions, and rarely for others.
std::string Signature(const Expr& expression, const std::vector<int>& args) {
  const auto* text = std::get_if<std::string>(&expression.literal.value);
  const auto* number = std::get_if<__int128>(&expression.literal.value);
  return fmt::format("{} {} {} {} {} {} {}", fmt::underlying(expression.kind),
                     fmt::underlying(expression.op), expression.name, args,
                     expression.options ? expression.options->settings : "",
                     text != nullptr ? *text : "", number != nullptr ? *number : 0);
}

bool IsMoment(const bound::Type& type) {
  return type.id == "DATE" || type.id == "TIMESTAMP" || type.zoned();
}

std::optional<Grain> GrainOfUnit(const std::string& unit) {
  static const std::map<std::string, Grain> grains = {
      {"second", Grain::kDay}, {"minute", Grain::kDay},     {"hour", Grain::kDay},
      {"day", Grain::kDay},    {"week", Grain::kWeek},      {"month", Grain::kMonth},
      {"year", Grain::kYear},  {"quarter", Grain::kQuarter}};
  const auto found = grains.find(Lower(unit));
  return found == grains.end() ? std::nullopt : std::optional(found->second);
}

std::optional<Grain> GrainOfFormat(const std::string& format) {
  if (format.starts_with("%Y-%m-%d")) return Grain::kDay;
  if (format.starts_with("%Y-%m")) return Grain::kMonth;
  return format == "%Y" ? std::optional(Grain::kYear) : std::nullopt;
}

// The place of the argument that an expression rounds, and how far. All times are in UTC.
std::pair<size_t, std::optional<Grain>> RoundingStep(const Expr& expression) {
  const std::vector<Expr>& args = expression.args;
  if (expression.kind == Expr::Kind::kCast && !expression.try_cast) {
    if (args[0].type.integer() && expression.type.integer()) return {0, Grain::kExact};
    if (!IsMoment(args[0].type) || !IsMoment(expression.type)) return {};
    return {0, expression.type.id == "DATE" ? Grain::kDay : Grain::kExact};
  }
  if (expression.Calls("year") && IsMoment(args.at(0).type)) return {0, Grain::kYear};
  if (args.size() != 2) return {};
  if (expression.Calls("strftime") && IsMoment(args[0].type)) {
    return {0, GrainOfFormat(ConstantText(args[1]).value_or(""))};
  }
  if ((expression.Calls("date_trunc") || expression.Calls("datetrunc")) && IsMoment(args[1].type)) {
    return {1, GrainOfUnit(ConstantText(args[0]).value_or(""))};
  }
  return {};
}

}  // namespace

ValueNumbers::Number ValueNumbers::Add(Value value) {
  values_.push_back(std::move(value));
  return static_cast<Number>(values_.size()) - 1;
}

ValueNumbers::Number ValueNumbers::Of(bound::ColumnId column) {
  const auto [entry, added] = columns_.try_emplace(column);
  if (added) entry->second = Add({.type = plan_.TypeOf(column)});
  return entry->second;
}

void ValueNumbers::Store(bound::ColumnId column, const std::string& name) {
  Give(column, Add({.type = plan_.TypeOf(column), .stored = name, .from_stored = true}));
}

ValueNumbers::Number ValueNumbers::Of(const Expr& expression) {
  const Expr& bare = WithoutIdleCasts(expression);
  if (bare.kind == Expr::Kind::kColumn) {
    // COLLATE is a column under another type.
    const Number number = Of(bare.column);
    return TypeOf(number) == bare.type ? number : Add({.type = bare.type});
  }
  if (bare.kind == Expr::Kind::kOpaque) return Add({.type = bare.type});
  Value value{.type = bare.type, .expression = &bare, .constant = true, .from_stored = true};
  for (const Expr& argument : bare.args) {
    const Number number = value.args.emplace_back(Of(argument));
    value.constant = value.constant && IsConstant(number);
    value.from_stored = value.from_stored && IsFromStored(number);
  }
  std::string signature = Signature(bare, value.args);
  for (auto [same, end] = by_signature_.equal_range(signature); same != end; ++same) {
    const Expr& other = *values_[same->second].expression;
    if (other.type == bare.type && other.literal == bare.literal &&
        other.try_cast == bare.try_cast) {
      return same->second;
    }
  }
  return by_signature_.emplace(std::move(signature), Add(std::move(value)))->second;
}

std::optional<Rounding> ValueNumbers::RoundingOf(Number number) const {
  const Value& value = values_[number];
  if (!value.stored.empty()) return Rounding{value.stored};
  if (value.expression == nullptr) return std::nullopt;
  const auto [place, grain] = RoundingStep(*value.expression);
  std::optional<Rounding> inner = grain ? RoundingOf(value.args.at(place)) : std::nullopt;
  // Weeks straddle months, so neither rounds to the other.
  if (!inner || (inner->grain > Grain::kDay && *grain > Grain::kDay)) return std::nullopt;
  inner->grain = std::max(inner->grain, *grain);
  return inner;
}

bool ValueNumbers::Follows(Number number, const std::set<Number>& given,
                           std::map<Number, bool>& known) const {
  return given.contains(number) || IsFixed(number, given, known);
}

// Whether such rows have the very same value, which a function of it needs: 0.0 equals -0.0, but
// their texts differ.
bool ValueNumbers::IsFixed(Number number, const std::set<Number>& given,
                           std::map<Number, bool>& known) const {
  if (const auto answer = known.find(number); answer != known.end()) return answer->second;
  const Value& value = values_[number];
  const auto fixed = [&](Number argument) { return IsFixed(argument, given, known); };
  const bool answer = (given.contains(number) && EqualMeansSame(value.type)) ||
                      (value.expression != nullptr && std::ranges::all_of(value.args, fixed));
  return known[number] = answer;
}

std::optional<Expr> ValueNumbers::Express(Number number,
                                          const std::vector<bound::ColumnId>& columns) {
  std::map<Number, bound::ColumnId> at;
  for (const bound::ColumnId column : columns) at.try_emplace(Of(column), column);
  int budget = kLongestExpression;
  return Express(number, at, budget);
}

std::optional<Expr> ValueNumbers::Express(Number number,
                                          const std::map<Number, bound::ColumnId>& at,
                                          int& budget) const {
  const Value& value = values_[number];
  if (const auto column = at.find(number); column != at.end()) {
    return Expr{.kind = Expr::Kind::kColumn, .type = value.type, .column = column->second};
  }
  if (value.expression == nullptr || --budget < 0) return std::nullopt;
  Expr expression = *value.expression;
  for (size_t i = 0; i < value.args.size(); ++i) {
    std::optional<Expr> argument = Express(value.args[i], at, budget);
    if (!argument) return std::nullopt;
    expression.args[i] = *std::move(argument);
  }
  return expression;
}

}  // namespace cupel
