#include "cli/init/roles.h"

#include <algorithm>

#include "base/text.h"

namespace cupel::cli {
namespace {

using Column = Proposal::Column;

bool HasWord(const Column& column, const std::vector<std::string>& words) {
  return std::ranges::any_of(Split(column.name, '_'),
                             [&](const auto& word) { return HasName(words, word); });
}

// Also with the words run together, as in customerid.
bool EndsAsIdentifier(const Column& column) {
  const std::string last = Split(column.name, '_').back();
  if (HasName({"id", "key", "code", "no", "nr", "num", "number", "uuid", "guid", "sku", "ref",
               "line", "email"},
              last)) {
    return true;
  }
  const auto ends = [&](std::string_view end) { return last.ends_with(end); };
  if (std::ranges::any_of(std::vector{"paid", "valid", "void", "covid", "liquid", "turkey"},
                          ends) ||
      HasName({"hybrid", "rapid", "solid", "humid", "fluid", "lipid", "hockey", "monkey"}, last)) {
    return false;
  }
  return last.size() > 4 && std::ranges::any_of(std::vector{"id", "key", "code", "number"}, ends);
}

}  // namespace

bool IsInteger(const Column& column) {
  const TypeId type = column.type.id;
  return type == TypeId::kInt || type == TypeId::kLong ||
         (type == TypeId::kDecimal && column.type.scale == 0);
}

bool IsTime(const Column& column) {
  const TypeId type = column.type.id;
  return type == TypeId::kDate || type == TypeId::kTimestamp || type == TypeId::kTimestampTz;
}

bool IsNamedAsTime(const Column& column) {
  return HasWord(column, {"date", "day", "dt", "datum", "dob", "birthday", "timestamp", "ts",
                          "datetime", "epoch", "created", "updated", "modified"}) ||
         std::ranges::any_of(std::vector{"date", "datekey", "_at", "_on"},
                             [&](const char* end) { return column.name.ends_with(end); });
}

bool IsIdentifier(const Column& column) {
  return (IsInteger(column) || column.type.id == TypeId::kString) && EndsAsIdentifier(column);
}

bool RefersElsewhere(const Column& column, const std::string& table) {
  const std::vector<std::string> kinds = {"customer", "client",   "user",    "account", "product",
                                          "item",     "sku",      "store",   "shop",    "vendor",
                                          "supplier", "employee", "country", "region",  "zip"};
  return std::ranges::any_of(kinds, [&](const std::string& kind) {
    // Without the last letter, so that "countries" has it too.
    return column.name.starts_with(kind) &&
           table.find(kind.substr(0, kind.size() - 1)) == std::string::npos;
  });
}

bool IsLineNumber(const Column& column) {
  return IsIdentifier(column) && HasWord(column, {"line", "linenumber"});
}

bool IsPeriod(const Column& column) {
  return HasWord(column, {"year", "quarter", "month", "week", "day", "hour", "period", "season"});
}

bool IsMeasure(const Column& column) {
  if (column.type.id < TypeId::kInt || column.type.id > TypeId::kDecimal || column.distinct == 0 ||
      EndsAsIdentifier(column) ||
      HasWord(column, {"id", "zip", "postcode", "phone", "lat", "lon", "lng", "latitude",
                       "longitude", "nanos", "version"})) {
    return false;
  }
  // A workbook's date may come as 45842.5, and a month as 2026.01.
  const std::string last = Split(column.name, '_').back();
  if (IsNamedAsTime(column) || HasName({"year", "month", "period"}, last)) return false;
  if (column.fractional) return true;
  if (IsPeriod(column) || HasWord(column, {"type", "status", "center", "centre", "rep", "person",
                                           "order", "account", "region", "territory", "group",
                                           "category", "class", "channel", "office", "org"})) {
    return column.name.starts_with("order_") && AddsUp(column) && !HasWord(column, {"type"});
  }
  return AddsUp(column) ||
         HasWord(column, {"price",       "value",   "rate",     "pct",     "percent", "score",
                          "rating",      "age",     "weight",   "height",  "length",  "distance",
                          "duration",    "days",    "hours",    "minutes", "seconds", "salary",
                          "income",      "balance", "discount", "stock",   "volume",  "population",
                          "temperature", "speed",   "views",    "clicks"});
}

bool AddsUp(const Column& column) {
  return HasWord(column, {"amount", "amt", "total", "revenue", "sales", "cost", "quantity", "qty",
                          "count", "units", "fare", "tip", "tax", "profit", "fee", "cents"}) &&
         !HasWord(column, {"unit", "rate", "pct"});
}

}  // namespace cupel::cli
