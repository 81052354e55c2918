#include "server/postgres/dialect.h"

#include <fmt/format.h>

#include "base/quote.h"
#include "base/text.h"
#include "pgwire/bytes.h"
#include "pgwire/values.h"
#include "server/postgres/system_functions.h"
#include "sql/tokens.h"
#include "table/table_sql.h"

namespace cupel::server::postgres {
namespace {

using sql::Token;

constexpr int kDeepest = 100;
constexpr size_t kMostGrowth = 1 << 20;  // Patterns repeat their arguments.

enum class Clause { kOther, kSelectList, kFrom };

bool IsOneOf(const Token& token, std::string_view words) {
  return token.kind == Token::Kind::kWord &&
         words.find(" " + Upper(token.text) + " ") != std::string::npos;
}

bool EndsClause(const Token& token) {
  return IsOneOf(
      token, " WHERE GROUP HAVING WINDOW QUALIFY ORDER LIMIT OFFSET FETCH UNION INTERSECT EXCEPT ");
}

// A word that is no function, even with a bracket after it, and no alias.
bool IsKeyword(const Token& token) {
  return EndsClause(token) || IsOneOf(token,
                                      " SELECT FROM JOIN ON USING AND OR NOT IN IS AS BY CASE WHEN "
                                      "THEN ELSE LIKE ILIKE BETWEEN "
                                      "DISTINCT INNER CROSS FULL NATURAL LATERAL ");
}

// DuckDB's FLOAT has four bytes, and its bare NUMERIC three decimals.
std::string TypeFor(const std::string& name, bool sized) {
  if (HasName({"oid", "xid"}, name)) return "BIGINT";
  if (HasName({"name", "regproc", "regprocedure", "unknown"}, name)) return "VARCHAR";
  if (name == "jsonb") return "JSON";
  if (name == "float" && !sized) return "DOUBLE";
  if (HasName({"numeric", "decimal"}, name) && !sized) return "DECIMAL(38,10)";
  return {};
}

std::string ArrayAsList(const std::string& operand) {
  const auto elements = pgwire::ParseArray(LiteralText(operand).value_or(""));
  return elements ? QuoteText(pgwire::ListText(*elements)) : operand;
}

class Translator {
 public:
  Translator(const std::string& text, const SystemView& view)
      : text_(text),
        tokens_(sql::Tokenize(text)),
        view_(view),
        closers_(tokens_.size(), tokens_.size()) {
    std::vector<size_t> open;
    for (size_t i = 0; i < tokens_.size(); ++i) {
      const std::string word = tokens_[i].IsName() ? Lower(tokens_[i].text) : "";
      of_system_ |= word.starts_with("pg_") || word == "information_schema";
      if (Is(i, {"(", "[", "{"})) open.push_back(i);
      if (!Is(i, {")", "]", "}"})) continue;
      if (open.empty()) throw pgwire::Failure("42601", "a bracket is closed that was not opened");
      closers_[open.back()] = i;
      open.pop_back();
    }
    if (!open.empty()) throw pgwire::Failure("42601", "a bracket is never closed");
    for (size_t i = 0; i < tokens_.size(); ++i) {
      const size_t next = Is(i + 1, {"("}) ? closers_[i + 1] + 1 : i + 1;
      if (Is(next, {"AS"}) && Is(next + 1, {"(", "NOT", "MATERIALIZED"}))
        with_names_.insert(Lower(tokens_[i].text));
    }
  }

  Translation Run() {
    const bool with = Is(0, {"WITH"});
    const size_t first = with ? (Is(1, {"RECURSIVE"}) ? 2 : 1) : 0;
    const std::string body = Sequence(first, tokens_.size());
    const std::string system = Join(SystemQueries(body, view_), ", ");
    const std::string lead =
        first == 2 ? "WITH RECURSIVE " : (with || !system.empty() ? "WITH " : "");
    return {lead + system + (system.empty() ? "" : (with ? ", " : " ")) + body, array_params_};
  }

 private:
  // An expression. While `alias` is set it is an oid, of that type.
  struct Operand {
    std::string sql;
    std::string alias;
    std::string label;  // PostgreSQL's name for it, where DuckDB's would be our own text.
  };

