// PostgreSQL's built-in types, and which of them stands for each of DuckDB's.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace cupel::pgwire {

using Oid = uint32_t;

inline constexpr Oid kBool = 16;
inline constexpr Oid kBytea = 17;
inline constexpr Oid kInt8 = 20;
inline constexpr Oid kInt2 = 21;
inline constexpr Oid kInt4 = 23;
inline constexpr Oid kText = 25;
inline constexpr Oid kObjectId = 26;
inline constexpr Oid kJson = 114;
inline constexpr Oid kFloat4 = 700;
inline constexpr Oid kFloat8 = 701;
inline constexpr Oid kVarchar = 1043;
inline constexpr Oid kDate = 1082;
inline constexpr Oid kTime = 1083;
inline constexpr Oid kTimestamp = 1114;
inline constexpr Oid kTimestampTz = 1184;
inline constexpr Oid kInterval = 1186;
inline constexpr Oid kNumeric = 1700;
inline constexpr Oid kUuid = 2950;
inline constexpr Oid kJsonb = 3802;

struct TypeInfo {
  Oid oid = 0;
  Oid array = 0;
  std::string_view name;      // As in pg_type.
  std::string_view sql_name;  // As format_type gives it.
  int16_t size = -1;
  char category = 'U';
  std::string_view duckdb;  // What a value of it becomes.
};

std::span<const TypeInfo> KnownTypes();
// These are null for any other type.
const TypeInfo* FindType(Oid oid);
const TypeInfo* FindElement(Oid array);

struct WireType {
  Oid oid = kText;
  int32_t modifier = -1;
};

// A list of plain values is an array, any other nested value is json, and the rest is text.
WireType WireTypeOf(std::string_view duckdb_type);

// A numeric's modifier holds its precision and its scale.
constexpr int PrecisionOf(int32_t modifier) { return (modifier - 4) >> 16; }
constexpr int ScaleOf(int32_t modifier) { return (((modifier - 4) & 0x7ff) ^ 1024) - 1024; }

}  // namespace cupel::pgwire
