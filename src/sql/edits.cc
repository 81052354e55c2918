#include "sql/edits.h"

#include <algorithm>

#include "base/text.h"

namespace cupel::sql {

std::string Trimmed(std::string_view text) {
  Tokens tokens = Tokenize(text);
  while (!tokens.empty() && tokens.back().Is(";")) tokens.pop_back();
  std::string trimmed;
  for (const Token& token : tokens) {
    for (const char c : text.substr(trimmed.size(), token.begin - trimmed.size())) {
      trimmed += (c & 0x80) == 0 ? c : ' ';
    }
    trimmed += text.substr(token.begin, token.end - token.begin);
  }
  return trimmed;
}

TextEdits::TextEdits(std::string text) : text_(std::move(text)), tokens_(Tokenize(text_)) {}

std::optional<size_t> TextEdits::TokenAt(std::optional<size_t> location) const {
  if (!location) return std::nullopt;
  const auto found = std::ranges::lower_bound(tokens_, *location, {}, &Token::begin);
  if (found == tokens_.end() || found->begin != *location) return std::nullopt;
  return found - tokens_.begin();
}

std::optional<Span> TextEdits::NameOf(const syntax::Node& node) const {
  const std::optional<size_t> first = TokenAt(node.location);
  if (!first || node.name.empty()) return std::nullopt;
  for (size_t part = 0, i = *first; part < node.name.size(); ++part, i += 2) {
    if (i >= tokens_.size() || !SameName(tokens_[i].text, node.name[part])) return std::nullopt;
    if (part > 0 && !tokens_[i - 1].Is(".")) return std::nullopt;
  }
  return Span{*first, *first + (2 * (node.name.size() - 1))};
}

std::vector<Span> TextEdits::SplitList(Span span) const {
  std::vector<Span> parts;
  size_t first = span.first;
  for (size_t i = first; i <= span.last + 1; ++i) {
    if (i > span.last || tokens_[i].Is(",")) {
      if (i > first) parts.push_back({first, i - 1});
      first = i + 1;
    } else if (tokens_[i].Is("(") || tokens_[i].Is("[") || tokens_[i].Is("{")) {
      i = std::min(ClosingBracket(tokens_, i), span.last);
    }
  }
  return parts;
}

Span TextEdits::WithoutAlias(Span item) const {
  const bool before = item.last - item.first >= 2 && tokens_[item.first + 1].Is(":") &&
                      !tokens_[item.first + 2].Is(":");
  if (before) return {item.first + 2, item.last};
  return {item.first, item.last - (tokens_[item.last - 1].Is("AS") ? 2 : 1)};
}

std::string TextEdits::Written(Span span) const {
  const size_t begin = tokens_.at(span.first).begin;
  return text_.substr(begin, tokens_.at(span.last).end - begin);
}

std::string TextEdits::Edited(Span span) const {
  std::string text;
  for (size_t i = span.first; i <= span.last; ++i) {
    if (i > span.first)
      text.append(text_, tokens_[i - 1].end, tokens_[i].begin - tokens_[i - 1].end);
    const auto edit = edits_.find(i);
    const bool inside = edit != edits_.end() && edit->second.last <= span.last;
    text += inside ? edit->second.text : Written({i, i});
    if (inside) i = edit->second.last;
  }
  return text;
}

void TextEdits::Replace(Span span, std::string text) {
  Edit& edit = edits_[span.first];
  if (span.last >= edit.last) edit = {span.last, std::move(text)};
}

std::string TextEdits::Text(std::map<size_t, size_t>* starts) const {
  std::string text;
  size_t copied = 0;
  for (const auto& [first, edit] : edits_) {
    if (tokens_[first].begin < copied) continue;
    text.append(text_, copied, tokens_[first].begin - copied);
    text += ' ';
    if (starts != nullptr) (*starts)[text.size()] = first;
    text += edit.text + " ";
    copied = tokens_[edit.last].end;
  }
  return text.append(text_, copied);
}

}  // namespace cupel::sql
