#include "formats/csv_header.h"

#include <algorithm>
#include <map>

#include "base/text.h"
#include "formats/reading.h"

namespace cupel::bronze {
namespace {

constexpr size_t kMaxTitleRows = 50;

enum class Sort { kEmpty, kText, kNumber, kYear, kOther };

// What sort of thing each cell holds.
struct Outline {
  std::vector<Sort> cells;
  size_t filled = 0;
  size_t texts = 0;
  size_t reach = 0;  // Up to the last filled cell.

  Sort at(size_t column) const { return column < cells.size() ? cells[column] : Sort::kEmpty; }
  bool only_text() const { return texts == filled; }
};

Sort SortOf(const CellReader& reader, const std::string& text) {
  Reading reading;
  reader.Read(Cell::Of(text, Cell::Form::kUntyped), reading);
  switch (reading.kind) {
    case Reading::Kind::kNull:
      return Sort::kEmpty;
    case Reading::Kind::kText:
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
    const Sort sort = outline.cells.emplace_back(SortOf(reader, cell));
    if (sort == Sort::kEmpty) continue;
    ++outline.filled;
    outline.texts += static_cast<size_t>(sort == Sort::kText);
    outline.reach = outline.cells.size();
  }
  return outline;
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

  // Its cells are of the sorts of the numbers and dates below them, and there are such.
  bool LooksLikeData(size_t row) const {
    const Outline& outline = outlines_[row];
    if (row + 1 == rows_.size()) return row > 0 && !outline.only_text();
    size_t alike = 0;
    size_t unlike = 0;
    for (size_t column = 0; column < outline.cells.size(); ++column) {
      const Sort own = outline.cells[column];
      const Sort below = SortBelow(row, column);
      if (own == Sort::kEmpty || below == Sort::kEmpty || below == Sort::kText) continue;
      const bool same = own == below || (own == Sort::kNumber && below == Sort::kYear);
      ++(same ? alike : unlike);
    }
    return alike > 0 && unlike == 0;
  }

 private:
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
  return {row, settings.header.has_value() || !search.LooksLikeData(row)};
}

}  // namespace cupel::bronze
