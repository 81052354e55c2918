#include "server/postgres/system_functions.h"

#include <fmt/args.h>
#include <fmt/format.h>

#include "base/quote.h"
#include "base/text.h"
#include "base/version.h"
#include "pgwire/bytes.h"
#include "sql/tokens.h"

namespace cupel::server::postgres {
namespace {

// Several names may share a pattern. An argument that is not given is NULL.
constexpr auto kPatterns = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"pg_get_expr pg_get_constraintdef pg_get_indexdef pg_get_viewdef pg_get_ruledef "
     "pg_get_triggerdef "
     "pg_get_partkeydef pg_get_serial_sequence pg_get_statisticsobjdef_columns pg_get_functiondef "
     "pg_get_function_result pg_get_function_arguments pg_get_function_identity_arguments "
     "shobj_description pg_tablespace_location",
     "NULL::VARCHAR"},
    {"pg_type_is_visible pg_function_is_visible pg_collation_is_visible pg_has_role", "true"},
    {"pg_is_in_recovery pg_relation_is_publishable pg_is_other_temp_schema", "false"},
    {"pg_backend_pid pg_my_temp_schema pg_indexes_size", "0"},
    {"pg_encoding_to_char pg_client_encoding getdatabaseencoding", "'UTF8'"},
    {"pg_table_is_visible",
     R"(({0}) IN (SELECT "$oid" FROM "$names" WHERE "$kind" = 'class' AND "$visible"))"},
    {"pg_table_size pg_relation_size pg_total_relation_size",
     R"((SELECT max("$bytes") FROM "$names" WHERE "$oid" = ({0})))"},
    {"pg_partition_ancestors", "({0})::BIGINT"},
    {"pg_size_pretty", "format_bytes({0})"},
    {"obj_description",
     R"((SELECT max("$comment") FROM "$comments" WHERE "$oid" = ({0}) AND "$place" = 0))"},
    {"col_description",
     R"((SELECT max("$comment") FROM "$comments" WHERE "$oid" = ({0}) AND "$place" = ({1})))"},
    {"format_type",
     R"(replace((SELECT max("$name") FROM "$names" WHERE "$kind" = 'type' AND "$oid" = ({0})), 'numeric', )"
     "if(({1})::INTEGER > 0, format('numeric({{}},{{}})', (({1})::INTEGER - 4) >> 16, "
     "(({1})::INTEGER - 4) & 65535), 'numeric'))"},
    {"quote_ident",
     R"(if(regexp_full_match({0}, '[a-z_][a-z0-9_]*'), {0}, '"' || replace({0}, '"', '""') || '"'))"},
    {"quote_literal", "'''' || replace(({0})::VARCHAR, '''', '''''') || ''''"},
    {"parse_ident",
     R"(list_transform(regexp_extract_all({0}, '"(?:[^"]|"")*"|[^."]+'), lambda "$part": )"
     R"(if("$part"[1] = '"', replace("$part"[2:-2], '""', '"'), lower("$part"))))"},
    {"array_upper", "nullif(len({0}), 0)"},
    {"array_lower", "if(len({0}) > 0, 1, NULL)"},
    {"_pg_expandarray", "{{'x': NULL::BIGINT, 'n': NULL::BIGINT}}"},
});

std::string Filled(std::string_view pattern, std::vector<std::string> arguments) {
  arguments.resize(2, "NULL");
  return "(" + fmt::format(fmt::runtime(pattern), arguments[0], arguments[1]) + ")";
}

std::string KindOf(const std::string& type) { return type.substr(strlen("reg")); }

// PostgreSQL's format(), with %s, %I and %L.
std::optional<std::string> Format(const std::vector<std::string>& arguments,
                                  const SystemView& view) {
  const std::string pattern = arguments.empty() ? "" : LiteralText(arguments[0]).value_or("");
  std::vector<std::string> parts;
  size_t next = 1;
  size_t copied = 0;
  for (size_t at = 0; at + 1 < pattern.size() && next < arguments.size(); ++at) {
    const char kind = pattern[at + 1];
    if (pattern[at] != '%' || (kind != 's' && kind != 'I' && kind != 'L')) continue;
    const std::string& value = arguments[next++];
    parts.push_back(QuoteText(pattern.substr(copied, at - copied)));
    parts.push_back(
        kind == 's' ? value
                    : *TranslateCall(kind == 'I' ? "quote_ident" : "quote_literal", {value}, view));
    copied = at + 2;
  }
  if (parts.empty()) return std::nullopt;
  return fmt::format("concat({}, {})", Join(parts, ", "), QuoteText(pattern.substr(copied)));
}

std::string CurrentSetting(const std::vector<std::string>& arguments, const Settings& settings) {
  const std::optional<std::string> name = arguments.empty() ? "" : LiteralText(arguments[0]);
  if (!name) {
    return Filled(
        R"((SELECT max("$value") FROM "$settings" AS s("$key", "$value") WHERE "$key" = lower({0})))",
        arguments);
  }
  if (const std::optional<std::string> value = settings.Find(*name)) return QuoteText(*value);
  if (arguments.size() > 1) return "(NULL::VARCHAR)";
  throw pgwire::Failure("42704", fmt::format("unrecognized configuration parameter \"{}\"", *name));
}

}  // namespace

std::optional<std::string> LiteralText(const std::string& operand) {
  const sql::Tokens tokens = sql::Tokenize(operand);
  if (tokens.size() != 1 || tokens[0].kind != sql::Token::Kind::kString) return std::nullopt;
  return tokens[0].text;
}

std::optional<std::string> TranslateKeyword(const std::string& word, const SystemView& view) {
  if (HasName({"current_user", "session_user", "current_role"}, word)) return QuoteText(view.user);
  if (word == "current_catalog") return QuoteText(view.database);
  if (word != "current_schema") return std::nullopt;
  const std::vector<std::string> path = view.settings.SearchPath();
  return path.empty() ? "(NULL::VARCHAR)" : QuoteText(path.front());
}

std::optional<std::string> TranslateCall(const std::string& function,
                                         const std::vector<std::string>& arguments,
                                         const SystemView& view) {
  for (const auto& [names, pattern] : kPatterns) {
    if (HasName(Split(names, ' '), function)) return Filled(pattern, arguments);
  }
  if (function.starts_with("has_") && function.ends_with("_privilege") && !arguments.empty()) {
    return Filled("regexp_matches({0}, '(?i)select|usage|connect')", {arguments.back()});
  }
  if (function.starts_with("to_") && IsAliasOfOid(function.substr(3)) && arguments.size() == 1) {
    return OidOfName(function.substr(3), arguments[0]);
  }
  if (function == "version") {
    return QuoteText(fmt::format("PostgreSQL {} (Cupel {}), 64-bit", kServerVersion, Version()));
  }
  if (function == "current_schemas") {
    std::vector<std::string> path = view.settings.SearchPath();
    if (!arguments.empty() && SameName(Trim(arguments[0]), "true"))
      path.insert(path.begin(), "pg_catalog");
    std::ranges::transform(path, path.begin(), QuoteText);
    return "([" + Join(path, ", ") + "]::VARCHAR[])";
  }
  if (function == "current_database") return QuoteText(view.database);
  if (function == "pg_get_userbyid") return QuoteText(view.user);
  if (function == "current_setting") return CurrentSetting(arguments, view.settings);
  if (function == "json_build_object") return "json_object(" + Join(arguments, ",") + ")";
  if (function == "format") return Format(arguments, view);
  return arguments.empty() ? TranslateKeyword(function, view) : std::nullopt;
}

bool IsAliasOfOid(const std::string& type) {
  return HasName({"regclass", "regtype", "regnamespace"}, type);
}

std::string OidOfName(const std::string& type, const std::string& operand) {
  const std::string name = ReplaceAll(LiteralText(operand).value_or(""), "pg_catalog.", "");
  if (const std::optional<int64_t> oid = SystemTableOid(name)) return fmt::format("({})", *oid);
  return Filled(
      R"(coalesce(TRY_CAST(({0})::VARCHAR AS BIGINT), (SELECT max("$oid") FROM "$names" )"
      R"(WHERE "$kind" = {1} AND replace(({0})::VARCHAR, '"', '') IN ("$name", if("$visible", "$bare", NULL)))))",
      {operand, QuoteText(KindOf(type))});
}

std::string NameOfOid(const std::string& type, const std::string& operand) {
  return Filled(R"((SELECT max("$name") FROM "$names" WHERE "$kind" = {1} AND "$oid" = {0}))",
                {operand, QuoteText(KindOf(type))});
}

}  // namespace cupel::server::postgres
