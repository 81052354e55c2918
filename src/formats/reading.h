// What a cell's text may mean.
#pragma once

#include <optional>

#include "formats/number_text.h"
#include "formats/records.h"
#include "formats/time_text.h"
#include "project/project.h"

namespace cupel::bronze {

struct Reading {
  enum class Kind {
    kNull,
    kBoolean,
    kNumber,        // The same whatever the decimal mark.
    kMarkedNumber,  // It depends on the decimal mark.
    kAmount,  // As that, with a currency or a per cent sign. Text, unless a number is asked for.
    kPlaceholder,  // Text that people write for a missing value, such as N/A.
    kNotFinite,
    kMoment,
    kText,
  };
  Kind kind = Kind::kNull;
  bool boolean = false;
  double not_finite = 0;
  Number number;  // Of a kMarkedNumber, if the mark is a point.
  Number comma_number;
  bool with_point = false;  // Whether it is a number under each mark.
  bool with_comma = false;
  Moment moment;
  std::string_view unit;  // Of a kAmount.

  // Null when it is not a number under that mark.
  const Number* NumberWith(char decimal) const {
    if (kind != Kind::kMarkedNumber && kind != Kind::kAmount)
      return kind == Kind::kNumber ? &number : nullptr;
    if (decimal == ',') return with_comma ? &comma_number : nullptr;
    return with_point ? &number : nullptr;
  }
};

// Safe across threads.
class CellReader {
 public:
  explicit CellReader(const ReadSettings& settings);

  // For a column that is not text: NULL, \N and spaces alone are then no value either.
  void Read(const Cell& cell, Reading& reading) const {
    if (cell.form == Cell::Form::kUntyped && plain_ &&
        ParsePlainNumber(cell.text(), reading.number) && !MayBeGrouped(reading.number)) {
      reading.kind =
          reading.number.fraction ? Reading::Kind::kMarkedNumber : Reading::Kind::kNumber;
      reading.with_point = true;
      reading.with_comma = false;
    } else {
      reading.kind = ReadAnyForm(cell, reading);
    }
  }

  // Whether a column of text has no value here.
  bool IsNull(const Cell& cell) const {
    return cell.form == Cell::Form::kMissing || (!settings_.nulls.empty() && IsNamedNull(cell));
  }

  // The decimal mark that the settings give, or 0.
  char decimal() const { return decimal_; }
  bool types_nested() const { return settings_.typed; }

 private:
  static bool MayBeGrouped(const Number& number) { return number.scale == 3 && number.digits <= 3; }
  bool IsNamedNull(const Cell& cell) const;
  Reading::Kind ReadAnyForm(const Cell& cell, Reading& reading) const;
  Reading::Kind ReadNumber(std::string_view text, Cell::Form form, Reading& reading) const;
  Reading::Kind ReadAmount(std::string_view text, Reading& reading) const;

  const ReadSettings& settings_;
  char decimal_;
  bool year_first_;
  bool plain_;  // No setting changes what a plain number means.
};

}  // namespace cupel::bronze
