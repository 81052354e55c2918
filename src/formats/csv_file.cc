#include "formats/csv_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <set>

#include "base/text.h"
#include "formats/csv_sniffer.h"
#include "formats/encoding.h"

namespace cupel::bronze {
namespace {

using Outcome = CsvSplitter::Outcome;

constexpr size_t kSampleBytes = size_t{256} << 10;

struct CsvPlan : CsvLayout {
  bool surely_utf8 = true;
  bool spreadsheet = false;
};

class CsvBlock final : public Block {
 public:
  CsvBlock(std::shared_ptr<const CsvPlan> plan, std::string text, int64_t line, bool last)
      : plan_(std::move(plan)),
        text_(std::move(text)),
        splitter_(plan_->dialect, text_, true),
        line_(line),
        last_(last) {}

  const std::vector<std::string>& names() const override { return plan_->names; }

  std::vector<std::string> notices() const override { return {notices_.begin(), notices_.end()}; }

  bool Read(Records& records) override {
    if (at_ == 0) all_utf8_ = IsUtf8(text_);
    const size_t capacity = RowsAtATime(plan_->names.size());
    records.columns.resize(plan_->names.size());
    for (std::vector<Cell>& column : records.columns) column.resize(capacity);
    records.lines.clear();
    records.bad_lines.clear();
    made_.clear();
    while (at_ < text_.size() && records.lines.size() < capacity) {
      if (IsLineEnd(text_[at_])) {
        line_ += static_cast<int64_t>(text_[at_++] == plan_->dialect.line_end);
      } else {
        AddRecord(records);
      }
    }
    for (std::vector<Cell>& column : records.columns) column.resize(records.lines.size());
    return !records.lines.empty();
  }

 private:
  void AddRecord(Records& records) {
    const Outcome outcome = splitter_.Split(at_);
    const std::string_view text(text_.data() + at_, splitter_.end() - at_);
    at_ = splitter_.end();
    if (outcome == Outcome::kBad || !splitter_.blank()) {
      const size_t row = records.lines.size();
      records.lines.push_back(line_);
      const bool utf8 = all_utf8_ || IsUtf8(text);
      std::string fault =
          outcome == Outcome::kBad ? std::string(splitter_.fault()) : FaultOfRecord();
      if (!utf8 && !IsWestern(text)) {
        fault = "the line is not UTF-8";
        notices_.insert(kStrayLinesNotice);
      }
      AddCells(fault.empty() ? splitter_.fields().size() : 0, utf8, row, records);
      if (!fault.empty()) records.bad_lines.push_back({row, text, std::move(fault)});
    }
    if (splitter_.multiline()) line_ += std::ranges::count(text, plan_->dialect.line_end);
  }

  // Whether the line just split, which is not UTF-8, may be read as Windows-1252.
  bool IsWestern(std::string_view line) const {
    const auto readable = [](const CsvField& f) { return Utf8OrWestern(f.text).has_value(); };
    return !plan_->surely_utf8 && CouldBeWestern(line) &&
           std::ranges::all_of(splitter_.fields(), readable);
  }

  void AddCells(size_t count, bool utf8, size_t row, Records& records) {
    const std::vector<CsvField>& fields = splitter_.fields();
    for (size_t i = 0; i < records.columns.size(); ++i) {
      Cell& cell = records.columns[i][row];
      if (i >= count || fields[i].text.empty()) {
        cell = {};
        continue;
      }
      std::string_view text = fields[i].text;
      if (fields[i].escaped) text = made_.emplace_back(splitter_.Unescape(text));
      if (!utf8) {
        text = made_.emplace_back(Utf8OrWestern(text).value_or(""));  // IsWestern has tried it.
        notices_.insert(kWesternNotice);
      }
      const bool literal = plan_->spreadsheet && !fields[i].quoted;
      cell = Cell::Of(text, literal ? Cell::Form::kLiteral : Cell::Form::kUntyped);
    }
  }

  std::string FaultOfRecord() const {
    if (!splitter_.FitsWidth()) {
      return splitter_.fields().size() < plan_->dialect.width ? "the line has too few fields"
                                                              : "the line has too many fields";
    }
    if (RepeatsHeader()) return "the line repeats the header";
    return last_ && IsTotal() ? "the line is a total of the others" : "";
  }

  bool RepeatsHeader() const {
    const std::vector<CsvField>& fields = splitter_.fields();
    const std::vector<std::string>& names = plan_->names;
    if (!plan_->has_header || names.size() < 2 || fields.size() < names.size()) return false;
    // The first name may come with a byte-order mark, so the second is the quick test.
    if (fields[1].text != names[1]) return false;
    return std::equal(
        names.begin(), names.end(), fields.begin(),
        [](const auto& name, const auto& field) { return name == TidyName(field.text); });
  }

