#include <fmt/format.h>

#include "base/json.h"
#include "base/text.h"
#include "catalog/tokens.h"
#include "cli/command.h"
#include "cli/print.h"
#include "project/grants.h"

namespace cupel::cli {
namespace {

Json TokenJson(const Token& token) {
  return {{"name", token.name},
          {"role", token.role},
          {"set", token.attributes},
          {"created_at", FormatIso(token.created_at)},
          {"expires_at", token.expires_at ? Json(FormatIso(*token.expires_at)) : Json()}};
}

int Create(Invocation& call) {
  Lakehouse& lakehouse = call.lakehouse();
  const std::vector<std::string> roles = LoadGrants(lakehouse.project()).Roles();
  Token token{.name = call.Value("NAME").value_or(""),
              .role = Lower(call.Value("--role").value_or("")),
              .created_at = Now(),
              .attributes = call.attributes()};
  if (const auto life = call.Duration("--expires-in")) token.expires_at = token.created_at + *life;
  const std::string secret = Tokens(lakehouse.catalog()).Create(token);
  if (!HasName(roles, token.role)) {
    call.context().log.Warn(
        fmt::format(R"(grants.sql gives role "{}" nothing, so this token can do nothing yet)",
                    token.role),
        DidYouMean(token.role, roles));
  }
  if (call.json()) {
    Json result = TokenJson(token);
    result["token"] = secret;
    PrintJson(result);
  } else {
    PrintLine(secret);
    call.context().log.Info("Keep this token now: only its hash is stored.");
  }
  return 0;
}

int List(Invocation& call) {
  Json list = Json::array();
  std::vector<std::vector<std::string>> rows;
  for (const Token& token : Tokens(call.lakehouse().catalog()).List()) {
    list.push_back(TokenJson(token));
    rows.push_back({token.name, token.role, ToTheSecond(token.created_at),
                    token.expires_at ? ToTheSecond(*token.expires_at) : "never"});
  }
  if (call.json()) {
    PrintJson({{"tokens", list}});
  } else {
    Print(FormatTable({"name", "role", "created", "expires"}, rows));
  }
  return 0;
}

int Revoke(Invocation& call) {
  const std::string name = call.Value("NAME").value_or("");
  Tokens(call.lakehouse().catalog()).Revoke(name);
  if (call.json()) {
    PrintJson({{"name", name}, {"revoked", true}});
  } else {
    PrintLine(fmt::format(R"(Revoked "{}".)", name));
  }
  return 0;
}

}  // namespace

Command TokenCommand() {
  const Option name{.name = "NAME",
                    .help = "Who holds it, as the audit log will show",
                    .kind = Option::Kind::kValue,
                    .required = true};
  return {
      .name = "token",
      .summary = "Create, list and revoke the bearer tokens of `cupel serve`",
      .examples = {"cupel token create dashboard --role analysts", "cupel token revoke dashboard"},
      .subcommands = {
          {.name = "create",
           .summary = "Print a new token, once",
           .examples = {"cupel token create dashboard --role analysts --expires-in 90d"},
           .options = {name,
                       {.name = "--role",
                        .help = "A role of grants.sql",
                        .kind = Option::Kind::kValue,
                        .value_name = "ROLE",
                        .required = true},
                       {.name = "--expires-in",
                        .help = "How long it lasts, such as 12h or 90d (default: for ever)",
                        .kind = Option::Kind::kValue,
                        .value_name = "AGE"},
                       {.name = "--set",
                        .help = "Its value for a $name in grants.sql",
                        .kind = Option::Kind::kValues,
                        .value_name = "NAME=VALUE"}},
           .run = Create},
          {.name = "list",
           .summary = "Show the tokens' names and roles",
           .examples = {"cupel token list"},
           .run = List},
          {.name = "revoke",
           .summary = "End a token at once",
           .examples = {"cupel token revoke dashboard"},
           .options = {name},
           .run = Revoke}}};
}

}  // namespace cupel::cli
