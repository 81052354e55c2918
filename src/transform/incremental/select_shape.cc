#include "transform/incremental/select_shape.h"

#include <algorithm>
#include <map>

#include "base/text.h"
#include "sql/facts.h"
#include "sql/sql_tree.h"

namespace cupel {
namespace {

using duck::TextOf;

std::string ConstantText(const Json& node) {
  return IsClass(node, "CONSTANT") ? TextOf(node.at("value"), "value") : std::string();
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

// The argument that a call rounds, and how far.
std::pair<const Json*, std::optional<Grain>> Step(const Json& node) {
  if (IsClass(node, "CAST") && TextOf(node.at("cast_type"), "id") == "DATE") {
    return {&node.at("child"), Grain::kDay};
  }
  const std::string function = FunctionName(node);
  if (function.empty()) return {};
  const Json& arguments = node.at("children");
  if (arguments.size() == 1 && function == "year") return {&arguments[0], Grain::kYear};
  if (arguments.size() != 2) return {};
  if (function == "strftime") return {&arguments[0], GrainOfFormat(ConstantText(arguments[1]))};
  if (function != "date_trunc" && function != "datetrunc") return {};
  return {&arguments[1], GrainOfUnit(ConstantText(arguments[0]))};
}

std::string MergerOf(const Json& item) {
  const std::string function = FunctionName(item);
  if (function.empty() || item.value("distinct", false)) return {};
  if (HasName({"count", "count_star", "count_if", "countif", "sum"}, function)) return "sum";
  const bool itself = HasName({"min", "max", "bool_and", "bool_or"}, function);
  return itself && item.at("children").size() == 1 ? function : std::string();
}

bool IsGroupShown(const Json& group, const Json& items,
                  const std::vector<std::string>& input_columns) {
  if (IsClass(group, "CONSTANT")) return true;
  const std::vector<std::string> parts = ReferenceParts(group);
  const bool may_be_alias = parts.size() == 1 && !HasName(input_columns, parts[0]);
  return std::ranges::any_of(items, [&](const Json& item) {
    return SameExpression(item, group) ||
           (may_be_alias && SameName(TextOf(item, "alias"), parts[0]));
  });
}

}  // namespace

bool SelectShape::Partitions(const Json& expression) const {
  return std::ranges::all_of(partitions, [&](const Json& terms) {
    return std::ranges::any_of(terms,
                               [&](const Json& term) { return SameExpression(term, expression); });
  });
}

SelectShape ShapeOf(const Json& select) {
  SelectShape shape;
  shape.grouped = !select.at("group_expressions").empty() || !select.at("group_sets").empty() ||
                  TextOf(select, "aggregate_handling") == "FORCE_AGGREGATES" ||
                  !select.at("having").is_null();
  for (const char* part : {"select_list", "qualify", "modifiers"}) {
    shape.grouped = shape.grouped || HasAggregate(select.at(part));
    FindOutsideSubqueries(select.at(part), [&](const Json& node) {
      if (IsClass(node, "WINDOW")) shape.partitions.push_back(node.at("partitions"));
      if (TextOf(node, "type") != "DISTINCT_MODIFIER") return false;
      shape.distinct = true;
      const Json& targets = node.at("distinct_on_targets");
      if (!targets.empty()) shape.partitions.push_back(targets);
      return false;
    });
  }
  return shape;
}

std::vector<bool> RowLevelItems(const std::vector<Json>& items) {
  std::vector<bool> row_level;
  std::vector<std::string> later;  // The aliases of those that are not.
  for (const Json& item : items) {
    const bool reads_later = FindOutsideSubqueries(item, [&](const Json& node) {
                               const std::vector<std::string> parts = ReferenceParts(node);
                               return !parts.empty() && HasName(later, parts[0]);
                             }) != nullptr;
    row_level.push_back(!reads_later && !HasAggregate(item) && !HasWindow(item) &&
                        !HasUnnest(item) && !HasSubquery(item) &&
                        TextOf(item, "type") != "GROUPING_FUNCTION");
    if (!row_level.back()) later.push_back(TextOf(item, "alias"));
  }
  return row_level;
}

std::optional<Rounding> RoundingOf(const Json& expression) {
  if (IsClass(expression, "COLUMN_REF")) return Rounding{&expression};
  const auto [argument, grain] = Step(expression);
  std::optional<Rounding> inner = grain ? RoundingOf(*argument) : std::nullopt;
  // Weeks straddle months, so neither rounds to the other.
  if (!inner || (inner->grain > Grain::kDay && *grain > Grain::kDay)) return std::nullopt;
  inner->grain = std::max(inner->grain, *grain);
  return inner;
}

std::optional<std::vector<std::string>> MergeOf(const Json& select,
                                                const std::vector<std::string>& input_columns) {
  const SelectShape shape = ShapeOf(select);
  if (!shape.partitions.empty() || !select.at("having").is_null() ||
      shape.distinct == shape.grouped) {
    return std::nullopt;
  }
  const Json& items = select.at("select_list");
  const std::vector<bool> row_level = RowLevelItems({items.begin(), items.end()});
  std::vector<std::string> mergers;
  for (size_t i = 0; i < items.size(); ++i) {
    mergers.push_back(row_level[i] ? "" : MergerOf(items[i]));
    if (!row_level[i] && mergers.back().empty()) return std::nullopt;
  }
  const bool stars = FindOutsideSubqueries(
                         items, [](const Json& node) { return IsClass(node, "STAR"); }) != nullptr;
  const bool shown = std::ranges::all_of(select.at("group_expressions"), [&](const Json& group) {
    return IsGroupShown(group, items, input_columns);
  });
  return shown && !stars ? std::optional(mergers) : std::nullopt;
}

}  // namespace cupel
