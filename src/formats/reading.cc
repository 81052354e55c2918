#include "formats/reading.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace cupel::bronze {
namespace {

using Kind = Reading::Kind;

constexpr size_t kLongestValue = 80;

constexpr std::string_view kPerCent = "%";
constexpr std::array<std::string_view, 20> kUnits = {
    "US$", "CA$", "AU$", "NZ$", "HK$", "A$", "C$", "R$", "$",  "€",
    "£",   "¥",   "₹",   "₩",   "₽",   "₺",  "₪",  "₱",  "zł", kPerCent};
constexpr std::array<std::string_view, 26> kPlaceholders = {
    "n/a",     "na",  "n.a.", "n.a",     "n/d",     "n.d.",  "none",  "nil",   "unknown",
    "missing", "tbd", "-",    "--",      "---",     "–",     "—",     "?",     ".",
    "..",      "...", "#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?"};

bool IsPlaceholder(std::string_view text) {
  constexpr size_t kLongest = 7;
  return text.size() <= kLongest &&
         std::ranges::any_of(kPlaceholders, [&](auto word) { return SameName(word, text); });
}

char DecimalOf(const ReadSettings& settings) {
  if (!settings.decimal.empty()) return settings.decimal.front();
  if (settings.thousands == ".") return ',';
  return settings.thousands == "," ? '.' : '\0';
}

std::string_view WithoutSpaces(std::string_view text) {
  if (text.empty() || (text.front() > ' ' && text.back() > ' ')) return text;
  constexpr std::string_view kNoBreak = "\u00a0";
  text = Trim(text);
  if (text.starts_with(kNoBreak)) text.remove_prefix(kNoBreak.size());
  if (text.ends_with(kNoBreak)) text.remove_suffix(kNoBreak.size());
  return text;
}

}  // namespace

CellReader::CellReader(const ReadSettings& settings)
    : settings_(settings),
      decimal_(DecimalOf(settings)),
      year_first_(settings.date_order == "ymd"),
      plain_(settings.nulls.empty() && settings.date_format.empty() &&
             settings.timestamp_format.empty()) {}

bool CellReader::IsNamedNull(const Cell& cell) const {
  return std::ranges::find(settings_.nulls, WithoutSpaces(cell.text())) != settings_.nulls.end();
}

Kind CellReader::ReadAnyForm(const Cell& cell, Reading& reading) const {
  if (IsNull(cell)) return Kind::kNull;
  const std::string_view text = WithoutSpaces(cell.text());
  if (text.empty()) return Kind::kNull;
  if (cell.form == Cell::Form::kNested || text.size() > kLongestValue) return Kind::kText;

  for (const std::string* format : {&settings_.timestamp_format, &settings_.date_format}) {
    if (!format->empty() && ParseMomentAs(text, *format, reading.moment)) return Kind::kMoment;
  }
  reading.boolean = text == "true";
  if (reading.boolean || text == "false") return Kind::kBoolean;
  if (ParseMoment(text, year_first_, reading.moment)) return Kind::kMoment;
  if (const Kind kind = ReadNumber(text, cell.form, reading); kind != Kind::kText) return kind;

  reading.boolean = SameName(text, "true");
  if (reading.boolean || SameName(text, "false")) return Kind::kBoolean;
  if (SameName(text, "null") || text == "\\N") return Kind::kNull;
  const std::optional<double> not_finite = ParseNotFinite(text);
  reading.not_finite = not_finite.value_or(0);
  if (not_finite) return Kind::kNotFinite;
  return IsPlaceholder(text) ? Kind::kPlaceholder : ReadAmount(text, reading);
}

// The sign may stand on either side of the unit, as in -$5, $-5 and ($5). 12% is 0.12.
Kind CellReader::ReadAmount(std::string_view text, Reading& reading) const {
  const size_t first = text.find_first_of("0123456789");
  constexpr size_t kLongestLead = 8;
  if (first > kLongestLead) return Kind::kText;
  const std::string_view lead = text.substr(0, first);
  const size_t tail = text.find_last_of("0123456789") + 1;
  if (lead.empty() && tail == text.size()) return Kind::kText;
  for (const std::string_view unit : kUnits) {
    size_t at = lead.find(unit);
    if (at == std::string_view::npos) at = text.find(unit, tail);
    if (at == std::string_view::npos) continue;
    const std::string bare = std::string(WithoutSpaces(text.substr(0, at)))
                                 .append(WithoutSpaces(text.substr(at + unit.size())));
    const Kind kind = ReadNumber(bare, Cell::Form::kUntyped, reading);
    if (kind == Kind::kText) break;
    if (kind == Kind::kNumber) {
      reading.with_point = reading.with_comma = true;
      reading.comma_number = reading.number;
    }
    // Where these signs lead, commas part the thousands.
    if (kind != Kind::kNumber && reading.with_point && at < first && (unit == "$" || unit == "£")) {
      reading.with_comma = decimal_ == ',' && reading.with_comma;
    }
    if (unit == kPerCent) {
      reading.number.scale += 2;
      reading.comma_number.scale += 2;
    }
    reading.unit = unit;
    return Kind::kAmount;
  }
  return Kind::kText;
}

Kind CellReader::ReadNumber(std::string_view text, Cell::Form form, Reading& reading) const {
  const bool by_program =
      form == Cell::Form::kLiteral || (form == Cell::Form::kString && decimal_ == 0);
  const std::optional<Number> point =
      ParseNumber(text, '.', by_program ? "_" : settings_.thousands);
  if (point) reading.number = *point;
  if (form == Cell::Form::kLiteral) reading.number.code_like = false;
  if (by_program || text.find_first_of(".,") == std::string_view::npos) {
    return point ? Kind::kNumber : Kind::kText;
  }
  const std::optional<Number> comma = ParseNumber(text, ',', settings_.thousands);
  if (comma) reading.comma_number = *comma;
  reading.with_point = point.has_value();
  reading.with_comma = comma.has_value();
  return point || comma ? Kind::kMarkedNumber : Kind::kText;
}

}  // namespace cupel::bronze
