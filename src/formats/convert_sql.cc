#include "formats/convert_sql.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/quote.h"
#include "base/text.h"
#include "engine/duckdb/types.h"

namespace cupel::bronze {
namespace {

std::string Convert(const std::string& value, const Type& from, const Type& to, int depth);

std::string ConvertStruct(const std::string& value, const Type& from, const Type& to, int depth) {
  std::vector<std::string> members;
  for (const Field& field : to.fields) {
    const auto source = std::ranges::find_if(
        from.fields, [&](const Field& other) { return SameName(other.name, field.name); });
    const std::string member =
        source == from.fields.end()
            ? fmt::format("CAST(NULL AS {})", duck::SqlType(field.type))
            : Convert(fmt::format("struct_extract({}, {})", value, QuoteText(source->name)),
                      source->type, field.type, depth);
    members.push_back(fmt::format("{} := {}", QuoteName(field.name), member));
  }
  return fmt::format("CASE WHEN {} IS NOT NULL THEN struct_pack({}) END", value,
                     Join(members, ", "));
}

std::string ConvertEach(const std::string& list, const Type& from, const Type& to, int depth) {
  const std::string item = fmt::format("item_{}", depth);
  return fmt::format("list_transform({}, lambda {}: {})", list, item,
                     Convert(item, from, to, depth + 1));
}

std::string Convert(const std::string& value, const Type& from, const Type& to, int depth) {
  if (SameType(from, to)) return value;
  if (to.id == TypeId::kString && from.nested()) {
    return fmt::format("CAST(to_json({}) AS VARCHAR)", value);
  }
  if (to.id == TypeId::kString && from.id == TypeId::kBinary) {
    return fmt::format(
        "CASE WHEN encode(decode({0}, 'replace')) = {0} THEN decode({0}, 'replace') "
        "ELSE CAST({0} AS VARCHAR) END",
        value);
  }
  if (from.id == to.id && to.id == TypeId::kStruct) return ConvertStruct(value, from, to, depth);
  if (from.id == to.id && to.id == TypeId::kList) {
    return ConvertEach(value, from.fields[0].type, to.fields[0].type, depth);
  }
  if (from.id == to.id && to.id == TypeId::kMap) {
    return fmt::format(
        "map({}, {})",
        ConvertEach("map_keys(" + value + ")", from.fields[0].type, to.fields[0].type, depth),
        ConvertEach("map_values(" + value + ")", from.fields[1].type, to.fields[1].type, depth));
  }
  return fmt::format("CAST({} AS {})", value, duck::SqlType(to));
}

}  // namespace

std::string ConvertSql(const std::string& value, const Type& from, const Type& to) {
  return Convert(value, from, to, 0);
}

}  // namespace cupel::bronze
