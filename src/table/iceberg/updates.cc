#include "table/iceberg/updates.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "base/json.h"
#include "storage/location.h"
#include "table/iceberg/evolution.h"
#include "table/iceberg/expiry.h"
#include "table/iceberg/parts_json.h"

namespace cupel::iceberg {
namespace {

constexpr int kLastAdded = -1;

[[noreturn]] void Refuse(const std::string& why) { throw Error(ErrorKind::kUsage, why); }

// The member that a requirement compares, and what the table has for it.
std::pair<const char*, Json> Actual(const std::string& type, const Json& requirement,
                                    const TableMetadata& metadata) {
  if (type == "assert-table-uuid") return {"uuid", metadata.uuid};
  if (type == "assert-last-assigned-field-id")
    return {"last-assigned-field-id", metadata.last_column_id};
  if (type == "assert-current-schema-id") return {"current-schema-id", metadata.current_schema_id};
  if (type == "assert-last-assigned-partition-id") {
    return {"last-assigned-partition-id", metadata.last_partition_id};
  }
  if (type == "assert-default-spec-id") return {"default-spec-id", metadata.default_spec_id};
  if (type == "assert-default-sort-order-id")
    return {"default-sort-order-id", metadata.default_sort_order_id};
  if (type != "assert-ref-snapshot-id")
    Refuse(fmt::format("the requirement {} is not known", type));
  const auto ref = metadata.refs.find(requirement.at("ref").get<std::string>());
  return {"snapshot-id", ref == metadata.refs.end() ? Json() : Json(ref->second.snapshot)};
}

void CheckIds(const Schema& schema) {
  CheckFields(schema.fields);
  std::set<int> ids;
  for (const Field* field : AllFields(schema.fields)) {
    if (field->id < 0 || field->id >= kDeletePositionFieldId || !ids.insert(field->id).second) {
      Refuse(fmt::format("column \"{}\" cannot have the field id {}", field->name, field->id));
    }
  }
}

void CheckSource(int source_id, const Transform& transform, const Schema& schema) {
  const Field* source = schema.FindById(source_id);
  if (source == nullptr || !CanTransform(transform, source->type)) {
    Refuse(fmt::format("the schema has no field {} that {} applies to", source_id,
                       TransformName(transform)));
  }
}

// Files that were written under an earlier schema must still read.
void CheckPromotions(const Schema& from, const Schema& to) {
  for (const Field* field : AllFields(to.fields)) {
    const Field* old = from.FindById(field->id);
    if (old == nullptr || (old->type.nested() && old->type.id == field->type.id)) continue;
    if (CanPromote(old->type, field->type)) continue;
    Refuse(fmt::format("column \"{}\" cannot change from {} to {}", field->name,
                       TypeName(old->type), TypeName(field->type)));
  }
}

class Updater {
 public:
  explicit Updater(TableMetadata& metadata)
      : metadata_(metadata),
        creating_(metadata.schemas.empty()),
        had_rows_(!metadata.snapshots.empty()) {}

  void Apply(const Json& update) {
    const auto action = update.at("action").get<std::string>();
    if (ApplyToTable(action, update) || ApplyToLayout(action, update) ||
        ApplyToHistory(action, update))
      return;
    Refuse(fmt::format("the update {} is not known", action));
  }

  void Finish() {
    if (metadata_.current_schema_id < 0) Refuse("a new table needs a schema");
    CheckSchemaChanges();
    if (metadata_.default_spec_id < 0) UsePartitioning({}, metadata_);
    if (metadata_.default_sort_order_id < 0) UseSorting({}, metadata_);
    for (const PartitionField& field : metadata_.SpecById(metadata_.default_spec_id).fields) {
      CheckSource(field.source_id, field.transform, metadata_.schema());
    }
    for (const SortField& field : metadata_.SortOrderById(metadata_.default_sort_order_id).fields) {
      CheckSource(field.source_id, field.transform, metadata_.schema());
    }
    Reconcile(metadata_);
  }

