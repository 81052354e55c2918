// Bytes to text, for data files and project files alike. Text is UTF-8 everywhere else.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace cupel {

inline constexpr const char* kUtf8 = "UTF-8";

bool IsUtf8(std::string_view bytes);

// The byte-order mark at the start of a file. Without one its size is 0.
struct ByteOrderMark {
  const char* encoding = kUtf8;
  size_t size = 0;
};
ByteOrderMark MarkOf(std::string_view start);

// Empty when `bytes` are not in `encoding`, which is any name that iconv knows.
std::optional<std::string> ToText(std::string_view bytes, const std::string& encoding);

// The same, piece by piece.
class TextDecoder {
 public:
  // Throws kData when there is no such encoding.
  explicit TextDecoder(const std::string& encoding);

  // Moves whole characters from the start of `bytes` to the end of `text`. Returns false when it
  // stops at bytes that are no character. Half of one counts as that only in the `last` piece.
  bool Decode(std::string_view& bytes, bool last, std::string& text);

 private:
  std::shared_ptr<void> converter_;
};

}  // namespace cupel
