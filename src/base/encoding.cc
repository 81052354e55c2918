#include "base/encoding.h"

#include <fmt/format.h>
#include <iconv.h>
#include <simdjson.h>

#include <array>
#include <cerrno>
#include <cstdint>

#include "base/error.h"

namespace cupel {

bool IsUtf8(std::string_view bytes) { return simdjson::validate_utf8(bytes); }

ByteOrderMark MarkOf(std::string_view start) {
  using namespace std::string_view_literals;
  if (start.starts_with("\xef\xbb\xbf")) return {kUtf8, 3};
  if (start.starts_with("\xff\xfe\0\0"sv)) return {"UTF-32LE", 4};
  if (start.starts_with("\0\0\xfe\xff"sv)) return {"UTF-32BE", 4};
  if (start.starts_with("\xff\xfe")) return {"UTF-16LE", 2};
  if (start.starts_with("\xfe\xff")) return {"UTF-16BE", 2};
  return {};
}

std::optional<std::string> ToText(std::string_view bytes, const std::string& encoding) {
  std::string text;
  if (!TextDecoder(encoding).Decode(bytes, true, text)) return std::nullopt;
  return text;
}

TextDecoder::TextDecoder(const std::string& encoding) {
  iconv_t converter = iconv_open(kUtf8, encoding.c_str());
  if (reinterpret_cast<intptr_t>(converter) == -1) {
    throw Error(ErrorKind::kData, fmt::format("there is no encoding \"{}\"", encoding),
                "use a name such as `encoding: windows-1251`");
  }
  converter_.reset(converter, iconv_close);
}

bool TextDecoder::Decode(std::string_view& bytes, bool last, std::string& text) {
  // Returns 0 or errno. With no input, it gives up a letter that was waiting for its accent.
  const auto convert = [&](char** in, size_t* left) {
    std::array<char, 4096> buffer;
    char* out = buffer.data();
    size_t room = buffer.size();
    const bool failed = iconv(converter_.get(), in, left, &out, &room) == static_cast<size_t>(-1);
    const int error = failed ? errno : 0;
    text.append(buffer.data(), out);
    return error;
  };
  char* in = const_cast<char*>(bytes.data());
  size_t left = bytes.size();
  int error = E2BIG;
  while (error == E2BIG) error = convert(&in, &left);
  bytes.remove_prefix(bytes.size() - left);
  if (error == 0 && last) convert(nullptr, nullptr);
  return error == 0 || (error == EINVAL && !last);
}

}  // namespace cupel