  bool Is(size_t at, std::initializer_list<std::string_view> words) const {
    return sql::IsAt(tokens_, at, words);
  }
  bool IsName(size_t at) const { return at < tokens_.size() && tokens_[at].IsName(); }
  std::string Gap(size_t at) const {
    return at > 0 && tokens_[at - 1].end < tokens_[at].begin ? " " : "";
  }
  std::string Written(size_t at) const {
    return text_.substr(tokens_[at].begin, tokens_[at].end - tokens_[at].begin);
  }

  std::string Sequence(size_t from, size_t to, Clause clause = Clause::kOther) {
    if (++depth_ > kDeepest) throw pgwire::Failure("54001", "the query is nested too deep");
    std::string out;
    bool starts_item = clause == Clause::kFrom;
    for (size_t at = from; at < to;) {
      out += Gap(at);
      const bool starts = std::exchange(starts_item, false);
      if (IsKeyword(tokens_[at]) || Is(at, {","})) {
        const bool is_from =
            Is(at, {"FROM"}) &&
            (at == from || (clause == Clause::kSelectList && !Is(at - 1, {"DISTINCT"})));
        if (Is(at, {"SELECT"})) clause = Clause::kSelectList;
        if (is_from) clause = Clause::kFrom;
        if (EndsClause(tokens_[at])) clause = Clause::kOther;
        starts_item = is_from || Is(at, {"SELECT", "JOIN", ","}) ||
                      (starts && Is(at, {"DISTINCT", "LATERAL"}));
        out += Written(at++);
      } else if (starts && clause == Clause::kFrom) {
        out += Relation(at);
      } else if (const std::optional<std::string> infix = Operator(at, to)) {
        out += *infix;
      } else {
        const Operand operand = Term(at, to);
        const bool whole =
            starts && clause == Clause::kSelectList && (at == to || Is(at, {",", "FROM"}));
        const bool shown = !operand.alias.empty() && starts && clause == Clause::kSelectList &&
                           (whole || Is(at, {"AS"}));
        out += shown ? NameOfOid(operand.alias, operand.sql) : operand.sql;
        if (whole && !operand.label.empty()) out += " AS " + QuoteName(operand.label);
      }
      if (out.size() > (2 * text_.size()) + kMostGrowth)
        throw pgwire::Failure("54001", "the query is too complex");
    }
    --depth_;
    return out;
  }

  // What is between the bracket at `at` and its closer, which `at` then passes.
  std::string Group(size_t& at, Clause clause = Clause::kOther) {
    const size_t open = std::exchange(at, closers_[at] + 1);
    return Written(open) + Sequence(open + 1, at - 1, clause) + Written(at - 1);
  }

  // Splits at the commas that no further bracket holds.
  std::vector<std::string> Arguments(size_t& at) {
    const size_t end = closers_[at];
    std::vector<std::string> arguments;
    for (size_t first = ++at; first < end && at <= end; ++at) {
      if (Is(at, {"(", "[", "{"})) {
        at = closers_[at];
      } else if (at == end || Is(at, {","})) {
        arguments.push_back(Sequence(std::exchange(first, at + 1), at));
      }
    }
    at = end + 1;
    return arguments;
  }

  // A dotted name, less the system's schema, which goes to `schema`.
  std::vector<size_t> Name(size_t& at, std::string& schema) const {
    if (HasName({"pg_catalog", "information_schema"}, tokens_[at].text) && Is(at + 1, {"."}) &&
        IsName(at + 2)) {
      schema = Lower(tokens_[at].text);
      at += 2;
    }
    std::vector<size_t> parts = {at++};
    for (; Is(at, {"."}) && IsName(at + 1); at += 2) parts.push_back(at + 1);
    return parts;
  }

  std::string Spelled(const std::vector<size_t>& parts) const {
    std::string text;
    for (const size_t part : parts) text += (text.empty() ? "" : ".") + Written(part);
    return text;
  }

  bool IsAlias(size_t at) const {
    return IsName(at) && !IsKeyword(tokens_[at]) && !Is(at, {"LEFT", "RIGHT"});
  }

