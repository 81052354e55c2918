#include "formats/csv_header.h"

#include <algorithm>
#include <map>

#include "base/text.h"
#include "formats/reading.h"

namespace cupel::bronze {
namespace {

constexpr size_t kMaxTitleRows = 50;

enum class Sort { kEmpty, kText, kNumber, kYear, kAmount, kOther };

// What sort of thing each cell holds.
struct Outline {
  std::vector<Sort> cells;
  std::vector<bool> placeholders;
  size_t filled = 0;
  size_t texts = 0;
  size_t reach = 0;  // Up to the last filled cell.

  Sort at(size_t column) const { return column < cells.size() ? cells[column] : Sort::kEmpty; }
  bool only_text() const { return texts == filled; }
};

Sort SortOf(const Reading& reading) {
  switch (reading.kind) {
    case Reading::Kind::kNull:
      return Sort::kEmpty;
    case Reading::Kind::kAmount:
      return Sort::kAmount;
    case Reading::Kind::kText:
    case Reading::Kind::kPlaceholder:
    case Reading::Kind::kNotFinite:
      return Sort::kText;
    case Reading::Kind::kNumber: {
      const Number& number = reading.number;
      const bool year = !number.fraction && number.unscaled >= 1900 && number.unscaled <= 2100;
      return year ? Sort::kYear : Sort::kNumber;
    }
    case Reading::Kind::kMarkedNumber:
      return Sort::kNumber;
    default:
      return Sort::kOther;
  }
}

Outline OutlineOf(const CellReader& reader, const SampleRow& row) {
  Outline outline;
  for (const std::string& cell : row.cells) {
    Reading reading;
    reader.Read(Cell::Of(cell, Cell::Form::kUntyped), reading);
    outline.placeholders.push_back(reading.kind == Reading::Kind::kPlaceholder);
    const Sort sort = outline.cells.emplace_back(SortOf(reading));
    if (sort == Sort::kEmpty) continue;
    ++outline.filled;
    outline.texts += static_cast<size_t>(sort == Sort::kText);
    outline.reach = outline.cells.size();
  }
  return outline;
}

// What the values of a column of codes or addresses have in common: SKU-# for SKU-104. Empty for
// plain words.
std::string PatternOf(std::string_view text) {
  if (text.find("://") != std::string_view::npos) return "://";
  if (const size_t at = text.find('@'); at > 0 && text.find('.', at) != std::string_view::npos)
    return "@";
  std::string pattern;
  for (const char c : text) {
    const bool digit = c >= '0' && c <= '9';
    if (!digit || !pattern.ends_with('#')) pattern += digit ? '#' : c;
  }
  return pattern == text ? "" : pattern;
}

class HeaderSearch {
 public:
  HeaderSearch(std::span<const SampleRow> rows, const ReadSettings& settings) : rows_(rows) {
    const CellReader reader(settings);
    for (const SampleRow& row : rows) outlines_.push_back(OutlineOf(reader, row));
  }

  size_t FirstOfTable() const {
    size_t row = 0;
    // Each step passes over rows that a later one beats as a header.
    for (size_t next = 1; next < std::min(rows_.size(), kMaxTitleRows); ++next) {
      if (Beats(next, row)) {
        row = next;
      } else if (outlines_[next].filled > outlines_[row].filled && LooksLikeData(next)) {
        break;
      }
    }
    return row;
  }

  // Its cells are like the numbers, dates and codes below them, and there are such.
  bool LooksLikeData(size_t row) const {
    if (row + 1 == rows_.size()) {
      const auto is_value = [&](Sort sort) {
        return sort > Sort::kText && (row > 0 || sort != Sort::kYear);
      };
      return std::ranges::any_of(outlines_[row].cells, is_value);
    }
    const Likeness likeness = LikenessOf(row);
    return likeness.alike > 0 && likeness.unlike == 0;
  }

  bool MightBeData(size_t row) const {
    if (row + 1 == rows_.size()) return row == 0;
    const Likeness likeness = LikenessOf(row);
    return likeness.alike > likeness.unlike;
  }

  // The first of the rows above `table` that form a table of their own, or would fit in that one.
  std::optional<size_t> DataAbove(size_t table) const {
    size_t run = 0;
    for (size_t row = 0; row < table; ++row) {
      const Outline& outline = outlines_[row];
      const bool labelled = Trim(rows_[row].cells[0]).ends_with(':');
      run = labelled ? 0 : (row > 0 && outline.cells == outlines_[row - 1].cells ? run + 1 : 1);
      if (run >= RunThatIsData(outline)) return row + 1 - run;
      if (outline.filled > 2 && !outline.only_text() && table + 1 < rows_.size() &&
          outline.cells == outlines_[table + 1].cells) {
        return row;
      }
    }
    return std::nullopt;
  }

