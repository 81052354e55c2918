// Reads a statement's tokens from left to right. What does not fit throws kSql, and says what was
// expected there.
#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "sql/tokens.h"

namespace cupel::sql {

class Cursor {
 public:
  explicit Cursor(std::string sql);

  bool done() const { return at_ == tokens_.size(); }
  // Past the end, a token that is nothing.
  const Token& Peek(size_t ahead = 0) const;

  // `words` are keywords and symbols with spaces between them: "IF NOT EXISTS".
  bool Sees(std::string_view words) const;
  bool Take(std::string_view words);
  void Expect(std::string_view words);
  void ExpectEnd() const;
  [[noreturn]] void Fail(std::string_view expected) const;

  const Token& Next();
  std::string Name();
  std::vector<std::string> DottedName();
  std::string String();

  // The text up to the first of `stops` that is outside brackets and CASE, or up to the end. It may
  // not be empty; `what` names it if it is.
  std::string Until(std::initializer_list<std::string_view> stops, std::string_view what);
  std::string Rest(std::string_view what) { return Until({}, what); }
  // The texts between the commas of "(…)".
  std::vector<std::string> List(std::string_view what);

 private:
  std::string sql_;
  Tokens tokens_;
  size_t at_ = 0;
  Token end_;
};

}  // namespace cupel::sql
