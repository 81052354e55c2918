#include "engine/duckdb/postgres_rows.h"

#include <fmt/compile.h>
#include <fmt/format.h>

#include <cmath>

#include "base/text.h"
#include "engine/duckdb/cell_reader.h"
#include "pgwire/bytes.h"
#include "pgwire/values.h"

namespace cupel::duck {
namespace {

using pgwire::Put;

template <typename Format, typename... Values>
void Print(std::string& to, const Format& format, Values... values) {
  std::array<char, 64> text;
  to.append(text.data(), fmt::format_to(text.data(), format, values...));
}

void PutClock(uint64_t time, std::string& to) {
  const uint64_t seconds = time / kSecond;
  Print(to, FMT_COMPILE("{:02}:{:02}:{:02}"), seconds / 3600, seconds / 60 % 60, seconds % 60);
  if (time % kSecond == 0) return;
  Print(to, FMT_COMPILE(".{:06}"), time % kSecond);
  while (to.back() == '0') to.pop_back();
}

// Returns what must end the value.
std::string_view PutDay(int64_t days, std::string& to) {
  const auto [year, month, day] = DateOfDay(days);
  Print(to, FMT_COMPILE("{:04}-{:02}-{:02}"), year > 0 ? year : 1 - year, month, day);
  return year > 0 ? "" : " BC";
}

void PutInterval(const duckdb_interval& interval, std::string& to) {
  const std::array<std::pair<int, const char*>, 3> parts = {
      {{interval.months / 12, "year"}, {interval.months % 12, "mon"}, {interval.days, "day"}}};
  for (const auto& [count, unit] : parts) {
    if (count != 0) to += fmt::format("{} {}{} ", count, unit, count == 1 ? "" : "s");
  }
  if (interval.micros == 0 && (interval.months != 0 || interval.days != 0)) return to.pop_back();
  const auto time = static_cast<uint64_t>(interval.micros);
  if (interval.micros < 0) to += '-';
  PutClock(interval.micros < 0 ? -time : time, to);
}

class ColumnWriter {
 public:
  ColumnWriter(duckdb_vector vector, bool binary)
      : type_(duckdb_vector_get_column_type(vector)),
        id_(duckdb_get_type_id(type_.get())),
        oid_(pgwire::WireTypeOf(SpellType(type_.get())).oid),
        binary_(binary),
        data_(duckdb_vector_get_data(vector)),
        validity_(duckdb_vector_get_validity(vector)),
        cells_(vector) {
    if (id_ == DUCKDB_TYPE_DECIMAL) {
      storage_ = duckdb_decimal_internal_type(type_.get());
      scale_ = duckdb_decimal_scale(type_.get());
    }
    if (pgwire::FindElement(oid_) != nullptr) {
      element_ = std::make_unique<ColumnWriter>(duckdb_list_vector_get_child(vector), binary);
    }
  }

  // Its length, then its bytes.
  void PutField(idx_t row, std::string& to) const {
    Put(int32_t{-1}, to);
    if (IsNull(row)) return;
    const size_t start = to.size();
    PutValue(row, to);
    pgwire::Store(static_cast<int32_t>(to.size() - start), &to[start - 4]);
  }

 private:
  template <typename T>
  const T& At(idx_t row) const {
    return static_cast<const T*>(data_)[row];
  }

  bool IsNull(idx_t row) const { return id_ == DUCKDB_TYPE_SQLNULL || !IsValid(validity_, row); }

