#include "formats/xlsx_sheet.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "formats/csv_file.h"
#include "formats/limits.h"

namespace cupel::bronze {
namespace {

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

int64_t RowOf(std::string_view reference) {
  return ParseInteger(reference.substr(reference.find_last_not_of("0123456789") + 1)).value_or(0);
}

std::string Reference(size_t column, int64_t row) {
  std::string letters;
  for (++column; column > 0; column = (column - 1) / 26) {
    letters.insert(0, 1, static_cast<char>('A' + ((column - 1) % 26)));
  }
  return letters + std::to_string(row);
}

// Cells of some kind.
struct Sightings {
  int64_t count = 0;
  std::string first;
};

class SheetInput final : public Input {
 public:
  // Once the sheet has been read to its end, `notices` holds what there is to tell of it.
  SheetInput(const SheetSource& source, const std::string& part,
             std::shared_ptr<std::vector<std::string>> notices = nullptr)
      : archive_(source.path, source.settings),
        budget_(source.path, source.settings),
        workbook_(source.workbook),
        notices_(std::move(notices)) {
    archive_.Begin(part, {[this](const XmlElement& element) { Open(element); },
                          [this](std::string_view name) { Close(name); },
                          [this](std::string_view text) { AddText(text); }});
  }

  size_t Read(char* buffer, size_t size) override {
    if (taken_ == text_.size()) {
      text_.clear();
      taken_ = 0;
      while (text_.empty() && more_) more_ = archive_.Step();
      if (!more_ && notices_) *std::exchange(notices_, nullptr) = Notices();
    }
    const size_t count = text_.copy(buffer, size, taken_);
    taken_ += count;
    return count;
  }

  // Of the rows so far, those with two values or more.
  int64_t wide_rows() const { return wide_rows_; }

 private:
  struct CellState {
    size_t column = 0;
    std::string type;
    NumberFormat format;
    std::optional<std::string> value;
    bool formula = false;
  };

  void Open(const XmlElement& element) {
    if (element.name == "sheetData") in_data_ = true;
    if (element.name == "mergeCell") AddMerge(element["ref"]);
    if (!in_data_) return;
    inline_.Open(element.name);
    in_value_ = element.name == "v";
    if (in_value_) {
      cell_.value.emplace();
    } else if (element.name == "c") {
      OpenCell(element);
    } else if (element.name == "f") {
      cell_.formula = true;
    } else if (element.name == "row") {
      row_ = std::clamp(ParseInteger(element["r"]).value_or(0), row_ + 1,
                        std::max(kMaxRows, row_ + 1));
      next_column_ = 0;
      commas_ = 0;
      values_ = 0;
    }
  }

  void OpenCell(const XmlElement& element) {
    const auto style = static_cast<size_t>(ParseInteger(element["s"]).value_or(0));
    cell_ = {
        .column = element["r"].empty() ? next_column_ : ColumnOf(element["r"]),
        .type = std::string(element["t"]),
        .format = style < workbook_->styles.size() ? workbook_->styles[style] : NumberFormat{}};
    if (cell_.column < next_column_) {
      throw Error(ErrorKind::kData, fmt::format("the cells of row {} are out of order", row_));
    }
    next_column_ = cell_.column + 1;
  }

  void AddText(std::string_view text) {
    inline_.Add(text);
    if (in_value_ && cell_.value && cell_.value->append(text).size() > kMaxLineBytes) {
      RefuseLongLine();
    }
  }

  void Close(std::string_view name) {
    inline_.Close(name);
    in_value_ = false;
    if (name == "sheetData") in_data_ = false;
    if (name != "c" || !in_data_) return;
    const std::string field = Field();
    if (cell_.formula) AddFormula(field);
    if (field.empty()) return;
    if (cell_.column >= kMaxColumns) RefuseManyColumns();
    const size_t before = text_.size();
    text_.append(row_ - written_row_, '\n').append(cell_.column - commas_, ',').append(field);
    budget_.Spend(text_.size() - before);
    written_row_ = row_;
    commas_ = cell_.column;
    if (++values_ == 2 && ++wide_rows_ == 1) first_wide_row_ = row_;
  }

