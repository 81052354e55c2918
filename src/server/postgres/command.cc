#include "server/postgres/command.h"

#include "base/quote.h"
#include "base/text.h"
#include "pgwire/bytes.h"
#include "sql/tokens.h"

namespace cupel::server::postgres {
namespace {

using sql::Token;

class Parser {
 public:
  explicit Parser(std::string text) : text_(std::move(text)), tokens_(sql::Tokenize(text_)) {}

  Command Parse() {
    if (Take({"BEGIN", "START"})) return Begin{};
    if (Take({"COMMIT", "END"})) return Commit{};
    if (Take({"ROLLBACK", "ABORT"})) return Rollback{sql::HasWord(text_, "TO")};
    if (Take({"SAVEPOINT", "RELEASE", "UNLISTEN"})) return Harmless{Upper(tokens_[0].text)};
    if (Take({"SET"})) return ParseSet();
    if (Take({"RESET"})) return Set{.name = Take({"ALL"}) ? "" : SettingName()};
    if (Take({"SHOW"})) return Show{SettingName()};
    if (Take({"DECLARE"})) return ParseDeclare();
    if (Take({"FETCH", "MOVE"})) return ParseFetch();
    if (Take({"CLOSE"})) return CloseCursor{Take({"ALL"}) ? "" : Name()};
    if (Take({"DISCARD"})) return Take({"ALL"}) ? Command(DiscardAll{}) : Harmless{"DISCARD"};
    if (!Take({"DEALLOCATE"})) return Query{text_};
    Take({"PREPARE"});
    return Deallocate{Take({"ALL"}) ? "" : Name()};
  }

 private:
  bool Take(std::initializer_list<std::string_view> words) {
    const bool found = sql::IsAt(tokens_, at_, words);
    at_ += found ? 1 : 0;
    return found;
  }

  [[noreturn]] void Unexpected() const {
    throw pgwire::Failure("42601", at_ < tokens_.size()
                                       ? "syntax error at or near " + QuoteName(tokens_[at_].text)
                                       : "syntax error at end of input");
  }

  std::string Name() {
    if (at_ == tokens_.size() || !tokens_[at_].IsName()) Unexpected();
    const Token& token = tokens_[at_++];
    return token.kind == Token::Kind::kWord ? Lower(token.text) : token.text;
  }

  std::string SettingName() {
    if (Take({"TIME"}) && Take({"ZONE"})) return "timezone";
    if (Take({"TRANSACTION"})) return "transaction_isolation";
    if (Take({"NAMES"})) return "client_encoding";
    if (Take({"SCHEMA"})) return "search_path";
    if (Take({"AUTHORIZATION"})) return "session_authorization";
    std::string name = Name();
    while (Take({"."})) name += "." + Name();
    return name;
  }

  Command ParseSet() {
    Set set = {.local = Take({"LOCAL"})};
    Take({"SESSION"});
    if (Take({"TRANSACTION", "CHARACTERISTICS", "CONSTRAINTS"})) return Harmless{"SET"};
    set.name = SettingName();
    Take({"TO", "="});
    if (at_ == tokens_.size()) Unexpected();
    if (Take({"DEFAULT", "LOCAL", "NONE"})) return set;
    set.value.emplace();
    for (; at_ < tokens_.size(); ++at_) {
      const Token& token = tokens_[at_];
      const bool quoted = set.name == "search_path" && token.kind != Token::Kind::kWord;
      *set.value += token.Is(",") ? ", " : (quoted ? QuoteName(token.text) : token.text);
    }
    return set;
  }

  Declare ParseDeclare() {
    Declare declare = {.cursor = Name()};
    while (!Take({"FOR"})) {
      if (Take({"BINARY"})) {
        declare.binary = true;
      } else if (Take({"WITH"})) {
        declare.hold = true;
      } else if (!Take(
                     {"NO", "SCROLL", "INSENSITIVE", "ASENSITIVE", "CURSOR", "WITHOUT", "HOLD"})) {
        Unexpected();
      }
    }
    if (at_ == tokens_.size()) Unexpected();
    declare.sql = text_.substr(tokens_[at_].begin);
    return declare;
  }

  Fetch ParseFetch() {
    Fetch fetch = {.move = tokens_[0].Is("MOVE")};
    Take({"NEXT", "FORWARD"});
    if (Take({"BACKWARD", "PRIOR", "FIRST", "LAST", "ABSOLUTE", "RELATIVE", "-"})) {
      throw pgwire::Failure("55000", "a cursor can only go forward here");
    }
    if (Take({"ALL"})) {
      fetch.rows = INT64_MAX;
    } else if (at_ < tokens_.size() && tokens_[at_].kind == Token::Kind::kNumber) {
      fetch.rows = ParseInteger(tokens_[at_++].text).value_or(INT64_MAX);
    }
    Take({"FROM", "IN"});
    fetch.cursor = Name();
    return fetch;
  }

  std::string text_;
  sql::Tokens tokens_;
  size_t at_ = 0;
};

}  // namespace

Command ParseCommand(const std::string& text) {
  std::vector<sql::ScriptStatement> statements = sql::SplitScript(text);
  if (statements.empty()) return Nothing{};
  if (statements.size() > 1) {
    throw pgwire::Failure("42601", "a prepared statement cannot hold several commands");
  }
  return Parser(std::move(statements[0].sql)).Parse();
}

}  // namespace cupel::server::postgres
