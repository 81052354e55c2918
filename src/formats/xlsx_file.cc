// A sheet is written out as CSV while it is read, a line for each row, so that titles, headers and
// types are found as they are in any other table.
#include "formats/xlsx_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "base/error.h"
#include "base/text.h"
#include "formats/csv_file.h"
#include "formats/limits.h"
#include "formats/xlsx_workbook.h"

namespace cupel::bronze {
namespace {

using Kind = NumberFormat::Kind;

constexpr int64_t kMaxRows = int64_t{1} << 24;  // Sixteen times Excel's own.

constexpr size_t kGlanceBytes = 4096;

// Of "C7", from 0.
size_t ColumnOf(std::string_view reference) {
  size_t column = 0;
  for (const char c : Upper(reference.substr(0, 4))) {
    if (c >= 'A' && c <= 'Z') column = (column * 26) + (c - 'A') + 1;
  }
  return column - 1;
}

std::string TimeText(double serial, Kind kind, bool from_1904) {
  constexpr Micros kMillisecondsADay = kDay / kMillisecond;
  const Micros time = std::llround(serial * kMillisecondsADay) * kMillisecond;
  const std::string fraction =
      time % kSecond == 0 ? "" : fmt::format(".{:03}", time % kSecond / kMillisecond);
  if (kind == Kind::kTime) {
    return fmt::format("{:02}:{:02}:{:02}{}", time / kHour, time / kMinute % 60,
                       time / kSecond % 60, fraction);
  }
  // Excel counts a 29 February 1900, which there was not.
  constexpr int kFalseLeapDay = 60;
  const int64_t origin =
      from_1904 ? DayOfDate({1904, 1, 1}) : DayOfDate({1899, 12, serial < kFalseLeapDay ? 31 : 30});
  if (kind == Kind::kDate && time % kDay == 0) return FormatDate(origin + (time / kDay));
  const std::string text = FormatTimestamp((origin * kDay) + time);
  return text.substr(0, text.find('.')) + fraction;
}

std::string NumberText(const std::string& stored, NumberFormat format, bool from_1904) {
  constexpr double kLastSerial = 2958466;  // The year 10000.
  double value = 0;
  const char* end = stored.data() + stored.size();
  if (std::from_chars(stored.data(), end, value).ptr != end) return {};
  const bool whole = stored.find_first_not_of("0123456789") == std::string::npos;
  if (format.kind == Kind::kCode && whole && stored.size() < format.width) {
    return fmt::format("\"{:0>{}}\"", stored, format.width);
  }
  if (format.kind != Kind::kCode && format.kind != Kind::kNumber && value >= 0 &&
      value < kLastSerial) {
    return TimeText(value, format.kind, from_1904);
  }
  // 19.99 is stored as 19.989999999999998.
  return whole ? stored : fmt::format("{}", value);
}

class SheetInput final : public Input {
 public:
  SheetInput(const std::string& path, const ReadSettings& settings,
             std::shared_ptr<const Workbook> workbook, const std::string& part)
      : archive_(path, settings), budget_(path, settings), workbook_(std::move(workbook)) {
    archive_.Begin(part, {[this](const XmlElement& element) { Open(element); },
                          [this](std::string_view name) { Close(name); },
                          [this](std::string_view text) { value_.Add(text); }});
  }

  size_t Read(char* buffer, size_t size) override {
    if (taken_ == text_.size()) {
      text_.clear();
      taken_ = 0;
      while (text_.empty() && more_) more_ = archive_.Step();
    }
    const size_t count = text_.copy(buffer, size, taken_);
    taken_ += count;
    return count;
  }

  // Of the rows so far, those with two values or more.
  int64_t wide_rows() const { return wide_rows_; }

