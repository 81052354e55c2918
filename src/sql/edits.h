// Changes to SQL that leave the rest of its text as it was written.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "sql/syntax.h"
#include "sql/tokens.h"

namespace cupel::sql {

// The text up to its last token, with no semicolon, so that it can stand in brackets. Wide spaces
// become plain ones, as DuckDB would count locations as if they had.
std::string Trimmed(std::string_view text);

// Tokens, from `first` through `last`.
struct Span {
  size_t first = 0;
  size_t last = 0;
};

class TextEdits {
 public:
  // REQUIRES: `text` is Trimmed, and is what the nodes below were parsed from.
  explicit TextEdits(std::string text);

  const Tokens& tokens() const { return tokens_; }
  // The token that starts at a node's location.
  std::optional<size_t> TokenAt(std::optional<size_t> location) const;
  // The tokens of a column's or a function's name. Empty for one that the parser made up.
  std::optional<Span> NameOf(const syntax::Node& node) const;
  // The parts of a span between the commas that no bracket holds.
  std::vector<Span> SplitList(Span span) const;
  // A select item's tokens, but for `name:` before them or `AS name` after. REQUIRES: it has one.
  Span WithoutAlias(Span item) const;
  std::string Written(Span span) const;
  // The same, with the edits that lie inside the span.
  std::string Edited(Span span) const;

  // One that lies inside another has no effect.
  void Replace(Span span, std::string text);
  bool changed() const { return !edits_.empty(); }
  // `starts` gains where each replacement begins in the result, and its first token.
  std::string Text(std::map<size_t, size_t>* starts = nullptr) const;

 private:
  struct Edit {
    size_t last = 0;
    std::string text;
  };

  std::string text_;
  Tokens tokens_;
  std::map<size_t, Edit> edits_;  // By their first token.
};

}  // namespace cupel::sql
