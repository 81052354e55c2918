#include "engine/duckdb/fast_casts.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/time.h"

namespace cupel::duck {
namespace {

constexpr int kMostScale = 6;
constexpr double kJustUnderHalf = 0.49999999999999994;

double PowerOfTen(int exponent) {
  double power = 1;
  while (exponent-- > 0) power *= 10;
  return power;
}

template <typename Stored>
bool ToDecimal(duckdb_function_info info, idx_t rows, duckdb_vector input, duckdb_vector output) {
  const OwnedType type(duckdb_vector_get_column_type(output));
  const int width = duckdb_decimal_width(type.get());
  const int scale = duckdb_decimal_scale(type.get());
  const double factor = PowerOfTen(scale);
  const double limit = PowerOfTen(width);
  const uint64_t* validity = CopyValidity(input, output, rows);
  const auto* from = DataOf<double>(input);
  auto* to = DataOf<Stored>(output);
  bool fits = true;
  for (idx_t row = 0; row < rows; ++row) {
    // Apart from the sum, so that the two are never fused and rounded as one.
    const double scaled = from[row] * factor;
    // Cutting off its fraction then rounds halves away from zero.
    const double nudged = scaled + std::copysign(kJustUnderHalf, scaled);
    if (std::abs(nudged) < limit) [[likely]] {
      to[row] = static_cast<Stored>(nudged);
    } else if (IsValid(validity, row)) {
      const std::string error =
          fmt::format("Could not cast value {:f} to DECIMAL({},{})", from[row], width, scale);
      duckdb_cast_function_set_row_error(info, error.c_str(), row, output);
      if (duckdb_cast_function_get_cast_mode(info) == DUCKDB_CAST_NORMAL) return false;
      fits = false;
    }
  }
  return fits;
}

bool ToDate(duckdb_function_info /*info*/, idx_t rows, duckdb_vector input, duckdb_vector output) {
  CopyValidity(input, output, rows);
  const auto* from = DataOf<int64_t>(input);
  auto* to = DataOf<int32_t>(output);
  for (idx_t row = 0; row < rows; ++row) {
    const int64_t time = from[row];
    if (time == INT64_MAX || time == -INT64_MAX) [[unlikely]] {
      to[row] = time > 0 ? INT32_MAX : -INT32_MAX;  // The infinities.
    } else {
      to[row] = static_cast<int32_t>(FloorDivide(time, kDay));
    }
  }
  return true;
}

void Register(duckdb_connection connection, duckdb_type from, const OwnedType& to,
              duckdb_cast_function_t body) {
  const Owned<duckdb_cast_function, duckdb_destroy_cast_function> cast(
      duckdb_create_cast_function());
  duckdb_cast_function_set_source_type(cast.get(),
                                       OwnedType(duckdb_create_logical_type(from)).get());
  duckdb_cast_function_set_target_type(cast.get(), to.get());
  duckdb_cast_function_set_implicit_cast_cost(cast.get(), -1);  // Never implicit, as before.
  duckdb_cast_function_set_function(cast.get(), body);
  if (duckdb_register_cast_function(connection, cast.get()) == DuckDBError) {
    throw Error(ErrorKind::kInternal, "cannot register a cast with DuckDB");
  }
}

}  // namespace

void RegisterFastCasts(duckdb_connection connection) {
  Register(connection, DUCKDB_TYPE_TIMESTAMP,
           OwnedType(duckdb_create_logical_type(DUCKDB_TYPE_DATE)), ToDate);
  // The widths that DuckDB keeps in 32 or 64 bits.
  for (uint8_t width = 5; width <= 18; ++width) {
    for (uint8_t scale = 0; scale <= std::min<int>(width, kMostScale); ++scale) {
      Register(connection, DUCKDB_TYPE_DOUBLE, OwnedType(duckdb_create_decimal_type(width, scale)),
               width <= 9 ? ToDecimal<int32_t> : ToDecimal<int64_t>);
    }
  }
}

}  // namespace cupel::duck
