#include "formats/encoding.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace cupel::bronze {
namespace {

constexpr const char* kWestern = "WINDOWS-1252";
constexpr std::string_view kHint = "name it under `read:`, as in `encoding: windows-1251`";
constexpr size_t kStepBytes = size_t{64} << 10;

// What lies past ASCII in some bytes.
struct Utf8Count {
  int64_t characters = 0;
  int64_t stray_bytes = 0;
};

// Unless they are `whole`, they may end in the middle of a character.
Utf8Count CountUtf8(std::string_view bytes, bool whole) {
  Utf8Count count;
  std::string text;
  if (!IsUtf8(bytes)) {
    for (TextDecoder decoder(kUtf8); !decoder.Decode(bytes, whole, text); bytes.remove_prefix(1)) {
      ++count.stray_bytes;
    }
    bytes = text;
  }
  count.characters = std::ranges::count_if(bytes, [](unsigned char c) { return c >= 0xC0; });
  return count;
}

// UTF-16 without its mark is among these, by the zero half of each delimiter, digit and line end.
bool IsBinary(std::string_view start) {
  const auto controls = std::ranges::count_if(
      start, [](unsigned char c) { return c < 0x20 && (c < '\t' || c > '\r') && c != 0x1F; });
  const int64_t zeros = CountOf(start, '\0');
  return (controls > 4 && controls * 14 > std::ssize(start)) ||
         (zeros > 2 && zeros * 20 > std::ssize(start));
}

Encoding DefaultEncoding(std::string_view start) {
  if (IsBinary(start)) {
    throw Error(ErrorKind::kData, "it is not text, Parquet or xlsx",
                "narrow the pattern in `from:`; or, for UTF-16 with no byte-order mark, set "
                "`encoding: utf-16le` or `encoding: utf-16be` under `read:`");
  }
  // A few damaged lines must not spoil the accents of all the others.
  const Utf8Count count = CountUtf8(start, start.size() < kStepBytes);
  if (count.stray_bytes <= count.characters) return {.certain = count.characters > 0};
  if (!CouldBeWestern(start)) {
    throw Error(ErrorKind::kData, "its encoding is not UTF-8 or Windows-1252", std::string(kHint));
  }
  return {.name = kWestern, .by_default = true};
}

class DecodedInput final : public Input {
 public:
  DecodedInput(std::unique_ptr<Input> input, std::string encoding)
      : input_(std::move(input)), encoding_(std::move(encoding)), decoder_(encoding_) {}

  size_t Read(char* buffer, size_t size) override {
    while (unread_.empty() && more_) DecodeMore();
    const size_t count = unread_.copy(buffer, size);
    unread_.remove_prefix(count);
    return count;
  }

 private:
  void DecodeMore() {
    more_ = ReadMore(*input_, kStepBytes, bytes_);
    std::string_view rest = bytes_;
    text_.clear();
    const bool decoded = decoder_.Decode(rest, !more_, text_);
    lines_ += CountOf(text_, '\n');
    if (!decoded) {
      throw Error(ErrorKind::kData,
                  fmt::format("line {} is not {} text", FormatCount(lines_ + 1), encoding_),
                  "if the file is whole and in another encoding, " + std::string(kHint));
    }
    bytes_.erase(0, bytes_.size() - rest.size());
    unread_ = text_;
  }

  std::unique_ptr<Input> input_;
  std::string encoding_;
  TextDecoder decoder_;
  std::string bytes_;
  std::string text_;
  std::string_view unread_;
  int64_t lines_ = 0;
  bool more_ = true;
};

}  // namespace

Encoding ChooseEncoding(std::string_view start, const std::string& setting) {
  if (const ByteOrderMark mark = MarkOf(start); mark.size > 0) return {mark.encoding, mark.size};
  const std::string name = ReplaceAll(Upper(setting), "_", "-");
  // "utf-16" does not say which half of a character comes first, and iconv would assume one.
  if (name.empty() || name == "UTF-16" || name == "UTF16") return DefaultEncoding(start);
  if (HasName({"UTF8", "UTF-8-SIG"}, name)) return {};
  if (HasName({"ANSI", "LATIN-1"}, name)) return {kWestern};
  return {name};
}

std::unique_ptr<Input> Decode(std::unique_ptr<Input> input, const Encoding& encoding) {
  std::string mark;
  ReadMore(*input, encoding.mark_bytes, mark);
  if (encoding.name == kUtf8) return input;
  return std::make_unique<DecodedInput>(std::move(input), encoding.name);
}

std::optional<std::string> Utf8OrWestern(std::string_view bytes) {
  if (IsUtf8(bytes)) return std::string(bytes);
  if (CountUtf8(bytes, true).characters > 0) return std::nullopt;
  return ToText(bytes, kWestern);
}

bool CouldBeWestern(std::string_view bytes) {
  size_t high = 0;
  size_t in_runs = 0;
  size_t run = 0;
  for (const unsigned char c : bytes) {
    run = c < 0x80 ? 0 : run + 1;
    high += static_cast<size_t>(run > 0);
    if (run >= 4) in_runs += run == 4 ? 4 : 1;
  }
  return in_runs * 3 <= high;
}

}  // namespace cupel::bronze
