// A workbook holds dates and times as numbers, and only a cell's format tells them apart.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace cupel::bronze {

// What a cell's number format says that its number is.
struct NumberFormat {
  enum class Kind { kNumber, kDate, kTimestamp, kTime, kDuration, kCode };
  Kind kind = Kind::kNumber;
  size_t width = 0;  // Of a code such as 00123.
};

// The year from which a workbook counts its days.
enum class Epoch { k1900, k1904 };

// One of those that ECMA-376 numbers in place of spelling them.
NumberFormat BuiltInFormat(int64_t id);
NumberFormat ParseFormat(std::string_view code);

// As a field of CSV. Empty when `stored` is no number.
std::string NumberText(std::string_view stored, NumberFormat format, Epoch epoch);
// Of a cell of type "d", which may have midnight after a mere date.
std::string_view IsoDateText(std::string_view stored, NumberFormat format);

}  // namespace cupel::bronze
