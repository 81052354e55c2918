#include "engine/trino/term.h"

#include <fmt/format.h>

#include <map>

#include "base/json.h"
#include "base/quote.h"
#include "base/text.h"

namespace cupel::trino {
namespace {

// The bytes that stand for a value in a hash. They may be equal for unequal values.
std::string HashedBytes(const Term& term) {
  const bound::Type& type = term.type;
  if (type.text()) return Fill("to_utf8({0})", {term});
  if (type.id == "BLOB") return term.sql;
  if (type.id == "DATE") {
    return Fill("to_big_endian_64(date_diff('day', DATE '1970-01-01', {0}))", {term});
  }
  if (type.timestamp()) {
    return fmt::format(
        "to_big_endian_64(date_diff('millisecond', TIMESTAMP '1970-01-01 00:00:00{}', {}))",
        type.zoned() ? " UTC" : "", term.sql);
  }
  if (type.nested() || type.id == "TIME") return "X''";
  const std::string held = TrinoType(type);
  if (held == "bigint" || held == "integer") return Fill("to_big_endian_64({0})", {term});
  // Adding zero makes the two zeros one.
  return Fill("to_ieee754_64(CAST({0} AS double) + 0e0)", {term});
}

}  // namespace

bound::Type HeldAs(bound::Type type) {
  if (!type.collation.empty()) throw NoTranslation("the collation " + type.collation);
  if (type.id == "ARRAY") {
    type.id = "LIST";
    type.width = 0;
  }
  for (bound::Type& member : type.members) member = HeldAs(std::move(member));
  return type;
}

std::string TrinoType(const bound::Type& type) {
  static const std::map<std::string, std::string> kPlain = {
      {"BOOLEAN", "boolean"},
      {"NULL", "integer"},
      {"TINYINT", "integer"},
      {"SMALLINT", "integer"},
      {"INTEGER", "integer"},
      {"UTINYINT", "integer"},
      {"USMALLINT", "integer"},
      {"BIGINT", "bigint"},
      {"UINTEGER", "bigint"},
      {"INTERVAL", "bigint"},
      {"UBIGINT", "decimal(20,0)"},
      {"HUGEINT", "decimal(38,0)"},
      {"UHUGEINT", "decimal(38,0)"},
      {"FLOAT", "real"},
      {"DOUBLE", "double"},
      {"DATE", "date"},
      {"TIME", "time(6)"},
      {"TIMESTAMP", "timestamp(6)"},
      {"TIMESTAMP WITH TIME ZONE", "timestamp(6) with time zone"},
      {"BLOB", "varbinary"},
  };
  if (const auto found = kPlain.find(type.id); found != kPlain.end()) return found->second;
  if (type.text()) return "varchar";
  if (type.id == "DECIMAL") return fmt::format("decimal({},{})", type.width, type.scale);
  std::vector<std::string> members;
  for (size_t i = 0; i < type.members.size(); ++i) {
    members.push_back(TrinoType(type.members[i]));
    if (type.id != "STRUCT") continue;
    const std::string name = type.names[i].empty() ? fmt::format("f{}", i) : type.names[i];
    members.back() = QuoteName(name) + " " + members.back();
  }
  if (type.list()) return "array(" + members.at(0) + ")";
  if (type.id == "MAP") return "map(" + Join(members, ", ") + ")";
  if (type.id == "STRUCT") return "row(" + Join(members, ", ") + ")";
  throw NoTranslation("the type " + type.id);
}

std::string DuckDbType(const Json& signature) {
  static const std::map<std::string, std::string> kRenamed = {
      {"char", "VARCHAR"}, {"varbinary", "BLOB"}, {"unknown", "INTEGER"}};
  const std::string raw = signature.at("rawType");
  const Json& arguments = signature.at("arguments");
  const auto argument = [&](size_t i) -> const Json& { return arguments.at(i).at("value"); };
  if (raw == "decimal")
    return fmt::format("DECIMAL({},{})", argument(0).dump(), argument(1).dump());
  if (raw == "array") return DuckDbType(argument(0)) + "[]";
  if (raw == "map") {
    return fmt::format("MAP({}, {})", DuckDbType(argument(0)), DuckDbType(argument(1)));
  }
  if (raw == "row") {
    std::vector<std::string> members;
    for (size_t i = 0; i < arguments.size(); ++i) {
      const Json& member = argument(i);
      const std::string name = member.contains("fieldName")
                                   ? member.at("fieldName").at("name").get<std::string>()
                                   : fmt::format("f{}", i);
      members.push_back(QuoteName(name) + " " + DuckDbType(member.at("typeSignature")));
    }
    return "STRUCT(" + Join(members, ", ") + ")";
  }
  if (raw.starts_with("interval") || raw == "json") {
    throw Error(ErrorKind::kSql, fmt::format("the Trino query gives a column of type {}", raw),
                "turn it into a number or into text");
  }
  const auto renamed = kRenamed.find(raw);
  return renamed != kRenamed.end() ? renamed->second : Upper(raw);
}

std::string As(const std::string& sql, const bound::Type& type) {
  return fmt::format("CAST({} AS {})", sql, TrinoType(type));
}

std::string Fill(std::string_view pattern, const std::vector<Term>& terms) {
  std::string sql;
  for (size_t i = 0; i < pattern.size(); ++i) {
    if (pattern[i] != '{' || pattern.substr(i + 2, 1) != "}") {
      sql += pattern[i];
      continue;
    }
    const char which = pattern.at(i + 1);
    i += 2;
    if (which != '*') {
      sql += terms.at(which - '0').sql;
      continue;
    }
    for (const Term& term : terms) sql += (&term == terms.data() ? "" : ", ") + term.sql;
  }
  return sql;
}

std::string EpochMicros(const std::string& timestamp) {
  // Trino's own differences stop at milliseconds. A double holds this exactly from 1834 to 2105.
  return fmt::format("CAST(to_unixtime({}) * 1e6 AS bigint)", timestamp);
}

std::string HashOf(const std::vector<Term>& terms) {
  std::vector<std::string> parts;
  parts.reserve(terms.size());
  for (const Term& term : terms) parts.push_back("coalesce(" + HashedBytes(term) + ", X'')");
  return fmt::format("from_big_endian_64(xxhash64({}))",
                     parts.size() == 1 ? parts[0] : "concat(" + Join(parts, ", ") + ")");
}

Error NoTranslation(std::string_view what, std::string_view why) {
  return {ErrorKind::kSql,
          fmt::format("{} has no translation for Trino{}{}", what, why.empty() ? "" : ", as ", why),
          "write this SQL for each engine, as {duckdb: …, trino: …}"};
}

}  // namespace cupel::trino
