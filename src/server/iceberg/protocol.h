// What the routes of the Iceberg REST catalog share.
#pragma once

#include <string>

#include "server/routes.h"

namespace cupel::server::rest {

// Thrown for an answer that clients tell apart by the name of its exception.
class Refusal : public Error {
 public:
  Refusal(int status, std::string type, const std::string& message)
      : Error(ErrorKind::kUsage, message), status_(status), type_(std::move(type)) {}

  int status() const { return status_; }
  const std::string& type() const { return type_; }

 private:
  int status_;
  std::string type_;
};

using Handler = Response (*)(const Request&, Caller&, Warehouse&);

inline Response NoContent() { return {.status = 204, .content_type = ""}; }

// As the catalog spells it. Throws a Refusal when there is none.
std::string ExistingNamespace(const std::string& name, Warehouse& warehouse);
std::string NamespaceLocation(const std::string& name, const Warehouse& warehouse);
// The one level of a namespace in a request's body.
std::string NamespaceIn(const Json& levels);

Response ListNamespaces(const Request& request, Caller& caller, Warehouse& warehouse);
Response CreateNamespace(const Request& request, Caller& caller, Warehouse& warehouse);
Response LoadNamespace(const Request& request, Caller& caller, Warehouse& warehouse);
Response DropNamespace(const Request& request, Caller& caller, Warehouse& warehouse);
Response UpdateNamespace(const Request& request, Caller& caller, Warehouse& warehouse);

Response ListTables(const Request& request, Caller& caller, Warehouse& warehouse);
Response CreateTable(const Request& request, Caller& caller, Warehouse& warehouse);
Response LoadTable(const Request& request, Caller& caller, Warehouse& warehouse);
Response CommitTable(const Request& request, Caller& caller, Warehouse& warehouse);
Response CommitTransaction(const Request& request, Caller& caller, Warehouse& warehouse);
Response DropTable(const Request& request, Caller& caller, Warehouse& warehouse);

}  // namespace cupel::server::rest
