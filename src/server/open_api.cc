#include "server/open_api.h"

#include "base/json.h"
#include "base/text.h"
#include "base/version.h"

namespace cupel::server {
namespace {

constexpr std::string_view kDocument = R"json({
"openapi": "3.1.0",
"info": {
  "title": "Cupel", "version": "",
  "description": "With a token, this document also has a typed path for each stream and endpoint that the token may use. The Iceberg REST catalog under /iceberg follows Apache Iceberg's own specification."},
"security": [{"bearer": []}],
"paths": {
  "/v1/streams/{name}": {"post": {
    "operationId": "postEvents", "summary": "Store a batch of events, all of it or none",
    "parameters": [
      {"name": "Idempotency-Key", "in": "header", "schema": {"type": "string", "maxLength": 255},
       "description": "A repeat with this key and the same body stores nothing, and gets the first answer."},
      {"$ref": "#/components/parameters/Name"}],
    "requestBody": {"required": true, "content": {
      "application/json": {"schema": {"type": "array", "minItems": 1, "items": {"type": "object"}}},
      "application/x-ndjson": {"schema": {"type": "string"}}}},
    "responses": {
      "200": {"description": "The batch is durable.",
              "content": {"application/json": {"schema": {"$ref": "#/components/schemas/Receipt"}}}},
      "400": {"$ref": "#/components/responses/Error", "description": "An event breaks the schema."},
      "409": {"$ref": "#/components/responses/Error", "description": "The key came with another body."},
      "413": {"$ref": "#/components/responses/Error", "description": "The body is too large."},
      "429": {"$ref": "#/components/responses/Error", "description": "The backlog is full: see Retry-After."},
      "default": {"$ref": "#/components/responses/Error"}}}},
  "/v1/query/{name}": {"get": {
    "operationId": "query", "summary": "Ask an endpoint",
    "parameters": [{"$ref": "#/components/parameters/Name"}],
    "responses": {
      "200": {"$ref": "#/components/responses/Answer"},
      "304": {"description": "The answer is still the one named in If-None-Match."},
      "default": {"$ref": "#/components/responses/Error"}}}},
  "/v1/sql": {"post": {
    "operationId": "sql", "summary": "Run one read-only query",
    "requestBody": {"required": true, "content": {"application/json": {"schema": {
      "type": "object", "required": ["sql"], "additionalProperties": false,
      "properties": {
        "sql": {"type": "string"},
        "params": {"type": "object",
                   "additionalProperties": {"type": ["string", "number", "boolean", "null"]}},
        "max_rows": {"type": "integer", "minimum": 1, "maximum": 1000000, "default": 10000}}}}}},
    "responses": {
      "200": {"$ref": "#/components/responses/Answer"},
      "default": {"$ref": "#/components/responses/Error"}}}},
  "/healthz": {"get": {
    "operationId": "health", "summary": "Whether the server answers and reaches its catalog",
    "security": [],
    "responses": {"200": {"description": "It does."},
                  "default": {"$ref": "#/components/responses/Error"}}}},
  "/metrics": {"get": {
    "operationId": "metrics", "summary": "Prometheus metrics", "security": [{}, {"bearer": []}],
    "responses": {"200": {"description": "The text format.", "content": {"text/plain": {}}}}}},
  "/openapi.json": {"get": {
    "operationId": "openApi", "summary": "This document", "security": [{}, {"bearer": []}],
    "responses": {"200": {"description": "OpenAPI 3.1.", "content": {"application/json": {}}}}}}},
"components": {
  "securitySchemes": {"bearer": {"type": "http", "scheme": "bearer"}},
  "parameters": {"Name": {"name": "name", "in": "path", "required": true, "schema": {"type": "string"}}},
  "responses": {
    "Answer": {"description": "The rows.",
               "content": {"application/json": {"schema": {"$ref": "#/components/schemas/Answer"}}}},
    "Error": {"description": "A refusal or a failure.",
              "content": {"application/json": {"schema": {"$ref": "#/components/schemas/Error"}}}}},
  "schemas": {
    "Receipt": {
      "type": "object", "required": ["first_position", "last_position"],
      "properties": {"first_position": {"type": "integer"}, "last_position": {"type": "integer"}}},
    "Answer": {
      "type": "object", "required": ["rows", "columns", "truncated", "footnotes", "run"],
      "properties": {
        "rows": {"type": "array", "items": {"type": "object"}},
        "columns": {"type": "array", "items": {
          "type": "object", "required": ["name", "type"],
          "properties": {"name": {"type": "string"}, "type": {"type": "string"}}}},
        "truncated": {"type": "boolean", "description": "There were more rows than max_rows."},
        "footnotes": {"type": "array", "items": {"type": "string"}},
        "run": {"type": ["integer", "null"],
                "description": "The last run that had been published when the query began."}}},
    "Error": {
      "type": "object", "required": ["error"],
      "properties": {"error": {
        "type": "object", "required": ["code", "message"],
        "properties": {
          "code": {"type": "string"}, "message": {"type": "string"}, "hint": {"type": "string"},
          "index": {"type": ["integer", "null"]}, "field": {"type": ["string", "null"]}}}}}}}
})json";