  // The cell's type says whether its content is in <v> or in <is> (ECMA-376, 18.18.11).
  std::string Field() {
    const std::string own_text = inline_.Take();
    const std::string stored = cell_.value.value_or("");
    if (stored.empty() || (cell_.type == "inlineStr" && !own_text.empty())) return Quoted(own_text);
    if (cell_.type == "str" || cell_.type == "inlineStr") return Quoted(UnescapeXlsx(stored));
    const std::string_view token = Trim(stored);
    if (token.empty()) return {};
    if (cell_.type == "s") return Quoted(workbook_->SharedString(ParseInteger(token).value_or(-1)));
    if (cell_.type == "b") return HasName({"0", "false"}, token) ? "false" : "true";
    if (cell_.type == "d") return Quoted(IsoDateText(token, cell_.format));
    if (cell_.type.empty() || cell_.type == "n") {
      std::string number = NumberText(token, cell_.format, workbook_->epoch);
      if (!number.empty()) return number;
    }
    return Quoted(token);
  }

  static std::string Quoted(std::string_view text) {
    return text.empty() ? "" : '"' + ReplaceAll(text, "\"", "\"\"") + '"';
  }

  void AddFormula(const std::string& field) {
    // An empty text is a result.
    const bool saved = !field.empty() || (cell_.type == "str" && cell_.value);
    Sightings& kind = !saved ? unsaved_ : cell_.value == "0" ? zeros_ : results_;
    if (kind.count++ == 0) kind.first = Reference(cell_.column, row_);
  }

  // Those in titles and headers lose no value.
  void AddMerge(std::string_view range) {
    const int64_t top = RowOf(range.substr(0, range.find(':')));
    if (top <= first_wide_row_ || RowOf(range) <= top) return;
    if (merges_.count++ == 0) merges_.first = range;
  }

  std::vector<std::string> Notices() const {
    constexpr std::string_view kSave = "open the workbook in Excel or LibreOffice and save it";
    std::vector<std::string> notices;
    if (unsaved_.count > 0) {
      notices.push_back(fmt::format("{} with no saved result, first in {}, read as NULL; {}",
                                    Counted(unsaved_.count, "formula"), unsaved_.first, kSave));
    }
    // XlsxWriter saves 0 for each formula, and asks to have them calculated.
    if (workbook_->needs_calculation && zeros_.count > 0 && results_.count == 0) {
      notices.push_back(fmt::format(
          "every formula, first in {}, has the result 0 and may never have been calculated; {}",
          zeros_.first, kSave));
    }
    if (merges_.count > 0) {
      notices.push_back(fmt::format(
          "cells are merged down over several rows in {}, first {}; only the top row of each has "
          "the value, and the others are NULL",
          Counted(merges_.count, "place"), merges_.first));
    }
    return notices;
  }

  XlsxArchive archive_;
  UnpackBudget budget_;  // For the text, in which shared strings repeat.
  std::shared_ptr<const Workbook> workbook_;
  std::shared_ptr<std::vector<std::string>> notices_;
  bool more_ = true;
  std::string text_;
  size_t taken_ = 0;
  bool in_data_ = false;
  bool in_value_ = false;
  int64_t row_ = 0;
  int64_t written_row_ = 1;
  size_t commas_ = 0;  // Written in this row.
  size_t values_ = 0;
  int64_t wide_rows_ = 0;
  int64_t first_wide_row_ = 0;
  size_t next_column_ = 0;
  CellState cell_;
  XlsxText inline_;
  Sightings unsaved_;
  Sightings zeros_;
  Sightings results_;
  Sightings merges_;
};

}  // namespace

SheetContent GlanceAtSheet(const SheetSource& source, const Workbook::Sheet& sheet) {
  SheetInput input(source, sheet.part);
  std::string start;
  ReadMore(input, kGlanceBytes, start);
  if (input.wide_rows() > 1) return SheetContent::kTable;
  return start.empty() ? SheetContent::kNothing : SheetContent::kNotes;
}

RecordFile OpenSheet(const SheetSource& source, const Workbook::Sheet& sheet) {
  const auto notices = std::make_shared<std::vector<std::string>>();
  RecordFile file =
      OpenSheetText([source, part = sheet.part,
                     notices] { return std::make_unique<SheetInput>(source, part, notices); },
                    source.settings);
  file.late_notices = notices;
  return file;
}

}  // namespace cupel::bronze