  // The file's last row, when it starts with the word and has gaps.
  bool IsTotal() const {
    constexpr size_t kTailBytes = 4096;
    if (text_.size() - at_ > kTailBytes) return false;
    if (text_.find_first_not_of("\r\n \"" + plan_->dialect.delimiter, at_) != std::string::npos) {
      return false;
    }
    std::vector<std::string_view> filled;
    for (const CsvField& field : splitter_.fields()) {
      if (!Trim(field.text).empty()) filled.push_back(Trim(field.text));
    }
    const auto has_digit = [](std::string_view text) {
      return text.find_first_of("0123456789") != std::string_view::npos;
    };
    return filled.size() > 1 && filled.size() < plan_->names.size() &&
           HasName({"total", "total:", "totals", "grand total"}, filled.front()) &&
           std::all_of(filled.begin() + 1, filled.end(), has_digit);
  }

  std::shared_ptr<const CsvPlan> plan_;
  std::string text_;
  CsvSplitter splitter_;
  int64_t line_;
  bool last_;
  size_t at_ = 0;
  bool all_utf8_ = true;
  std::set<const char*> notices_;
  std::deque<std::string> made_;  // The cells that are not as the file has them.
};

class CsvBlockReader final : public BlockReader {
 public:
  CsvBlockReader(std::shared_ptr<const CsvPlan> plan, std::unique_ptr<Input> input)
      : plan_(std::move(plan)), input_(std::move(input)) {
    std::string above;
    more_ = ReadMore(*input_, plan_->data_start, above);
    line_ += std::ranges::count(above, plan_->dialect.line_end);
  }

  std::unique_ptr<Block> Next(size_t bytes) override {
    std::string text = std::move(rest_);
    size_t cut = 0;
    for (; more_ && cut == 0; bytes = text.size()) {
      more_ = ReadMore(*input_, bytes, text);
      cut = EndOfRecords(text);
    }
    if (!more_) cut = text.size();
    rest_ = text.substr(cut);
    text.resize(cut);
    if (text.empty()) return nullptr;
    const int64_t line = line_;
    line_ += CountOf(text, plan_->dialect.line_end);
    return std::make_unique<CsvBlock>(plan_, std::move(text), line, !more_);
  }

 private:
  // Where the last whole record ends. Only lines with a quote in them need to be split.
  size_t EndOfRecords(std::string_view text) const {
    CsvSplitter splitter(plan_->dialect, text, false);
    for (size_t at = 0;; at = splitter.end()) {
      const size_t quote = std::min(text.find(plan_->dialect.quote, at), text.size());
      size_t start = quote;
      while (start > at && !IsLineEnd(text[start - 1])) --start;
      if (splitter.Split(start) == Outcome::kIncomplete) return start;
    }
  }

  std::shared_ptr<const CsvPlan> plan_;
  std::unique_ptr<Input> input_;
  std::string rest_;
  int64_t line_ = 1;
  bool more_ = true;
};

RecordFile Open(const TextSource& source, const ReadSettings& settings, bool spreadsheet) {
  constexpr int64_t kSampleLines = 4;
  const std::unique_ptr<Input> input = source.open();
  std::string sample;
  bool more = ReadMore(*input, kSampleBytes, sample);
  const int64_t lines = kSampleLines + settings.skip.value_or(0);
  while (more && sample.size() <= kMaxLineBytes &&
         std::max(CountOf(sample, '\n'), CountOf(sample, '\r')) < lines) {
    more = ReadMore(*input, sample.size() / 2, sample);
  }
  const auto plan = std::make_shared<const CsvPlan>(
      CsvPlan{SniffCsv(sample, !more, settings, spreadsheet), source.surely_utf8, spreadsheet});
  return {.format = spreadsheet ? "xlsx" : "csv",
          .delimiter = plan->dialect.delimiter,
          .names = plan->names,
          .notices = plan->notices,
          .open = [plan, open = source.open] {
            return std::make_unique<CsvBlockReader>(plan, open());
          }};
}

}  // namespace

RecordFile OpenCsv(const TextSource& source, const ReadSettings& settings) {
  ReadSettings given = settings;
  if (given.format == "tsv" && given.delimiter.empty()) given.delimiter = "\t";
  return Open(source, given, false);
}

RecordFile OpenSheetText(InputOpener open, const ReadSettings& settings) {
  ReadSettings given = settings;
  given.delimiter = ",";
  given.quote = "\"";
  return Open({std::move(open)}, given, true);
}

}  // namespace cupel::bronze
