// Which encoding a landed file is read in: that of its byte-order mark, else that of read.encoding,
// else UTF-8, with Windows-1252 for bytes that are not Unicode.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/encoding.h"
#include "formats/bytes.h"
#include "formats/known_lines.h"

namespace cupel::bronze {

struct Encoding {
  std::string name = kUtf8;  // As iconv spells it.
  size_t mark_bytes = 0;     // Of the byte-order mark.
  // False when the file starts as ASCII: a later line may yet turn out to be Windows-1252.
  bool certain = true;
  bool by_default = false;  // Windows-1252, though nobody asked for it.
};

// Text in UTF-8, but for stray lines.
struct TextSource {
  InputOpener open;
  bool surely_utf8 = true;  // If not, a line that is not UTF-8 is read as Windows-1252.
  KnownLines known;
};

inline constexpr const char* kWesternNotice =
    "it is not UTF-8, and was read as Windows-1252; `encoding` under `read:` overrules that";
inline constexpr const char* kStrayLinesNotice =
    "it has lines that are not UTF-8; if it is in another encoding, set `encoding:` under `read:`";

// From a file's first bytes, and read.encoding. Throws kData when the default would be wrong.
Encoding ChooseEncoding(std::string_view start, const std::string& setting);

// What claims to be UTF-8 passes unchecked, for its reader to check line by line.
std::unique_ptr<Input> Decode(std::unique_ptr<Input> input, const Encoding& encoding);

// A value or a line as text: itself if it is UTF-8, and else read as Windows-1252. Empty when it is
// part UTF-8 and part not, since either reading would then spoil some of it.
std::optional<std::string> Utf8OrWestern(std::string_view bytes);
// False for whole words of bytes past ASCII. Those are another script, which Windows-1252 would
// turn into nonsense.
bool CouldBeWestern(std::string_view bytes);

}  // namespace cupel::bronze
