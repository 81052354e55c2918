#include "engine/duckdb/decimal_cast.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "base/error.h"
#include "sql/engine_faults.h"

namespace cupel::duck {
namespace {

struct Decimal {
  int width = 0;
  int scale = 0;
};

template <typename Number>
Number PowerOfTen(int exponent) {
  Number power = 1;
  while (exponent-- > 0) power *= 10;
  return power;
}

Decimal TypeOf(duckdb_vector vector) {
  const OwnedType type(duckdb_vector_get_column_type(vector));
  return {duckdb_decimal_width(type.get()), duckdb_decimal_scale(type.get())};
}

// Calls `use` with a zero of the integer type in which DuckDB keeps a decimal.
template <typename Use>
bool WithStorage(Decimal type, const Use& use) {
  if (type.width <= 4) return use(int16_t{});
  if (type.width <= 9) return use(int32_t{});
  return type.width <= 18 ? use(int64_t{}) : use(__int128{});
}

std::string Refusal(__int128 value, Decimal from, Decimal to) {
  std::string digits = fmt::format("{:0{}}", value < 0 ? -value : value, from.scale + 1);
  if (from.scale > 0) digits.insert(digits.size() - from.scale, ".");
  return fmt::format(
      R"(Casting value "{}{}" to type DECIMAL({},{}) failed: value is out of range!)",
      value < 0 ? "-" : "", digits, to.width, to.scale);
}

// Copied as bytes, as DuckDB aligns its 128-bit numbers to 8 only.
template <typename Stored>
Stored Load(const char* values, idx_t row) {
  Stored value = 0;
  std::memcpy(&value, values + (row * sizeof(Stored)), sizeof(Stored));
  return value;
}

template <typename From, typename To>
bool Rescale(duckdb_function_info info, idx_t rows, duckdb_vector input, duckdb_vector output) {
  using Wide = std::conditional_t<(sizeof(From) > 8 || sizeof(To) > 8), __int128, int64_t>;
  const Decimal from = TypeOf(input);
  const Decimal to = TypeOf(output);
  const int gained = std::max(to.scale - from.scale, 0);
  const Wide factor = PowerOfTen<Wide>(gained);
  const Wide limit = PowerOfTen<Wide>(to.width - gained);
  const Wide half = PowerOfTen<Wide>(from.scale - to.scale) / 2;  // Zero when no decimal is lost.
  const uint64_t* validity = CopyValidity(input, output, rows);
  const char* values = DataOf<char>(input);
  char* results = DataOf<char>(output);
  bool fits = true;
  for (idx_t row = 0; row < rows; ++row) {
    const Wide value = Load<From>(values, row);
    // Halves round away from zero.
    const Wide kept = half == 0 ? value : ((value / half) + (value < 0 ? -1 : 1)) / 2;
    if (kept > -limit && kept < limit) [[likely]] {
      const auto result = static_cast<To>(kept * factor);
      std::memcpy(results + (row * sizeof(To)), &result, sizeof(To));
    } else if (IsValid(validity, row)) {
      duckdb_cast_function_set_row_error(info, Refusal(value, from, to).c_str(), row, output);
      if (duckdb_cast_function_get_cast_mode(info) == DUCKDB_CAST_NORMAL) return false;
      fits = false;
    }
  }
  return fits;
}

bool Cast(duckdb_function_info info, idx_t rows, duckdb_vector input, duckdb_vector output) {
  return WithStorage(TypeOf(input), [&](auto from) {
    return WithStorage(TypeOf(output), [&](auto to) {
      return Rescale<decltype(from), decltype(to)>(info, rows, input, output);
    });
  });
}

}  // namespace

void RegisterDecimalCast(duckdb_connection connection) {
  duckdb_prepared_statement raw = nullptr;
  const duckdb_state state = duckdb_prepare(connection, sql::AnyDecimalQuery().c_str(), &raw);
  const Owned<duckdb_prepared_statement, duckdb_destroy_prepare> prepared(raw);
  const OwnedType any(state == DuckDBError ? nullptr
                                           : duckdb_prepared_statement_column_logical_type(raw, 0));
  const Owned<duckdb_cast_function, duckdb_destroy_cast_function> cast(
      duckdb_create_cast_function());
  duckdb_cast_function_set_source_type(cast.get(), any.get());
  duckdb_cast_function_set_target_type(cast.get(), any.get());
  duckdb_cast_function_set_implicit_cast_cost(cast.get(), 0);  // As before.
  duckdb_cast_function_set_function(cast.get(), Cast);
  if (duckdb_register_cast_function(connection, cast.get()) == DuckDBError) {
    throw Error(ErrorKind::kInternal, "cannot register the cast of decimals with DuckDB");
  }
}

}  // namespace cupel::duck
