// Bearer tokens. Only a hash is stored, and every use looks it up, so a revocation holds at once.
// Safe across threads.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.h"
#include "catalog/catalog.h"
#include "project/restriction.h"

namespace cupel {

// The principal of the link that `cupel serve` prints. No stored token may have its name.
inline constexpr const char* kOwnerPrincipal = "owner";

struct Token {
  std::string name;
  std::string role;
  Micros created_at = 0;
  std::optional<Micros> expires_at;
  Attributes attributes;
};

std::string NewTokenSecret();

class Tokens {
 public:
  explicit Tokens(Catalog& catalog);

  // Returns the secret. Throws kUsage for a name that is not allowed, kConflict for one in use.
  std::string Create(const Token& token);
  std::vector<Token> List();  // By name.
  // Throws kNotFound.
  void Revoke(const std::string& name);
  // Empty when the secret is unknown, revoked or expired.
  std::optional<Token> Find(std::string_view secret);

 private:
  Catalog& catalog_;
};

}  // namespace cupel
