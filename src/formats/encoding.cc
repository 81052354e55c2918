#include "formats/encoding.h"

#include <fmt/format.h>
#include <iconv.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>

#include "base/error.h"
#include "base/text.h"

namespace cupel::bronze {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kWestern = "WINDOWS-1252";
constexpr std::string_view kHint = "name it under `read:`, as in `encoding: windows-1251`";
constexpr size_t kStepBytes = size_t{64} << 10;

struct Mark {
  std::string_view bytes;
  std::string_view encoding;
};
constexpr std::array<Mark, 5> kMarks = {{{"\xef\xbb\xbf", "UTF-8"},
                                         {"\xff\xfe\0\0"sv, "UTF-32LE"},
                                         {"\0\0\xfe\xff"sv, "UTF-32BE"},
                                         {"\xff\xfe", "UTF-16LE"},
                                         {"\xfe\xff", "UTF-16BE"}}};

// Windows-1252 from 0x80 to 0x9F. The rest of it is Latin-1.
constexpr std::u16string_view kWesternExtras = u"€\x81‚ƒ„…†‡ˆ‰Š‹Œ\x8dŽ\x8f\x90‘’“”•–—˜™š›œ\x9džŸ";

bool IsAscii(char c) { return static_cast<unsigned char>(c) < 0x80; }

// The length of the character that `text` starts with, or 0 when that is not UTF-8.
size_t CharacterLength(std::string_view text) {
  const auto byte = [&](size_t i) { return static_cast<unsigned char>(text[i]); };
  const unsigned first = byte(0);
  if (first < 0x80) return 1;
  if (first < 0xC2 || first > 0xF4) return 0;
  const size_t length = 2 + static_cast<size_t>(first >= 0xE0) + static_cast<size_t>(first >= 0xF0);
  if (text.size() < length) return 0;
  for (size_t i = 1; i < length; ++i) {
    if ((byte(i) & 0xC0) != 0x80) return 0;
  }
  const bool overlong = (first == 0xE0 && byte(1) < 0xA0) || (first == 0xF0 && byte(1) < 0x90);
  const bool no_character = (first == 0xED && byte(1) > 0x9F) || (first == 0xF4 && byte(1) > 0x8F);
  return overlong || no_character ? 0 : length;
}

void AppendWestern(unsigned char byte, std::string& text) {
  const unsigned code = byte < 0xA0 ? kWesternExtras[byte - 0x80] : byte;
  if (code >= 0x800) {
    text += static_cast<char>(0xE0 | (code >> 12));
    text += static_cast<char>(0x80 | ((code >> 6) & 0x3F));
  } else {
    text += static_cast<char>(0xC0 | (code >> 6));
  }
  text += static_cast<char>(0x80 | (code & 0x3F));
}

// Without a mark, UTF-16 shows by the zero half of each delimiter, digit and line end.
std::string_view Utf16Of(std::string_view start) {
  std::array<size_t, 2> zeros = {};
  for (size_t i = 0; i < start.size(); ++i) zeros[i % 2] += static_cast<size_t>(start[i] == 0);
  if (std::max(zeros[0], zeros[1]) * 20 <= start.size() || start.size() < 4) return {};
  if (zeros[1] > zeros[0] * 8 && zeros[1] > 2) return "UTF-16LE";
  if (zeros[0] > zeros[1] * 8 && zeros[0] > 2) return "UTF-16BE";
  return {};
}

bool IsBinary(std::string_view start) {
  const auto controls = std::ranges::count_if(
      start, [](unsigned char c) { return c < 0x20 && (c < '\t' || c > '\r') && c != 0x1F; });
  return controls > 4 && static_cast<size_t>(controls) * 14 > start.size();
}

Encoding GuessEncoding(std::string_view start) {
  if (const std::string_view wide = Utf16Of(start); !wide.empty()) return {std::string(wide)};
  if (IsBinary(start)) {
    throw Error(ErrorKind::kData, "it is not text, Parquet or xlsx",
                "narrow the pattern in `from:`, or name the `encoding` under `read:`");
  }
  size_t good = 0;
  size_t bad = 0;
  for (size_t i = 0; i < start.size();) {
    const size_t length = IsAscii(start[i]) ? 1 : CharacterLength(start.substr(i));
    good += static_cast<size_t>(length > 1);
    // A sample may end in the middle of a character.
    bad += static_cast<size_t>(length == 0 && (i + 4 < start.size() || start.size() < kStepBytes));
    i += std::max<size_t>(length, 1);
  }
  if (bad <= good) return {.certain = good > 0};
  if (!LooksWestern(start)) {
    throw Error(ErrorKind::kData, "its encoding is not UTF-8, UTF-16 or Windows-1252",
                std::string(kHint));
  }
  return {.name = std::string(kWestern), .guessed = true};
}

class DecodedInput final : public Input {
 public:
  DecodedInput(std::unique_ptr<Input> input, std::string encoding)
      : input_(std::move(input)),
        encoding_(std::move(encoding)),
        converter_(iconv_open("UTF-8", encoding_.c_str())) {
    if (reinterpret_cast<intptr_t>(converter_) == -1) {
      throw Error(ErrorKind::kData, fmt::format("there is no encoding \"{}\"", encoding_),
                  std::string(kHint));
    }
  }
  ~DecodedInput() override { iconv_close(converter_); }

