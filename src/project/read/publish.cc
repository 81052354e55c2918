// The `publish:` of cupel.yml.
#include "base/text.h"
#include "project/read/files.h"
#include "project/read/values.h"

namespace cupel {
namespace {

GlueTarget ReadGlue(const YamlNode& item) {
  item.AllowKeys({"glue", "tables"});
  const YamlNode* node = item.Find("glue");
  if (node == nullptr) return {};
  node->AllowKeys({"database", "catalog_id", "region", "endpoint"});
  const YamlNode* endpoint = node->Find("endpoint");
  return {.database = node->TextOr("database"),
          .catalog_id = node->TextOr("catalog_id"),
          .region = node->TextOr("region"),
          .endpoint = endpoint == nullptr ? "" : ReadUrl(*endpoint)};
}

RestTarget ReadRest(const YamlNode& node) {
  node.AllowKeys({"rest", "warehouse", "prefix", "namespace", "credential", "token", "oauth_url",
                  "scope", "sigv4", "tables"});
  RestTarget rest = {.url = ReadUrl(node.Get("rest")),
                     .warehouse = node.TextOr("warehouse"),
                     .prefix = node.TextOr("prefix"),
                     .credential = node.TextOr("credential"),
                     .token = node.TextOr("token"),
                     .space = node.TextOr("namespace")};
  rest.scope = node.TextOr("scope", rest.scope);
  if (const YamlNode* url = node.Find("oauth_url")) rest.oauth_url = ReadUrl(*url);
  if (const YamlNode* signing = node.Find("sigv4")) {
    signing->AllowKeys({"service", "region"});
    rest.signing_name = signing->Get("service").Text();
    rest.signing_region = signing->TextOr("region");
  }
  return rest;
}

}  // namespace

std::vector<PublishTarget> ReadPublish(const YamlNode& node) {
  std::vector<PublishTarget> targets;
  for (const YamlNode& item : node.Items()) {
    PublishTarget& target = targets.emplace_back();
    if (std::ranges::count(item.Entries(), "glue", &YamlNode::key) > 0) {
      target.catalog = ReadGlue(item);
    } else {
      target.catalog = ReadRest(item);
    }
    for (const YamlNode& table : item.ItemsOf("tables")) {
      if (table.Text().find('.') == std::string::npos)
        table.Expected("a table or a pattern, such as gold.*");
      target.tables.push_back(Lower(table.text));
    }
  }
  return targets;
}

}  // namespace cupel
