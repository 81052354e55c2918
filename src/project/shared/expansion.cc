// The half of shared_sql.h that finds where macros and views are used.
#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "base/quote.h"
#include "base/text.h"
#include "project/shared/macro_call.h"
#include "project/shared/shared_sql.h"
#include "sql/edits.h"

namespace cupel {
namespace {

using sql::IsAt;
using sql::Span;
using sql::TextEdits;
using sql::Tokens;

constexpr size_t kMostBytes = 4'000'000;  // Put into one text.
constexpr size_t kMostDepth = 100;

// Whether the token after a table gives it another name.
bool IsAlias(const Tokens& tokens, size_t at) {
  return at < tokens.size() && tokens[at].IsName() &&
         !IsAt(tokens, at,
               {"WHERE",   "GROUP", "HAVING",   "ORDER",     "LIMIT",       "OFFSET", "QUALIFY",
                "WINDOW",  "UNION", "EXCEPT",   "INTERSECT", "JOIN",        "LEFT",   "RIGHT",
                "FULL",    "INNER", "CROSS",    "NATURAL",   "POSITIONAL",  "ASOF",   "SEMI",
                "ANTI",    "ON",    "USING",    "SELECT",    "TABLESAMPLE", "FETCH",  "PIVOT",
                "UNPIVOT", "WHEN",  "RETURNING"});
}

// `query` is in brackets, and takes the place of the tokens of `span`.
void PutRelation(const std::string& query, const std::string& name, Span span, TextEdits& edits) {
  const Tokens& tokens = edits.tokens();
  const bool alone = IsAt(tokens, span.first - 1, {"DESCRIBE", "SUMMARIZE", "COPY"});
  const bool named = alone || IsAlias(tokens, span.last + 1);
  edits.Replace(span, named ? query : query + " AS " + QuoteName(name));
}

}  // namespace

class Expansion {
 public:
  Expansion(const SharedSql& shared, std::set<std::string>* files)
      : shared_(shared), files_(files) {}

  std::string Expand(const std::string& sql) {
    TextEdits edits(sql);
    const Tokens& tokens = edits.tokens();
    for (size_t at = 0; at < tokens.size(); ++at) {
      if (!tokens[at].IsName() || IsAt(tokens, at - 1, {".", "AS"})) continue;
      if (IsAt(tokens, at + 1, {"("})) at = PutMacro(at, edits);
      if (IsAt(tokens, at + 1, {"."})) PutView(at, edits);
    }
    return edits.changed() ? edits.Text() : sql;
  }

 private:
  // Expands what a macro or a view holds.
  std::string Within(const std::string& name, const Origin& origin, const std::string& text) {
    if (const auto first = std::ranges::find(path_, name); first != path_.end()) {
      throw Error(ErrorKind::kSql,
                  fmt::format("{} is defined by itself: {} uses {}", name,
                              Join({first, path_.end()}, " uses "), name),
                  "see " + origin.ToString());
    }
    path_.push_back(name);
    Spend(text);
    if (files_ != nullptr) files_->insert(origin.file);
    std::string expanded = Expand(text);
    path_.pop_back();
    return expanded;
  }

  void Spend(const std::string& text) {
    bytes_ += text.size();
    if (bytes_ <= kMostBytes && path_.size() <= kMostDepth) return;
    throw Error(ErrorKind::kSql,
                fmt::format("its macros and views make over {} of SQL, or nest over {} deep",
                            FormatSize(kMostBytes), kMostDepth),
                "store one of the views as a table, or use an argument fewer times");
  }

  std::vector<Argument> ArgumentsOf(Span list, const TextEdits& edits) {
    std::vector<Argument> arguments;
    if (list.first > list.last) return arguments;
    for (Span span : edits.SplitList(list)) {
      Argument& argument = arguments.emplace_back();
      if (span.first + 1 < span.last && IsAt(edits.tokens(), span.first + 1, {":=", "=>"})) {
        argument.name = edits.tokens()[span.first].text;
        span.first += 2;
      }
      if (span.first <= span.last) argument.sql = Expand(OnOneLine(edits.Written(span)));
    }
    return arguments;
  }

  // Returns the last token that it has dealt with.
  size_t PutMacro(size_t at, TextEdits& edits) {
    const Tokens& tokens = edits.tokens();
    const auto [first, last] = shared_.macros_.equal_range(Lower(tokens[at].text));
    if (first == last) return at;
    const size_t close = sql::ClosingBracket(tokens, at + 1);
    const bool names_query =
        IsAt(tokens, close + 1, {"AS"}) && IsAt(tokens, close + 2, {"(", "MATERIALIZED", "NOT"});
    if (close == tokens.size() || names_query) return at;
    if (++nesting_ > kMostDepth) throw Error(ErrorKind::kSql, "its macros are nested too deeply");
    const std::vector<Argument> arguments = ArgumentsOf({at + 2, close - 1}, edits);
    --nesting_;
    for (auto entry = first; entry != last; ++entry) {
      Macro macro = entry->second;
      const std::optional<std::vector<std::string>> values = MatchArguments(macro, arguments);
      if (!values) continue;
      macro.body = Within(macro.name, macro.origin, macro.body);
      // The lines that the call took stay, for the sake of line numbers.
      const std::string text =
          Instantiate(macro, *values) +
          std::string(std::ranges::count(edits.Written({at, close}), '\n'), '\n');
      Spend(text);
      macro.table ? PutRelation(text, macro.name, {at, close}, edits)
                  : edits.Replace({at, close}, text);
      return close;
    }
    std::vector<std::string> names;
    for (const Macro::Parameter& each : first->second.parameters) names.push_back(each.name);
    throw Error(ErrorKind::kSql,
                fmt::format("{} does not fit the macro {}({})",
                            OnOneLine(edits.Written({at, close})), first->first, Join(names, ", ")),
                "see " + first->second.origin.ToString());
  }

  void PutView(size_t at, TextEdits& edits) {
    const Tokens& tokens = edits.tokens();
    if (at + 2 >= tokens.size() || !tokens[at + 2].IsName()) return;
    const TableName name{Lower(tokens[at].text), Lower(tokens[at + 2].text)};
    const auto view = shared_.views_.find(name);
    if (view == shared_.views_.end()) return;
    // Where a table is called as the schema is, gold.x may be its column.
    bool is_alias = false;
    for (size_t i = 0; i < tokens.size(); ++i) {
      is_alias |= tokens[i].IsName() && SameName(tokens[i].text, name.schema) &&
                  !IsAt(tokens, i + 1, {"."});
    }
    if (is_alias && !IsAt(tokens, at - 1, {"FROM", "JOIN"})) return;
    if (IsAt(tokens, at + 3, {"."})) return edits.Replace({at, at + 2}, QuoteName(name.name));
    const std::string query = Within(name.ToString(), view->second.origin, view->second.query);
    PutRelation("(" + query + ")", name.name, {at, at + 2}, edits);
  }

  const SharedSql& shared_;
  std::set<std::string>* files_;
  std::vector<std::string> path_;
  size_t nesting_ = 0;
  size_t bytes_ = 0;
};

std::string SharedSql::Expand(const std::string& sql, std::set<std::string>* files) const {
  return macros_.empty() && views_.empty() ? sql : Expansion(*this, files).Expand(sql);
}

}  // namespace cupel
