// A namespace is a schema. Its properties lie where Iceberg's JDBC catalog keeps them.
#include <fmt/format.h>

#include <algorithm>

#include "base/json.h"
#include "base/text.h"
#include "query/write/statements.h"
#include "server/iceberg/protocol.h"
#include "storage/location.h"
#include "table/iceberg/parts_json.h"

namespace cupel::server::rest {
namespace {

constexpr size_t kLongestKey = 255;
constexpr const char* kPropertyRows =
    "iceberg_namespace_properties WHERE catalog_name = ? AND namespace = ?";

// "exists" is the row that makes an empty namespace, and its location follows from its name.
bool IsFixed(const std::string& key) { return key == "exists" || key == "location"; }

Response Describe(const std::string& name, Warehouse& warehouse) {
  Json properties = {{"location", NamespaceLocation(name, warehouse)}};
  Catalog& catalog = warehouse.catalog();
  for (const DbRow& row : catalog.database().Query(
           fmt::format("SELECT property_key, property_value FROM {}", kPropertyRows),
           {catalog.name(), name})) {
    if (!IsFixed(row.Text(0))) properties[row.Text(0)] = row.Text(1);
  }
  return JsonResponse({{"namespace", Json::array({name})}, {"properties", properties}});
}

bool RemoveProperty(const std::string& name, const std::string& key, Catalog& catalog) {
  return !IsFixed(key) && catalog.database().Execute(
                              fmt::format("DELETE FROM {} AND property_key = ?", kPropertyRows),
                              {catalog.name(), name, key}) > 0;
}

void SetProperties(const std::string& name, const Properties& properties, Warehouse& warehouse) {
  Catalog& catalog = warehouse.catalog();
  for (const auto& [key, value] : properties) {
    if (key == "location" && NormalLocation(value) == NamespaceLocation(name, warehouse)) continue;
    if (IsFixed(key) || key.size() > kLongestKey) {
      throw Error(ErrorKind::kUsage,
                  fmt::format("a namespace's property \"{}\" cannot be set", key));
    }
    RemoveProperty(name, key, catalog);
    catalog.database().Execute(
        "INSERT INTO iceberg_namespace_properties (catalog_name, namespace, property_key, "
        "property_value) VALUES (?, ?, ?, ?)",
        {catalog.name(), name, key, value});
  }
}

std::string VisibleNamespace(const std::string& name, Caller& caller, Warehouse& warehouse) {
  if (caller.MaySeeSchema(name)) return ExistingNamespace(name, warehouse);
  caller.RecordRefusal("read", name, "no grant in the namespace");
  throw Error(ErrorKind::kDenied,
              fmt::format("the role {} has no grant in {}", caller.identity().role, name));
}

}  // namespace

std::string ExistingNamespace(const std::string& name, Warehouse& warehouse) {
  for (std::string& known : warehouse.catalog().Schemas()) {
    if (SameName(known, name)) return known;
  }
  throw Refusal(404, "NoSuchNamespaceException", fmt::format("there is no namespace {}", name));
}

std::string NamespaceLocation(const std::string& name, const Warehouse& warehouse) {
  return ParentOf(warehouse.FolderOf({.schema = name, .name = "any"}));
}

std::string NamespaceIn(const Json& levels) {
  if (levels.is_array() && levels.size() == 1) return levels.front().get<std::string>();
  throw Error(ErrorKind::kUsage, "a namespace has exactly one level here");
}

Response ListNamespaces(const Request& request, Caller& caller, Warehouse& warehouse) {
  Json namespaces = Json::array();
  if (const std::string parent = request.Query("parent").value_or(""); !parent.empty()) {
    VisibleNamespace(parent, caller, warehouse);
  } else {
    for (const std::string& name : warehouse.catalog().Schemas()) {
      if (caller.MaySeeSchema(name)) namespaces.push_back(Json::array({name}));
    }
  }
  return JsonResponse({{"namespaces", namespaces}});
}

Response ListTables(const Request& request, Caller& caller, Warehouse& warehouse) {
  const std::string schema = VisibleNamespace(request.params.at("namespace"), caller, warehouse);
  Json identifiers = Json::array();
  for (const TableName& name : warehouse.TableNames()) {
    if (name.schema != schema || !(caller.MayRead(name) || caller.MayModify(name))) continue;
    identifiers.push_back({{"namespace", Json::array({schema})}, {"name", name.name}});
  }
  return JsonResponse({{"identifiers", identifiers}});
}

Response CreateNamespace(const Request& request, Caller& caller, Warehouse& warehouse) {
  const Json body = request.JsonBody();
  const std::string name = NamespaceIn(body.at("namespace"));
  caller.RequireModifySchema(name, "create the namespace");
  sql::CheckSchemaName(name);
  Catalog& catalog = warehouse.catalog();
  catalog.database().Transaction([&] {
    if (HasName(catalog.Schemas(), name) || !catalog.CreateSchema(name)) {
      throw Refusal(409, "AlreadyExistsException",
                    fmt::format("there is a namespace {} already", name));
    }
    SetProperties(name, iceberg::PropertiesFromJson(body.value("properties", Json())), warehouse);
  });
  return Describe(name, warehouse);
}

Response LoadNamespace(const Request& request, Caller& caller, Warehouse& warehouse) {
  return Describe(VisibleNamespace(request.params.at("namespace"), caller, warehouse), warehouse);
}

Response DropNamespace(const Request& request, Caller& caller, Warehouse& warehouse) {
  caller.RequireModifySchema(request.params.at("namespace"), "drop the namespace");
  warehouse.catalog().database().Transaction([&] {
    const std::string name = ExistingNamespace(request.params.at("namespace"), warehouse);
    if (std::ranges::count(warehouse.TableNames(), name, &TableName::schema) > 0) {
      throw Refusal(409, "NamespaceNotEmptyException",
                    fmt::format("the namespace {} holds tables", name));
    }
    warehouse.catalog().DropSchema(name);
  });
  return NoContent();
}

Response UpdateNamespace(const Request& request, Caller& caller, Warehouse& warehouse) {
  caller.RequireModifySchema(request.params.at("namespace"), "change the namespace's properties");
  const Json body = request.JsonBody();
  const Properties updates = iceberg::PropertiesFromJson(body.value("updates", Json()));
  Json answer = {
      {"updated", Json::array()}, {"removed", Json::array()}, {"missing", Json::array()}};
  warehouse.catalog().database().Transaction([&] {
    const std::string name = ExistingNamespace(request.params.at("namespace"), warehouse);
    for (const Json& removal : body.value("removals", Json())) {
      const auto key = removal.get<std::string>();
      if (updates.contains(key)) {
        throw Refusal(422, "UnprocessableEntityException",
                      fmt::format("\"{}\" is both set and removed", key));
      }
      answer[RemoveProperty(name, key, warehouse.catalog()) ? "removed" : "missing"].push_back(key);
    }
    SetProperties(name, updates, warehouse);
  });
  for (const auto& [key, value] : updates) answer["updated"].push_back(key);
  return JsonResponse(answer);
}

}  // namespace cupel::server::rest
