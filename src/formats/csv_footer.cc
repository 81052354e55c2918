#include "formats/csv_footer.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <deque>
#include <span>

#include "base/text.h"
#include "formats/reading.h"

namespace cupel::bronze {
namespace {

constexpr size_t kMostNotes = 10;
constexpr size_t kRowsToCompare = 30;
constexpr std::array<char, 2> kMarks = {'.', ','};

// A number under each decimal mark.
struct Figure {
  std::array<std::optional<double>, 2> values;
  int scale = 0;

  bool present() const { return values[0] || values[1]; }
  double magnitude() const { return std::abs(values[0].value_or(values[1].value_or(0))); }
};

struct Row {
  size_t start = 0;
  std::vector<Figure> figures;  // One for each field, as is the next.
  std::vector<bool> filled;
  std::vector<std::string> words;  // Its cells that are text, in lower case.

  size_t numbers() const { return std::ranges::count_if(figures, &Figure::present); }
  size_t cells() const { return std::ranges::count(filled, true); }
};

Row RowOf(const std::vector<CsvField>& fields, const CellReader& reader) {
  Row row;
  Reading reading;
  for (const CsvField& field : fields) {
    reader.Read(Cell::Of(field.text, Cell::Form::kUntyped), reading);
    row.filled.push_back(reading.kind != Reading::Kind::kNull);
    if (reading.kind == Reading::Kind::kText) row.words.push_back(Lower(Trim(field.text)));
    Figure& figure = row.figures.emplace_back();
    for (size_t mark = 0; mark < kMarks.size(); ++mark) {
      const Number* number = reading.NumberWith(kMarks.at(mark));
      if (number == nullptr) continue;
      figure.values.at(mark) = AsDouble(*number);
      figure.scale = std::max(figure.scale, number->scale);
    }
  }
  return row;
}

bool IsTotalWord(std::string_view word) {
  if (word.ends_with(':')) word.remove_suffix(1);
  return HasName({"total", "totals", "grand total", "sum", "subtotal", "overall", "summe", "gesamt",
                  "totaal", "totale", "totalt", "total général", "razem", "итого", "合计", "合計"},
                 Trim(word));
}

// As "Total" or "Total 2025" or "Q1 total".
bool MentionsTotal(const std::string& text) {
  return IsTotalWord(text) || std::ranges::any_of(Split(text, ' '), IsTotalWord);
}

// The sum of a column's rows above the last.
struct Sum {
  std::array<long double, 2> totals = {};
  int64_t count = 0;
  std::array<double, 2> first = {};

  void Add(const Figure& figure) {
    if (!figure.present()) return;
    if (count < 2) first.at(count) = figure.magnitude();
    ++count;
    for (size_t mark = 0; mark < kMarks.size(); ++mark)
      totals.at(mark) += figure.values.at(mark).value_or(0);
  }

  // A total of rounded values is off by a little. `times` is 2 where subtotals were added in too.
  bool Equals(const Figure& figure, int times) const {
    const double unit = figure.scale > 0 ? std::pow(10.0, -figure.scale) : 0;
    const double slack =
        std::min(unit * static_cast<double>(count) / 2, figure.magnitude() / 1000) +
        (figure.magnitude() * 1e-12);
    for (size_t mark = 0; mark < kMarks.size(); ++mark) {
      const std::optional<double>& value = figure.values.at(mark);
      if (value && std::abs(totals.at(mark) - (*value * times)) <= slack * times) return true;
    }
    return false;
  }

  // 1, 2, 3 is how rows are numbered, though 3 is a sum.
  bool IsEvidence() const { return count > 2 || (count == 2 && first[1] != 2 * first[0]); }
};

class Candidate {
 public:
  // `below` is the number of rows after it.
  Candidate(const Row& row, std::span<const Row> above, size_t below, size_t width)
      : row_(row), above_(above), below_(below), width_(width) {}

  bool IsNamedTotal() const { return !row_.words.empty() && IsTotalWord(row_.words[0]); }
  // A label with gaps beside it needs no proof.
  bool IsPlainlyTotal() const {
    return IsNamedTotal() && row_.words.size() == 1 && row_.cells() < width_;
  }
  bool IsWorthSumming() const { return IsLabelled() || LacksItsName() || Outweighs(); }

