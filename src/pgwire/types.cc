#include "pgwire/types.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace cupel::pgwire {
namespace {

constexpr auto kTypes = std::to_array<TypeInfo>({
    {kBool, 1000, "bool", "boolean", 1, 'B', "BOOLEAN"},
    {kBytea, 1001, "bytea", "bytea", -1, 'U', "BLOB"},
    {kInt8, 1016, "int8", "bigint", 8, 'N', "BIGINT"},
    {kInt2, 1005, "int2", "smallint", 2, 'N', "SMALLINT"},
    {kInt4, 1007, "int4", "integer", 4, 'N', "INTEGER"},
    {kText, 1009, "text", "text", -1, 'S', "VARCHAR"},
    {kJson, 199, "json", "json", -1, 'U', "JSON"},
    {kFloat4, 1021, "float4", "real", 4, 'N', "FLOAT"},
    {kFloat8, 1022, "float8", "double precision", 8, 'N', "DOUBLE"},
    {kDate, 1182, "date", "date", 4, 'D', "DATE"},
    {kTime, 1183, "time", "time without time zone", 8, 'D', "TIME"},
    {kTimestamp, 1115, "timestamp", "timestamp without time zone", 8, 'D', "TIMESTAMP"},
    {kTimestampTz, 1185, "timestamptz", "timestamp with time zone", 8, 'D',
     "TIMESTAMP WITH TIME ZONE"},
    {kInterval, 1187, "interval", "interval", 16, 'T', "INTERVAL"},
    {kNumeric, 1231, "numeric", "numeric", -1, 'N', "DECIMAL(38,10)"},
    {kUuid, 2951, "uuid", "uuid", 16, 'U', "UUID"},
    {kObjectId, 1028, "oid", "oid", 4, 'N', "BIGINT"},
    {19, 1003, "name", "name", 64, 'S', "VARCHAR"},
    {1042, 1014, "bpchar", "character", -1, 'S', "VARCHAR"},
    {kVarchar, 1015, "varchar", "character varying", -1, 'S', "VARCHAR"},
    {kJsonb, 3807, "jsonb", "jsonb", -1, 'U', "JSON"},
});

// DuckDB's types that PostgreSQL has only a wider one for.
constexpr auto kWidened = std::to_array<std::pair<std::string_view, Oid>>({
    {"TINYINT", kInt2},
    {"UTINYINT", kInt2},
    {"USMALLINT", kInt4},
    {"UINTEGER", kInt8},
    {"UBIGINT", kNumeric},
    {"HUGEINT", kNumeric},
    {"UHUGEINT", kNumeric},
    {"BIGNUM", kNumeric},
    {"TIMESTAMP_S", kTimestamp},
    {"TIMESTAMP_MS", kTimestamp},
});

const TypeInfo* FindBy(auto TypeInfo::* member, const auto& value) {
  const auto* found = std::ranges::find(kTypes, value, member);
  return found == kTypes.end() ? nullptr : found;
}

bool IsNested(std::string_view type) {
  return type.ends_with(']') || type.starts_with("STRUCT(") || type.starts_with("MAP(") ||
         type.starts_with("UNION(");
}

}  // namespace

std::span<const TypeInfo> KnownTypes() { return kTypes; }
const TypeInfo* FindType(Oid oid) { return FindBy(&TypeInfo::oid, oid); }
const TypeInfo* FindElement(Oid array) { return FindBy(&TypeInfo::array, array); }

WireType WireTypeOf(std::string_view duckdb_type) {
  if (duckdb_type.ends_with("[]")) {
    const std::string_view element = duckdb_type.substr(0, duckdb_type.size() - 2);
    if (IsNested(element)) return {kJson};
    const WireType type = WireTypeOf(element);
    return {FindType(type.oid)->array, type.modifier};
  }
  if (IsNested(duckdb_type)) return {kJson};
  if (duckdb_type.starts_with("DECIMAL(")) {
    const auto parts = Split(duckdb_type.substr(8, duckdb_type.size() - 9), ',');
    const auto part = [&](size_t i) { return ParseInteger(parts.at(i)).value_or(0); };
    return {kNumeric, static_cast<int32_t>(((part(0) << 16) | part(1)) + 4)};
  }
  if (const TypeInfo* same = FindBy(&TypeInfo::duckdb, duckdb_type)) return {same->oid};
  for (const auto& [name, oid] : kWidened) {
    if (name == duckdb_type) return {oid};
  }
  return {};
}

}  // namespace cupel::pgwire