  // What stands after FROM or JOIN.
  std::string Relation(size_t& at) {
    if (Is(at, {"("}))
      return Group(at, Is(at + 1, {"VALUES", "WITH"}) ? Clause::kOther : Clause::kFrom);
    if (!IsName(at)) return Written(at++);
    std::string schema;
    const size_t start = at;
    std::vector<size_t> parts = Name(at, schema);
    const std::string name = Lower(tokens_[parts.back()].text);
    if (Is(at, {"("})) return TableFunction(name, start, at);
    if (parts.size() == 3 && tokens_[parts[0]].text == view_.database) parts.erase(parts.begin());
    if (parts.size() > 1 || (schema.empty() && with_names_.contains(name))) return Spelled(parts);
    if (const std::string own = SystemTableName(schema, name); !own.empty()) {
      return Is(at, {"AS"}) || IsAlias(at) ? own : own + " AS " + QuoteName(name);
    }
    if (!names_) names_ = view_.names();
    for (const std::string& first :
         schema.empty() ? view_.settings.SearchPath() : std::vector<std::string>()) {
      for (const TableName& table : *names_) {
        if (SameName(table.schema, first) && SameName(table.name, name)) return TableSql(table);
      }
    }
    throw Error(ErrorKind::kNotFound, fmt::format("relation \"{}\" does not exist", name),
                "name a table with its schema, as in gold.revenue");
  }

  // In PostgreSQL any function can stand for a table, whose alias also names its column.
  std::string TableFunction(const std::string& name, size_t start, size_t& at) {
    if (name == "pg_get_keywords") {
      at = closers_[at] + 1;
      return SystemTableName("", "pg_keywords");
    }
    const size_t end = closers_[at] + 1;
    const std::string call = Term(at = start, end).sql;
    const size_t alias = Is(at, {"AS"}) ? at + 1 : at;
    const bool series = HasName({"generate_series", "unnest"}, name);
    if (!IsAlias(alias) || Is(alias + 1, {"("}) || (!of_system_ && name != "generate_series"))
      return call;
    at = alias + 1;
    return fmt::format("{0} AS {1}({1})", series ? call : "(SELECT " + call + ")", Written(alias));
  }

  // Empty where none starts that needs a change. DuckDB's ~ must match the whole text.
  std::optional<std::string> Operator(size_t& at, size_t to) {
    if (of_system_ && Is(at, {"COLLATE"}) && IsName(at + 1)) {
      std::string schema;
      Name(++at, schema);
      return "";
    }
    std::string symbols;
    size_t next = at;
    if (Is(at, {"OPERATOR"}) && Is(at + 1, {"("})) {
      next = closers_[at + 1] + 1;
      for (size_t i = Is(at + 3, {"."}) ? at + 4 : at + 2; i + 1 < next; ++i) symbols += Written(i);
    } else {
      const bool after_value =
          at > 0 && !IsKeyword(tokens_[at - 1]) &&
          (tokens_[at - 1].kind != Token::Kind::kSymbol || Is(at - 1, {")", "]"}));
      while (after_value && Is(next, {"!", "~", "*"}) && (next == at || Gap(next).empty()))
        symbols += Written(next++);
    }
    if (!HasName({"~", "~*", "!~", "!~*"}, symbols) || next >= to) {
      if (!Is(at, {"OPERATOR"}) || symbols.empty()) return std::nullopt;
      at = next;
      return symbols;
    }
    const std::string pattern = Term(at = next, to).sql;
    return fmt::format(" {} ('(?s{}).*(?:' || {} || ').*')", symbols.starts_with('!') ? "!~" : "~",
                       symbols.ends_with('*') ? "i" : "", pattern);
  }

  Operand Term(size_t& at, size_t to) {
    Operand operand = Primary(at);
    while (at < to) {
      if (Is(at, {"["})) {
        operand = {operand.sql + Group(at)};
      } else if (Is(at, {":"}) && Is(at + 1, {":"}) && IsName(at + 2)) {
        operand = Cast(std::move(operand), at += 2);
      } else {
        break;
      }
    }
    return operand;
  }

