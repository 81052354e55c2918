#include "formats/csv_splitter.h"

#include <fmt/format.h>
#include <hwy/highway.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "base/text.h"

namespace cupel::bronze {
namespace {

constexpr size_t kNowhere = std::string_view::npos;
constexpr uint64_t kEachByte = 0x0101010101010101;

// The lowest bit that is set lies in the first byte of `word` that equals `c`.
uint64_t Matches(uint64_t word, char c) {
  const uint64_t difference = word ^ (kEachByte * static_cast<unsigned char>(c));
  return (difference - kEachByte) & ~difference & (kEachByte << 7);
}

// The first line end or `other` from `at` on, or the text's size. It looks at a word at a time.
size_t FindStop(std::string_view text, size_t at, char other) {
  for (uint64_t word = 0; at + sizeof word <= text.size(); at += sizeof word) {
    std::memcpy(&word, text.data() + at, sizeof word);
    const uint64_t found = Matches(word, other) | Matches(word, '\n') | Matches(word, '\r');
    if (found != 0) return at + (std::countr_zero(found) / 8);
  }
  while (at < text.size() && text[at] != other && !IsLineEnd(text[at])) ++at;
  return at;
}

constexpr size_t kStretch = 64;

// A bit for each byte of a stretch that is a line end, a delimiter or a quote.
uint64_t StopsIn(const char* text, char delimiter, char quote) {
  namespace hn = hwy::HWY_NAMESPACE;
  const hn::FixedTag<uint8_t, 16> tag;
  uint64_t stops = 0;
  for (size_t at = 0; at < kStretch; at += hn::Lanes(tag)) {
    const auto bytes = hn::LoadU(tag, reinterpret_cast<const uint8_t*>(text + at));
    const auto is = [&](char c) { return hn::Eq(bytes, hn::Set(tag, static_cast<uint8_t>(c))); };
    const auto found = hn::Or(hn::Or(is(delimiter), is(quote)), hn::Or(is('\n'), is('\r')));
    stops |= hn::BitsFromMask(tag, found) << at;
  }
  return stops;
}

// Ctrl-Z ends files from DOS.
bool IsBlank(const CsvField& field) {
  return std::ranges::all_of(field.text,
                             [](char c) { return c == ' ' || c == '\t' || c == '\x1a'; });
}

}  // namespace

size_t FindLineEnd(std::string_view text, size_t at) { return FindStop(text, at, '\n'); }

CsvSplitter::Outcome CsvSplitter::Split(size_t start) {
  multiline_ = false;
  if (SplitUsual(start)) return Outcome::kRecord;
  fields_.clear();
  Outcome outcome = SplitFields(start);
  const size_t reach = outcome == Outcome::kIncomplete ? text_.size() : end_;
  if (outcome != Outcome::kBad && multiline_ &&
      (reach - start > kMaxLineBytes || (outcome == Outcome::kRecord && !FitsWidth()))) {
    outcome = Fault("a quote is not closed");
  }
  if (outcome == Outcome::kBad) {
    end_ = FindLineEnd(text_, start);
    multiline_ = false;
    if (end_ == text_.size() && !whole_) outcome = Outcome::kIncomplete;
  }
  if ((outcome == Outcome::kIncomplete ? text_.size() : end_) - start > kMaxLineBytes) {
    RefuseLongLine();
  }
  return outcome;
}

// Most records are one line, with quotes only around whole fields. It gives up on any other.
bool CsvSplitter::SplitUsual(size_t start) {
  if (dialect_.delimiter.size() != 1 || dialect_.quote == 0 || dialect_.backslash ||
      dialect_.padded || dialect_.width == 0) {
    return false;
  }
  const char delimiter = dialect_.delimiter[0];
  const char quote = dialect_.quote;
  const char* const text = text_.data();
  fields_.resize(dialect_.width);
  CsvField* field = fields_.data();
  const CsvField* const last = &fields_.back();
  size_t from = start;
  size_t quotes = 0;  // In this field.
  const size_t limit = std::min(text_.size(), start + kMaxLineBytes);
  for (size_t base = start; base + kStretch <= limit; base += kStretch) {
    for (uint64_t stops = StopsIn(text + base, delimiter, quote); stops != 0; stops &= stops - 1) {
      const size_t stop = base + std::countr_zero(stops);
      const char c = text[stop];
      if (c == quote) {
        if (++quotes > 2 || text[from] != quote) return false;
        continue;
      }
      if (quotes == 1 && c == delimiter) continue;
      if (quotes == 1 || (quotes == 2 && text[stop - 1] != quote)) return false;
      *field = {{text + from + (quotes / 2), stop - from - quotes}, quotes > 0};
      if (c != delimiter || field == last) {
        end_ = stop;
        return c != delimiter && field == last;
      }
      ++field;
      from = stop + 1;
      quotes = 0;
    }
  }
  return false;
}

CsvSplitter::Outcome CsvSplitter::SplitFields(size_t at) {
  const std::string_view delimiter = dialect_.delimiter;
  while (true) {
    const size_t first = SkipSpaces(at);
    if (first < text_.size() && text_[first] == dialect_.quote && dialect_.quote != 0) {
      at = TakeQuoted(first + 1);
      if (at == kNowhere) return whole_ ? Fault("a quote is not closed") : Outcome::kIncomplete;
      at = SkipSpaces(at);
    } else {
      const size_t stop = FindFieldEnd(first);
      const std::string_view text(text_.data() + at, stop - at);
      fields_.push_back({dialect_.padded ? Trim(text) : text});
      at = stop;
    }
    end_ = at;
    if (at == text_.size()) return whole_ ? Outcome::kRecord : Outcome::kIncomplete;
    if (IsLineEnd(text_[at])) return Outcome::kRecord;
    if (delimiter.empty() || text_[at] != delimiter[0] ||
        (delimiter.size() > 1 && !text_.substr(at).starts_with(delimiter))) {
      if (!whole_ && text_.size() - at < delimiter.size()) return Outcome::kIncomplete;
      return Fault(multiline_ ? "a quote is not closed" : "text follows a closing quote");
    }
    if (multiline_ && dialect_.width > 0 && fields_.size() > 2 * dialect_.width) {
      return Fault("a quote is not closed");
    }
    if (fields_.size() > kMaxColumns) return Fault("too many fields");
    at += delimiter.size();
  }
}

size_t CsvSplitter::FindFieldEnd(size_t at) const {
  const std::string_view delimiter = dialect_.delimiter;
  if (delimiter.size() == 1) return FindStop(text_, at, delimiter[0]);
  if (delimiter.empty()) return FindLineEnd(text_, at);
  for (;; ++at) {
    at = FindStop(text_, at, delimiter[0]);
    if (at == text_.size() || IsLineEnd(text_[at]) || text_.substr(at).starts_with(delimiter)) {
      return at;
    }
  }
}

size_t CsvSplitter::SkipSpaces(size_t at) const {
  while (at < text_.size() && text_[at] == ' ' && !dialect_.delimiter.starts_with(' ')) ++at;
  return at;
}

// Adds the field that starts at `at`, and returns the place after its closing quote.
size_t CsvSplitter::TakeQuoted(size_t at) {
  const size_t start = at;
  bool escaped = false;
  for (;; ++at) {
    at = FindStop(text_, at, dialect_.quote);
    if (at == text_.size() || at - start > kMaxLineBytes) return kNowhere;
    if (IsLineEnd(text_[at])) {
      multiline_ = true;
      continue;
    }
    size_t backslashes = 0;
    while (dialect_.backslash && text_[at - backslashes - 1] == '\\') ++backslashes;
    if (backslashes % 2 == 1) continue;
    if (at + 1 == text_.size() || text_[at + 1] != dialect_.quote) break;
    escaped = true;
    ++at;
  }
  fields_.push_back({text_.substr(start, at - start), true, escaped || dialect_.backslash});
  return at + 1;
}

CsvSplitter::Outcome CsvSplitter::Fault(std::string_view fault) {
  fault_ = fault;
  return Outcome::kBad;
}

bool CsvSplitter::blank() const { return std::ranges::all_of(fields_, IsBlank); }

bool CsvSplitter::FitsWidth() const {
  if (fields_.size() == dialect_.width || dialect_.width == 0) return true;
  if (fields_.size() < dialect_.width) return dialect_.ragged;
  return std::all_of(fields_.begin() + static_cast<ptrdiff_t>(dialect_.width), fields_.end(),
                     IsBlank);
}

std::string CsvSplitter::Unescape(std::string_view text) const {
  std::string plain;
  plain.reserve(text.size());
  for (size_t i = 0; i < text.size(); ++i) {
    const char next = i + 1 < text.size() ? text[i + 1] : '\0';
    const bool escapes = text[i] == dialect_.quote || (dialect_.backslash && text[i] == '\\');
    if (escapes && (next == dialect_.quote || next == text[i])) ++i;
    plain += text[i];
  }
  return plain;
}

}  // namespace cupel::bronze
