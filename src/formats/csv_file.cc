#include "formats/csv_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <set>

#include "base/text.h"
#include "formats/csv_footer.h"
#include "formats/csv_sniffer.h"
#include "formats/encoding.h"
#include "formats/one_column.h"

namespace cupel::bronze {
namespace {

using Outcome = CsvSplitter::Outcome;

constexpr size_t kSampleBytes = size_t{256} << 10;
constexpr size_t kTailBytes = size_t{8} << 10;  // The last block has these, to find a footer in.
constexpr const char* kJoinedLinesNotice =
    "a quoted value joins lines that would each be a whole row; if its quotes are plain text, set "
    "`quote: none` under `read:`";

struct CsvPlan : CsvLayout {
  TextSource source;
  ReadSettings settings;
  bool spreadsheet = false;
};

class CsvBlock final : public Block {
 public:
  CsvBlock(std::shared_ptr<const CsvPlan> plan, std::string text, int64_t line, Footer footer)
      : plan_(std::move(plan)),
        text_(std::move(text)),
        splitter_(plan_->dialect, text_, true),
        line_(line),
        footer_(std::move(footer)) {
    if (!footer_.notice.empty()) notices_.insert(footer_.notice.c_str());
  }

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
    const size_t start = std::exchange(at_, splitter_.end());
    if (outcome == Outcome::kBad || !splitter_.blank()) {
      const size_t row = records.lines.size();
      records.lines.push_back(line_);
      const bool utf8 = all_utf8_ || IsUtf8(text);
      std::string fault =
          outcome == Outcome::kBad ? std::string(splitter_.fault()) : FaultOfRecord(start);
      if (!utf8 && !IsWestern(text)) {
        fault = "the line is not UTF-8";
        notices_.insert(kStrayLinesNotice);
      }
      AddCells(fault.empty() ? splitter_.fields().size() : 0, utf8, row, records);
      if (!fault.empty()) records.bad_lines.push_back({row, text, std::move(fault)});
    }
    if (!splitter_.multiline()) return;
    line_ += std::ranges::count(text, plan_->dialect.line_end);
    if (plan_->settings.quote.empty() && AreWholeRows(text)) notices_.insert(kJoinedLinesNotice);
  }

  bool AreWholeRows(std::string_view lines) const {
    const CsvDialect& dialect = plan_->dialect;
    return dialect.width > 1 && dialect.delimiter.size() == 1 &&
           std::ranges::all_of(Split(lines, dialect.line_end), [&](const std::string& line) {
             return static_cast<size_t>(CountOf(line, dialect.delimiter[0])) + 1 == dialect.width;
           });
  }

  // Whether the line just split, which is not UTF-8, may be read as Windows-1252.
  bool IsWestern(std::string_view line) const {
    const auto readable = [](const CsvField& f) { return Utf8OrWestern(f.text).has_value(); };
    return !plan_->source.surely_utf8 && CouldBeWestern(line) &&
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

  std::string FaultOfRecord(size_t start) const {
    if (start == footer_.total) return "the line is a total of the others";
    if (footer_.total && start > footer_.total) return "the line is a note below the total";
    if (!splitter_.FitsWidth()) {
      return splitter_.fields().size() < plan_->dialect.width ? "the line has too few fields"
                                                              : "the line has too many fields";
    }
    return RepeatsHeader() ? "the line repeats the header" : "";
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

  std::shared_ptr<const CsvPlan> plan_;
  std::string text_;
  CsvSplitter splitter_;
  int64_t line_;
  Footer footer_;
  size_t at_ = 0;
  bool all_utf8_ = true;
  std::set<const char*> notices_;
  std::deque<std::string> made_;  // The cells that are not as the file has them.
};

class CsvBlockReader final : public BlockReader {
 public:
  CsvBlockReader(std::shared_ptr<const CsvPlan> plan, const KnownLines& known)
      : plan_(std::move(plan)), input_(plan_->source.open()) {
    std::string above;
    more_ = ReadMore(*input_, plan_->data_start, above);
    line_ += std::ranges::count(above, plan_->dialect.line_end);
    input_ = WithoutKnownLines(std::move(input_), above, known);
  }

  std::unique_ptr<Block> Next(size_t bytes) override {
    std::string text = NextText(bytes);
    if (text.empty()) return nullptr;
    const int64_t line = line_;
    line_ += CountOf(text, plan_->dialect.line_end);
    Footer footer = more_ ? Footer{} : FooterOf(text);
    return std::make_unique<CsvBlock>(plan_, std::move(text), line, std::move(footer));
  }

 private:
  std::string NextText(size_t bytes) {
    std::string text = std::move(rest_);
    size_t cut = 0;
    for (; more_ && cut == 0; bytes = text.size()) {
      more_ = ReadMore(*input_, bytes, text);
      if (more_) cut = StartOfTail(text);
    }
    if (!more_) cut = text.size();
    rest_ = text.substr(cut);
    text.resize(cut);
    return text;
  }

  size_t StartOfTail(std::string_view text) const {
    return text.size() <= kTailBytes ? 0 : EndOfRecords(text.substr(0, text.size() - kTailBytes));
  }

  Footer FooterOf(std::string_view text) const {
    const size_t tail = StartOfTail(text);
    Footer footer =
        FindFooter(text.substr(tail), plan_->dialect, plan_->settings,
                   [&](const RowVisitor& visit) { CsvBlockReader(plan_, {}).Visit(visit); });
    if (footer.total) *footer.total += tail;
    return footer;
  }

  void Visit(const RowVisitor& visit) {
    for (std::string text; !(text = NextText(kSampleBytes)).empty();) {
      CsvSplitter splitter(plan_->dialect, text, true);
      for (size_t at = 0; at < text.size(); at = splitter.end() + 1) {
        if (splitter.Split(at) == Outcome::kRecord && !splitter.blank()) visit(splitter.fields());
      }
    }
  }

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

CsvLayout Sniff(const TextSource& source, const ReadSettings& settings, bool spreadsheet) {
  constexpr int64_t kSampleLines = 4;
  const std::unique_ptr<Input> input = source.open();
  std::string sample;
  bool more = ReadMore(*input, kSampleBytes, sample);
  const int64_t lines = kSampleLines + settings.skip.value_or(0);
  while (more && sample.size() <= kMaxLineBytes &&
         std::max(CountOf(sample, '\n'), CountOf(sample, '\r')) < lines) {
    more = ReadMore(*input, sample.size() / 2, sample);
  }
  return SniffCsv(sample, !more, settings, spreadsheet);
}

RecordFile Open(TextSource source, const ReadSettings& settings, bool spreadsheet) {
  CsvLayout layout = Sniff(source, settings, spreadsheet);
  if (layout.wrapped) {
    source.open = [open = source.open] { return Unwrapped(open()); };
    layout = Sniff(source, settings, spreadsheet);
    layout.notices.emplace_back("each line is in quotes as a whole, and was read without them");
  }
  const auto plan = std::make_shared<const CsvPlan>(
      CsvPlan{std::move(layout), std::move(source), settings, spreadsheet});
  return {.format = spreadsheet ? "xlsx" : "csv",
          .delimiter = plan->dialect.delimiter,
          .names = plan->names,
          .notices = plan->notices,
          .open = [plan] { return std::make_unique<CsvBlockReader>(plan, plan->source.known); }};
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