  size_t Read(char* buffer, size_t size) override {
    while (unread_.empty() && more_) Convert();
    const size_t count = unread_.copy(buffer, size);
    unread_.remove_prefix(count);
    return count;
  }

 private:
  void Convert() {
    more_ = ReadMore(*input_, kStepBytes, raw_);
    decoded_.resize(raw_.size() * 4);
    char* in = raw_.data();
    char* out = decoded_.data();
    size_t in_left = raw_.size();
    size_t out_left = decoded_.size();
    const bool stuck =
        iconv(converter_, &in, &in_left, &out, &out_left) == static_cast<size_t>(-1) &&
        (errno == EILSEQ || !more_);
    unread_ = std::string_view(decoded_.data(), out);
    lines_ += std::ranges::count(unread_, '\n');
    if (stuck) {
      throw Error(ErrorKind::kData,
                  fmt::format("line {} is not {} text", FormatCount(lines_ + 1), encoding_),
                  "if the file is whole and in another encoding, " + std::string(kHint));
    }
    raw_.erase(0, raw_.size() - in_left);
  }

  std::unique_ptr<Input> input_;
  std::string encoding_;
  iconv_t converter_;
  std::string raw_;
  std::string decoded_;
  std::string_view unread_;
  int64_t lines_ = 0;
  bool more_ = true;
};

}  // namespace

Encoding DetectEncoding(std::string_view start, const std::string& setting) {
  for (const Mark& mark : kMarks) {
    if (start.starts_with(mark.bytes)) return {std::string(mark.encoding), mark.bytes.size()};
  }
  const std::string name = ReplaceAll(Upper(setting), "_", "-");
  if (name.empty() || name == "UTF-16" || name == "UTF16") return GuessEncoding(start);
  if (HasName({"UTF8", "UTF-8-SIG"}, name)) return {};
  if (HasName({"ANSI", "LATIN-1"}, name)) return {std::string(kWestern)};
  return {name};
}

std::unique_ptr<Input> Decode(std::unique_ptr<Input> input, const Encoding& encoding) {
  std::string mark;
  ReadMore(*input, encoding.mark_bytes, mark);
  if (encoding.name == "UTF-8") return input;
  return std::make_unique<DecodedInput>(std::move(input), encoding.name);
}

bool IsUtf8(std::string_view text) {
  constexpr uint64_t kHighBits = 0x8080808080808080;
  while (!text.empty()) {
    uint64_t word = kHighBits;
    if (text.size() >= sizeof word) std::memcpy(&word, text.data(), sizeof word);
    const size_t length = (word & kHighBits) == 0 ? sizeof word : CharacterLength(text);
    if (length == 0) return false;
    text.remove_prefix(length);
  }
  return true;
}

std::string MendUtf8(std::string_view text) {
  std::string mended;
  while (!text.empty()) {
    const size_t length = CharacterLength(text);
    if (length == 0) AppendWestern(static_cast<unsigned char>(text.front()), mended);
    mended += text.substr(0, length);
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return mended;
}

bool LooksWestern(std::string_view text) {
  size_t high = 0;
  size_t in_runs = 0;  // Whole words of such bytes are another script.
  size_t run = 0;
  for (const char c : text) {
    run = IsAscii(c) ? 0 : run + 1;
    high += static_cast<size_t>(run > 0);
    if (run >= 4) in_runs += run == 4 ? 4 : 1;
  }
  return in_runs * 3 <= high;
}

}  // namespace cupel::bronze
