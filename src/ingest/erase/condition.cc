#include "ingest/erase/condition.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <optional>

#include "base/error.h"
#include "base/hash.h"
#include "base/lists.h"
#include "base/quote.h"
#include "base/text.h"
#include "engine/duckdb/types.h"
#include "sql/members.h"
#include "sql/syntax.h"
#include "table/json_columns.h"
#include "table/provenance.h"

namespace cupel::bronze {
namespace {

using Kind = sql::Token::Kind;

constexpr size_t kMostAlternatives = 100'000;

// A relation with the table's columns and no rows.
std::string StandIn(const Table& table) {
  std::vector<std::string> items;
  for (const Field& field : table.schema().fields) {
    items.push_back(
        fmt::format("NULL::{} AS {}", duck::SqlType(field.type), QuoteName(field.name)));
  }
  if (NumbersRowsByPlace(table)) items.push_back(fmt::format("0::BIGINT AS {}", kRowColumn));
  return fmt::format("(SELECT {}) AS stand_in", Join(items, ", "));
}

// With JSON members as DuckDB reads them, and its type.
duck::ColumnType Bound(const std::string& expression, const Table& table, duck::Session& session) {
  const std::string from = "FROM " + StandIn(table);
  const std::string lead = from + " WHERE ";
  const std::string tail = " IS NULL";
  const std::string query =
      sql::WithJsonMembers(session, lead + "(" + expression + "\n)" + tail, JsonColumns(table));
  const std::string bound = query.substr(lead.size(), query.size() - lead.size() - tail.size());
  return {bound, session.Describe(from + " SELECT " + bound).at(0).type};
}

// A number has one text, whichever type its column later takes.
std::string TextSql(const std::string& value, const std::string& type) {
  const bool fractional = type.starts_with("DECIMAL") || type == "DOUBLE" || type == "FLOAT";
  return fmt::format(
      fmt::runtime(
          fractional
              ? R"(regexp_replace(({})::VARCHAR, '^(-?\d+)(?:\.0*|(\.\d*[1-9])0*)$', '\1\2'))"
              : "({})::VARCHAR"),
      value);
}

// The hashes of each stretch of an unreadable line that is so long, and stands as a word.
std::string LineDigests(int64_t characters, const std::string& key) {
  return fmt::format(
      R"(list_transform(['  ' || concat_ws(' ', json_extract_string({0}, '$.text'),
  array_to_string(json_extract_string({0}, '$.values.*'), ' ')) || '  '], lambda s:
  list_transform(list_filter(range(3, length(s) - {1}), lambda i:
    NOT regexp_matches(substr(s, i - 2, 2), '[\pL\pN_]$|[\pL\pN]\.$') AND
    NOT regexp_matches(substr(s, i + {1}, 2), '^[\pL\pN_]|^\.[\pL\pN]')),
  lambda i: sha256({2} || substr(s, i, {1}))))[1])",
      kRescuedColumn, characters, QuoteText(key));
}

// Reads equalities of a column and a literal, joined by AND and OR, and IN lists.
class Equalities {
 public:
  Equalities(const std::string& text, const Table& table, const std::string& key,
             duck::Session& session)
      : text_(text), tokens_(sql::Tokenize(text)), table_(table), key_(key), session_(session) {}

  HashedCondition Read() { return Either({0, tokens_.size()}).value_or(HashedCondition()); }
  // Whether a row can make one of them fail, as a text that is no number does.
  bool may_fail() const { return may_fail_; }

 private:
  struct Span {
    size_t begin = 0;
    size_t end = 0;
  };
  using Maybe = std::optional<HashedCondition>;

  std::vector<Span> SplitAt(Span span, std::string_view word) const {
    std::vector<Span> parts = {span};
    for (size_t i = span.begin; i < span.end; ++i) {
      if (sql::IsAt(tokens_, i, {"(", "["})) {
        i = sql::ClosingBracket(tokens_, i);
      } else if (tokens_[i].Is(word)) {
        parts.back().end = i;
        parts.push_back({i + 1, span.end});
      }
    }
    return parts;
  }

