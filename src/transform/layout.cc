#include "transform/layout.h"

#include <fmt/format.h>

#include "base/json.h"
#include "base/lists.h"
#include "base/text.h"
#include "engine/duckdb/types.h"
#include "project/yaml.h"

namespace cupel {
namespace {

constexpr const char* kDeleteMode = "write.delete.mode";
constexpr const char* kMergeOnRead = "merge-on-read";

const Field& NamedColumn(const DerivedTable& table, const Schema& schema, const char* key,
                         const std::string& column) {
  if (const Field* field = schema.Find(column)) return *field;
  std::string hint = DidYouMean(column, schema.Names());
  FailAt(table.key_origins.at(key),
         fmt::format("{} names \"{}\", which is not a column of {}", key, column,
                     table.name.ToString()),
         hint.empty() ? "the columns are " + Join(schema.Names(), ", ") : hint);
}

Properties OwnedProperties(WriteMode mode) {
  Properties properties = {{kOwnerProperty, "pipeline"}};
  if (mode == WriteMode::kCopyOnWrite) return properties;
  for (const char* key : {kDeleteMode, "write.update.mode", "write.merge.mode"}) {
    properties[key] = kMergeOnRead;
  }
  return properties;
}

Properties PropertiesOf(const DerivedTable& table) {
  Properties properties = OwnedProperties(table.write_mode);
  std::vector<std::string> comment = {table.question, std::string(Trim(table.description))};
  Append(comment, table.footnotes);
  std::erase(comment, "");
  if (!comment.empty()) properties["comment"] = Join(comment, "\n");
  if (!table.question.empty()) properties["cupel.question"] = table.question;
  if (!table.footnotes.empty()) properties["cupel.footnotes"] = DumpJson(table.footnotes);
  return properties;
}

}  // namespace

TableDefinition DefinitionOf(const DerivedTable& table, Schema schema) {
  TableDefinition definition{.properties = PropertiesOf(table)};
  for (const PartitionTerm& term : table.partition_by) {
    const Field& field = NamedColumn(table, schema, "partition_by", term.column);
    if (!CanTransform(term.transform, field.type)) {
      FailAt(table.key_origins.at("partition_by"),
             fmt::format("cannot partition by {}, as {} is of type {}", FormatPartitionTerm(term),
                         field.name, duck::SqlType(field.type)),
             "cast the column in the select list, or choose another");
    }
    definition.partition_by.push_back({field.name, term.transform});
  }
  for (const std::string& column : table.cluster_by) {
    definition.sort_by.push_back(NamedColumn(table, schema, "cluster_by", column).name);
  }
  definition.schema = std::move(schema);
  return definition;
}

TableDefinition SideDefinition(Schema schema, const std::string& comment, WriteMode mode) {
  for (Field& field : schema.fields) field.required = false;
  TableDefinition definition{.schema = std::move(schema), .properties = OwnedProperties(mode)};
  definition.properties["comment"] = comment;
  return definition;
}

WriteMode WriteModeOf(const Table& table) {
  const auto mode = table.properties().find(kDeleteMode);
  const bool on_read = mode != table.properties().end() && mode->second == kMergeOnRead;
  return on_read ? WriteMode::kMergeOnRead : WriteMode::kCopyOnWrite;
}

WriteSpec WriteSpecOf(const Table& table) {
  return {.folder = table.data_location(),
          .schema = table.schema(),
          .spec = table.spec(),
          .sort_by = table.sort_by()};
}

}  // namespace cupel