  bool IsSumOfTheRest(const RowPass& pass, const CellReader& reader) const {
    const std::vector<Sum> sums = SumsAbove(pass, reader);
    size_t equal = 0;
    size_t evident = 0;
    for (size_t i = 0; i < sums.size(); ++i) {
      const Figure& figure = row_.figures[i];
      if (!sums[i].Equals(figure, 1) && !(IsLabelled() && sums[i].Equals(figure, 2))) continue;
      if (figure.magnitude() > 0 && (IsNamedTotal() || (IsLabelled() && sums[i].count > 1)))
        return true;
      ++equal;
      evident += static_cast<size_t>(figure.magnitude() > 0 && sums[i].IsEvidence());
    }
    if (LacksItsName()) return evident > 0 && equal * 2 >= row_.numbers();
    return evident > 1 && equal == row_.numbers();
  }

 private:
  bool IsLabelled() const { return std::ranges::any_of(row_.words, MentionsTotal); }

  // Whether it has only numbers, and a gap where each row above it starts.
  bool LacksItsName() const {
    const auto start = [](const Row& row) {
      return std::ranges::find(row.filled, true) - row.filled.begin();
    };
    return above_.size() > 1 && row_.numbers() == row_.cells() &&
           std::ranges::all_of(above_, [&](const Row& row) { return start(row) < start(row_); });
  }

  // Whether each of its numbers is as large as those above it together.
  bool Outweighs() const {
    if (above_.size() < 3 || row_.numbers() < 2) return false;
    for (size_t i = 0; i < row_.figures.size(); ++i) {
      double sum = 0;
      for (const Row& row : above_) sum += i < row.figures.size() ? row.figures[i].magnitude() : 0;
      if (row_.figures[i].present() && row_.figures[i].magnitude() < sum * 0.99) return false;
    }
    return true;
  }

  std::vector<Sum> SumsAbove(const RowPass& pass, const CellReader& reader) const {
    std::vector<Sum> sums(row_.figures.size());
    std::deque<Row> last;
    pass([&](const std::vector<CsvField>& fields) {
      last.push_back(RowOf(fields, reader));
      if (last.size() <= below_ + 1) return;
      const std::vector<Figure>& figures = last.front().figures;
      for (size_t i = 0; i < std::min(sums.size(), figures.size()); ++i) sums[i].Add(figures[i]);
      last.pop_front();
    });
    return sums;
  }

  const Row& row_;
  std::span<const Row> above_;
  size_t below_;
  size_t width_;
};

std::vector<Row> LastRows(std::string_view tail, const CsvDialect& dialect,
                          const CellReader& reader) {
  CsvSplitter splitter(dialect, tail, true);
  std::vector<size_t> starts;
  for (size_t at = 0; at < tail.size(); at = splitter.end() + 1) {
    if (splitter.Split(at) == CsvSplitter::Outcome::kRecord && !splitter.blank())
      starts.push_back(at);
  }
  std::vector<Row> rows;
  for (const size_t start : std::span(starts).last(std::min(starts.size(), kRowsToCompare))) {
    splitter.Split(start);
    rows.emplace_back(RowOf(splitter.fields(), reader)).start = start;
  }
  return rows;
}

// As "Source: the annual report", or "Exported,2026-01-31".
bool IsNote(const Row& row) { return row.numbers() == 0 && row.cells() <= 2; }

}  // namespace

Footer FindFooter(std::string_view tail, const CsvDialect& dialect, const ReadSettings& settings,
                  const RowPass& pass) {
  if (settings.total_row == false || dialect.width < 2) return {};
  const CellReader reader(settings);
  const std::vector<Row> rows = LastRows(tail, dialect, reader);
  size_t notes = 0;
  while (notes < std::min(rows.size(), kMostNotes) && IsNote(rows[rows.size() - notes - 1]))
    ++notes;
  if (notes == rows.size()) return {};
  const size_t place = rows.size() - notes - 1;
  const Row& row = rows[place];
  if (row.numbers() == 0) return {};
  if (settings.total_row) return {row.start};
  const Candidate candidate(row, std::span(rows).first(place), notes, dialect.width);
  if (candidate.IsPlainlyTotal() ||
      (candidate.IsWorthSumming() && candidate.IsSumOfTheRest(pass, reader))) {
    return {row.start,
            "its last row is taken for a total; `total_row: false` under `read:` overrules that"};
  }
  if (!candidate.IsNamedTotal()) return {};
  return {.notice =
              fmt::format("its last row says \"{}\", but is no sum of the others, and is kept "
                          "as data; `total_row: true` under `read:` overrules that",
                          row.words[0])};
}

}  // namespace cupel::bronze