  void SetProperties(Properties properties) {
    CheckProperties(properties);
    properties.erase("format-version");
    for (auto& [key, value] : properties) {
      const auto known = metadata_.properties.find(key);
      if (known == metadata_.properties.end() || known->second != value) CheckSettable(key);
      metadata_.properties[key] = std::move(value);
    }
  }

  void AddSchema(Schema schema) {
    CheckIds(schema);
    for (const Field* field : AllFields(schema.fields)) {
      metadata_.last_column_id = std::max(metadata_.last_column_id, field->id);
    }
    last_schema_ = Add(std::move(schema), metadata_.schemas, "schema");
  }

  void AddSpec(PartitionSpec spec) {
    std::set<int> ids;
    std::set<std::string> names;
    for (const PartitionField& field : spec.fields) {
      if (field.name.empty() || !names.insert(field.name).second || !ids.insert(field.id).second) {
        Refuse(fmt::format("the partition field \"{}\" needs a name and an id of its own",
                           field.name));
      }
      metadata_.last_partition_id = std::max(metadata_.last_partition_id, field.id);
    }
    last_spec_ = Add(std::move(spec), metadata_.specs, "partition spec");
  }

 private:
  // The client has chosen the id, and its manifests may already carry it.
  template <typename Part>
  static int Add(Part part, std::vector<Part>& parts, std::string_view what) {
    const auto known = std::ranges::find(parts, part.id, &Part::id);
    if (part.id < 0) Refuse(fmt::format("a {} cannot have the id {}", what, part.id));
    if (known == parts.end()) return parts.emplace_back(std::move(part)).id;
    if (known->fields == part.fields) return part.id;
    throw Error(ErrorKind::kConflict,
                fmt::format("the table has another {} {} already", what, part.id));
  }

  // CREATE OR REPLACE ends the main branch, and may start it again from nothing. Iceberg's Java
  // client then gives a column the id that its name had, whatever its type is now.
  bool Replaces() const {
    const Snapshot* head = metadata_.current_snapshot();
    if (head == nullptr) return removed_main_ || !had_rows_;
    return (removed_main_ || !had_rows_) && !head->parent && added_.contains(head->id);
  }

  void CheckSchemaChanges() {
    if (schema_changes_.empty()) return;
    if (!Replaces()) {
      for (const auto& [from, to] : schema_changes_) {
        CheckPromotions(metadata_.SchemaById(from), metadata_.SchemaById(to));
      }
    } else if (removed_main_) {
      metadata_.properties[kFirstSchemaProperty] = std::to_string(metadata_.current_schema_id);
    }
  }

  static int Chosen(const Json& id, int last_added) {
    return id == kLastAdded ? last_added : id.get<int>();
  }

  bool ApplyToTable(const std::string& action, const Json& update) {
    if (action == "assign-uuid") {
      if (!creating_ && update.at("uuid") != metadata_.uuid) Refuse("a table keeps its UUID");
      metadata_.uuid = update.at("uuid").get<std::string>();
    } else if (action == "upgrade-format-version") {
      if (update.at("format-version") != 2) Refuse("tables here are of format version 2");
    } else if (action == "set-location") {
      if (NormalLocation(update.at("location").get<std::string>()) !=
          NormalLocation(metadata_.location)) {
        Refuse("a table's location follows from its name, and cannot be set");
      }
    } else if (action == "set-properties") {
      SetProperties(PropertiesFromJson(update.at("updates")));
    } else if (action == "remove-properties") {
      for (const auto& key : update.at("removals").get<std::vector<std::string>>()) {
        CheckSettable(key);
        metadata_.properties.erase(key);
      }
    } else {
      return false;
    }
    return true;
  }

