#include "sql/member_path.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/quote.h"
#include "base/text.h"

namespace cupel::sql {
namespace {

bool IsAt(const Tokens& tokens, size_t place, std::string_view word) {
  return place < tokens.size() && tokens[place].Is(word);
}

bool IsInLen(const Tokens& tokens, Span span) {
  const size_t call = span.first - 2;
  return span.first >= 2 && IsAt(tokens, call + 1, "(") && IsAt(tokens, span.last + 1, ")") &&
         !IsAt(tokens, call - 1, ".") &&
         (tokens[call].Is("len") || tokens[call].Is("length") || tokens[call].Is("array_length"));
}

bool IsCastToText(const Tokens& tokens, Span span) {
  const size_t type = span.last + (IsAt(tokens, span.last + 1, "AS") ? 2 : 3);
  return (IsAt(tokens, type - 1, "AS") || IsAt(tokens, type - 1, ":")) &&
         (IsAt(tokens, type, "VARCHAR") || IsAt(tokens, type, "TEXT") ||
          IsAt(tokens, type, "STRING"));
}

// Whether .name follows, and is no call.
bool HasMemberAfter(const Tokens& tokens, size_t last) {
  return IsAt(tokens, last + 1, ".") && last + 2 < tokens.size() && tokens[last + 2].IsName() &&
         !IsAt(tokens, last + 3, "(");
}

bool IsSlice(const Tokens& tokens, Span index) {
  for (size_t i = index.first; i <= index.last; ++i) {
    if (tokens[i].Is("(") || tokens[i].Is("[")) i = ClosingBracket(tokens, i);
    if (!IsAt(tokens, i, ":")) continue;
    if (!IsAt(tokens, i + 1, ":")) return true;
    ++i;
  }
  return false;
}

// A value within a JSON document.
struct Place {
  std::string document;
  std::string path = "$";

  void Enter(const std::string& member) {
    const auto plain = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
    path += std::ranges::all_of(member, plain)
                ? "." + member
                : ".\"" + ReplaceAll(ReplaceAll(member, "\\", "\\\\"), "\"", "\\\"") + "\"";
  }

  std::string Call(std::string_view function) const {
    return fmt::format("{}({}, {})", function, document, QuoteText(path));
  }

  std::string Text() const { return path == "$" ? document : Call(kMemberFunction); }

  // Any other value is text, as it always was.
  std::string IfArray(const std::string& array, const std::string& other) const {
    const std::string test =
        path == "$" ? fmt::format("starts_with({0}, '[') AND json_valid({0})", document)
                    : fmt::format("starts_with(CAST({} AS VARCHAR), '[')", Call("json_extract"));
    return fmt::format("(CASE WHEN {} THEN {} ELSE {} END)", test, array, other);
  }

  // `index` counts from 1, as a list's does.
  Place Element(const std::string& index) const {
    if (const int64_t number = ParseInteger(index).value_or(0); number > 0) {
      return {document, fmt::format("{}[{}]", path, number - 1)};
    }
    return {fmt::format("{}[{}]", Place{document, path + "[*]"}.Call("json_extract"), index)};
  }
};

}  // namespace

bool IsUsedAsList(const Tokens& tokens, Span name) {
  return IsAt(tokens, name.last + 1, "[") || IsInLen(tokens, name);
}

MemberUse ReadMember(const TextEdits& text, Span name, const std::string& column,
                     const std::vector<std::string>& members) {
  const Tokens& tokens = text.tokens();
  Span span = name;
  Place place{column};
  for (const std::string& member : members) place.Enter(member);
  while (IsAt(tokens, span.last + 1, "[")) {
    const Span inside = {span.last + 2, ClosingBracket(tokens, span.last + 1) - 1};
    const std::string index = text.Written(inside);
    const Place element = place.Element(index);
    const std::string of_text = fmt::format("{}[{}]", place.Text(), index);
    span.last = inside.last + 1;
    if (IsSlice(tokens, inside)) {
      return {span, place.IfArray("CAST(to_json(" + element.document + ") AS VARCHAR)", of_text)};
    }
    if (!IsUsedAsList(tokens, span) && !HasMemberAfter(tokens, span.last)) {
      return {span, place.IfArray(element.Call(kMemberFunction), of_text)};
    }
    place = element;
    for (; HasMemberAfter(tokens, span.last); span.last += 2)
      place.Enter(tokens[span.last + 2].text);
  }
  if (IsInLen(tokens, span)) {
    return {{span.first - 2, span.last + 1},
            place.IfArray("CAST(" + place.Call("json_array_length") + " AS BIGINT)",
                          "len(" + place.Text() + ")")};
  }
  return {span,
          place.Call(IsCastToText(tokens, span) ? "json_extract_path_text" : kMemberFunction)};
}

}  // namespace cupel::sql
