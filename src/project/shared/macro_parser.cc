// The half of shared_sql.h that reads definitions.
#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "project/shared/shared_sql.h"
#include "project/yaml.h"
#include "sql/edits.h"

namespace cupel {
namespace {

constexpr const char* kForms =
    "write CREATE MACRO name(a, b := 1) AS expression; or CREATE MACRO name(a) AS TABLE query;";

class MacroParser {
 public:
  MacroParser(const std::string& statement, Origin origin)
      : text_(OnOneLine(statement)), tokens_(text_.tokens()), origin_(std::move(origin)) {}

  // One for each list of parameters.
  std::vector<Macro> Parse() {
    Require(Take("CREATE"));
    if (Take("OR")) Require(Take("REPLACE"));
    if (!Take("TEMP")) Take("TEMPORARY");
    Require(Take("MACRO") || Take("FUNCTION"));
    if (Take("IF")) Require(Take("NOT") && Take("EXISTS"));
    Require(at_ < tokens_.size() && tokens_[at_].IsName());
    const std::string name = Lower(tokens_[at_++].text);
    std::vector<Macro> macros;
    do {
      macros.push_back(ParseOne(name));
    } while (Take(","));
    return macros;
  }

 private:
  bool Take(std::string_view word) {
    const bool found = at_ < tokens_.size() && tokens_[at_].Is(word);
    at_ += found ? 1 : 0;
    return found;
  }

  void Require(bool sound) const {
    if (!sound) FailAt(origin_, "this is not the definition of a macro", kForms);
  }

  Macro ParseOne(const std::string& name) {
    Macro macro{.name = name, .origin = origin_};
    Require(Take("("));
    const size_t close = sql::ClosingBracket(tokens_, at_ - 1);
    Require(close < tokens_.size());
    if (close > at_) {
      for (const sql::Span span : text_.SplitList({at_, close - 1})) AddParameter(span, macro);
    }
    at_ = close + 1;
    Require(Take("AS"));
    macro.table = Take("TABLE");
    const size_t first = at_;
    while (at_ < tokens_.size() && !StartsAnother()) {
      const bool opens = tokens_[at_].Is("(") || tokens_[at_].Is("[") || tokens_[at_].Is("{");
      at_ = (opens ? sql::ClosingBracket(tokens_, at_) : at_) + 1;
    }
    Require(at_ > first && at_ <= tokens_.size() &&
            tokens_[at_ - 1].kind != sql::Token::Kind::kUnfinished);
    macro.body = text_.Written({first, at_ - 1});
    return macro;
  }

  // Of a macro with several forms. A query has such commas of its own, as in ", (…) AS x".
  bool StartsAnother() const {
    if (!tokens_[at_].Is(",") || at_ + 1 >= tokens_.size() || !tokens_[at_ + 1].Is("("))
      return false;
    const size_t close = sql::ClosingBracket(tokens_, at_ + 1);
    const bool in_query =
        std::any_of(tokens_.begin(), tokens_.begin() + static_cast<ptrdiff_t>(at_),
                    [](const sql::Token& token) { return token.Is("TABLE"); });
    return close + 2 < tokens_.size() && tokens_[close + 1].Is("AS") &&
           (!in_query || tokens_[close + 2].Is("TABLE"));
  }

  void AddParameter(sql::Span span, Macro& macro) const {
    Require(span.first <= span.last && tokens_[span.first].IsName());
    size_t sign = span.first + 1;
    while (sign <= span.last && !tokens_[sign].Is(":=")) ++sign;
    Require(sign != span.last);
    Macro::Parameter& parameter = macro.parameters.emplace_back();
    parameter.name = tokens_[span.first].text;
    if (sign > span.first + 1) parameter.type = text_.Written({span.first + 1, sign - 1});
    if (sign < span.last) parameter.fallback = text_.Written({sign + 1, span.last});
  }

  const sql::TextEdits text_;
  const sql::Tokens& tokens_;
  const Origin origin_;
  size_t at_ = 0;
};

}  // namespace

std::string OnOneLine(const std::string& sql) {
  std::string line;
  size_t end = 0;
  for (const sql::Token& token : sql::Tokenize(sql)) {
    if (!line.empty() && token.begin > end) line += ' ';
    line.append(sql, token.begin, token.end - token.begin);
    end = token.end;
  }
  return line;
}

void SharedSql::AddMacros(const std::string& script, const std::string& file) {
  for (const sql::ScriptStatement& statement : sql::SplitScript(script)) {
    const Origin origin{.file = file, .line = statement.line};
    std::vector<Macro> macros = MacroParser(statement.sql, origin).Parse();
    if (const auto first = macros_.find(macros[0].name); first != macros_.end()) {
      FailAt(origin,
             fmt::format("the macro \"{}\" is also defined at {}", first->first,
                         first->second.origin.ToString()),
             "keep one");
    }
    for (const Macro& macro : macros) macros_.emplace(macro.name, macro);
  }
}

void SharedSql::AddView(const TableName& name, const std::string& query, const Origin& origin) {
  views_[name] = {OnOneLine(query), origin};
}

}  // namespace cupel