  bool IsBracketed(Span span) const {
    return sql::IsAt(tokens_, span.begin, {"("}) &&
           sql::ClosingBracket(tokens_, span.begin) + 1 == span.end;
  }

  std::string TextOf(Span span) const {
    const size_t first = tokens_.at(span.begin).begin;
    return text_.substr(first, tokens_.at(span.end - 1).end - first);
  }

  Maybe Either(Span span) {
    HashedCondition any;
    for (const Span part : SplitAt(span, "OR")) {
      const Maybe all = Both(part);
      if (!all) return std::nullopt;
      Append(any, *all);
    }
    return any;
  }

  Maybe Both(Span span) {
    HashedCondition all = {{}};
    for (const Span part : SplitAt(span, "AND")) {
      const Maybe term = IsBracketed(part) ? Either({part.begin + 1, part.end - 1}) : Term(part);
      if (!term || all.size() * term->size() > kMostAlternatives) return std::nullopt;
      for (const auto& earlier : std::exchange(all, {})) {
        for (const auto& more : *term) Append(all.emplace_back(earlier), more);
      }
    }
    return all;
  }

  Maybe Term(Span span) {
    std::vector<Span> sides = SplitAt(span, "=");
    if (sides.size() == 1) sides = SplitAt(span, "IN");
    if (sides.size() != 2) return std::nullopt;
    if (IsLiteral(sides[0])) std::swap(sides[0], sides[1]);
    if (!IsColumn(sides[0])) return std::nullopt;
    const Span list = IsBracketed(sides[1]) ? Span{sides[1].begin + 1, sides[1].end - 1} : sides[1];
    const std::string type = Bound(TextOf(sides[0]), table_, session_).type;
    std::vector<std::string> texts;
    for (const Span value : SplitAt(list, ",")) {
      if (!IsLiteral(value)) return std::nullopt;
      may_fail_ = may_fail_ || sides[0].end - sides[0].begin > 1 ||
                  (type == "VARCHAR" && tokens_[value.begin].kind != Kind::kString);
      const std::string cast = fmt::format("TRY_CAST(({}) AS {})", TextOf(value), type);
      texts.push_back(fmt::format("CASE WHEN TRY({0} = {1}) THEN {2} ELSE ({1})::VARCHAR END", cast,
                                  TextOf(value), TextSql(cast, type)));
    }
    const Rows values = session_.Query(
        fmt::format("SELECT text, length(text) FROM unnest([{}]) AS t(text)", Join(texts, ", ")));
    HashedCondition any;
    for (size_t i = 0; i < values.size(); ++i) {
      any.push_back(
          {{TextOf(sides[0]), Sha256::Of(key_ + values.Text(i, 0)), values.Integer(i, 1)}});
    }
    return any;
  }

  // Such as -7, 'a' and DATE '2026-01-31'.
  bool IsLiteral(Span span) const {
    if (span.begin == span.end) return false;
    const Kind last = tokens_[span.end - 1].kind;
    const bool signed_or_typed =
        span.end - span.begin == 2 &&
        sql::IsAt(tokens_, span.begin, {"-", "DATE", "TIMESTAMP", "TIMESTAMPTZ", "UUID"});
    return (last == Kind::kString || last == Kind::kNumber) &&
           (span.end - span.begin == 1 || signed_or_typed);
  }

  // A column, a member, or a function of them. It is kept as written, so it may hold no value.
  bool IsColumn(Span span) const {
    for (size_t i = span.begin; i < span.end; ++i) {
      const sql::Token& token = tokens_[i];
      const bool arrow = token.kind == Kind::kSymbol && token.text.starts_with("->");
      const bool path = token.kind == Kind::kString && i > span.begin &&
                        (token.text.starts_with("$.") || tokens_[i - 1].text.starts_with("->"));
      const bool name = token.IsName() && !sql::IsAt(tokens_, i, {"NOT", "IS", "CASE", "BETWEEN"});
      if (!name && !arrow && !path && !sql::IsAt(tokens_, i, {".", "(", ")", ",", "::"}))
        return false;
    }
    return span.begin < span.end;
  }