  bool ApplyToLayout(const std::string& action, const Json& update) {
    if (action == "add-schema") {
      AddSchema(SchemaFromJson(update.at("schema")));
    } else if (action == "set-current-schema") {
      const Schema& schema = metadata_.SchemaById(Chosen(update.at("schema-id"), last_schema_));
      if (metadata_.current_schema_id >= 0)
        schema_changes_.emplace_back(metadata_.current_schema_id, schema.id);
      metadata_.current_schema_id = schema.id;
    } else if (action == "add-spec") {
      AddSpec(SpecFromJson(update.at("spec")));
    } else if (action == "set-default-spec") {
      metadata_.default_spec_id = metadata_.SpecById(Chosen(update.at("spec-id"), last_spec_)).id;
    } else if (action == "add-sort-order") {
      last_order_ =
          Add(SortOrderFromJson(update.at("sort-order")), metadata_.sort_orders, "sort order");
    } else if (action == "set-default-sort-order") {
      metadata_.default_sort_order_id =
          metadata_.SortOrderById(Chosen(update.at("sort-order-id"), last_order_)).id;
    } else {
      // Unused schemas and specs stay: the mirror's column names follow from them.
      return action == "remove-schemas" || action == "remove-partition-specs";
    }
    return true;
  }

  bool ApplyToHistory(const std::string& action, const Json& update) {
    const bool of_partitions = action.ends_with("-partition-statistics");
    if (action == "add-snapshot") {
      AddSnapshot(SnapshotFromJson(update.at("snapshot")));
    } else if (action == "set-snapshot-ref") {
      SetRef(update.at("ref-name").get<std::string>(), RefFromJson(update));
    } else if (action == "remove-snapshot-ref") {
      const auto name = update.at("ref-name").get<std::string>();
      metadata_.refs.erase(name);
      removed_main_ = removed_main_ || name == kMainBranch;
    } else if (action == "remove-snapshots") {
      RemoveSnapshots(update.at("snapshot-ids").get<std::set<SnapshotId>>(), metadata_);
    } else if (action == "set-statistics" || action == "set-partition-statistics") {
      StatisticsFile file =
          StatisticsFromJson(update.at(action.substr(action.find('-') + 1)), of_partitions);
      RemoveStatistics(file.snapshot, of_partitions);
      metadata_.statistics.push_back(std::move(file));
    } else if (action == "remove-statistics" || action == "remove-partition-statistics") {
      RemoveStatistics(update.at("snapshot-id").get<SnapshotId>(), of_partitions);
    } else {
      return false;
    }
    return true;
  }

  void AddSnapshot(const Snapshot& snapshot) {
    if (snapshot.sequence_number <= metadata_.last_sequence_number) {
      throw Error(ErrorKind::kConflict,
                  fmt::format("the sequence number {} is taken", snapshot.sequence_number));
    }
    if (snapshot.sequence_number > INT64_MAX / 2)
      Refuse("the sequence number leaves no room for later ones");
    if (metadata_.FindSnapshot(snapshot.id) != nullptr) {
      Refuse(fmt::format("the table has a snapshot {} already", snapshot.id));
    }
    if (snapshot.manifest_list.empty()) Refuse("a snapshot needs a manifest list");
    if (snapshot.time > Now() + kDay) Refuse("the snapshot's time is more than a day ahead");
    if (snapshot.schema_id) metadata_.SchemaById(*snapshot.schema_id);
    metadata_.snapshots.push_back(std::make_shared<const StoredSnapshot>(snapshot));
    metadata_.last_sequence_number = snapshot.sequence_number;
    metadata_.last_updated = std::max(metadata_.last_updated, snapshot.time);
    added_.insert(snapshot.id);
  }

