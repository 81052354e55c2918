// The numbers and texts of PostgreSQL's protocols. Numbers are big-endian.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

#include "base/error.h"
#include "base/time.h"

namespace cupel::pgwire {

// PostgreSQL counts from 2000, and Cupel from 1970.
inline constexpr int32_t kEpochDays = 10'957;
inline constexpr Micros kEpoch = kEpochDays * kDay;

// An error with its SQLSTATE.
class Failure : public Error {
 public:
  Failure(const char* state, const std::string& message, std::string hint = {})
      : Error(ErrorKind::kUsage, message, std::move(hint)), state_(state) {}

  const char* state() const { return state_; }

 private:
  const char* state_;
};

[[noreturn]] inline void Malformed(const std::string& what) {
  throw Failure("08P01", "a PostgreSQL message is malformed: " + what);
}

template <typename Number>
void Store(Number number, char* to) {
  auto bytes = std::bit_cast<std::array<char, sizeof(Number)>>(number);
  std::ranges::reverse_copy(bytes, to);
}

template <typename Number>
void Put(Number number, std::string& to) {
  std::array<char, sizeof(Number)> bytes{};
  Store(number, bytes.data());
  to.append(bytes.data(), bytes.size());
}

// Takes a message apart from its start. Whatever lies past its end throws.
class Reader {
 public:
  explicit Reader(std::string_view bytes) : rest_(bytes) {}

  std::string_view Bytes(size_t size) {
    if (size > rest_.size()) Malformed("it is cut short");
    const std::string_view taken(rest_.data(), size);
    rest_.remove_prefix(size);
    return taken;
  }

  template <typename Number>
  Number Take() {
    std::array<char, sizeof(Number)> bytes{};
    std::ranges::reverse_copy(Bytes(sizeof(Number)), bytes.begin());
    return std::bit_cast<Number>(bytes);
  }

  // Up to a zero byte, which it passes.
  std::string_view Text() {
    const std::string_view text = Bytes(rest_.find('\0'));
    rest_.remove_prefix(1);
    return text;
  }

  std::string_view Rest() { return Bytes(rest_.size()); }
  bool empty() const { return rest_.empty(); }

  void ExpectEnd() const {
    if (!empty()) Malformed("it is too long");
  }

 private:
  std::string_view rest_;
};

}  // namespace cupel::pgwire
