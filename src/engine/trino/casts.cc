#include "engine/trino/casts.h"

#include <fmt/format.h>

#include <map>

#include "base/quote.h"
#include "base/text.h"
#include "engine/duckdb/types.h"

namespace cupel::trino {
namespace {

// Plain digits from 0.0001 up to 1e16, and beyond them 1.5e+20. Trino itself always writes 1.5E20.
constexpr std::string_view kFloatingText =
    "CASE WHEN is_nan({0}) THEN 'nan' WHEN is_infinite({0}) THEN IF({0} > 0, 'inf', '-inf') "
    "WHEN {0} = 0 THEN IF(1 / {0} < 0, '-0.0', '0.0') "
    "WHEN abs({0}) >= {1} AND abs({0}) < 1e16 "
    R"(THEN regexp_replace(CAST(CAST({0} AS decimal(38,21)) AS varchar), '(?<=\d)0+$', '') )"
    R"(ELSE regexp_replace(regexp_replace(regexp_replace(CAST({0} AS varchar), 'E(\d)', 'E+$1'), )"
    R"('(?<=E.)(\d)$', '0$1'), '(\.0)?E', 'e') END)";

// Six digits of a second, less their trailing zeros.
constexpr std::string_view kMomentText = "rtrim(rtrim(CAST({0} AS varchar), '0'), '.')";

// `text` is what DuckDB prints for a value of this type.
Term Literal(const std::string& text, const bound::Type& type) {
  if (type.text()) return {"VARCHAR " + QuoteText(text), type, text};
  if (type.id == "BOOLEAN") return {text, type};
  if (TrinoType(type) == "integer") return {text[0] == '-' ? "(" + text + ")" : text, type, text};
  if (type.id == "BIGINT") return {"BIGINT " + QuoteText(text), type, text};
  if (type.floating()) {
    const std::string spelled = ReplaceAll(ReplaceAll(text, "inf", "Infinity"), "nan", "NaN");
    if (spelled != text) return {As(QuoteText(spelled), type), type};
    return {Upper(TrinoType(type)) + " " + QuoteText(text), type, text};
  }
  if (type.numeric()) return {As(QuoteText(text), type), type, text};
  if (text.ends_with("infinity")) throw NoTranslation("an infinite date");
  return {As(QuoteText(type.zoned() ? ReplaceAll(text, "+00", " UTC") : text), type), type};
}

// Empty when DuckDB refuses the cast, which must then fail only if a row reaches it.
std::optional<Term> CastConstant(const Term& term, const bound::Type& to, duck::Session& session) {
  const auto spelling = [](const bound::Type& type) {
    if (type.id == "ENUM") return std::string("VARCHAR");
    return type.id == "DECIMAL" ? fmt::format("DECIMAL({},{})", type.width, type.scale) : type.id;
  };
  std::string sql = fmt::format("TRY_CAST(CAST(? AS {}) AS {})", spelling(term.type), spelling(to));
  if (to.id == "BLOB") sql = "hex(" + sql + ")";
  if (to.id == "INTERVAL") sql = "epoch_us(" + sql + ")";
  const Rows rows = session.Query("SELECT " + sql + "::VARCHAR", {term.constant});
  const Rows::Cell& text = rows.cells.at(0).at(0);
  if (!text) return std::nullopt;
  if (to.id == "BLOB") return Term{"X" + QuoteText(*text), to};
  if (to.id == "INTERVAL") return Term{"BIGINT " + QuoteText(*text), to};
  return Literal(*text, to);
}

// Trino holds these in a wider type, so their range is checked by hand.
std::string InRange(const std::string& sql, const bound::Type& type) {
  static const std::map<std::string, std::string> kRanges = {
      {"TINYINT", "-128 AND 127"},      {"SMALLINT", "-32768 AND 32767"},
      {"UTINYINT", "0 AND 255"},        {"USMALLINT", "0 AND 65535"},
      {"UINTEGER", "0 AND 4294967295"}, {"UBIGINT", "0 AND DECIMAL '18446744073709551615'"}};
  const auto range = kRanges.find(type.id);
  if (range == kRanges.end()) return sql;
  // A failed cast, unlike fail(), is an error that TRY catches.
  return fmt::format("IF({0} NOT BETWEEN {1}, {2}, {0})", sql, range->second,
                     As(fmt::format("CAST({} AS varchar) || ' (out of range)'", sql), type));
}

std::string FromText(const Term& term, const bound::Type& to) {
  const Term text{"trim(" + term.sql + ")"};
  if (to.integer()) {
    return InRange(Fill("coalesce(TRY_CAST({0} AS {1}), CAST(CAST({0} AS decimal(38,10)) AS {1}))",
                        {text, {TrinoType(to)}}),
                   to);
  }
  if (to.floating()) {
    // Java would read 1f and 1d as numbers, and would not read inf or nan.
    return Fill(
        "CAST(CASE WHEN regexp_like({0}, '(?i)^[+-]?inf(inity)?$') "
        "THEN IF(starts_with({0}, '-'), '-Infinity', 'Infinity') "
        "WHEN lower({0}) = 'nan' THEN 'NaN' "
        "ELSE regexp_replace({0}, '(?i)([fd])$', '$1?') END AS {1})",
        {text, {TrinoType(to)}});
  }
  if (to.id == "BOOLEAN") {
    return Fill(
        "CAST(CASE WHEN lower({0}) IN ('y', 'yes') THEN 't' "
        "WHEN lower({0}) IN ('n', 'no') THEN 'f' ELSE {0} END AS boolean)",
        {term});
  }
  if (to.id == "DATE") {
    return Fill(
        R"(CAST(regexp_replace({0}, '^(\d+)[-/](\d+)[-/](\d+)([T ]\d+:.*)?$', '$1-$2-$3') AS date))",
        {text});
  }
  if (to.timestamp()) {
    // Digits past the microsecond are cut, not rounded.
    const std::string sql = As(
        Fill(R"(regexp_replace(regexp_replace({0}, '^(\d+)[-/](\d+)[-/](\d+)T?\s*', '$1-$2-$3 '), )"
             R"('(\.\d\d\d\d\d\d)\d+', '$1'))",
             {text}),
        to);
    return to.zoned() ? "at_timezone(" + sql + ", 'UTC')" : sql;
  }
  if (to.id == "BLOB") return Fill("to_utf8({0})", {term});
  if (to.id == "DECIMAL" || to.id == "TIME") return As(text.sql, to);
  throw NoTranslation("a cast from text to " + to.id);
}

std::string ToJson(const Term& term) {
  if (term.type.id == "VARCHAR") return Fill("IF(json_parse({0}) IS NOT NULL, {0})", {term});
  return Fill("json_format(CAST({0} AS json))", {term});
}

std::string CastMembers(const Term& term, const bound::Type& to, duck::Session& session) {
  const bound::Type& from = term.type;
  if (from.id != to.id) throw NoTranslation(fmt::format("a cast from {} to {}", from.id, to.id));
  const std::string item = fmt::format("item{}", term.sql.size());
  if (to.id != "STRUCT") {
    const std::string cast = Cast({item, from.members.back()}, to.members.back(), session).sql;
    return As(to.list() ? fmt::format("transform({}, {} -> {})", term.sql, item, cast)
                        : fmt::format("transform_values({}, (k, {}) -> {})", term.sql, item, cast),
              to);
  }
  std::vector<std::string> members;
  for (size_t i = 0; i < to.members.size(); ++i) {
    // Members go by name, unless one side has none.
    size_t source = i;
    if (!from.names[0].empty() && !to.names[i].empty()) {
      source = 0;
      while (source < from.names.size() && !SameName(from.names[source], to.names[i])) ++source;
    }
    if (source >= from.members.size()) {
      members.emplace_back("NULL");
      continue;
    }
    const Term member{fmt::format("{}[{}]", term.sql, source + 1), from.members[source]};
    members.push_back(Cast(member, to.members[i], session).sql);
  }
  return fmt::format("IF({} IS NOT NULL, {})", term.sql,
                     As("ROW(" + Join(members, ", ") + ")", to));
}

std::string CastSql(const Term& term, const bound::Type& to, duck::Session& session) {
  const bound::Type& from = term.type;
  if (from.id == "NULL") return As("NULL", to);
  if (to.id == "JSON") return ToJson(term);
  if (to.id == "UUID") return Fill("CAST(CAST({0} AS uuid) AS varchar)", {term});
  if (to.text()) return AsText(term);
  if (from.id == "JSON") {
    if (to.nested()) return As("json_parse(" + term.sql + ")", to);
    return FromText({Fill("json_extract_scalar({0}, '$')", {term})}, to);
  }
  if (from.text()) return FromText(term, to);
  if (to.nested()) return CastMembers(term, to, session);
  if (from.id == "TIMESTAMP" && to.id == "TIME") {
    // Trino's own cast loses a second before 1970.
    return As(Fill("substr(CAST({0} AS varchar), -15)", {term}), to);
  }
  if (from.floating() && to.integer()) {
    // Halves go to the even neighbour.
    return InRange(As(Fill("IF(abs({0} % 1) = 0.5e0, 2 * round({0} / 2), {0})", {term}), to), to);
  }
  if (from.floating() && to.id == "DECIMAL") {
    // DuckDB rounds the binary value, so 1.005 is 1.00. Trino would round its shortest spelling.
    return As(fmt::format("round(CAST({} AS double), {})", term.sql, to.scale), to);
  }
  return InRange(As(term.sql, to), to);
}

}  // namespace

Term Constant(const bound::Literal& literal) {
  const bound::Type type = HeldAs(literal.type);
  if (literal.null()) return {type.id == "NULL" ? "NULL" : As("NULL", type), type};
  if (const auto* members = std::get_if<std::vector<bound::Literal>>(&literal.value)) {
    std::vector<Term> items;
    for (const bound::Literal& member : *members) items.push_back(Constant(member));
    return {As(Fill(type.list() ? "ARRAY[{*}]" : "ROW({*})", items), type), type};
  }
  if (const auto* text = std::get_if<std::string>(&literal.value)) return Literal(*text, type);
  if (const auto* truth = std::get_if<bool>(&literal.value)) {
    return Literal(fmt::to_string(*truth), type);
  }
  if (const auto* number = std::get_if<double>(&literal.value)) {
    return Literal(fmt::to_string(*number), type);
  }
  const auto* digits = std::get_if<Int128>(&literal.value);
  if (digits == nullptr) throw NoTranslation("a constant of type " + type.id);
  if (type.id == "DATE") return Literal(FormatDate(static_cast<int64_t>(*digits)), type);
  if (type.timestamp()) return Literal(FormatTimestamp(static_cast<int64_t>(*digits)), type);
  const Type decimal{.id = TypeId::kDecimal, .precision = 38, .scale = type.scale};
  return Literal(FormatValue(*digits, decimal), type);
}

Term Cast(const Term& term, const bound::Type& to, duck::Session& session) {
  if (term.type == to) return term;
  if (term.constant && !to.nested() && to.id != "ENUM") {
    if (std::optional<Term> folded = CastConstant(term, to, session)) return *std::move(folded);
  }
  return {CastSql(term, to, session), to};
}

std::string AsText(const Term& term) {
  const bound::Type& type = term.type;
  if (type.text()) return term.sql;
  if (type.floating()) {
    return Fill(kFloatingText, {term, {type.id == "FLOAT" ? "REAL '1e-4'" : "1e-4"}});
  }
  if (type.zoned()) {
    const std::string utc = Fill("CAST(at_timezone({0}, 'UTC') AS timestamp(6))", {term});
    return "(" + Fill(kMomentText, {{utc}}) + " || '+00')";
  }
  if (type.timestamp() || type.id == "TIME") return Fill(kMomentText, {term});
  if (type.nested() || type.id == "INTERVAL" || type.id == "BLOB") {
    throw NoTranslation(fmt::format("a cast from {} to text", type.id));
  }
  return Fill("CAST({0} AS varchar)", {term});
}

}  // namespace cupel::trino
