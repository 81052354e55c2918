// Numbers, dates and timestamps as the text that SQL casts them to. Each function writes at `out`,
// may overwrite up to kMostDigits bytes there, and returns the end of its text.
#pragma once

#include <array>
#include <charconv>
#include <cstdint>
#include <cstring>

#include "base/time.h"

namespace cupel::kernels {

inline constexpr size_t kMostDigits = 32;

inline char* PutInteger(int64_t number, char* out) {
  return std::to_chars(out, out + kMostDigits, number).ptr;
}

// Remembers the last day, which neighbouring rows mostly share.
class Calendar {
 public:
  // The years 1 to 9999. SQL has other spellings for the rest.
  static bool Covers(int64_t day) { return day >= -719'162 && day <= 2'932'896; }

  // REQUIRES, of both: the day is covered.
  char* PutDate(int64_t day, char* out) {
    if (day != day_) {
      const CivilDate date = DateOfDay(day_ = day);
      PutPair(date.year / 100, &text_[0]);
      PutPair(date.year % 100, &text_[2]);
      PutPair(date.month, &text_[5]);
      PutPair(date.day, &text_[8]);
    }
    std::memcpy(out, text_.data(), text_.size());
    return out + 10;
  }

  char* PutTimestamp(Micros time, char* out) {
    const int64_t day = FloorDivide(time, kDay);
    const auto micros = static_cast<uint64_t>(time - (day * kDay));
    const auto seconds = static_cast<uint32_t>(micros / kSecond);
    PutDate(day, out);
    PutPair(seconds / 3600, out + 11);
    PutPair(seconds / 60 % 60, out + 14);
    PutPair(seconds % 60, out + 17);
    const auto fraction = static_cast<uint32_t>(micros % kSecond);
    if (fraction == 0) return out + 19;
    PutPair(fraction / 10000, out + 20);
    PutPair(fraction / 100 % 100, out + 22);
    PutPair(fraction % 100, out + 24);
    char* end = out + 26;
    while (end[-1] == '0') --end;
    return end;
  }

 private:
  static void PutPair(uint32_t number, char* out) {
    static constexpr auto kPairs = [] {
      std::array<std::array<char, 2>, 100> pairs{};
      for (int i = 0; i < 100; ++i) {
        pairs[i] = {static_cast<char>('0' + (i / 10)), static_cast<char>('0' + (i % 10))};
      }
      return pairs;
    }();
    std::memcpy(out, kPairs[number].data(), 2);
  }

  int64_t day_ = 0;
  std::array<char, kMostDigits> text_ = {"1970-01-01 00:00:00."};
};

}  // namespace cupel::kernels
