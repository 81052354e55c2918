// The Iceberg REST catalog: its routes, its configuration and the form of its errors.
#include "server/routes.h"

#include <fmt/format.h>

#include <array>
#include <ranges>

#include "base/json.h"
#include "base/text.h"
#include "server/iceberg/protocol.h"

namespace cupel::server {
namespace {

using rest::Refusal;

constexpr const char* kBase = "/iceberg/v1";

template <rest::Handler kLoad>
Response Exists(const Request& request, Caller& caller, Warehouse& warehouse) {
  kLoad(request, caller, warehouse);
  return rest::NoContent();
}

Response IgnoreMetrics(const Request& /*request*/, Caller& /*caller*/, Warehouse& /*warehouse*/) {
  return rest::NoContent();
}

Response Unsupported(const Request& /*request*/, Caller& /*caller*/, Warehouse& /*warehouse*/) {
  throw Refusal(406, "UnsupportedOperationException",
                "a table's folder follows from its name, so it cannot be renamed or registered: "
                "create a new table and copy the rows");
}

struct Route {
  const char* method;
  const char* path;
  rest::Handler handler;
};

constexpr std::array kRoutes = {
    Route{"GET", "/namespaces", rest::ListNamespaces},
    Route{"POST", "/namespaces", rest::CreateNamespace},
    Route{"GET", "/namespaces/{namespace}", rest::LoadNamespace},
    Route{"HEAD", "/namespaces/{namespace}", Exists<rest::LoadNamespace>},
    Route{"DELETE", "/namespaces/{namespace}", rest::DropNamespace},
    Route{"POST", "/namespaces/{namespace}/properties", rest::UpdateNamespace},
    Route{"GET", "/namespaces/{namespace}/tables", rest::ListTables},
    Route{"POST", "/namespaces/{namespace}/tables", rest::CreateTable},
    Route{"GET", "/namespaces/{namespace}/tables/{table}", rest::LoadTable},
    Route{"HEAD", "/namespaces/{namespace}/tables/{table}", Exists<rest::LoadTable>},
    Route{"POST", "/namespaces/{namespace}/tables/{table}", rest::CommitTable},
    Route{"DELETE", "/namespaces/{namespace}/tables/{table}", rest::DropTable},
    Route{"POST", "/namespaces/{namespace}/tables/{table}/metrics", IgnoreMetrics},
    Route{"POST", "/transactions/commit", rest::CommitTransaction},
    Route{"POST", "/namespaces/{namespace}/register", Unsupported},
    Route{"POST", "/tables/rename", Unsupported},
};

Response Config(const Request& /*request*/, Caller& /*caller*/, Warehouse& /*warehouse*/) {
  Json endpoints = Json::array();
  for (const Route& route : kRoutes) {
    if (route.handler == Unsupported) continue;
    endpoints.push_back(fmt::format("{} /v1/{{prefix}}{}", route.method, route.path));
  }
  return JsonResponse(
      {{"defaults", Json::object()}, {"overrides", Json::object()}, {"endpoints", endpoints}});
}

Response ErrorModel(int status, const std::string& type, const Error& error) {
  const std::string message = error.what() + (error.hint().empty() ? "" : "; " + error.hint());
  return JsonResponse({{"error", {{"message", message}, {"type", type}, {"code", status}}}},
                      status);
}

const char* ExceptionFor(int status) {
  switch (status) {
    case 401:
      return "NotAuthorizedException";
    case 403:
      return "ForbiddenException";
    case 404:
      return "NotFoundException";
    case 409:
      return "CommitFailedException";
    case 503:
      return "ServiceUnavailableException";
    default:
      return status < 500 ? "BadRequestException" : "InternalServerError";
  }
}

// Iceberg's Java client writes a space in a name as +, and a plus as %2B. Others write a plus as it
// is, so for them it means a space only where that finds something, and a plus does not.
Request WithSpaces(Request request, std::string_view pattern, const Caller& caller,
                   Warehouse& warehouse) {
  std::vector<std::string> sent = Split(request.path, '/');
  std::erase(sent, "");
  std::map<std::string, std::string> spaced;
  auto segment = sent.rbegin();
  for (const std::vector<std::string> parts = Split(pattern, '/');
       const std::string& part : std::views::reverse(parts)) {
    if (part.starts_with('{')) {
      spaced[part.substr(1, part.size() - 2)] = PercentDecode(ReplaceAll(*segment, "+", " "));
    }
    ++segment;
  }
  const auto finds = [&](const std::map<std::string, std::string>& params) {
    const std::string& schema = params.at("namespace");
    if (!params.contains("table")) {
      return caller.MaySeeSchema(schema) && HasName(warehouse.catalog().Schemas(), schema);
    }
    const TableName name = {.schema = schema, .name = params.at("table")};
    return (caller.MayRead(name) || caller.MayModify(name)) && warehouse.Find(name) != nullptr;
  };
  if (spaced == request.params) return request;
  const bool java = request.Header("x-client-version").value_or("").starts_with("Apache Iceberg");
  if (java || (!finds(request.params) && finds(spaced))) request.params = std::move(spaced);
  return request;
}

void Add(Router& router, const Route& route, Warehouse& warehouse) {
  router.Add(
      route.method, kBase + std::string(route.path),
      [route, &warehouse](const Request& request, Caller& caller) {
        caller.RequireCatalog();
        const bool reads =
            request.method == "GET" || request.method == "HEAD" || route.handler == IgnoreMetrics;
        // Its files are production's too, and other engines remove what their own table lets go.
        if (!reads && !warehouse.catalog().environment().empty()) {
          throw Error(ErrorKind::kDenied, "other engines may only read an environment");
        }
        try {
          const bool plain = request.path.find('+') == std::string::npos;
          return route.handler(plain ? request : WithSpaces(request, route.path, caller, warehouse),
                               caller, warehouse);
        } catch (const Refusal& refusal) {
          return ErrorModel(refusal.status(), refusal.type(), refusal);
        } catch (const Json::exception& error) {
          throw Error(ErrorKind::kUsage,
                      fmt::format("the request does not follow the protocol: {}", error.what()));
        }
      });
}

}  // namespace

void AddIcebergRoutes(Router& router, Services& services) {
  router.SetErrorFormat("/iceberg", [](int status, const Error& error) {
    return ErrorModel(status, ExceptionFor(status), error);
  });
  Add(router, {"GET", "/config", Config}, services.lakehouse.warehouse());
  for (const Route& route : kRoutes) Add(router, route, services.lakehouse.warehouse());
}

}  // namespace cupel::server
