// Signs that what reads as numbers are codes, which a number would spoil: the sections 1.1 and
// 1.10, or the list 103,104,105.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "formats/number_text.h"

namespace cupel::bronze {

class CodeSigns {
 public:
  void Add(const Number& number, std::string_view text) {
    if (number.commas > 0) AddGrouped(number, text);
    if (number.scale > 0 && looks_left_ > 0) AddFraction(number, text);
  }
  void Add(const CodeSigns& later);

  // What a number does to the values, as "1.1 and 1.10 become one"; empty when there is no sign.
  std::string Harm() const;

 private:
  struct Spelled {
    int scale = 0;
    std::string text;
  };
  using Digits = std::pair<Int128, int>;  // Unscaled, and the scale, with no zero at the end.

  void AddGrouped(const Number& number, std::string_view text);
  void AddFraction(const Number& number, std::string_view text);
  void Meet(const Digits& digits, const Spelled& spelled);

  int looks_left_ = 500;  // Codes show themselves early, and amounts must not pay for more.
  std::map<Digits, Spelled> fractions_;
  std::string merged_;
  std::string list_;
  bool thousands_ = false;  // Some commas cannot be those of a list.
};

}  // namespace cupel::bronze
