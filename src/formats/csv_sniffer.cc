#include "formats/csv_sniffer.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/error.h"
#include "base/text.h"
#include "formats/csv_header.h"
#include "formats/encoding.h"
#include "formats/one_column.h"

namespace cupel::bronze {
namespace {

constexpr size_t kSampleRows = 200;

// The first records under one dialect.
struct Trial {
  CsvDialect dialect;
  std::vector<SampleRow> rows;  // Those that are not blank.
  size_t bad = 0;
  bool starts_bad = false;
  bool too_wide = false;  // The first line is.
  size_t width = 0;       // The most common.
  size_t agreeing = 0;    // Rows of that width.
};

SampleRow RowOf(const CsvSplitter& splitter, size_t start) {
  SampleRow row{.start = start, .end = splitter.end()};
  for (const CsvField& field : splitter.fields()) {
    row.cells.push_back(field.escaped ? splitter.Unescape(field.text) : std::string(field.text));
    if (row.cells.size() > 1) row.spaced += static_cast<size_t>(field.text.starts_with(' '));
    row.quoted += static_cast<size_t>(field.quoted);
  }
  return row;
}

void FindWidth(Trial& trial) {
  std::map<size_t, size_t> counts;
  for (const SampleRow& row : trial.rows) ++counts[row.cells.size()];
  for (const auto& [width, count] : counts) {
    if (count < trial.agreeing || (width == 1 && counts.size() > 1)) continue;
    trial.width = width;
    trial.agreeing = count;
  }
}

Trial Try(const CsvDialect& dialect, std::string_view sample, size_t at, bool whole) {
  Trial trial{dialect};
  CsvSplitter splitter(dialect, sample, whole);
  while (at < sample.size() && trial.rows.size() + trial.bad < kSampleRows) {
    const CsvSplitter::Outcome outcome = splitter.Split(at);
    trial.starts_bad |= trial.rows.empty() && outcome != CsvSplitter::Outcome::kRecord;
    if (outcome == CsvSplitter::Outcome::kIncomplete) {
      // A stray quote: the rest of the sample still has something to show.
      at = FindLineEnd(sample, at) + 1;
      ++trial.bad;
      continue;
    }
    if (outcome == CsvSplitter::Outcome::kBad) {
      trial.too_wide |= trial.rows.empty() && splitter.fields().size() > kMaxColumns;
      ++trial.bad;
    } else if (!splitter.blank()) {
      trial.rows.push_back(RowOf(splitter, at));
    } else if (!trial.rows.empty()) {
      trial.rows.back().before_gap = true;
    }
    at = splitter.end();
    while (at < sample.size() && sample[at] == '\r' && dialect.line_end == '\n') {
      if (sample.substr(at + 1, 2).find('\n') == std::string_view::npos) break;
      ++at;
    }
    ++at;
  }
  FindWidth(trial);
  return trial;
}

// Whether the delimiter is one, and not just a character in some values of a single column.
bool Splits(const Trial& trial) {
  if (trial.width < 2) return false;
  const SampleRow& first = trial.rows.front();
  if (first.cells.size() > 1) return true;
  const auto last = trial.rows.end();
  const auto table = std::find_if(trial.rows.begin(), last, [&](const SampleRow& row) {
    return row.cells.size() == trial.width;
  });
  const auto single =
      std::count_if(table, last, [](const auto& row) { return row.cells.size() == 1; });
  if (static_cast<size_t>(single) >= trial.agreeing) return false;
  const bool prose = table->spaced + 1 == table->cells.size();  // Smith, John
  return std::prev(table)->before_gap || !prose || trial.width > 3;
}

Trial ChooseDelimiter(CsvDialect dialect, std::string_view sample, size_t at, bool whole) {
  dialect.delimiter.clear();
  Trial best = Try(dialect, sample, at, whole);
  best.agreeing = 0;
  // A comma comes last, since it is also in numbers and in prose.
  for (const char* delimiter : {"\t", ";", "|", ","}) {
    dialect.delimiter = delimiter;
    Trial trial = Try(dialect, sample, at, whole);
    if (trial.too_wide) return trial;
    if (!Splits(trial)) continue;
    if (trial.agreeing > best.agreeing ||
        (trial.agreeing == best.agreeing && trial.bad < best.bad) ||
        (trial.agreeing == best.agreeing && trial.width > 2 * best.width)) {
      best = std::move(trial);
    }
  }
  return best;
}

// Tries backslashes and single quotes where the sample hints at them.
void ChooseQuoting(Trial& best, std::string_view sample, size_t at, bool whole, bool quote_is_set) {
  CsvDialect dialect = best.dialect;
  if (sample.find(std::string{'\\', dialect.quote}) != std::string_view::npos) {
    dialect.backslash = true;
    Trial trial = Try(dialect, sample, at, whole);
    if (trial.agreeing > best.agreeing) best = std::move(trial);
  }
  if (quote_is_set || !sample.substr(at).starts_with('\'')) return;
  dialect = best.dialect;
  dialect.quote = '\'';
  Trial trial = Try(dialect, sample, at, whole);
  if (trial.agreeing >= best.agreeing && !trial.rows.empty() &&
      trial.rows.front().quoted == trial.width) {
    best = std::move(trial);
  }
}

// Most writers of tabs quote nothing, so an inch mark is no quote there. That shows when every line
// is whole without quotes, and no value is properly in them.
void DoubtQuotes(Trial& best, std::string_view sample, size_t at, bool whole) {
  if (best.dialect.delimiter != "\t" || sample.find('"', at) == std::string_view::npos) return;
  CsvDialect dialect = best.dialect;
  dialect.quote = '\0';
  Trial plain = Try(dialect, sample, at, whole);
  const auto has_quoted = [&](const SampleRow& row) {
    return row.quoted > 0 && FindLineEnd(sample, row.start) >= row.end;
  };
  if (plain.agreeing == plain.rows.size() && plain.agreeing > best.agreeing &&
      std::ranges::none_of(best.rows, has_quoted)) {
    best = std::move(plain);
  }
}

// Excel's first line, sep=;
size_t TakeSeparatorLine(std::string_view sample, std::string& delimiter) {
  const size_t quotes = sample.starts_with('"') ? 1 : 0;
  if (!SameName(sample.substr(quotes, 4), "sep=") || sample.size() < quotes + 5) return 0;
  const char separator = sample[quotes + 4];
  if (IsLineEnd(separator)) return 0;
  if (delimiter.empty()) delimiter = separator;
  return FindLineEnd(sample, 0);
}

size_t AfterLines(std::string_view sample, int lines, char line_end) {
  size_t at = 0;
  for (; lines > 0 && at < sample.size(); --lines) {
    at = std::min(sample.find(line_end, at), sample.size() - 1) + 1;
  }
  return at;
}

// A header that leaves out its last names, or a file whose rows leave out their last empty fields.
void FitWidth(std::span<const SampleRow> data, bool spreadsheet, CsvLayout& layout) {
  std::map<size_t, size_t> counts;
  size_t short_rows = 0;
  for (const SampleRow& row : data) {
    ++counts[row.cells.size()];
    short_rows += static_cast<size_t>(row.cells.size() < layout.names.size());
  }
  if (spreadsheet && !counts.empty()) {
    layout.names.resize(std::max(layout.names.size(), counts.rbegin()->first));
  }
  const size_t named = layout.names.size();
  const auto last_name = std::find_if(layout.names.rbegin(), layout.names.rend(),
                                      [](const std::string& name) { return !name.empty(); });
  const auto needed = static_cast<size_t>(layout.names.rend() - last_name);
  const bool header_padded = !counts.empty() && layout.has_header &&
                             counts.rbegin()->first < named && counts.rbegin()->first >= needed;
  if (header_padded && !spreadsheet) layout.names.resize(counts.rbegin()->first);
  layout.dialect.width = layout.names.size();
  layout.dialect.ragged = spreadsheet;
  if (spreadsheet || header_padded || short_rows < 3 || short_rows * 4 < data.size()) return;
  layout.dialect.ragged = true;
  layout.notices.emplace_back(
      "many lines have fewer fields than the header; their last columns were left empty");
}

int64_t LineAt(std::string_view sample, size_t at, const CsvDialect& dialect) {
  return std::ranges::count(sample.substr(0, at), dialect.line_end) + 1;
}

// What stands above the table is in neither bronze nor the ledger, so it must be no part of one.
void RequireOnlyTitles(const Trial& trial, const HeaderChoice& header, std::string_view sample,
                       size_t at) {
  const int64_t start = LineAt(sample, trial.rows[header.row].start, trial.dialect);
  const std::string skip =
      fmt::format("set `skip: {}` under `read:` to pass over all above line {}", start - 1, start);
  if (header.data_above) {
    throw Error(
        ErrorKind::kData,
        fmt::format("line {} looks like data, but a table starts below it, on line {}",
                    LineAt(sample, trial.rows[*header.data_above].start, trial.dialect), start),
        "save each table as a file of its own, or " + skip);
  }
  if (!trial.starts_bad || trial.width < 2) return;
  CsvDialect plain = trial.dialect;
  plain.quote = '\0';
  const Trial unquoted = Try(plain, sample.substr(0, trial.rows[0].start), at, true);
  for (const SampleRow& row : unquoted.rows) {
    if (row.cells.size() < trial.width) continue;
    throw Error(
        ErrorKind::kData,
        fmt::format("the quotes of line {} do not pair up, and it may be the header",
                    LineAt(sample, row.start, plain)),
        "if they are plain text, set `quote: none` under `read:`; if it is a title, " + skip);
  }
}

void PlaceHeader(const Trial& trial, const HeaderChoice& header, std::string_view sample,
                 CsvLayout& layout) {
  const SampleRow& first = trial.rows[header.row];
  layout.has_header = header.named;
  layout.data_start = header.named ? first.end : first.start;
  layout.names.resize(header.named ? first.cells.size() : trial.width);
  if (header.named) std::ranges::transform(first.cells, layout.names.begin(), TidyName);
  if (!std::ranges::all_of(layout.names, IsUtf8)) {
    throw Error(ErrorKind::kData, "its header is neither UTF-8 nor Windows-1252",
                "save it in one encoding, and name that with `encoding:` under `read:`");
  }
  layout.dialect.padded = first.spaced > 0 && first.spaced + 1 == first.cells.size();
  if (header.row == 0 && !trial.starts_bad) return;
  layout.notices.push_back(
      fmt::format("the table starts on line {}, below a title; `skip` under `read:` overrules that",
                  LineAt(sample, first.start, trial.dialect)));
}

}  // namespace

std::string TidyName(std::string_view name) {
  std::string tidy;
  const std::string text = Utf8OrWestern(name).value_or(std::string(name));
  for (const char c : ReplaceAll(ReplaceAll(text, "\u00a0", " "), "\ufeff", "")) {
    if (static_cast<unsigned char>(c) > ' ') {
      tidy += c;
    } else if (!tidy.empty() && tidy.back() != ' ') {
      tidy += ' ';
    }
  }
  if (tidy.ends_with(' ')) tidy.pop_back();
  return tidy;
}

CsvLayout SniffCsv(std::string_view sample, bool whole, const ReadSettings& settings,
                   bool spreadsheet) {
  CsvDialect dialect{.delimiter = settings.delimiter};
  if (!settings.quote.empty()) dialect.quote = settings.quote == "none" ? '\0' : settings.quote[0];
  if (std::ranges::count(sample, '\r') > 4 * std::ranges::count(sample, '\n')) {
    dialect.line_end = '\r';
  }
  const size_t at = std::max(TakeSeparatorLine(sample, dialect.delimiter),
                             AfterLines(sample, settings.skip.value_or(0), dialect.line_end));
  if (at >= sample.size() && !whole) {
    throw Error(ErrorKind::kData, "`skip` passes over more than a title could be");
  }
  Trial trial = dialect.delimiter.empty() ? ChooseDelimiter(dialect, sample, at, whole)
                                          : Try(dialect, sample, at, whole);
  if (trial.too_wide) RefuseManyColumns();
  if (!spreadsheet) ChooseQuoting(trial, sample, at, whole, !settings.quote.empty());
  if (settings.quote.empty()) DoubtQuotes(trial, sample, at, whole);

  CsvLayout layout{.dialect = trial.dialect, .data_start = at};
  if (trial.rows.empty()) {
    if (trial.bad > 0)
      throw Error(ErrorKind::kData, "its quotes do not pair up on any line",
                  "if they are plain text, set `quote: none` under `read:`");
    return layout;
  }
  if (trial.dialect.delimiter.empty()) {
    layout.wrapped = trial.bad == 0 && AreWrappedLines(trial.rows);
    if (std::string notice = OneColumnNotice(trial.rows); !notice.empty()) {
      layout.notices.push_back(std::move(notice));
    }
  }
  const HeaderChoice header = FindHeader(trial.rows, settings);
  RequireOnlyTitles(trial, header, sample, at);
  if (header.named && trial.rows[header.row].cells.size() == 1 && dialect.delimiter.empty()) {
    layout.dialect.delimiter.clear();
  }
  PlaceHeader(trial, header, sample, layout);
  if (!header.named && !settings.header) {
    layout.notices.emplace_back(
        "its first line was taken for data, so its columns are column_1, column_2 and so on; "
        "`header: true` under `read:` overrules that");
  }
  if (header.doubtful) {
    layout.notices.emplace_back(
        "its first line was taken for a header; if it is data, set `header: false` under `read:`");
  }
  if (!layout.dialect.delimiter.empty()) {
    FitWidth(std::span(trial.rows).subspan(header.row + (header.named ? 1 : 0)), spreadsheet,
             layout);
  }
  layout.dialect.width = layout.names.size();
  return layout;
}

}  // namespace cupel::bronze
