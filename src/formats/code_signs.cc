#include "formats/code_signs.h"

#include <fmt/format.h>

namespace cupel::bronze {

void CodeSigns::AddGrouped(const Number& number, std::string_view text) {
  if (number.fraction || number.digits % 3 != 0) thousands_ = true;
  if (number.commas > 1 && list_.empty()) list_ = text;
}

void CodeSigns::AddFraction(const Number& number, std::string_view text) {
  --looks_left_;
  Digits digits = {number.unscaled, number.scale};
  for (; digits.second > 0 && digits.first % 10 == 0; --digits.second) digits.first /= 10;
  if (digits.second > 0) Meet(digits, {number.scale, std::string(text)});
}

void CodeSigns::Meet(const Digits& digits, const Spelled& spelled) {
  const Spelled& first = fractions_.try_emplace(digits, spelled).first->second;
  if (first.scale != spelled.scale && merged_.empty()) {
    merged_ = fmt::format("{} and {} become one", first.text, spelled.text);
  }
}

void CodeSigns::Add(const CodeSigns& later) {
  if (merged_.empty()) merged_ = later.merged_;
  if (list_.empty()) list_ = later.list_;
  thousands_ = thousands_ || later.thousands_;
  for (const auto& [digits, spelled] : later.fractions_) {
    if (looks_left_-- <= 0) break;
    Meet(digits, spelled);
  }
}

std::string CodeSigns::Harm() const {
  if (!merged_.empty() || list_.empty() || thousands_) return merged_;
  return list_ + " becomes one large number";
}

}  // namespace cupel::bronze
