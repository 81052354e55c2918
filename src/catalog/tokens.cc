#include "catalog/tokens.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "base/hash.h"
#include "base/ids.h"
#include "base/json.h"
#include "base/text.h"
#include "catalog/audit.h"
#include "catalog/own_table.h"

namespace cupel {
namespace {

constexpr size_t kLongestName = 128;
// A token's attributes are a setting that is named for its hash.
constexpr const char* kSelect =
    "SELECT name, role_name, created_at, expires_at, (SELECT value FROM cupel_settings s "
    "WHERE s.catalog_name = t.catalog_name AND s.name = 'token.' || t.sha256) "
    "FROM cupel_tokens t WHERE catalog_name = ? ";

Token TokenOf(const DbRow& row) {
  Token token{.name = row.Text(0), .role = row.Text(1), .created_at = row.Integer(2)};
  if (!row.IsNull(3)) token.expires_at = row.Integer(3);
  if (!row.IsNull(4)) token.attributes = ParseJson(row.Text(4), "a token").get<Attributes>();
  return token;
}

void CheckName(std::string_view what, const std::string& name) {
  const auto control = [](unsigned char c) { return c < 0x20 || c == 0x7f; };
  if (Trim(name).empty() || name.size() > kLongestName || std::ranges::any_of(name, control)) {
    throw Error(ErrorKind::kUsage,
                fmt::format("a token's {} has 1 to {} printable characters", what, kLongestName));
  }
}

}  // namespace

// 256 random bits cannot be guessed, so a fast hash with no salt is enough to store them.
std::string NewTokenSecret() { return "cupel_" + Hex(RandomBytes(32)); }

Tokens::Tokens(Catalog& catalog) : catalog_(catalog) {
  CreateIfMissing(catalog.database(), "cupel_tokens",
                  "catalog_name TEXT NOT NULL, name TEXT NOT NULL, role_name TEXT NOT NULL, "
                  "sha256 TEXT NOT NULL UNIQUE, created_at BIGINT NOT NULL, expires_at BIGINT, "
                  "PRIMARY KEY (catalog_name, name)");
}

std::string Tokens::Create(const Token& token) {
  CheckName("name", token.name);
  CheckName("role", token.role);
  if (HasName({kPipelinePrincipal, kOwnerPrincipal}, token.name)) {
    throw Error(ErrorKind::kUsage,
                fmt::format(R"(the name "{}" is taken: the audit log uses it)", token.name),
                "choose another name");
  }
  std::string secret = NewTokenSecret();
  const int64_t added = catalog_.database().Execute(
      "INSERT INTO cupel_tokens VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING",
      {catalog_.name(), token.name, token.role, Sha256::Of(secret), token.created_at,
       token.expires_at ? DbValue(*token.expires_at) : DbValue()});
  if (added == 0) {
    throw Error(ErrorKind::kConflict, fmt::format(R"(a token named "{}" exists)", token.name),
                "choose another name, or end that one with `cupel token revoke`");
  }
  if (!token.attributes.empty())
    catalog_.SetSetting("token." + Sha256::Of(secret), DumpJson(token.attributes));
  return secret;
}

std::vector<Token> Tokens::List() {
  std::vector<Token> tokens;
  for (const DbRow& row :
       catalog_.database().Query(std::string(kSelect) + "ORDER BY name", {catalog_.name()})) {
    tokens.push_back(TokenOf(row));
  }
  return tokens;
}

void Tokens::Revoke(const std::string& name) {
  catalog_.database().Execute(
      "DELETE FROM cupel_settings WHERE catalog_name = ? AND name IN "
      "(SELECT 'token.' || sha256 FROM cupel_tokens WHERE catalog_name = ? AND name = ?)",
      {catalog_.name(), catalog_.name(), name});
  if (catalog_.database().Execute("DELETE FROM cupel_tokens WHERE catalog_name = ? AND name = ?",
                                  {catalog_.name(), name}) > 0) {
    return;
  }
  std::vector<std::string> names;
  for (const Token& token : List()) names.push_back(token.name);
  throw Error(ErrorKind::kNotFound, fmt::format(R"(there is no token named "{}")", name),
              DidYouMean(name, names));
}

std::optional<Token> Tokens::Find(std::string_view secret) {
  const std::vector<DbRow> rows = catalog_.database().Query(std::string(kSelect) + "AND sha256 = ?",
                                                            {catalog_.name(), Sha256::Of(secret)});
  if (rows.empty()) return std::nullopt;
  Token token = TokenOf(rows.front());
  if (token.expires_at && *token.expires_at <= Now()) return std::nullopt;
  return token;
}

}  // namespace cupel
