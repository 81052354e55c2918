#include "engine/trino/function_patterns.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace cupel::trino {
namespace {

// `arguments` has a letter for each: s text, i integer, f floating, n any number, b blob, l list,
// m map, and . for anything. A final * stands for any number more. The first match is taken.
struct Pattern {
  std::string_view names;
  std::string_view arguments;
  std::string_view sql;
};

constexpr auto kPatterns = std::to_array<Pattern>({
    // Numbers. DuckDB has already cast both sides of / to a floating type.
    {"+ add", "n", "{0}"},
    {"- subtract", "n", "(- {0})"},
    {"+ add", "nn", "({0} + {1})"},
    {"- subtract", "nn", "({0} - {1})"},
    {"* multiply", "nn", "({0} * {1})"},
    {"/", "ff", "({0} / {1})"},
    {"// divide", "ff", "({0} / nullif({1}, 0))"},
    {"// divide", "ii", "(({0} - {0} % nullif({1}, 0)) / nullif({1}, 0))"},
    {"% mod", "ff", "({0} % {1})"},
    {"% mod", "nn", "({0} % nullif({1}, 0))"},
    {"** ^ pow power", "nn", "power({0}, {1})"},
    {"abs @", "n", "abs({0})"},
    {"sign", "f", "IF(is_nan({0}), 0, sign({0}))"},
    {"sign", "n", "sign({0})"},
    {"ceil ceiling", "n", "ceil({0})"},
    {"floor", "n", "floor({0})"},
    {"trunc", "n", "truncate({0})"},
    {"round", "n", "round({0})"},
    {"round", "ni", "round({0}, {1})"},
    {"sqrt", "f", "IF({0} < 0, CAST('root of ' || CAST({0} AS varchar) AS double), sqrt({0}))"},
    {"ln", "f", "IF({0} <= 0, CAST('ln of ' || CAST({0} AS varchar) AS double), ln({0}))"},
    {"log log10", "f",
     "IF({0} <= 0, CAST('log of ' || CAST({0} AS varchar) AS double), log10({0}))"},
    {"log2", "f", "IF({0} <= 0, CAST('log of ' || CAST({0} AS varchar) AS double), log2({0}))"},
    {"log", "ff", "log({0}, {1})"},
    {"isnan", "f", "is_nan({0})"},
    {"isinf", "f", "is_infinite({0})"},
    {"isfinite", "f", "is_finite({0})"},
    {"&", "ii", "bitwise_and({0}, {1})"},
    {"|", "ii", "bitwise_or({0}, {1})"},
    {"xor", "ii", "bitwise_xor({0}, {1})"},
    {"~", "i", "bitwise_not({0})"},
    {"<<", "ii", "bitwise_left_shift({0}, {1})"},
    {">>", "ii", "bitwise_right_shift_arithmetic({0}, {1})"},
    {"greatest", "f*", "element_at(array_sort(filter(ARRAY[{*}], each -> each IS NOT NULL)), -1)"},
    {"greatest", ".*", "array_max(filter(ARRAY[{*}], each -> each IS NOT NULL))"},
    {"least", ".*", "array_min(filter(ARRAY[{*}], each -> each IS NOT NULL))"},

    // Text.
    {"||", "..", "({0} || {1})"},
    {"concat", "s*", "concat_ws('', {*})"},
    {"concat_ws", "ss*", "concat_ws({*})"},
    {"length len char_length character_length", "s", "length({0})"},
    {"strlen", "s", "length(to_utf8({0}))"},
    {"octet_length", "b", "length({0})"},
    {"lower lcase", "s", "lower({0})"},
    {"upper ucase", "s", "upper({0})"},
    {"trim", "s", R"(regexp_replace({0}, '\A\p{Zs}+|\p{Zs}+\z'))"},
    {"ltrim", "s", R"(regexp_replace({0}, '\A\p{Zs}+'))"},
    {"rtrim", "s", R"(regexp_replace({0}, '\p{Zs}+\z'))"},
    {"trim", "ss", "trim({0}, {1})"},
    {"ltrim", "ss", "ltrim({0}, {1})"},
    {"rtrim", "ss", "rtrim({0}, {1})"},
    {"lpad", "sis", "lpad({0}, greatest({1}, 0), {2})"},
    {"rpad", "sis", "rpad({0}, greatest({1}, 0), {2})"},
    {"substr substring", "si", "substr({0}, IF({1} = 0 OR {1} < -length({0}), 1, {1}))"},
    {"substr substring", "sii",
     "substr(substr({0}, 1, IF({1} < 0, length({0}), -1) + {1} + greatest({2}, 0)), "
     "greatest(1, IF({1} < 0, length({0}) + 1, 0) + {1} + least({2}, 0)))"},
    {"left", "si", "substr({0}, 1, IF({1} < 0, length({0}) + {1}, {1}))"},
    {"right", "si", "substr({0}, IF({1} < 0, 1 - {1}, greatest(length({0}) - {1} + 1, 1)))"},
    {"array_extract list_extract", "si", "substr({0}, {1}, 1)"},
    {"array_slice list_slice", "sii",
     "substr(substr({0}, 1, IF({2} < 0, length({0}) + {2} + 1, {2})), "
     "greatest(1, IF({1} < 0, length({0}) + {1} + 1, {1})))"},
    {"replace", "sss", "IF({1} = '', {0}, replace({0}, {1}, {2}))"},
    {"translate", "sss", "translate({0}, {1}, {2})"},
    {"reverse", "s", "reverse({0})"},
    {"repeat", "si",
     "(array_join(repeat({0}, CAST(greatest({1}, 0) AS integer)), '') || substr({0}, 1, 0))"},
    {"strpos instr position", "ss", "strpos({0}, {1})"},
    {"contains", "ss", "(strpos({0}, {1}) > 0)"},
    {"starts_with prefix ^@", "ss", "starts_with({0}, {1})"},
    {"ends_with suffix", "ss", "starts_with(reverse({0}), reverse({1}))"},
    {"string_split str_split split string_to_array", "ss", "split({0}, {1})"},
    {"levenshtein editdist3", "ss", "levenshtein_distance({0}, {1})"},
    {"chr", "i", "chr({0})"},
    {"~~", "ss", "({0} LIKE {1})"},
    {"!~~", "ss", "({0} NOT LIKE {1})"},
    {"~~*", "ss", "(lower({0}) LIKE lower({1}))"},
    {"!~~*", "ss", "(lower({0}) NOT LIKE lower({1}))"},
    {"like_escape", "sss", "({0} LIKE {1} ESCAPE {2})"},
    {"not_like_escape", "sss", "({0} NOT LIKE {1} ESCAPE {2})"},
    {"string_split_regex regexp_split_to_array", "ss", "regexp_split({0}, {1})"},
    {"md5", "s", "lower(to_hex(md5(to_utf8({0}))))"},
    {"md5", "b", "lower(to_hex(md5({0})))"},
    {"sha1", "s", "lower(to_hex(sha1(to_utf8({0}))))"},
    {"sha256", "s", "lower(to_hex(sha256(to_utf8({0}))))"},
    {"sha256", "b", "lower(to_hex(sha256({0})))"},
    {"hex to_hex", "s", "to_hex(to_utf8({0}))"},
    {"hex to_hex", "b", "to_hex({0})"},
    {"unhex from_hex", "s", "from_hex({0})"},
    {"base64 to_base64", "b", "to_base64({0})"},
    {"from_base64", "s", "from_base64({0})"},
    {"encode", "s", "to_utf8({0})"},
    {"decode", "b", "from_utf8({0})"},
    {"uuid gen_random_uuid uuidv4", "", "CAST(uuid() AS varchar)"},
    {"normalized_interval", ".", "{0}"},
    {"error", "s", "fail({0})"},
    {"json_valid", "s", "IF({0} IS NOT NULL, TRY(json_parse({0})) IS NOT NULL)"},

    // Lists, maps and structs.
    {"list_value list_pack", "*", "ARRAY[{*}]"},
    {"struct_pack row", ".*", "ROW({*})"},
    {"array_extract list_extract list_element", "li", "element_at({0}, nullif({1}, 0))"},
    {"array_slice list_slice", "lii",
     "slice(slice({0}, 1, greatest(0, IF({2} < 0, cardinality({0}) + {2} + 1, {2}))), "
     "greatest(1, IF({1} < 0, cardinality({0}) + {1} + 1, {1})), cardinality({0}))"},
    {"range", "i", "slice(sequence(0, greatest({0}, 0)), 1, greatest({0}, 0))"},
    {"len length array_length", "l", "cardinality({0})"},
    {"list_contains array_contains list_has array_has contains", "l.",
     "(array_position({0}, {1}) > 0)"},
    {"list_position array_position list_indexof", "l.", "nullif(array_position({0}, {1}), 0)"},
    {"list_concat array_concat list_cat", "ll",
     "(coalesce({0}, ARRAY[]) || coalesce({1}, ARRAY[]))"},
    {"list_distinct array_distinct", "l", "array_distinct(filter({0}, each -> each IS NOT NULL))"},
    {"list_sort array_sort", "l", "array_sort({0})"},
    {"list_has_any array_has_any", "ll",
     "any_match({0}, each -> coalesce(contains({1}, each), false))"},
    {"flatten", "l", "flatten({0})"},
    {"map", "ll", "map({0}, {1})"},
    {"map_extract_value", "m.", "element_at({0}, {1})"},
    {"map_keys", "m", "map_keys({0})"},
    {"map_values", "m", "map_values({0})"},
    {"cardinality", "m", "cardinality({0})"},
});

constexpr std::string_view kSameInBoth =
    " acos asin atan atan2 cbrt cos cosh degrees exp pi radians random sin sinh tan tanh ";

bool Fits(char letter, const bound::Type& type) {
  switch (letter) {
    case 's':
      return type.text() || type.id == "NULL";
    case 'i':
      return type.integer();
    case 'f':
      return type.floating();
    case 'n':
      return type.numeric();
    case 'b':
      return type.id == "BLOB";
    case 'l':
      return type.list();
    case 'm':
      return type.id == "MAP";
    default:
      return true;
  }
}

bool Fits(std::string_view letters, const std::vector<Term>& arguments) {
  const bool open = letters.ends_with('*');
  if (open) letters.remove_suffix(1);
  if (arguments.size() < letters.size() || (!open && arguments.size() > letters.size())) {
    return false;
  }
  return std::equal(letters.begin(), letters.end(), arguments.begin(),
                    [](char letter, const Term& term) { return Fits(letter, term.type); });
}

}  // namespace

std::optional<std::string> ByPattern(const std::string& name, const std::vector<Term>& arguments) {
  if (kSameInBoth.find(" " + name + " ") != std::string_view::npos) {
    return name + Fill("({*})", arguments);
  }
  for (const Pattern& pattern : kPatterns) {
    if (Fits(pattern.arguments, arguments) && HasName(Split(pattern.names, ' '), name)) {
      return Fill(pattern.sql, arguments);
    }
  }
  return std::nullopt;
}

}  // namespace cupel::trino
