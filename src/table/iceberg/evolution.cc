#include "table/iceberg/evolution.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "base/error.h"
#include "base/ids.h"
#include "base/text.h"
#include "table/iceberg/name_mapping.h"

namespace cupel::iceberg {
namespace {

using Kind = Transform::Kind;

template <typename Part>
int NextId(const std::vector<Part>& parts, int first) {
  for (const Part& part : parts) first = std::max(first, part.id + 1);
  return first;
}

// The id of the part with these fields, which is added if there is none.
template <typename Part>
int Intern(Part part, std::vector<Part>& parts, int first_id) {
  const auto known = std::ranges::find(parts, part.fields, &Part::fields);
  if (known != parts.end()) return known->id;
  part.id = NextId(parts, first_id);
  return parts.emplace_back(std::move(part)).id;
}

void AssignIds(std::vector<Field>& fields, int& last_id) {
  for (Field& field : fields) {
    if (field.id == 0) field.id = ++last_id;
  }
  for (Field& field : fields) AssignIds(field.type.fields, last_id);
}

// Gives each field the id of the one that it continues, or 0. Each of `earlier` lists what the
// parent of `fields` once held, and the first to have a match decides.
void InheritIds(std::vector<Field>& fields, const std::vector<const std::vector<Field>*>& earlier) {
  for (Field& field : fields) {
    field.id = 0;
    std::vector<const std::vector<Field>*> members;
    for (const std::vector<Field>* siblings : earlier) {
      for (const Field& old : *siblings) {
        if (field.id == 0 && SameName(old.name, field.name) && CanPromote(old.type, field.type)) {
          field.id = old.id;
        }
        if (old.id == field.id) members.push_back(&old.type.fields);
      }
    }
    InheritIds(field.type.fields, members);
  }
}

const Field& Column(const Schema& schema, const std::string& name, std::string_view purpose) {
  if (const Field* field = schema.Find(name)) return *field;
  throw Error(ErrorKind::kUsage,
              fmt::format("cannot {} by \"{}\", which is not a column", purpose, name),
              DidYouMean(name, schema.Names()));
}

bool NamesOtherColumn(const PartitionField& field, const Schema& schema) {
  const Field* column = schema.Find(field.name);
  return column != nullptr &&
         (column->id != field.source_id || field.transform.kind != Kind::kIdentity);
}

// A field that an earlier spec had keeps its id and its name.
PartitionField PartitionFieldFor(const Field& source, const Transform& transform,
                                 const PartitionSpec& spec, TableMetadata& metadata) {
  std::vector<std::string> taken;
  for (const PartitionField& field : spec.fields) taken.push_back(field.name);
  for (const PartitionSpec& earlier : metadata.specs) {
    for (const PartitionField& field : earlier.fields) {
      if (field.source_id == source.id && field.transform == transform) return field;
      if (metadata.schema().FindById(field.source_id) != nullptr) taken.push_back(field.name);
    }
  }
  PartitionField field = {.source_id = source.id,
                          .id = ++metadata.last_partition_id,
                          .name = source.name,
                          .transform = transform};
  if (transform.kind != Kind::kIdentity) {
    field.name +=
        "_" +
        (transform.kind == Kind::kTruncate ? "trunc" : TransformName({.kind = transform.kind}));
    field.name = field.name.substr(0, field.name.find('[', source.name.size()));
  }
  while (HasName(taken, field.name) || NamesOtherColumn(field, metadata.schema())) {
    field.name += fmt::format("_{}", field.id);
  }
  return field;
}

void CheckChoice(const std::string& key, const std::string& value,
                 const std::vector<std::string>& choices) {
  if (HasName(choices, value)) return;
  throw Error(ErrorKind::kUsage, fmt::format("the property {} cannot be \"{}\"", key, value),
              "write " + Join(choices, " or "));
}

}  // namespace

TableMetadata NewMetadata(std::string location) {
  return {.uuid = NewUuid(), .location = std::move(location)};
}

void CheckFields(const std::vector<Field>& fields) {
  if (fields.empty())
    throw Error(ErrorKind::kUsage, "a table or a struct needs at least one column");
  std::set<std::string> names;
  for (const Field& field : fields) {
    if (field.name.empty()) throw Error(ErrorKind::kUsage, "a column needs a name");
    if (!names.insert(Lower(field.name)).second) {
      throw Error(ErrorKind::kUsage, fmt::format("there are two columns named \"{}\"", field.name),
                  "names must differ by more than their case");
    }
    if (field.type.nested()) CheckFields(field.type.fields);
  }
}

void CheckProperties(const Properties& properties) {
  for (const auto& [key, value] : properties) {
    if (key == "write.delete.mode" || key == "write.update.mode" || key == "write.merge.mode") {
      CheckChoice(key, value, {"copy-on-write", "merge-on-read"});
    } else if (key == "format-version") {
      CheckChoice(key, value, {"2"});
    } else if (key.starts_with("history.expire.") || key == "write.target-file-size-bytes" ||
               key == "write.metadata.previous-versions-max") {
      if (ParseInteger(value).value_or(-1) >= 0) continue;
      throw Error(ErrorKind::kUsage, fmt::format("the property {} cannot be \"{}\"", key, value),
                  "write a whole number");
    }
  }
  MappedNames(properties);
}

void CheckSettable(const std::string& key) {
  if (key.starts_with("cupel."))
    throw Error(ErrorKind::kUsage, fmt::format("the property {} is Cupel's own", key));
}

void UseSchema(Schema schema, TableMetadata& metadata) {
  CheckFields(schema.fields);
  AssignIds(schema.fields, metadata.last_column_id);
  if (metadata.current_schema_id >= 0 && schema.fields == metadata.schema().fields) return;
  schema.id = metadata.current_schema_id = NextId(metadata.schemas, 0);
  metadata.schemas.push_back(std::move(schema));
}

void UsePartitioning(const std::vector<PartitionTerm>& terms, TableMetadata& metadata) {
  const auto is_time = [](Kind kind) { return kind >= Kind::kYear && kind <= Kind::kHour; };
  PartitionSpec spec;
  for (const PartitionTerm& term : terms) {
    const Field& source = Column(metadata.schema(), term.column, "partition");
    const auto refuse = [&](const std::string& why) {
      return Error(ErrorKind::kUsage,
                   fmt::format("cannot partition by {}: {}", FormatPartitionTerm(term), why));
    };
    if (!CanTransform(term.transform, source.type)) {
      throw refuse("the column is of type " + TypeName(source.type));
    }
    for (const PartitionField& other : spec.fields) {
      if (other.source_id != source.id) continue;
      if (other.transform == term.transform) throw refuse("it is given twice");
      if (is_time(other.transform.kind) && is_time(term.transform.kind)) {
        throw refuse("one unit of time for a column is enough, as the finer prunes for both");
      }
    }
    spec.fields.push_back(PartitionFieldFor(source, term.transform, spec, metadata));
  }
  metadata.default_spec_id = Intern(std::move(spec), metadata.specs, 0);
}

void UseSorting(const std::vector<std::string>& columns, TableMetadata& metadata) {
  SortOrder order;
  for (const std::string& name : columns) {
    const Field& source = Column(metadata.schema(), name, "sort");
    if (source.type.nested()) {
      throw Error(ErrorKind::kUsage, fmt::format("cannot sort by \"{}\", which is of type {}", name,
                                                 TypeName(source.type)));
    }
    order.fields.push_back({.source_id = source.id});
  }
  if (std::ranges::count(metadata.sort_orders, 0, &SortOrder::id) == 0)
    metadata.sort_orders.emplace_back();
  metadata.default_sort_order_id = Intern(std::move(order), metadata.sort_orders, 1);
}

void Reconcile(TableMetadata& metadata) {
  const Schema& schema = metadata.schema();
  metadata.retired_specs.clear();
  for (PartitionSpec& spec : metadata.specs) {
    for (PartitionField& field : spec.fields) {
      if (schema.FindById(field.source_id) == nullptr) {
        metadata.retired_specs.insert(spec.id);
        continue;
      }
      while (NamesOtherColumn(field, schema)) field.name += fmt::format("_{}", field.id);
    }
  }
  if (metadata.properties.contains(kNameMappingProperty)) {
    metadata.properties[kNameMappingProperty] = ExtendMapping(metadata.properties, schema);
  }
}

std::set<int> RetypedFields(const TableMetadata& metadata) {
  std::set<int> retyped;
  if (metadata.schemas.size() < 2) return retyped;
  std::map<int, const Type*> first;
  for (const Schema& schema : metadata.schemas) {
    for (const Field* field : AllFields(schema.fields)) {
      const Type& born = *first.try_emplace(field->id, &field->type).first->second;
      const Type& type = field->type;
      if (type.nested() ? type.id != born.id : !CanPromote(born, type) && !CanPromote(type, born)) {
        retyped.insert(field->id);
      }
    }
  }
  return retyped;
}

bool Define(const TableDefinition& definition, bool replace, TableMetadata& metadata) {
  const auto layout = [&] {
    return std::tuple(metadata.current_schema_id, metadata.default_spec_id,
                      metadata.default_sort_order_id, metadata.properties);
  };
  const auto before = layout();

  CheckProperties(definition.properties);
  Properties properties = definition.properties;
  properties.erase("format-version");
  for (const char* key : {kNameMappingProperty, kFirstSchemaProperty}) {
    if (metadata.properties.contains(key)) properties[key] = metadata.properties.at(key);
  }
  if (definition.name_mapping) properties.try_emplace(kNameMappingProperty, "[]");

  // A mapped name stays with its field, so a column that comes back must come back as that field.
  std::vector<const std::vector<Field>*> earlier;
  if (!metadata.schemas.empty()) earlier.push_back(&metadata.schema().fields);
  if (definition.name_mapping) {
    for (const Schema& schema : std::views::reverse(metadata.schemas))
      earlier.push_back(&schema.fields);
  }
  Schema schema = {.fields = definition.schema.fields};
  InheritIds(schema.fields, earlier);
  if (replace) metadata.current_schema_id = -1;
  UseSchema(std::move(schema), metadata);
  if (replace) properties[kFirstSchemaProperty] = std::to_string(metadata.current_schema_id);

  metadata.properties = std::move(properties);
  UsePartitioning(definition.partition_by, metadata);
  UseSorting(definition.sort_by, metadata);
  Reconcile(metadata);
  return layout() != before;
}

void RestoreLayout(const Snapshot& snapshot, TableMetadata& metadata) {
  const auto recorded = [&](const char* key) {
    return static_cast<int>(IntegerProperty(snapshot.summary, key).value_or(0));
  };
  metadata.current_schema_id = snapshot.schema_id.value_or(metadata.current_schema_id);
  metadata.default_spec_id = metadata.SpecById(recorded(kSpecIdKey)).id;
  UseSorting({}, metadata);
  metadata.default_sort_order_id = metadata.SortOrderById(recorded(kSortOrderIdKey)).id;
  if (IntegerProperty(metadata.properties, kFirstSchemaProperty) > metadata.current_schema_id) {
    metadata.properties.erase(kFirstSchemaProperty);
  }
  Reconcile(metadata);
}

}  // namespace cupel::iceberg