  const std::string& text_;
  const sql::Tokens tokens_;
  const Table& table_;
  const std::string& key_;
  duck::Session& session_;
  bool may_fail_ = false;
};

}  // namespace

ErasureCondition ReadCondition(const std::string& text, const Table& table, const std::string& key,
                               duck::Session& session) {
  const auto is_subquery = [](const syntax::Node& node) {
    return node.kind == syntax::Node::Kind::kSubquery;
  };
  const syntax::Node tree = syntax::ParseExpression(session, text);
  if (syntax::Find(tree, is_subquery) != nullptr || !syntax::VolatileCall(tree).empty()) {
    throw Error(ErrorKind::kUsage,
                "the condition may read only the table's own columns, and not the clock or chance",
                "find the values with `cupel sql`, then name them here");
  }
  const duck::ColumnType bound = Bound(text, table, session);
  if (bound.type != "BOOLEAN") {
    throw Error(ErrorKind::kUsage,
                fmt::format("the condition is {}, not true or false", bound.type),
                "write it as in --where \"id = 777\"");
  }
  Equalities equalities(text, table, key, session);
  ErasureCondition condition{bound.name, equalities.Read()};
  for (const sql::Token& token : sql::Tokenize(text)) {
    if (token.kind == Kind::kString || token.kind == Kind::kNumber)
      condition.values.push_back(token.text);
  }
  if (condition.hashed.empty()) return condition;
  // Without TRY, the files' bounds can spare most of the search.
  if (equalities.may_fail()) condition.sql = "TRY" + condition.sql;
  if (table.schema().Find(kRescuedColumn) == nullptr) return condition;
  condition.sql = fmt::format("({} OR CASE WHEN {} IS NOT NULL THEN {} END)", condition.sql,
                              kProblemColumn, RememberedSql(condition.hashed, key, table, session));
  return condition;
}

std::string RememberedSql(const HashedCondition& condition, const std::string& key,
                          const Table& table, duck::Session& session) {
  std::map<std::string, std::string> hashes;  // SQL, by expression.
  const auto hash_of = [&](const std::string& expression) -> const std::string& {
    const auto [entry, added] = hashes.try_emplace(expression, "NULL");
    try {
      if (!added) return entry->second;
      const duck::ColumnType bound = Bound(expression, table, session);
      entry->second =
          fmt::format("sha256({} || TRY({}))", QuoteText(key), TextSql(bound.name, bound.type));
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kSql) throw;
    }
    return entry->second;
  };
  const auto any_of = [&](const std::vector<HashedValue>& values) {
    std::map<int64_t, std::vector<std::string>> by_length;
    std::vector<std::string> all;
    for (const HashedValue& value : values) {
      by_length[value.characters].push_back(all.emplace_back(QuoteText(value.digest)));
    }
    std::string sql = fmt::format("{} IN ({})", hash_of(values[0].expression), Join(all, ", "));
    for (const auto& [characters, digests] : by_length) {
      if (table.schema().Find(kRescuedColumn) == nullptr || characters == 0) continue;
      sql += fmt::format(" OR CASE WHEN {} IS NOT NULL THEN list_has_any({}, [{}]) END",
                         kProblemColumn, LineDigests(characters, key), Join(digests, ", "));
    }
    return "(" + sql + ")";
  };

  std::vector<std::string> alternatives;
  std::map<std::string, std::vector<HashedValue>> single;  // These share one hash of each row.
  for (const std::vector<HashedValue>& values : condition) {
    if (values.size() == 1) {
      single[values[0].expression].push_back(values[0]);
      continue;
    }
    std::vector<std::string> parts;
    parts.reserve(values.size());
    for (const HashedValue& value : values) parts.push_back(any_of({value}));
    alternatives.push_back(Join(parts, " AND "));
  }
  for (const auto& [expression, values] : single) alternatives.push_back(any_of(values));
  return alternatives.empty() ? "" : "(" + Join(alternatives, " OR ") + ")";
}

}  // namespace cupel::bronze
