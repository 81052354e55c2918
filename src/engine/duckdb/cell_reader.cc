#include "engine/duckdb/cell_reader.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/error.h"
#include "base/json.h"
#include "base/quote.h"
#include "base/text.h"

namespace cupel::duck {
namespace {

struct PlainType {
  duckdb_type id;
  std::string_view spelling;
  Rows::Kind kind = Rows::Kind::kText;
};

constexpr auto kNumber = Rows::Kind::kNumber;
constexpr auto kPlainTypes = std::to_array<PlainType>({
    {DUCKDB_TYPE_BOOLEAN, "BOOLEAN", Rows::Kind::kBoolean},
    {DUCKDB_TYPE_TINYINT, "TINYINT", kNumber},
    {DUCKDB_TYPE_SMALLINT, "SMALLINT", kNumber},
    {DUCKDB_TYPE_INTEGER, "INTEGER", kNumber},
    {DUCKDB_TYPE_BIGINT, "BIGINT", kNumber},
    {DUCKDB_TYPE_HUGEINT, "HUGEINT", kNumber},
    {DUCKDB_TYPE_UTINYINT, "UTINYINT", kNumber},
    {DUCKDB_TYPE_USMALLINT, "USMALLINT", kNumber},
    {DUCKDB_TYPE_UINTEGER, "UINTEGER", kNumber},
    {DUCKDB_TYPE_UBIGINT, "UBIGINT", kNumber},
    {DUCKDB_TYPE_UHUGEINT, "UHUGEINT", kNumber},
    {DUCKDB_TYPE_BIGNUM, "BIGNUM", kNumber},
    {DUCKDB_TYPE_FLOAT, "FLOAT", kNumber},
    {DUCKDB_TYPE_DOUBLE, "DOUBLE", kNumber},
    {DUCKDB_TYPE_DECIMAL, "DECIMAL", kNumber},
    {DUCKDB_TYPE_DATE, "DATE"},
    {DUCKDB_TYPE_TIME, "TIME"},
    {DUCKDB_TYPE_TIME_NS, "TIME_NS"},
    {DUCKDB_TYPE_TIME_TZ, "TIME WITH TIME ZONE"},
    {DUCKDB_TYPE_TIMESTAMP, "TIMESTAMP"},
    {DUCKDB_TYPE_TIMESTAMP_S, "TIMESTAMP_S"},
    {DUCKDB_TYPE_TIMESTAMP_MS, "TIMESTAMP_MS"},
    {DUCKDB_TYPE_TIMESTAMP_NS, "TIMESTAMP_NS"},
    {DUCKDB_TYPE_TIMESTAMP_TZ, "TIMESTAMP WITH TIME ZONE"},
    {DUCKDB_TYPE_INTERVAL, "INTERVAL"},
    {DUCKDB_TYPE_VARCHAR, "VARCHAR"},
    {DUCKDB_TYPE_BLOB, "BLOB"},
    {DUCKDB_TYPE_BIT, "BIT"},
    {DUCKDB_TYPE_UUID, "UUID"},
    {DUCKDB_TYPE_ENUM, "ENUM"},
    {DUCKDB_TYPE_SQLNULL, "\"NULL\""},
    {DUCKDB_TYPE_LIST, "LIST", Rows::Kind::kJson},
    {DUCKDB_TYPE_ARRAY, "ARRAY", Rows::Kind::kJson},
    {DUCKDB_TYPE_MAP, "MAP", Rows::Kind::kJson},
    {DUCKDB_TYPE_STRUCT, "STRUCT", Rows::Kind::kJson},
    {DUCKDB_TYPE_UNION, "UNION", Rows::Kind::kJson},
});

PlainType PlainTypeOf(duckdb_logical_type type) {
  const duckdb_type id = duckdb_get_type_id(type);
  const auto* found = std::ranges::find(kPlainTypes, id, &PlainType::id);
  return found == kPlainTypes.end() ? PlainType{id, "UNKNOWN"} : *found;
}

std::string SpellOwned(duckdb_logical_type type) { return SpellType(OwnedType(type).get()); }

// A union is stored as a struct whose first member is the tag.
std::string SpellMembers(duckdb_logical_type type, idx_t first) {
  std::vector<std::string> members;
  for (idx_t i = first; i < duckdb_struct_type_child_count(type); ++i) {
    const std::string name = TakeText(duckdb_struct_type_child_name(type, i));
    members.push_back((name.empty() ? "" : QuoteName(name) + " ") +
                      SpellOwned(duckdb_struct_type_child_type(type, i)));
  }
  return Join(members, ", ");
}

std::string SpellEnum(duckdb_logical_type type) {
  std::vector<std::string> labels(duckdb_enum_dictionary_size(type));
  for (idx_t i = 0; i < labels.size(); ++i) {
    labels[i] = QuoteText(TakeText(duckdb_enum_dictionary_value(type, i)));
  }
  return fmt::format("ENUM({})", Join(labels, ", "));
}

template <typename Float>
std::string FloatText(Float value) {
  std::string text = fmt::format("{}", value);
  if (text == "-nan") return "nan";
  if (text.find_first_of(".en") == std::string::npos) text += ".0";
  return text;
}

std::string DecimalText(__int128 unscaled, size_t scale) {
  std::string digits = fmt::format("{:0{}}", unscaled < 0 ? -unscaled : unscaled, scale + 1);
  if (scale > 0) digits.insert(digits.size() - scale, 1, '.');
  return unscaled < 0 ? "-" + digits : digits;
}

// Three header bytes, whose top bit is clear for a negative number, then the magnitude, big-endian
// and inverted when negative.
std::string BignumText(std::string_view bytes) {
  const bool negative = (static_cast<uint8_t>(bytes[0]) & 0x80) == 0;
  std::string digits = "0";  // Least significant first.
  for (const char byte : bytes.substr(3)) {
    int carry = static_cast<uint8_t>(negative ? ~byte : byte);
    for (char& digit : digits) {
      carry += (digit - '0') * 256;
      digit = static_cast<char>('0' + (carry % 10));
      carry /= 10;
    }
    for (; carry > 0; carry /= 10) digits += static_cast<char>('0' + (carry % 10));
  }
  if (negative) digits += '-';
  return {digits.rbegin(), digits.rend()};
}

// The first byte counts the padding bits that lead the rest.
std::string BitText(std::string_view bytes) {
  std::string bits;
  for (const char byte : bytes.substr(1)) bits += fmt::format("{:08b}", static_cast<uint8_t>(byte));
  return bits.substr(static_cast<uint8_t>(bytes[0]));
}

}  // namespace

std::string SpellType(duckdb_logical_type type) {
  if (std::string alias = TakeText(duckdb_logical_type_get_alias(type)); !alias.empty()) {
    return alias;
  }
  switch (duckdb_get_type_id(type)) {
    case DUCKDB_TYPE_DECIMAL:
      return fmt::format("DECIMAL({},{})", duckdb_decimal_width(type), duckdb_decimal_scale(type));
    case DUCKDB_TYPE_ENUM:
      return SpellEnum(type);
    case DUCKDB_TYPE_LIST:
      return SpellOwned(duckdb_list_type_child_type(type)) + "[]";
    case DUCKDB_TYPE_ARRAY:
      return fmt::format("{}[{}]", SpellOwned(duckdb_array_type_child_type(type)),
                         duckdb_array_type_array_size(type));
    case DUCKDB_TYPE_MAP:
      return fmt::format("MAP({}, {})", SpellOwned(duckdb_map_type_key_type(type)),
                         SpellOwned(duckdb_map_type_value_type(type)));
    case DUCKDB_TYPE_STRUCT:
      return fmt::format("STRUCT({})", SpellMembers(type, 0));
    case DUCKDB_TYPE_UNION:
      return fmt::format("UNION({})", SpellMembers(type, 1));
    default:
      return std::string(PlainTypeOf(type).spelling);
  }
}

Rows::Kind KindOf(duckdb_logical_type type) {
  if (TakeText(duckdb_logical_type_get_alias(type)) == "JSON") return Rows::Kind::kJson;
  return PlainTypeOf(type).kind;
}

std::vector<Rows::Column> ColumnsOf(duckdb_result& result) {
  std::vector<Rows::Column> columns;
  for (idx_t i = 0; i < duckdb_column_count(&result); ++i) {
    const OwnedType type(duckdb_column_logical_type(&result, i));
    columns.push_back({duckdb_column_name(&result, i), SpellType(type.get()), KindOf(type.get())});
  }
  return columns;
}

CellReader::CellReader(duckdb_vector vector)
    : type_(duckdb_vector_get_column_type(vector)),
      id_(duckdb_get_type_id(type_.get())),
      kind_(KindOf(type_.get())),
      data_(duckdb_vector_get_data(vector)),
      validity_(duckdb_vector_get_validity(vector)) {
  if (id_ == DUCKDB_TYPE_LIST || id_ == DUCKDB_TYPE_MAP) {
    children_.emplace_back(duckdb_list_vector_get_child(vector));
  } else if (id_ == DUCKDB_TYPE_ARRAY) {
    children_.emplace_back(duckdb_array_vector_get_child(vector));
  } else if (id_ == DUCKDB_TYPE_STRUCT || id_ == DUCKDB_TYPE_UNION) {
    for (idx_t i = 0; i < duckdb_struct_type_child_count(type_.get()); ++i) {
      children_.emplace_back(duckdb_struct_vector_get_child(vector, i));
      names_.push_back(TakeText(duckdb_struct_type_child_name(type_.get(), i)));
    }
  }
}

Rows::Cell CellReader::Read(idx_t row) const {
  if (id_ == DUCKDB_TYPE_SQLNULL || !IsValid(validity_, row)) return std::nullopt;
  switch (id_) {
    case DUCKDB_TYPE_LIST:
      return ArrayJson(At<duckdb_list_entry>(row).offset, At<duckdb_list_entry>(row).length);
    case DUCKDB_TYPE_ARRAY: {
      const idx_t length = duckdb_array_type_array_size(type_.get());
      return ArrayJson(row * length, length);
    }
    case DUCKDB_TYPE_MAP:
      return MapJson(At<duckdb_list_entry>(row));
    case DUCKDB_TYPE_STRUCT:
      return StructJson(row);
    case DUCKDB_TYPE_UNION:
      return children_.at(children_[0].At<uint8_t>(row) + 1).JsonAt(row);
    default:
      return ScalarText(row);
  }
}

__int128 CellReader::IntegerAt(duckdb_type storage, idx_t row) const {
  switch (storage) {
    case DUCKDB_TYPE_TINYINT:
      return At<int8_t>(row);
    case DUCKDB_TYPE_SMALLINT:
      return At<int16_t>(row);
    case DUCKDB_TYPE_INTEGER:
      return At<int32_t>(row);
    case DUCKDB_TYPE_BIGINT:
      return At<int64_t>(row);
    case DUCKDB_TYPE_UTINYINT:
      return At<uint8_t>(row);
    case DUCKDB_TYPE_USMALLINT:
      return At<uint16_t>(row);
    case DUCKDB_TYPE_UINTEGER:
      return At<uint32_t>(row);
    case DUCKDB_TYPE_UBIGINT:
      return At<uint64_t>(row);
    default:
      return (static_cast<__int128>(At<duckdb_hugeint>(row).upper) << 64) |
             At<duckdb_hugeint>(row).lower;
  }
}

std::string CellReader::ScalarText(idx_t row) const {
  switch (id_) {
    case DUCKDB_TYPE_BOOLEAN:
      return At<bool>(row) ? "true" : "false";
    case DUCKDB_TYPE_FLOAT:
      return FloatText(At<float>(row));
    case DUCKDB_TYPE_DOUBLE:
      return FloatText(At<double>(row));
    case DUCKDB_TYPE_UHUGEINT:
      return fmt::to_string(static_cast<unsigned __int128>(IntegerAt(id_, row)));
    case DUCKDB_TYPE_DECIMAL:
      return DecimalText(IntegerAt(duckdb_decimal_internal_type(type_.get()), row),
                         duckdb_decimal_scale(type_.get()));
    case DUCKDB_TYPE_BIGNUM:
      return BignumText(ViewOf(At<duckdb_string_t>(row)));
    case DUCKDB_TYPE_BIT:
      return BitText(ViewOf(At<duckdb_string_t>(row)));
    case DUCKDB_TYPE_VARCHAR:
      return std::string(ViewOf(At<duckdb_string_t>(row)));
    case DUCKDB_TYPE_ENUM:
      return TakeText(duckdb_enum_dictionary_value(
          type_.get(), static_cast<idx_t>(IntegerAt(duckdb_enum_internal_type(type_.get()), row))));
    default:
      if (kind_ == Rows::Kind::kNumber) return fmt::to_string(IntegerAt(id_, row));
      return TakeText(duckdb_get_varchar(ValueAt(row).get()));
  }
}

OwnedValue CellReader::ValueAt(idx_t row) const {
  switch (id_) {
    case DUCKDB_TYPE_DATE:
      return OwnedValue(duckdb_create_date(At<duckdb_date>(row)));
    case DUCKDB_TYPE_TIME:
      return OwnedValue(duckdb_create_time(At<duckdb_time>(row)));
    case DUCKDB_TYPE_TIME_NS:
      return OwnedValue(duckdb_create_time_ns(At<duckdb_time_ns>(row)));
    case DUCKDB_TYPE_TIME_TZ:
      return OwnedValue(duckdb_create_time_tz_value(At<duckdb_time_tz>(row)));
    case DUCKDB_TYPE_TIMESTAMP:
      return OwnedValue(duckdb_create_timestamp(At<duckdb_timestamp>(row)));
    case DUCKDB_TYPE_TIMESTAMP_S:
      return OwnedValue(duckdb_create_timestamp_s(At<duckdb_timestamp_s>(row)));
    case DUCKDB_TYPE_TIMESTAMP_MS:
      return OwnedValue(duckdb_create_timestamp_ms(At<duckdb_timestamp_ms>(row)));
    case DUCKDB_TYPE_TIMESTAMP_NS:
      return OwnedValue(duckdb_create_timestamp_ns(At<duckdb_timestamp_ns>(row)));
    case DUCKDB_TYPE_TIMESTAMP_TZ:
      return OwnedValue(duckdb_create_timestamp_tz(At<duckdb_timestamp>(row)));
    case DUCKDB_TYPE_INTERVAL:
      return OwnedValue(duckdb_create_interval(At<duckdb_interval>(row)));
    case DUCKDB_TYPE_UUID: {
      // DuckDB flips the top bit, so that a UUID sorts as a signed number.
      const auto& stored = At<duckdb_uhugeint>(row);
      return OwnedValue(duckdb_create_uuid({stored.lower, stored.upper ^ (uint64_t{1} << 63)}));
    }
    case DUCKDB_TYPE_BLOB: {
      const std::string_view bytes = ViewOf(At<duckdb_string_t>(row));
      return OwnedValue(
          duckdb_create_blob(reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size()));
    }
    default:
      throw Error(ErrorKind::kUnsupported, "the result has a column whose type has no text form",
                  "cast it to VARCHAR or JSON");
  }
}

std::string CellReader::JsonAt(idx_t row) const { return CellAsJsonText(Read(row), kind_); }

std::string CellReader::ArrayJson(idx_t offset, idx_t length) const {
  std::string json = "[";
  for (idx_t i = 0; i < length; ++i) {
    if (i > 0) json += ',';
    json += children_[0].JsonAt(offset + i);
  }
  return json + "]";
}

std::string CellReader::MapJson(duckdb_list_entry entry) const {
  const std::vector<CellReader>& pair = children_[0].children_;
  std::string json = "{";
  for (idx_t i = entry.offset; i < entry.offset + entry.length; ++i) {
    if (i > entry.offset) json += ',';
    json += DumpJson(Json(pair[0].Read(i).value_or(""))) + ":" + pair[1].JsonAt(i);
  }
  return json + "}";
}

// A row such as (1, 'a') has no member names, so it reads as an array.
std::string CellReader::StructJson(idx_t row) const {
  const bool named = names_.empty() || !names_[0].empty();
  std::string json = named ? "{" : "[";
  for (size_t i = 0; i < children_.size(); ++i) {
    if (i > 0) json += ',';
    if (named) json += DumpJson(Json(names_[i])) + ":";
    json += children_[i].JsonAt(row);
  }
  return json + (named ? "}" : "]");
}

}  // namespace cupel::duck
