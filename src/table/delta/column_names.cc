#include "table/delta/column_names.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "table/iceberg/metadata.h"

namespace cupel::delta {
namespace {

struct Births {
  std::map<int, std::string> names;
  std::set<std::pair<int, std::string>> taken;  // Lower-case names, each with its parent's id.

  void Add(const std::vector<Field>& fields, int parent) {
    for (const Field& field : fields) {
      if (!names.contains(field.id)) {
        std::string name = field.name;
        while (!taken.emplace(parent, Lower(name)).second) name += fmt::format("_{}", field.id);
        names[field.id] = std::move(name);
      }
      Add(field.type.fields, field.id);
    }
  }
};

}  // namespace

std::map<int, std::string> FileNames(const Schema& current, std::vector<Schema> history) {
  std::ranges::sort(history, {}, &Schema::id);
  Births births;
  for (const Schema& schema : history) births.Add(schema.fields, 0);
  births.Add(current.fields, 0);
  std::map<int, std::string> names;
  for (const Field* field : AllFields(current.fields)) {
    const std::string& born = births.names.at(field->id);
    if (born != field->name) names[field->id] = born;
  }
  return names;
}

std::map<int, std::string> FileNames(const Table& table) {
  if (table.pipeline_owned() || table.schemas().size() == 1) return {};
  const int64_t first =
      iceberg::IntegerProperty(table.properties(), kFirstSchemaProperty).value_or(0);
  std::vector<Schema> history = table.schemas();
  std::erase_if(history, [&](const Schema& schema) { return schema.id < first; });
  return FileNames(table.schema(), std::move(history));
}

bool HasRenamed(const Table& table) {
  Births births;
  for (const Schema& schema : table.schemas()) {
    births.Add(schema.fields, 0);
    for (const Field* field : AllFields(schema.fields)) {
      if (births.names.at(field->id) != field->name) return true;
    }
  }
  return false;
}

}  // namespace cupel::delta