  void PutValue(idx_t row, std::string& to) const {
    switch (id_) {
      case DUCKDB_TYPE_BOOLEAN:
        return to.push_back(binary_ ? static_cast<char>(At<bool>(row)) : "ft"[At<bool>(row)]);
      case DUCKDB_TYPE_TINYINT:
        return PutNumber<int16_t>(At<int8_t>(row), to);
      case DUCKDB_TYPE_UTINYINT:
        return PutNumber<int16_t>(At<uint8_t>(row), to);
      case DUCKDB_TYPE_SMALLINT:
        return PutNumber(At<int16_t>(row), to);
      case DUCKDB_TYPE_USMALLINT:
        return PutNumber<int32_t>(At<uint16_t>(row), to);
      case DUCKDB_TYPE_INTEGER:
        return PutNumber(At<int32_t>(row), to);
      case DUCKDB_TYPE_UINTEGER:
        return PutNumber<int64_t>(At<uint32_t>(row), to);
      case DUCKDB_TYPE_BIGINT:
        return PutNumber(At<int64_t>(row), to);
      case DUCKDB_TYPE_FLOAT:
        return PutNumber(At<float>(row), to);
      case DUCKDB_TYPE_DOUBLE:
        return PutNumber(At<double>(row), to);
      case DUCKDB_TYPE_DECIMAL:
        return PutDecimal(row, to);
      case DUCKDB_TYPE_VARCHAR:
        to += ViewOf(At<duckdb_string_t>(row));
        return;
      case DUCKDB_TYPE_BLOB:
        to += binary_ ? std::string(ViewOf(At<duckdb_string_t>(row)))
                      : "\\x" + Hex(ViewOf(At<duckdb_string_t>(row)));
        return;
      case DUCKDB_TYPE_DATE:
        return PutDate(At<int32_t>(row), to);
      case DUCKDB_TYPE_TIME:
        return binary_ ? Put(At<int64_t>(row), to) : PutClock(At<int64_t>(row), to);
      case DUCKDB_TYPE_TIMESTAMP:
      case DUCKDB_TYPE_TIMESTAMP_TZ:
        return PutMoment(At<int64_t>(row), 1, to);
      case DUCKDB_TYPE_TIMESTAMP_S:
        return PutMoment(At<int64_t>(row), kSecond, to);
      case DUCKDB_TYPE_TIMESTAMP_MS:
        return PutMoment(At<int64_t>(row), kMillisecond, to);
      default:
        return PutOther(row, to);
    }
  }

  void PutOther(idx_t row, std::string& to) const {
    if (element_) {
      PutArray(At<duckdb_list_entry>(row), to);
    } else if (id_ == DUCKDB_TYPE_INTERVAL) {
      const auto& interval = At<duckdb_interval>(row);
      if (!binary_) return PutInterval(interval, to);
      Put(interval.micros, to);
      Put(interval.days, to);
      Put(interval.months, to);
    } else if (id_ == DUCKDB_TYPE_UUID && binary_) {
      Put(At<duckdb_uhugeint>(row).upper ^ (uint64_t{1} << 63), to);
      Put(At<duckdb_uhugeint>(row).lower, to);
    } else if (oid_ == pgwire::kNumeric && binary_) {
      pgwire::PutNumeric(cells_.Read(row).value(), to);
    } else {
      to += cells_.Read(row).value();
    }
  }

  template <typename Number>
  void PutNumber(Number number, std::string& to) const {
    if (binary_) return Put(number, to);
    if (std::isfinite(number)) return Print(to, FMT_COMPILE("{}"), number);
    to += std::isnan(number) ? "NaN" : (number < 0 ? "-Infinity" : "Infinity");
  }

  void PutDecimal(idx_t row, std::string& to) const {
    if (storage_ == DUCKDB_TYPE_HUGEINT) return PutOther(row, to);
    const int64_t unscaled = storage_ == DUCKDB_TYPE_BIGINT    ? At<int64_t>(row)
                             : storage_ == DUCKDB_TYPE_INTEGER ? At<int32_t>(row)
                                                               : At<int16_t>(row);
    std::array<char, 24> text;
    char* start = text.end();
    int written = 0;
    for (int64_t rest = std::abs(unscaled); rest > 0 || written <= scale_; rest /= 10) {
      *--start = static_cast<char>('0' + (rest % 10));
      if (++written == scale_) *--start = '.';
    }
    if (unscaled < 0) *--start = '-';
    const std::string_view digits(start, text.end());
    if (binary_) return pgwire::PutNumeric(digits, to);
    to += digits;
  }

