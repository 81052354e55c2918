// From a request's token to who is asking. Safe across threads.
#pragma once

#include <optional>
#include <string>

#include "catalog/audit.h"
#include "catalog/tokens.h"
#include "project/project.h"
#include "server/caller.h"
#include "server/http.h"

namespace cupel::server {

class Gate {
 public:
  Gate(const Project& project, Context& context);

  // Makes the secret of the owner's link, which lasts as long as the process.
  // REQUIRES: no request is under way.
  std::string AdmitOwner();

  // Empty, and written in the audit log, when the request has no valid token.
  std::optional<Caller> Admit(const Request& request, const Grants& grants);
  // The same for a secret that came some other way, by this `route`.
  std::optional<Caller> Admit(std::string_view secret, const std::string& route,
                              const std::string& address, const Grants& grants);
  // For a route that needs no token, and shows more to one who has it.
  Caller AdmitAnyone(const Request& request, const Grants& grants);

  // A connection that no run uses, so that a read never waits for a commit.
  Catalog& catalog() { return catalog_; }

 private:
  std::optional<Identity> Identify(std::string_view secret);

  Catalog catalog_;
  Tokens tokens_;
  AuditLog audit_;
  std::string owner_hash_;
};

}  // namespace cupel::server