 private:
  void Open(const XmlElement& element) {
    value_.Open(element.name);
    if (element.name == "row") {
      row_ = std::clamp(ParseInteger(element["r"]).value_or(0), row_ + 1,
                        std::max(kMaxRows, row_ + 1));
      next_column_ = 0;
      commas_ = 0;
      values_ = 0;
    } else if (element.name == "c") {
      column_ = element["r"].empty() ? next_column_ : ColumnOf(element["r"]);
      if (column_ < next_column_) {
        throw Error(ErrorKind::kData, fmt::format("the cells of row {} are out of order", row_));
      }
      next_column_ = column_ + 1;
      type_ = element["t"];
      const auto style = static_cast<size_t>(ParseInteger(element["s"]).value_or(0));
      format_ = style < workbook_->styles.size() ? workbook_->styles[style] : NumberFormat{};
    }
  }

  void Close(std::string_view name) {
    value_.Close(name);
    if (name != "c") return;
    const std::string field = FieldOf(value_.Take());
    if (field.empty()) return;
    if (column_ >= kMaxColumns) RefuseManyColumns();
    const size_t before = text_.size();
    text_.append(row_ - written_row_, '\n').append(column_ - commas_, ',').append(field);
    budget_.Spend(text_.size() - before);
    written_row_ = row_;
    commas_ = column_;
    if (++values_ == 2) ++wide_rows_;
  }

  std::string FieldOf(const std::string& stored) const {
    if (stored.empty()) return {};
    if (type_ == "b") return stored == "0" ? "false" : "true";
    if (type_.empty() || type_ == "n") {
      std::string number = NumberText(stored, format_, workbook_->from_1904);
      if (!number.empty()) return number;
    }
    const std::string_view text =
        type_ == "s" ? workbook_->SharedString(ParseInteger(stored).value_or(-1)) : stored;
    return text.empty() ? "" : '"' + ReplaceAll(text, "\"", "\"\"") + '"';
  }

  XlsxArchive archive_;
  UnpackBudget budget_;  // For the text, in which shared strings repeat.
  std::shared_ptr<const Workbook> workbook_;
  bool more_ = true;
  std::string text_;
  size_t taken_ = 0;
  int64_t row_ = 0;
  int64_t written_row_ = 1;
  size_t commas_ = 0;  // Written in this row.
  size_t values_ = 0;
  int64_t wide_rows_ = 0;
  size_t column_ = 0;
  size_t next_column_ = 0;
  std::string type_;
  NumberFormat format_;
  XlsxText value_;
};

}  // namespace

RecordFile OpenXlsx(const std::string& path, const ReadSettings& settings,
                    std::shared_ptr<void> owner) {
  XlsxArchive archive(path, settings);
  const auto workbook = std::make_shared<const Workbook>(ReadWorkbook(archive));
  std::vector<std::string> names;
  std::vector<const Workbook::Sheet*> choices;
  const Workbook::Sheet* table = nullptr;  // The first that is more than a cover or a note.
  for (const Workbook::Sheet& sheet : workbook->sheets) {
    names.push_back(sheet.name);
    if (!settings.sheet.empty()) {
      if (SameName(Trim(sheet.name), Trim(settings.sheet))) choices.push_back(&sheet);
    } else if (!sheet.hidden) {
      SheetInput input(path, settings, workbook, sheet.part);
      std::string start;
      ReadMore(input, kGlanceBytes, start);
      if (!start.empty()) choices.push_back(&sheet);
      if (table == nullptr && input.wide_rows() > 1) table = &sheet;
    }
  }
  if (choices.empty() && !settings.sheet.empty()) {
    throw Error(ErrorKind::kData, fmt::format("it has no sheet \"{}\"", settings.sheet),
                "set `sheet` under `read:` to one of " + Join(names, ", "));
  }
  if (table == nullptr) table = choices.empty() ? &workbook->sheets.front() : choices.front();
  const Workbook::Sheet& sheet = *table;
  RecordFile file = OpenSheetText(
      [path, &settings, workbook, part = sheet.part, owner = std::move(owner)] {
        return std::make_unique<SheetInput>(path, settings, workbook, part);
      },
      settings);
  if (choices.size() > 1) {
    file.notices.push_back(
        fmt::format("of its sheets ({}) only \"{}\" was read; `sheet` under `read:` picks another",
                    Join(names, ", "), sheet.name));
  }
  return file;
}

}  // namespace cupel::bronze
