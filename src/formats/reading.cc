#include "formats/reading.h"

#include <algorithm>

#include "base/text.h"

namespace cupel::bronze {
namespace {

using Kind = Reading::Kind;

constexpr size_t kLongestValue = 80;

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
  if (ParseMoment(text, year_first_, reading.moment)) return Kind::kMoment;
  if (const Kind kind = ReadNumber(text, cell.form, reading); kind != Kind::kText) return kind;

  reading.boolean = SameName(text, "true");
  if (reading.boolean || SameName(text, "false")) return Kind::kBoolean;
  if (SameName(text, "null") || text == "\\N") return Kind::kNull;
  const std::optional<double> not_finite = ParseNotFinite(text);
  reading.not_finite = not_finite.value_or(0);
  return not_finite ? Kind::kNotFinite : Kind::kText;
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
