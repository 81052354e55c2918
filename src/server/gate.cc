#include "server/gate.h"

#include "base/context.h"
#include "base/hash.h"
#include "base/text.h"

namespace cupel::server {

namespace {

// Empty without one.
std::string SecretOf(const Request& request) {
  constexpr std::string_view kScheme = "Bearer ";
  const std::string header = request.Header("authorization").value_or("");
  if (!SameName(std::string_view(header).substr(0, kScheme.size()), kScheme)) return {};
  return std::string(Trim(std::string_view(header).substr(kScheme.size())));
}

}  // namespace

Gate::Gate(const Project& project, Context& context)
    : catalog_(OpenDatabase(project.catalog, context), project.name),
      tokens_(catalog_),
      audit_(OpenDatabase(project.catalog, context), project.name, context.log) {}

std::string Gate::AdmitOwner() {
  std::string secret = NewTokenSecret();
  owner_hash_ = Sha256::Of(secret);
  return secret;
}

std::optional<Caller> Gate::Admit(const Request& request, const Grants& grants) {
  return Admit(SecretOf(request), request.method + " " + request.path, request.address, grants);
}

std::optional<Caller> Gate::Admit(std::string_view secret, const std::string& route,
                                  const std::string& address, const Grants& grants) {
  if (std::optional<Identity> identity = Identify(secret)) {
    return Caller(*std::move(identity), grants, &audit_, route, address);
  }
  // The path is left out: strangers could otherwise fill the log by varying it.
  audit_.Add({.occurred_at = Now(),
              .action = "sign_in",
              .outcome = "denied",
              .route = route.substr(0, route.find(' ')),
              .address = address});
  return std::nullopt;
}

Caller Gate::AdmitAnyone(const Request& request, const Grants& grants) {
  return {Identify(SecretOf(request)).value_or(Identity{}), grants};
}

std::optional<Identity> Gate::Identify(std::string_view secret) {
  if (secret.empty()) return std::nullopt;
  if (Sha256::Of(secret) == owner_hash_) {
    return Identity{.name = kOwnerPrincipal, .role = "", .owner = true};
  }
  const std::optional<Token> token = tokens_.Find(secret);
  if (!token) return std::nullopt;
  return Identity{.name = token->name, .role = token->role, .attributes = token->attributes};
}

}  // namespace cupel::server