  Operand Primary(size_t& at) {
    if (Is(at, {"(", "[", "{"})) return {Group(at)};
    if (!IsName(at) || (at > 0 && Is(at - 1, {"AS", "."}))) return {Written(at++)};
    std::string schema;
    const std::vector<size_t> parts = Name(at, schema);
    const std::string name = parts.size() == 1 ? Lower(tokens_[parts[0]].text) : "";
    if (!Is(at, {"("})) {
      const bool bare = tokens_[parts[0]].kind == Token::Kind::kWord;
      const auto value =
          TranslateKeyword(of_system_ && name == "user" ? "current_user" : name, view_);
      return bare && value ? Operand{*value, "", name} : Operand{Spelled(parts)};
    }
    if (name == "cast") {
      if (std::optional<Operand> cast = CastCall(at)) return *std::move(cast);
    }
    const size_t open = at;
    std::vector<std::string> arguments = Arguments(at);
    if (std::optional<std::string> call = TranslateCall(name, arguments, view_))
      return {*std::move(call), "", name};
    if (HasName({"any", "all"}, name) && arguments.size() == 1 && at == open + 3) {
      NoteArray(arguments[0]);
      if (LiteralText(arguments[0])) arguments[0] = ArrayAsList(arguments[0]) + "::VARCHAR[]";
    }
    return {Spelled(parts) + Gap(open) + "(" + Join(arguments, ",") + ")"};
  }

  void NoteArray(const std::string& operand) {
    if (Trim(operand).starts_with('$')) array_params_.emplace(Trim(operand).substr(1));
  }

  // CAST(x AS type), where the type is one word, or an array of one.
  std::optional<Operand> CastCall(size_t& at) {
    const size_t end = closers_[at];
    size_t as = end - (Is(end - 1, {"]"}) ? 4 : 2);
    if (as > at + 2 && as < end && Is(as, {"."})) as -= 2;
    if (as <= at + 1 || as >= end || !Is(as, {"AS"}) || !IsName(as + 1)) return std::nullopt;
    const std::string value = Sequence(at + 1, as);
    size_t type = as + 1;
    Operand cast = Cast({LiteralText(value) || as == at + 2 ? value : "(" + value + ")"}, type);
    at = end + 1;
    cast.sql = "(" + cast.sql + ")";
    return cast;
  }

  // The rest of a type's name, as in "double precision", is left to the caller.
  Operand Cast(Operand operand, size_t& at) {
    std::string schema;
    const std::vector<size_t> parts = Name(at, schema);
    const std::string name = Lower(tokens_[parts.back()].text);
    if (IsAliasOfOid(name)) return {OidOfName(name, operand.sql), name, operand.label};
    std::string type = TypeFor(name, Is(at, {"("}));
    if (!operand.alias.empty() && type != "BIGINT")
      operand.sql = NameOfOid(operand.alias, operand.sql);
    const std::optional<std::string> literal = LiteralText(operand.sql);
    if (Is(Is(at, {"("}) ? closers_[at] + 1 : at, {"["})) {
      NoteArray(operand.sql);
      operand.sql = ArrayAsList(operand.sql);
    } else if (literal && name == "bytea" && literal->starts_with("\\x")) {
      return {"unhex(" + QuoteText(literal->substr(2)) + ")"};
    } else if (literal && name == "regproc") {
      return {QuoteText(ReplaceAll(*literal, "pg_catalog.", ""))};
    } else if (literal && type.starts_with("DECIMAL")) {
      type = pgwire::NumberType(*literal);
    }
    std::string sql = operand.sql + "::" + (type.empty() ? Spelled(parts) : type);
    while (Is(at, {"(", "["})) sql += Group(at);
    return {sql, "", operand.label};
  }

  const std::string& text_;
  const sql::Tokens tokens_;
  const SystemView& view_;
  std::vector<size_t> closers_;  // For each opening bracket.
  bool of_system_ = false;       // It names something of pg_catalog or information_schema.
  std::set<std::string> with_names_;
  std::optional<std::vector<TableName>> names_;
  std::set<std::string> array_params_;
  int depth_ = 0;
};

}  // namespace

Translation Translate(const std::string& sql, const SystemView& view) {
  return Translator(sql, view).Run();
}

}  // namespace cupel::server::postgres
