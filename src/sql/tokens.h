// SQL text as tokens, by DuckDB's rules. They are enough to part statements, to read the statements
// that Cupel adds, and to edit a query in place. What a query means is left to DuckDB's parser.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace cupel::sql {

struct Token {
  // kUnfinished is a quote or a comment that the text ends in.
  enum class Kind { kWord, kQuotedName, kString, kNumber, kParam, kSymbol, kUnfinished };
  Kind kind = Kind::kSymbol;
  size_t begin = 0;
  size_t end = 0;
  std::string text;  // Without its quotes, or a parameter's $.

  // Whether it is this keyword, in any case, or this symbol.
  bool Is(std::string_view word) const;
  bool IsName() const { return kind == Kind::kWord || kind == Kind::kQuotedName; }
};

using Tokens = std::vector<Token>;

// Leaves out spaces and comments.
Tokens Tokenize(std::string_view sql);

// Whether there is a token at that place, and it is one of these keywords or symbols.
bool IsAt(const Tokens& tokens, size_t at, std::initializer_list<std::string_view> words);

// Whether a keyword or an unquoted name occurs in the text.
bool HasWord(std::string_view sql, std::string_view word);
// True only of a query that reads no table, at any depth, and has no parameter.
bool IsSelfContained(std::string_view sql);

// The place of the bracket that closes the one at `open`; tokens.size() when none does.
size_t ClosingBracket(const Tokens& tokens, size_t open);

struct ScriptStatement {
  std::string sql;
  int line = 1;
};
// The statements of a script, without the empty ones.
std::vector<ScriptStatement> SplitScript(std::string_view script);

}  // namespace cupel::sql