Json SchemaOf(const std::string& type) {
  if (type == "json") return Json::object();
  if (type == "date") return {{"type", "string"}, {"format", "date"}};
  if (type == "timestamp") return {{"type", "string"}, {"format", "date-time"}};
  return {{"type", type}};
}

// The operation of a path with {name}, for one name.
Json Named(Json operation, const std::string& name) {
  operation["operationId"] = operation["operationId"].get<std::string>() + "-" + name;
  operation["parameters"].erase(operation["parameters"].size() - 1);
  return operation;
}

Json StreamPath(const Json& general, const Stream& stream) {
  Json event = {{"type", "object"}, {"required", Json::array()}, {"additionalProperties", false}};
  for (const Stream::Field& field : stream.fields) {
    Json schema = SchemaOf(field.type);
    if (!field.required && !schema.empty()) schema["type"] = Json::array({schema["type"], "null"});
    event["properties"][field.name] = schema;
    if (field.required) event["required"].push_back(field.name);
  }
  Json operation = Named(general.at("post"), stream.name);
  operation["requestBody"]["content"]["application/json"]["schema"]["items"] = event;
  return {{"post", operation}};
}

Json EndpointPath(const Json& general, const Endpoint& endpoint) {
  Json operation = Named(general.at("get"), endpoint.name);
  if (!endpoint.description.empty()) operation["summary"] = endpoint.description;
  operation["description"] = "Gives at most " + Counted(endpoint.max_rows, "row") + ".";
  for (const Endpoint::Param& param : endpoint.params) {
    Json parameter = {{"name", param.name},
                      {"in", "query"},
                      {"required", param.required},
                      {"schema", SchemaOf(param.type)}};
    if (param.default_value) parameter["description"] = "By default " + *param.default_value;
    operation["parameters"].push_back(parameter);
  }
  return {{"get", operation}};
}

}  // namespace

Json OpenApi(const std::vector<const Stream*>& streams,
             const std::vector<const Endpoint*>& endpoints) {
  Json document = ParseJson(kDocument, "the OpenAPI document");
  document["info"]["version"] = Version();
  Json& paths = document["paths"];
  for (const Stream* stream : streams) {
    Json path = StreamPath(paths.at("/v1/streams/{name}"), *stream);
    paths["/v1/streams/" + PercentEncode(stream->name)] = std::move(path);
  }
  for (const Endpoint* endpoint : endpoints) {
    Json path = EndpointPath(paths.at("/v1/query/{name}"), *endpoint);
    paths["/v1/query/" + PercentEncode(endpoint->name)] = std::move(path);
  }
  return document;
}

}  // namespace cupel::server
