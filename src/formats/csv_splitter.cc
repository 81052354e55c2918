#include "formats/csv_splitter.h"

#include <fmt/format.h>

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

// Ctrl-Z ends files from DOS.
bool IsBlank(const CsvField& field) {
  return std::ranges::all_of(field.text,
                             [](char c) { return c == ' ' || c == '\t' || c == '\x1a'; });
}

}  // namespace

size_t FindLineEnd(std::string_view text, size_t at) { return FindStop(text, at, '\n'); }

CsvSplitter::Outcome CsvSplitter::Split(size_t start) {
  fields_.clear();
  multiline_ = false;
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