 private:
  struct Likeness {
    size_t alike = 0;
    size_t unlike = 0;
  };

  // Statements have pairs such as "Account,1234" above their table, and reports lines of prose.
  static size_t RunThatIsData(const Outline& outline) {
    if (outline.filled > 2) return outline.only_text() ? 4 : 2;
    if (outline.filled == 2) return outline.only_text() ? 12 : 6;
    return outline.only_text() ? SIZE_MAX : 4;
  }

  Likeness LikenessOf(size_t row) const {
    const Outline& outline = outlines_[row];
    Likeness likeness;
    for (size_t column = 0; column < outline.cells.size(); ++column) {
      const Sort own = outline.cells[column];
      const Sort below = SortBelow(row, column);
      if (own == Sort::kEmpty || below == Sort::kEmpty || outline.placeholders[column]) continue;
      if (below == Sort::kText) {
        likeness.alike += static_cast<size_t>(own == Sort::kText && IsLikeTextBelow(row, column));
        continue;
      }
      const bool same = own == below || (own == Sort::kNumber && below == Sort::kYear);
      ++(same ? likeness.alike : likeness.unlike);
    }
    return likeness;
  }

  // Whether nearly all of the values below a cell have its pattern.
  bool IsLikeTextBelow(size_t row, size_t column) const {
    const std::string pattern = PatternOf(rows_[row].cells[column]);
    if (pattern.empty()) return false;
    const auto alike = std::ranges::count_if(rows_.subspan(row + 1), [&](const SampleRow& below) {
      return column < below.cells.size() && PatternOf(below.cells[column]) == pattern;
    });
    return static_cast<size_t>(alike) * 5 >= (rows_.size() - row - 1) * 4;
  }

  // That of most of the values below a cell.
  Sort SortBelow(size_t row, size_t column) const {
    std::map<Sort, size_t> counts;
    for (size_t below = row + 1; below < rows_.size(); ++below) {
      ++counts[outlines_[below].at(column)];
    }
    counts[Sort::kEmpty] = 0;
    if (counts[Sort::kNumber] > 0) counts[Sort::kNumber] += std::exchange(counts[Sort::kYear], 0);
    return std::ranges::max_element(counts, {}, [](const auto& entry) { return entry.second; })
        ->first;
  }

  bool Beats(size_t later, size_t row) const {
    const Outline& title = outlines_[row];
    const Outline& header = outlines_[later];
    if (header.filled <= title.filled) {
      // Details such as "Exported:,2026-01-31" above a table that is no wider.
      const bool detail = title.filled == 2 && Trim(rows_[row].cells[0]).ends_with(':');
      return detail && header.only_text() && header.filled > 1 && !LooksLikeData(later);
    }
    if (header.texts == 0 || LooksLikeData(later)) return false;
    const bool parted = rows_[later - 1].before_gap;
    if (title.filled == 1 && (parted || header.filled > 2 || rows_[row].cells.size() == 1)) {
      return header.only_text() || NamesTypedColumn(later) || parted;
    }
    const bool narrower = rows_[row].cells.size() < rows_[later].cells.size();
    if (!header.only_text()) return parted && title.filled * 2 <= header.filled;
    if (parted && (narrower || title.reach < header.reach)) return true;
    if (NamesTypedColumn(later)) {
      return !NamesEveryTypedColumn(row, later) || title.filled * 2 <= header.filled;
    }
    return title.filled * 3 <= header.filled && later + 1 < rows_.size();
  }

  bool IsTypedBelow(size_t row, size_t column) const {
    return SortBelow(row, column) > Sort::kText;
  }

  bool NamesTypedColumn(size_t row) const {
    for (size_t column = 0; column < outlines_[row].reach; ++column) {
      if (outlines_[row].at(column) == Sort::kText && IsTypedBelow(row, column)) return true;
    }
    return false;
  }

  bool NamesEveryTypedColumn(size_t row, size_t later) const {
    for (size_t column = 0; column < outlines_[later].reach; ++column) {
      if (outlines_[row].at(column) != Sort::kText && IsTypedBelow(later, column)) return false;
    }
    return outlines_[row].only_text();
  }

  std::span<const SampleRow> rows_;
  std::vector<Outline> outlines_;
};

}  // namespace

HeaderChoice FindHeader(std::span<const SampleRow> rows, const ReadSettings& settings) {
  if (settings.header && (settings.skip || !*settings.header)) return {0, *settings.header};
  const HeaderSearch search(rows, settings);
  const size_t row = settings.skip ? 0 : search.FirstOfTable();
  const bool named = settings.header.has_value() || !search.LooksLikeData(row);
  return {.row = row,
          .named = named,
          .doubtful = named && !settings.header && search.MightBeData(row),
          .data_above = search.DataAbove(row)};
}

}  // namespace cupel::bronze
