// Fixed-width numbers in the log's bytes, little-endian.
#pragma once

#include <bit>
#include <cstring>
#include <string>
#include <string_view>

#include "base/error.h"

namespace cupel::stream {

static_assert(std::endian::native == std::endian::little);

template <typename Number>
void Put(std::string& bytes, Number value) {
  bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
}

// These two remove what they return from the front of `bytes`, and throw kData past its end.
inline std::string_view TakeBytes(std::string_view& bytes, size_t size) {
  if (size > bytes.size()) throw Error(ErrorKind::kData, "a record of a stream's log is cut short");
  const std::string_view taken = bytes.substr(0, size);
  bytes.remove_prefix(size);
  return taken;
}

template <typename Number>
Number Take(std::string_view& bytes) {
  Number value;
  std::memcpy(&value, TakeBytes(bytes, sizeof value).data(), sizeof value);
  return value;
}

}  // namespace cupel::stream
