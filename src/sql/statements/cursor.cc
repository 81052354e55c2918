#include "sql/statements/cursor.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"

namespace cupel::sql {

Cursor::Cursor(std::string sql) : sql_(std::move(sql)), tokens_(Tokenize(sql_)) {
  if (!tokens_.empty() && tokens_.back().kind == Token::Kind::kUnfinished) {
    throw Error(ErrorKind::kSql,
                "unterminated quote or comment: " + sql_.substr(tokens_.back().begin, 40));
  }
}

const Token& Cursor::Peek(size_t ahead) const {
  return at_ + ahead < tokens_.size() ? tokens_[at_ + ahead] : end_;
}

bool Cursor::Sees(std::string_view words) const {
  for (size_t ahead = 0;; ++ahead) {
    const size_t space = words.find(' ');
    if (!Peek(ahead).Is(words.substr(0, space))) return false;
    if (space == std::string_view::npos) return true;
    words.remove_prefix(space + 1);
  }
}

bool Cursor::Take(std::string_view words) {
  if (!Sees(words)) return false;
  at_ += std::ranges::count(words, ' ') + 1;
  return true;
}

void Cursor::Expect(std::string_view words) {
  if (!Take(words)) Fail(words);
}

void Cursor::ExpectEnd() const {
  if (!done()) Fail("the end of the statement");
}

void Cursor::Fail(std::string_view expected) const {
  const std::string place =
      done() ? "at the end"
             : fmt::format("at \"{}\"", sql_.substr(Peek().begin, Peek().end - Peek().begin));
  throw Error(ErrorKind::kSql, fmt::format("syntax error {}: expected {}", place, expected));
}

const Token& Cursor::Next() {
  if (done()) Fail("more");
  return tokens_[at_++];
}

std::string Cursor::Name() {
  if (!Peek().IsName() || Peek().text.empty()) Fail("a name");
  return Next().text;
}

std::vector<std::string> Cursor::DottedName() {
  std::vector<std::string> parts = {Name()};
  while (Take(".")) parts.push_back(Name());
  return parts;
}

std::string Cursor::String() {
  if (Peek().kind != Token::Kind::kString) Fail("text in single quotes");
  return Next().text;
}

std::string Cursor::Until(std::initializer_list<std::string_view> stops, std::string_view what) {
  const size_t first = at_;
  for (int cases = 0; !done() && !Sees(")"); ++at_) {
    // A word after a dot is a name, and the FROM of IS DISTINCT FROM starts no clause.
    const bool bound = at_ > first && (tokens_[at_ - 1].Is(".") || tokens_[at_ - 1].Is("DISTINCT"));
    const auto sees = [&](std::string_view stop) { return Sees(stop); };
    if (Sees("CASE") && !(bound && tokens_[at_ - 1].Is("."))) ++cases;
    if (!bound && cases == 0 && std::ranges::any_of(stops, sees)) break;
    if (!bound && cases > 0 && Sees("END")) --cases;
    if (Sees("(") || Sees("[") || Sees("{")) {
      at_ = ClosingBracket(tokens_, at_);
      if (done()) Fail("a closing bracket");
    }
  }
  if (at_ == first) Fail(what);
  return sql_.substr(tokens_[first].begin, tokens_[at_ - 1].end - tokens_[first].begin);
}

std::vector<std::string> Cursor::List(std::string_view what) {
  std::vector<std::string> items;
  Expect("(");
  do {
    items.push_back(Until({","}, what));
  } while (Take(",") && !Sees(")"));
  Expect(")");
  return items;
}

}  // namespace cupel::sql
