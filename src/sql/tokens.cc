#include "sql/tokens.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace cupel::sql {
namespace {

bool IsDigit(char c) { return c >= '0' && c <= '9'; }

bool StartsWord(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || (c & 0x80) != 0;
}

// The bytes of the space that `text` starts with, if any. Text pasted from a page has wide ones.
size_t SpaceLength(std::string_view text) {
  constexpr auto kWide =
      std::to_array<std::string_view>({"\u00a0", "\u202f", "\u205f", "\u2060", "\u3000", "\ufeff"});
  if (text[0] == ' ' || (text[0] >= '\t' && text[0] <= '\r')) return 1;
  if ((text[0] & 0x80) == 0) return 0;
  if (text.substr(0, 3) >= "\u2000" && text.substr(0, 3) <= "\u200f") return 3;
  for (const std::string_view space : kWide) {
    if (text.starts_with(space)) return space.size();
  }
  return 0;
}

class Lexer {
 public:
  explicit Lexer(std::string_view sql) : sql_(sql) {}

  Tokens Run() {
    Tokens tokens;
    while (at_ < sql_.size()) {
      Token token{.begin = at_};
      if (const size_t space = SpaceLength(Rest())) {
        at_ += space;
        continue;
      }
      if (Rest().starts_with("--")) {
        at_ = std::min(sql_.find_first_of("\r\n", at_), sql_.size());
        continue;
      }
      if (Rest().starts_with("/*")) {
        if (SkipComment()) continue;
        token.kind = Token::Kind::kUnfinished;
      } else {
        token.kind = Read(token.text);
      }
      token.end = at_;
      tokens.push_back(std::move(token));
    }
    return tokens;
  }

 private:
  std::string_view Rest() const { return sql_.substr(at_); }
  char Peek(size_t ahead = 0) const { return at_ + ahead < sql_.size() ? sql_[at_ + ahead] : '\0'; }

  bool SkipComment() {
    for (int depth = 0; at_ < sql_.size();) {
      const int step = Rest().starts_with("/*") ? 1 : (Rest().starts_with("*/") ? -1 : 0);
      at_ += step == 0 ? 1 : 2;
      if ((depth += step) == 0) return true;
    }
    return false;
  }

  Token::Kind Read(std::string& text) {
    const char c = Peek();
    if (c == '"') return Quoted(Token::Kind::kQuotedName, false, text);
    if (c == '\'') return Quoted(Token::Kind::kString, false, text);
    if ((c == 'e' || c == 'E') && Peek(1) == '\'') {
      ++at_;
      return Quoted(Token::Kind::kString, true, text);
    }
    if (c == '$') return Dollar(text);
    if (StartsWord(c)) {
      text = Word(true);
      return Token::Kind::kWord;
    }
    if (IsDigit(c)) {
      while (IsDigit(Peek()) || Peek() == '.' || Peek() == '_') text += sql_[at_++];
      return Token::Kind::kNumber;
    }
    const bool pair = Rest().starts_with("=>") || Rest().starts_with(":=");
    text = Rest().substr(0, pair ? 2 : 1);
    at_ += text.size();
    return Token::Kind::kSymbol;
  }

  std::string Word(bool dollars) {
    const size_t begin = at_;
    while ((StartsWord(Peek()) && SpaceLength(Rest()) == 0) || IsDigit(Peek()) ||
           (dollars && Peek() == '$')) {
      ++at_;
    }
    return std::string(sql_.substr(begin, at_ - begin));
  }

  Token::Kind Quoted(Token::Kind kind, bool escapes, std::string& text) {
    const char quote = sql_[at_++];
    while (at_ < sql_.size()) {
      char c = sql_[at_++];
      if (c == quote) {
        if (Peek() != quote) return kind;
        ++at_;
      } else if (escapes && c == '\\' && at_ < sql_.size()) {
        c = sql_[at_++];
        if (const size_t known = std::string_view("bfnrt").find(c); known != std::string::npos) {
          c = "\b\f\n\r\t"[known];
        }
      }
      text += c;
    }
    return Token::Kind::kUnfinished;
  }

  // $name, $1, or a string between two $tag$.
  Token::Kind Dollar(std::string& text) {
    ++at_;
    text = Word(false);
    if (Peek() != '$' || IsDigit(text[0])) return Token::Kind::kParam;
    const std::string tag = "$" + text + "$";
    const size_t close = sql_.find(tag, ++at_);
    if (close == std::string_view::npos) {
      at_ = sql_.size();
      return Token::Kind::kUnfinished;
    }
    text = sql_.substr(at_, close - at_);
    at_ = close + tag.size();
    return Token::Kind::kString;
  }

  std::string_view sql_;
  size_t at_ = 0;
};

}  // namespace

bool Token::Is(std::string_view word) const {
  return (kind == Kind::kWord || kind == Kind::kSymbol) && SameName(text, word);
}

Tokens Tokenize(std::string_view sql) { return Lexer(sql).Run(); }

bool IsAt(const Tokens& tokens, size_t at, std::initializer_list<std::string_view> words) {
  return at < tokens.size() &&
         std::ranges::any_of(words, [&](std::string_view word) { return tokens[at].Is(word); });
}

bool HasWord(std::string_view sql, std::string_view word) {
  return std::ranges::any_of(Tokenize(sql), [&](const Token& token) { return token.Is(word); });
}

bool IsSelfContained(std::string_view sql) {
  static const std::vector<std::string> kReading = Split(
      "COPY FROM TABLE PIVOT PIVOT_WIDER PIVOT_LONGER UNPIVOT DESCRIBE DESC SHOW SUMMARIZE AT",
      ' ');
  return std::ranges::none_of(Tokenize(sql), [](const Token& token) {
    return token.kind == Token::Kind::kParam ||
           (token.kind == Token::Kind::kWord && HasName(kReading, token.text));
  });
}

size_t ClosingBracket(const Tokens& tokens, size_t open) {
  int depth = 0;
  for (size_t i = open; i < tokens.size(); ++i) {
    if (tokens[i].kind != Token::Kind::kSymbol) continue;
    const char c = tokens[i].text[0];
    if (c == '(' || c == '[' || c == '{') ++depth;
    if ((c == ')' || c == ']' || c == '}') && --depth == 0) return i;
  }
  return tokens.size();
}

std::vector<ScriptStatement> SplitScript(std::string_view script) {
  std::vector<ScriptStatement> statements;
  const Tokens tokens = Tokenize(script);
  int line = 1;
  size_t counted = 0;
  for (size_t first = 0, next = 0; first < tokens.size(); first = ++next) {
    while (next < tokens.size() && !tokens[next].Is(";")) ++next;
    if (next == first) continue;
    const size_t begin = tokens[first].begin;
    line += static_cast<int>(std::ranges::count(script.substr(counted, begin - counted), '\n'));
    counted = begin;
    statements.push_back(
        {.sql = std::string(script.substr(begin, tokens[next - 1].end - begin)), .line = line});
  }
  return statements;
}

}  // namespace cupel::sql
