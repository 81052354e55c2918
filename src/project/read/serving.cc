// streams/<name>.yml and endpoints/<name>.yml.
#include <fmt/format.h>

#include "base/text.h"
#include "project/read/files.h"
#include "project/read/values.h"

namespace cupel {
namespace {

// A field or a parameter, whether written {name: n, type: t}, `n: t` or `n: {type: t}`.
struct Declaration {
  std::string name;
  YamlNode type;
  YamlNode settings;  // A map; empty for `n: t`.
};

std::vector<Declaration> ReadDeclarations(const YamlNode& node, std::string_view what,
                                          const std::vector<std::string>& keys) {
  const bool by_name = node.is_map();
  std::vector<Declaration> declarations;
  std::vector<std::string> names;
  for (const YamlNode& item : by_name ? node.Entries() : node.Items()) {
    if (by_name && !item.is_map()) {
      declarations.push_back({.name = item.key, .type = item, .settings = {}});
    } else {
      item.AllowKeys(keys);
      declarations.push_back({.name = by_name ? item.key : item.Get("name").Text(),
                              .type = item.Get("type"),
                              .settings = item});
    }
    if (declarations.back().name.empty()) item.Fail(fmt::format("a {} needs a name", what));
    RequireNewName(names, declarations.back().name, what, item);
  }
  return declarations;
}

std::string ReadType(YamlNode node, const std::vector<std::string>& types) {
  if (HasName({"text", "varchar"}, node.text)) node.text = "string";
  if (HasName({"int", "bigint"}, node.text)) node.text = "integer";
  if (HasName({"float", "double"}, node.text)) node.text = "number";
  if (HasName({"bool"}, node.text)) node.text = "boolean";
  return node.OneOf(types);
}

}  // namespace

Stream ReadStream(const std::string& name, const YamlNode& file) {
  file.AllowKeys({"description", "fields", "for_each"});
  Stream stream;
  stream.name = name;
  stream.origin = file.origin;
  const YamlNode& fields = file.Get("fields");
  for (const Declaration& field :
       ReadDeclarations(fields, "field", {"name", "type", "required", "description"})) {
    if (HasName({"_load_id", "_row", "_source_file", "_ingested_at", "_problem", "_rescued"},
                field.name)) {
      field.type.Fail(fmt::format("bronze adds a column \"{}\" itself", field.name),
                      "give the field another name");
    }
    const YamlNode* required = field.settings.Find("required");
    stream.fields.push_back({.name = field.name,
                             .type = ReadType(field.type, {"string", "integer", "number", "boolean",
                                                           "timestamp", "json"}),
                             .required = required != nullptr && required->Boolean()});
  }
  if (stream.fields.empty()) fields.Fail("a stream needs at least one field");
  return stream;
}

Endpoint ReadEndpoint(const std::string& name, const YamlNode& file, std::optional<UserSql> sql) {
  file.AllowKeys({"description", "sql", "params", "max_rows", "timeout", "for_each"});
  Endpoint endpoint;
  endpoint.name = name;
  endpoint.origin = file.origin;
  endpoint.description = file.TextOr("description");
  sql = ChooseSql(file, std::move(sql));
  endpoint.sql = sql ? *std::move(sql) : ReadSql(file.Get("sql"));
  if (const YamlNode* rows = file.Find("max_rows")) endpoint.max_rows = rows->Integer(1);
  if (const YamlNode* timeout = file.Find("timeout")) {
    constexpr int64_t kMaxSeconds = kDay / kSecond;
    endpoint.timeout = ParseInteger(timeout->text) ? timeout->Integer(1, kMaxSeconds) * kSecond
                                                   : timeout->Duration();
  }
  const YamlNode* params = file.Find("params");
  if (params == nullptr) return endpoint;
  for (const Declaration& declared : ReadDeclarations(
           *params, "parameter", {"name", "type", "required", "default", "description"})) {
    Endpoint::Param& param = endpoint.params.emplace_back();
    param.name = declared.name;
    param.type =
        ReadType(declared.type, {"string", "integer", "number", "boolean", "date", "timestamp"});
    if (const YamlNode* value = declared.settings.Find("default")) {
      param.default_value = value->Text();
    }
    const YamlNode* required = declared.settings.Find("required");
    param.required = !param.default_value && (required == nullptr || required->Boolean());
  }
  return endpoint;
}

}  // namespace cupel
