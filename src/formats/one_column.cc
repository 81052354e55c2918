#include "formats/one_column.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/json.h"
#include "base/text.h"
#include "formats/csv_splitter.h"

namespace cupel::bronze {
namespace {

using Rows = std::span<const SampleRow>;

class UnwrappedInput final : public Input {
 public:
  explicit UnwrappedInput(std::unique_ptr<Input> input) : input_(std::move(input)) {}

  size_t Read(char* buffer, size_t size) override {
    while (const size_t count = input_->Read(buffer, size)) {
      size_t kept = 0;
      for (const char c : std::span(buffer, count)) {
        if (Keeps(c)) buffer[kept++] = c;
      }
      if (kept > 0) return kept;
    }
    return 0;
  }

 private:
  enum class Place { kLineStart, kBareLine, kInside, kAfterQuote };

  bool Keeps(char c) {
    if (place_ == Place::kInside) {
      if (c == '"') place_ = Place::kAfterQuote;
      return c != '"';
    }
    if (c == '"' && place_ != Place::kBareLine) {
      return std::exchange(place_, Place::kInside) == Place::kAfterQuote;
    }
    place_ = IsLineEnd(c) ? Place::kLineStart : Place::kBareLine;
    return true;
  }

  std::unique_ptr<Input> input_;
  Place place_ = Place::kLineStart;
};

// How many fields each row has with this delimiter, if all have the same number; else 0.
size_t WidthWith(Rows rows, const std::string& delimiter) {
  const CsvDialect dialect{.delimiter = delimiter};
  size_t width = 0;
  for (const SampleRow& row : rows) {
    const std::string_view text = Trim(row.cells[0]);
    CsvSplitter splitter(dialect, text, true);
    if (splitter.Split(0) != CsvSplitter::Outcome::kRecord) return 0;
    if (width != 0 && splitter.fields().size() != width) return 0;
    width = splitter.fields().size();
  }
  return width;
}

bool AllQuoted(Rows rows) {
  return std::ranges::all_of(rows, [](const SampleRow& row) { return row.quoted > 0; });
}

// Whether the rows are padded so that their values line up.
bool HaveFixedWidth(Rows rows) {
  constexpr size_t kPackedLength = 20;  // Of records that have no room between their values.
  const std::string& first = rows[0].cells[0];
  size_t padded = 0;
  size_t as_long = 0;
  for (const SampleRow& row : rows) {
    padded += static_cast<size_t>(Trim(row.cells[0]).find("  ") != std::string_view::npos);
    as_long += static_cast<size_t>(row.cells[0].size() == first.size());
  }
  return padded * 2 > rows.size() || (as_long == rows.size() && first.size() >= kPackedLength &&
                                      rows.size() > 2 && first.find(' ') != std::string::npos);
}

}  // namespace

bool AreWrappedLines(Rows rows) {
  if (rows.size() < 2 || !AllQuoted(rows)) return false;
  const bool inner_quotes = std::ranges::any_of(
      rows, [](const SampleRow& row) { return row.cells[0].find('"') != std::string::npos; });
  // "Smith, John" is one value, and "51.5,-0.1" may be.
  return std::ranges::any_of(std::string_view("\t;|,"), [&](char delimiter) {
    return WidthWith(rows, {delimiter}) > (inner_quotes ? 1 : 2) &&
           rows[0].cells[0].find(std::string{delimiter, ' '}) == std::string::npos;
  });
}

std::unique_ptr<Input> Unwrapped(std::unique_ptr<Input> input) {
  return std::make_unique<UnwrappedInput>(std::move(input));
}

std::string OneColumnNotice(Rows rows) {
  if (rows.size() < 2) return {};
  if (HaveFixedWidth(rows)) {
    return "it is read as one column, though its lines look as if they had columns of fixed width; "
           "cut those out in silver with substr, or save it with a `delimiter`";
  }
  for (const char delimiter : std::string_view("\t;|,~^\x01\x1f: ")) {
    const bool common = delimiter == ' ' || delimiter == ':';
    if (WidthWith(rows, {delimiter}) <= (common ? 2 : 1)) continue;
    if (AllQuoted(rows) && !common) {
      return "it is read as one column, as each line is in quotes; if the lines have columns of "
             "their own, save it without those quotes; `delimiter` under `read:` ends this notice";
    }
    return fmt::format(
        "it is read as one column; if {0} parts its columns, set `delimiter: {0}` under `read:`",
        DumpJson(std::string{delimiter}));
  }
  return {};
}

}  // namespace cupel::bronze
