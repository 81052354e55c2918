// Functions of dates, timestamps and intervals.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "base/quote.h"
#include "base/text.h"
#include "engine/trino/expressions.h"

namespace cupel::trino {
namespace {

using bound::Expr;

struct Part {
  std::string_view names;  // The first is Trino's unit, where it has one.
  Micros length;           // 0: it varies. -1: it is no unit.
  std::string_view extract;
  std::string_view of_interval;
};

constexpr auto kParts = std::to_array<Part>({
    {"year years y yr yrs", 0, "year({0})"},
    {"quarter quarters", 0, "quarter({0})"},
    {"month months mon mons", 0, "month({0})"},
    {"week weeks w weekofyear", 7 * kDay, "week({0})"},
    {"day days d dayofmonth", kDay, "day({0})", "({0} / 86400000000)"},
    {"hour hours h hr hrs", kHour, "hour({0})", "({0} / 3600000000 % 24)"},
    {"minute minutes m min mins", kMinute, "minute({0})", "({0} / 60000000 % 60)"},
    {"second seconds s sec secs", kSecond, "second({0})", "({0} / 1000000 % 60)"},
    {"millisecond milliseconds ms msec", kMillisecond, "(second({0}) * 1000 + millisecond({0}))"},
    {"microsecond microseconds us usec", 1,
     "((CAST(to_unixtime({0}) * 1e6 AS bigint) % 60000000 + 60000000) % 60000000)"},
    {"dow dayofweek weekday", -1, "(day_of_week({0}) % 7)"},
    {"isodow", -1, "day_of_week({0})"},
    {"doy dayofyear", -1, "day_of_year({0})"},
    {"isoyear", -1, "year_of_week({0})"},
    {"yearweek", -1, "(year_of_week({0}) * 100 + week({0}))"},
    {"epoch", -1, "to_unixtime({0})", "({0} / 1e6)"},
    {"epoch_ms", -1, "floor(to_unixtime({0}) * 1e3 + 1e-4)", "({0} / 1000)"},
    {"epoch_us", -1, "(to_unixtime({0}) * 1e6)", "{0}"},
    {"dayname", -1, "format_datetime(date_trunc('day', {0}), 'EEEE')"},
    {"monthname", -1, "format_datetime(date_trunc('day', {0}), 'MMMM')"},
    {"last_day", -1, "last_day_of_month({0})"},
});

const Part* FindPart(const std::string& name) {
  const auto* found = std::ranges::find_if(
      kParts, [&](const Part& part) { return HasName(Split(part.names, ' '), name); });
  return found == kParts.end() ? nullptr : found;
}

const Part& PartOf(const Term& term, const std::string& function, bool unit) {
  const Part* part = FindPart(term.constant.value_or(""));
  if (part == nullptr || (unit && part->length < 0)) {
    throw NoTranslation(fmt::format("{}() of the part {}", function, term.sql));
  }
  return *part;
}

Term UnitOf(const Part& part) { return {QuoteText(part.names.substr(0, part.names.find(' ')))}; }

bool IsMoment(const bound::Type& type) { return type.timestamp() || type.id == "DATE"; }

// A date as its midnight. A zoned timestamp may carry any zone in Trino, but is read in UTC.
Term Moment(const Term& term) {
  if (term.type.zoned()) return {Fill("at_timezone({0}, 'UTC')", {term}), term.type};
  return term.type.id == "DATE" ? Term{As(term.sql, {"TIMESTAMP"}), {"TIMESTAMP"}} : term;
}

std::string FromMicros(const std::string& micros) {
  return fmt::format("from_unixtime_nanos(CAST({} AS decimal(19,0)) * 1000)", micros);
}

std::string Extract(const Part& part, const Term& from) {
  if (from.type.id != "INTERVAL") return Fill(part.extract, {Moment(from)});
  if (part.of_interval.empty()) throw NoTranslation("the " + UnitOf(part).sql + " of an interval");
  return Fill(part.of_interval, {from});
}

// The unit of to_days, to_months and the like, which INTERVAL 3 DAY is bound as.
const Part* IntervalMaker(const Expr& node) {
  const std::string& name = node.name;
  const Part* part = name.starts_with("to_") ? FindPart(name.substr(3)) : nullptr;
  return part != nullptr && part->length >= 0 ? part : nullptr;
}

// An interval has no term of its own when it may hold months, so it is read from the plan.
std::string Shifted(const Term& moment, const std::string& sign, const Expr& interval,
                    const Scope& scope) {
  std::string sql = Moment(moment).sql;
  const auto add = [&](const std::string& unit, const std::string& count) {
    sql = fmt::format("date_add({}, {}CAST({} AS bigint), {})", unit, sign == "-" ? "-" : "", count,
                      sql);
  };
  const Part* maker = IntervalMaker(interval);
  if (maker != nullptr && (maker->length == 0 || maker->length > kSecond)) {
    add(UnitOf(*maker).sql, Translate(interval.args.at(0), scope).sql);
    return sql;
  }
  if (interval.kind == Expr::Kind::kCast) {
    if (const auto text = Translate(interval.args.at(0), scope).constant) {
      const Rows span = scope.session.Query(
          "SELECT m, epoch_us(i - to_months(m)) FROM (SELECT ?::INTERVAL AS i, "
          "(year(i) * 12 + month(i))::INTEGER AS m)",
          {text});
      if (span.Integer(0, 0) != 0) add("'month'", span.Text(0, 0));
      if (span.Integer(0, 1) % kMillisecond != 0) {
        return FromMicros(fmt::format("{} {} {}", EpochMicros(sql), sign, span.Text(0, 1)));
      }
      add("'millisecond'", std::to_string(span.Integer(0, 1) / kMillisecond));
      return sql;
    }
  }
  return FromMicros(
      fmt::format("{} {} {}", EpochMicros(sql), sign, Translate(interval, scope).sql));
}

std::optional<std::string> Arithmetic(const Expr& call, const Scope& scope) {
  const std::string& op = call.name;
  const std::vector<Expr>& children = call.args;
  const std::vector<bound::Type>& types = call.options->parameters;
  if (std::ranges::all_of(types, &bound::Type::numeric)) return std::nullopt;
  for (size_t i = 0; i < 2 && types.size() == 2; ++i) {
    if (IsMoment(types[i]) && types[1 - i].id == "INTERVAL") {
      return Shifted(Translate(children[i], scope), op, children[1 - i], scope);
    }
  }
  std::vector<Term> terms = TranslateAll(children, scope);
  if (terms.size() == 1) return Fill("(" + op + " {0})", terms);
  if (types[0].timestamp()) return EpochMicros(terms[0].sql) + " - " + EpochMicros(terms[1].sql);
  if (types[0].id == "DATE" && types[1].id == "DATE")
    return Fill("date_diff('day', {1}, {0})", terms);
  if (types[1].id == "DATE") std::swap(terms[0], terms[1]);
  if (terms[0].type.id == "DATE" && terms[1].type.integer()) {
    return Fill("date_add('day', " + op + " {1}, {0})", terms);
  }
  if (IsMoment(terms[0].type) || types[0].id == "TIME" || types[1].id == "TIME")
    return std::nullopt;
  return Fill("{0} " + op + " {1}", terms);
}

// DuckDB counts the boundaries between two moments, and Trino the whole units.
std::string Boundaries(const Part& part, const Term& from, const Term& to) {
  if (part.length == 1) return EpochMicros(to.sql) + " - " + EpochMicros(from.sql);
  if (part.length == 7 * kDay) {
    return Fill("date_diff('week', CAST({0} AS date), CAST({1} AS date))", {from, to});
  }
  return Fill("date_diff({0}, date_trunc({0}, {1}), date_trunc({0}, {2}))",
              {UnitOf(part), from, to});
}

// From strftime's notation to Joda's.
std::string JodaFormat(const Term& format) {
  static const std::map<std::string, std::string> kCodes = {
      {"Y", "yyyy"}, {"y", "yy"},   {"m", "MM"},  {"-m", "M"},  {"d", "dd"},   {"-d", "d"},
      {"H", "HH"},   {"-H", "H"},   {"I", "hh"},  {"-I", "h"},  {"M", "mm"},   {"S", "ss"},
      {"g", "SSS"},  {"p", "a"},    {"j", "DDD"}, {"a", "EEE"}, {"A", "EEEE"}, {"b", "MMM"},
      {"B", "MMMM"}, {"G", "xxxx"}, {"V", "ww"},  {"u", "e"},   {"%", "%"}};
  if (!format.constant) throw NoTranslation("a date format that is not a constant");
  const std::string& text = *format.constant;
  std::string joda;
  for (size_t i = 0; i < text.size();) {
    if (text[i] != '%') {
      const std::string literal = text.substr(i, text.find('%', i) - i);
      joda += QuoteText(literal);
      i += literal.size();
      continue;
    }
    const std::string code = text.substr(i + 1, text[i + 1] == '-' ? 2 : 1);
    const auto found = kCodes.find(code);
    if (found == kCodes.end()) throw NoTranslation("the date format %" + code);
    joda += found->second;
    i += code.size() + 1;
  }
  return QuoteText(joda);
}

std::optional<std::string> OfParts(const std::string& name, const std::vector<Term>& terms) {
  if (name == "date_part" || name == "datepart")
    return Extract(PartOf(terms[0], name, false), terms[1]);
  if (name == "date_trunc" || name == "datetrunc") {
    return Fill("date_trunc({*})", {UnitOf(PartOf(terms[0], name, true)), Moment(terms[1])});
  }
  if (name == "date_diff" || name == "datediff") {
    return Boundaries(PartOf(terms[0], name, true), Moment(terms[1]), Moment(terms[2]));
  }
  return Fill("date_diff({*})",
              {UnitOf(PartOf(terms[0], name, true)), Moment(terms[1]), Moment(terms[2])});
}

std::optional<std::string> Conversion(const std::string& name, std::vector<Term> terms) {
  if (name == "strftime") {
    if (terms[0].type.text()) std::swap(terms[0], terms[1]);
    return fmt::format("format_datetime(date_trunc('millisecond', {}), {})", Moment(terms[0]).sql,
                       JodaFormat(terms[1]));
  }
  if (name.ends_with("strptime")) {
    const std::string sql =
        fmt::format("parse_datetime(trim({}), {})", terms[0].sql, JodaFormat(terms[1]));
    return name == "strptime" ? sql : "TRY(" + sql + ")";
  }
  if (name == "to_timestamp") return FromMicros(Fill("round({0} * 1e6)", terms));
  if (name == "make_timestamp" && terms.size() == 1) return FromMicros(terms[0].sql);
  if (name == "make_date" && terms.size() == 3) {
    return Fill(
        "CAST({0} AS varchar) || '-' || CAST({1} AS varchar) || '-' || CAST({2} AS varchar)",
        terms);
  }
  if (name == "time_bucket" && terms.size() == 2) {
    // Buckets start from Monday, 3 January 2000.
    terms[1] = {EpochMicros(Moment(terms[1]).sql)};
    return FromMicros(Fill("{1} - (({1} - 946857600000000) % {0} + {0}) % {0}", terms));
  }
  if (name == "timezone" && terms.size() == 2) {
    return Fill(terms[1].type.zoned() ? "at_timezone({1}, {0})"
                                      : "at_timezone(with_timezone({1}, {0}), 'UTC')",
                terms);
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string> TimeFunction(const Expr& call, const Scope& scope) {
  const std::string& name = call.name;
  const auto terms = [&] { return TranslateAll(call.args, scope); };
  if (HasName({"+", "-", "*", "/"}, name)) return Arithmetic(call, scope);
  if (HasName({"now", "get_current_timestamp", "transaction_timestamp", "current_date", "today",
               "current_localtimestamp"},
              name)) {
    return fmt::format("TIMESTAMP '{} UTC'", FormatTimestamp(scope.now));
  }
  if (HasName({"date_part", "datepart", "date_trunc", "datetrunc", "date_diff", "datediff",
               "date_sub", "datesub"},
              name)) {
    return OfParts(name, terms());
  }
  if (HasName({"strftime", "strptime", "try_strptime", "to_timestamp", "make_timestamp",
               "make_date", "time_bucket", "timezone"},
              name)) {
    return Conversion(name, terms());
  }
  if (const Part* maker = IntervalMaker(call)) {
    if (maker->length == 0)
      throw NoTranslation("an interval of months that is not added to a date");
    return fmt::format("{} * BIGINT '{}'", terms().at(0).sql, maker->length);
  }
  const Part* part = FindPart(name);
  if (part == nullptr || call.args.size() != 1) return std::nullopt;
  const Term argument = terms()[0];
  if (name == "epoch_ms" && argument.type.integer()) return FromMicros(argument.sql + " * 1000");
  return Extract(*part, argument);
}

}  // namespace cupel::trino
