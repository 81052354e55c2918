// Text in any encoding, as UTF-8.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "formats/bytes.h"

namespace cupel::bronze {

struct Encoding {
  std::string name = "UTF-8";  // As iconv spells it.
  size_t mark_bytes = 0;       // Of the byte-order mark.
  // False while only ASCII has been seen: a later line may yet turn out to be Windows-1252.
  bool certain = true;
  bool guessed = false;
};

// Text in UTF-8, but for stray lines.
struct TextSource {
  InputOpener open;
  bool surely_utf8 = true;  // If not, a line that is not UTF-8 is read as Windows-1252.
};

inline constexpr const char* kWesternNotice =
    "it is not UTF-8, and was read as Windows-1252; `encoding` under `read:` overrules that";

// From a file's first bytes, and read.encoding. Throws kData for what is not text, or is in an
// encoding that cannot be told.
Encoding DetectEncoding(std::string_view start, const std::string& setting);

// What claims to be UTF-8 passes unchecked, for its reader to check line by line.
std::unique_ptr<Input> Decode(std::unique_ptr<Input> input, const Encoding& encoding);

bool IsUtf8(std::string_view text);
// Reads each byte that is no part of a UTF-8 character as Windows-1252.
std::string MendUtf8(std::string_view text);
// Whether text that is not UTF-8 looks like Windows-1252, whose accents stand among ASCII letters.
bool LooksWestern(std::string_view text);

}  // namespace cupel::bronze
