#include "inspect/trace/key_bounds.h"

#include <fmt/format.h>

#include <map>

#include "engine/duckdb/types.h"
#include "inspect/trace/behind.h"
#include "sql/compose.h"

namespace cupel {
namespace {

constexpr size_t kMostRanges = 20;

bool HasBounds(const TracedKey& key) {
  const TypeId type = key.field.type.id;
  return key.ordered &&
         (type == TypeId::kBoolean || type == TypeId::kInt || type == TypeId::kLong ||
          type == TypeId::kDecimal || type == TypeId::kDate || type == TypeId::kTimestamp ||
          type == TypeId::kTimestampTz || type == TypeId::kString);
}

// The least value, the greatest and the number of NULLs of each key, for each of a few groups.
Rows RangesOf(const std::string& traced, const std::vector<TracedKey>& keys, Engine& engine) {
  std::vector<std::string> names;
  std::vector<std::string> items;
  for (const TracedKey& key : keys) {
    names.push_back(QuoteName(key.field.name));
    items.push_back(fmt::format("min({0}), max({0}), count(*) - count({0})", names.back()));
  }
  const std::string select = Select(items, traced + " AS traced");
  for (const std::string& groups : {Join(names, ", "), QuoteName(kTracedColumn)}) {
    Rows ranges =
        engine.Fetch(fmt::format("{}\nGROUP BY {} LIMIT {}", select, groups, kMostRanges + 1));
    if (ranges.size() <= kMostRanges) return ranges;
  }
  return engine.Fetch(select);
}

// A key that rounds a time down in a way that pruning does not see through.
struct Period {
  std::string format;  // Of strftime; empty for date_trunc.
  std::string length;
  bound::Expr time;
};

std::optional<Period> PeriodOf(const bound::Expr& key) {
  static const std::map<std::string, std::string> kFormats = {
      {"%Y", "1 year"}, {"%Y-%m", "1 month"}, {"%Y-%m-%d", "1 day"}};
  static const std::map<std::string, std::string> kParts = {{"week", "7 days"},
                                                            {"quarter", "3 months"}};
  const bool to_date = key.kind == bound::Expr::Kind::kCast && key.type.id == "DATE";
  const bound::Expr& call = WithoutIdleCasts(to_date ? key.args.at(0) : key);
  if (call.args.size() != 2) return std::nullopt;
  if (call.Calls("strftime") && !to_date) {
    const auto found = kFormats.find(ConstantText(call.args[1]).value_or(""));
    if (found != kFormats.end()) return Period{found->first, found->second, call.args[0]};
  } else if (call.Calls("date_trunc") && !call.args[1].type.id.starts_with("INTERVAL")) {
    const auto found = kParts.find(Lower(ConstantText(call.args[0]).value_or("")));
    if (found != kParts.end()) return Period{"", found->second, call.args[1]};
  }
  return std::nullopt;
}

bool HasPlainYear(const std::string& text) {
  return text.size() >= 4 && text[0] != '0' && text.find_first_not_of("0123456789") >= 4 &&
         (text.size() == 4 || text[4] == '-') && !text.ends_with(")");
}

std::string Within(const std::string& item, const Period& period, const std::string& least,
                   const std::string& greatest) {
  if (!HasPlainYear(least) || !HasPlainYear(greatest)) return "true";
  const auto start = [&](const std::string& text) {
    const std::string rest = period.format == "%Y"      ? "-01-01"
                             : period.format == "%Y-%m" ? "-01"
                                                        : "";
    return "CAST(" + QuoteText(text + rest) + " AS TIMESTAMP)";
  };
  return fmt::format("{0} >= {1} AND {0} < {2} + INTERVAL {3}", item, start(least), start(greatest),
                     QuoteText(period.length));
}

}  // namespace

std::string KeyBoundsSql(const std::string& traced, const std::vector<TracedKey>& keys,
                         bound::RowsRequest& request, Engine& engine) {
  std::vector<TracedKey> bounded = keys;
  std::erase_if(bounded, [](const TracedKey& key) { return !HasBounds(key); });
  if (bounded.empty()) return "true";
  const Rows ranges = RangesOf(traced, bounded, engine);
  std::vector<std::vector<std::string>> tests(ranges.size());
  for (size_t i = 0; i < bounded.size(); ++i) {
    const std::string name = request.items.at(bounded[i].place).first;
    const std::optional<Period> period = PeriodOf(request.items.at(bounded[i].place).second);
    if (period) request.items.emplace_back(name + " time", period->time);
    const std::string item = QuoteName(period ? request.items.back().first : name);
    for (size_t row = 0; row < ranges.size(); ++row) {
      const std::string least = ranges.Text(row, 3 * i);
      const std::string greatest = ranges.Text(row, (3 * i) + 1);
      std::vector<std::string> any;
      // Among several, a year that is not plain could lie between two that are.
      if (ranges.cells[row][3 * i] && period) {
        any.push_back(least == greatest || period->format.empty()
                          ? Within(item, *period, least, greatest)
                          : "true");
      } else if (ranges.cells[row][3 * i]) {
        any.push_back(fmt::format("{0} >= CAST({1} AS {3}) AND {0} <= CAST({2} AS {3})", item,
                                  QuoteText(least), QuoteText(greatest),
                                  duck::SqlType(bounded[i].field.type)));
      }
      if (ranges.Integer(row, (3 * i) + 2) > 0) any.push_back(period ? "true" : item + " IS NULL");
      tests[row].push_back("(" + Join(any, " OR ") + ")");
    }
  }
  std::vector<std::string> any;
  any.reserve(tests.size());
  for (const std::vector<std::string>& all : tests) any.push_back(Join(all, " AND "));
  return any.empty() ? "false" : Join(any, "\n  OR ");
}

}  // namespace cupel