  // DuckDB keeps the largest value, and its negation, for infinity.
  template <typename Number>
  bool PutInfinity(Number moment, std::string& to) const {
    using Limits = std::numeric_limits<Number>;
    if (moment != Limits::max() && moment != -Limits::max()) return false;
    if (binary_) Put(moment > 0 ? Limits::max() : Limits::min(), to);
    if (!binary_) to += moment > 0 ? "infinity" : "-infinity";
    return true;
  }

  void PutDate(int32_t days, std::string& to) const {
    if (PutInfinity(days, to)) return;
    if (binary_) return Put(static_cast<int32_t>(int64_t{days} - pgwire::kEpochDays), to);
    to += PutDay(days, to);
  }

  void PutMoment(int64_t count, Micros unit, std::string& to) const {
    if (PutInfinity(count, to)) return;
    const Micros time = count * unit;
    if (binary_) return Put(static_cast<uint64_t>(time) - pgwire::kEpoch, to);
    const int64_t days = FloorDivide(time, kDay);
    const std::string_view era = PutDay(days, to);
    to += ' ';
    PutClock(time - (days * kDay), to);
    if (id_ == DUCKDB_TYPE_TIMESTAMP_TZ) to += "+00";
    to += era;
  }

  void PutArray(duckdb_list_entry list, std::string& to) const {
    const auto rows = std::views::iota(list.offset, list.offset + list.length);
    if (binary_) {
      Put(int32_t{!rows.empty()}, to);
      Put(int32_t{std::ranges::any_of(rows, [&](idx_t row) { return element_->IsNull(row); })}, to);
      Put(element_->oid_, to);
      if (rows.empty()) return;
      Put(static_cast<int32_t>(list.length), to);
      Put(int32_t{1}, to);
      for (const idx_t row : rows) element_->PutField(row, to);
      return;
    }
    std::vector<std::string> texts;
    for (const idx_t row : rows) texts.push_back(element_->ElementText(row));
    to += "{" + Join(texts, ",") + "}";
  }

  std::string ElementText(idx_t row) const {
    if (IsNull(row)) return "NULL";
    std::string text;
    PutValue(row, text);
    if (!text.empty() && !SameName(text, "NULL") &&
        text.find_first_of("{},\"\\ \t\n\r\v\f") == std::string::npos) {
      return text;
    }
    return '"' + ReplaceAll(ReplaceAll(text, "\\", "\\\\"), "\"", "\\\"") + '"';
  }

  OwnedType type_;
  duckdb_type id_;
  pgwire::Oid oid_;
  bool binary_;
  const void* data_;
  const uint64_t* validity_;
  CellReader cells_;
  duckdb_type storage_ = DUCKDB_TYPE_INVALID;  // Of a decimal.
  int scale_ = 0;
  std::unique_ptr<ColumnWriter> element_;  // Of an array.
};

}  // namespace

std::vector<Rows::Column> ColumnsOfResult(void* result) {
  return ColumnsOf(*static_cast<duckdb_result*>(result));
}

void PutPostgresRows(void* chunk, const pgwire::Formats& formats, std::string& to) {
  auto* const rows = static_cast<duckdb_data_chunk>(chunk);
  std::vector<ColumnWriter> columns;
  for (idx_t i = 0; i < duckdb_data_chunk_get_column_count(rows); ++i) {
    columns.emplace_back(duckdb_data_chunk_get_vector(rows, i), formats.IsBinary(i));
  }
  for (idx_t row = 0, count = duckdb_data_chunk_get_size(rows); row < count; ++row) {
    const size_t start = to.size() + 1;
    to.append("D....");
    Put(static_cast<int16_t>(columns.size()), to);
    for (const ColumnWriter& column : columns) column.PutField(row, to);
    pgwire::Store(static_cast<int32_t>(to.size() - start), &to[start]);
  }
}

}  // namespace cupel::duck