  void SetRef(const std::string& name, const SnapshotRef& ref) {
    const Snapshot* snapshot = metadata_.FindSnapshot(ref.snapshot);
    if (snapshot == nullptr) Refuse(fmt::format("the table has no snapshot {}", ref.snapshot));
    if (name == kMainBranch && ref.tag) Refuse("main is a branch");
    if (name == kMainBranch && snapshot != metadata_.current_snapshot()) {
      auto& log = metadata_.snapshot_log;
      const Micros time = added_.contains(ref.snapshot) ? snapshot->time : metadata_.NextTime();
      log.push_back(
          {.time = log.empty() ? time : std::max(time, log.back().time), .snapshot = ref.snapshot});
      metadata_.last_updated = std::max(metadata_.last_updated, log.back().time);
    }
    metadata_.refs[name] = ref;
  }

  void RemoveStatistics(SnapshotId snapshot, bool of_partitions) {
    std::erase_if(metadata_.statistics, [&](const StatisticsFile& file) {
      return file.snapshot == snapshot && file.of_partitions == of_partitions;
    });
  }

  TableMetadata& metadata_;
  const bool creating_;
  const bool had_rows_;
  bool removed_main_ = false;
  std::vector<std::pair<int, int>> schema_changes_;  // From which id, and to which.
  int last_schema_ = kLastAdded;
  int last_spec_ = kLastAdded;
  int last_order_ = kLastAdded;
  std::set<SnapshotId> added_;
};

void Renumber(std::vector<Field>& fields, std::map<int, int>& ids) {
  for (Field& field : fields) {
    const int fresh = static_cast<int>(ids.size()) + 1;
    field.id = ids[field.id] = fresh;
  }
  for (Field& field : fields) Renumber(field.type.fields, ids);
}

}  // namespace

void CheckRequirements(const Json& requirements, const TableMetadata* metadata) {
  for (const Json& requirement : requirements) {
    const auto type = requirement.at("type").get<std::string>();
    const auto unmet = [&](const std::string& why) {
      return Error(ErrorKind::kConflict,
                   fmt::format("the requirement {} is not met: {}", type, why));
    };
    if (type == "assert-create") {
      if (metadata != nullptr) throw unmet("the table exists");
      continue;
    }
    if (metadata == nullptr) throw unmet("there is no such table");
    const auto [key, actual] = Actual(type, requirement, *metadata);
    const Json expected = requirement.value(key, Json());
    if (expected != actual)
      throw unmet(fmt::format("{} is {}, not {}", key, DumpJson(actual), DumpJson(expected)));
  }
}

void ApplyUpdates(const Json& updates, TableMetadata& metadata) {
  Updater updater(metadata);
  for (const Json& update : updates) updater.Apply(update);
  updater.Finish();
}

void ApplyCreation(const Json& request, TableMetadata& metadata) {
  const auto member = [&](const char* key) {
    const Json json = request.value(key, Json());
    return json.is_null() ? Json({{"fields", Json::array()}}) : json;
  };
  Schema schema = SchemaFromJson(request.at("schema"));
  CheckIds(schema);
  std::map<int, int> ids;
  Renumber(schema.fields, ids);
  const auto renumber = [&](int& id) {
    if (!ids.contains(id)) Refuse(fmt::format("the schema has no field {}", id));
    id = ids.at(id);
  };
  std::ranges::for_each(schema.identifier_ids, renumber);
  PartitionSpec spec = SpecFromJson(member("partition-spec"));
  for (int next = kFirstPartitionFieldId; PartitionField& field : spec.fields) {
    renumber(field.source_id);
    field.id = next++;
  }
  SortOrder order = SortOrderFromJson(member("write-order"));
  for (SortField& field : order.fields) renumber(field.source_id);

  metadata.current_schema_id = metadata.default_spec_id = schema.id = spec.id = 0;
  metadata.default_sort_order_id = order.id = order.fields.empty() ? 0 : 1;
  metadata.sort_orders = {std::move(order)};
  Updater updater(metadata);
  updater.AddSchema(std::move(schema));
  updater.AddSpec(std::move(spec));
  updater.SetProperties(PropertiesFromJson(request.value("properties", Json())));
  updater.Finish();
}

}  // namespace cupel::iceberg
