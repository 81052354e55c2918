#include "catalog/outside/rest_commit.h"

#include <fmt/format.h>

#include "base/hash.h"
#include "base/ids.h"
#include "table/iceberg/manifest_reader.h"
#include "table/iceberg/parts_json.h"

namespace cupel {
namespace {

using iceberg::TableMetadata;

constexpr const char* kPublisherKey = "cupel-publisher";
constexpr const char* kSourceKey = "cupel-source";
constexpr const char* kPublishedKey = "cupel-published";

std::string PropertyOf(const TableMetadata& metadata, const std::string& key) {
  const auto found = metadata.properties.find(key);
  return found == metadata.properties.end() ? "" : found->second;
}

SnapshotId HeadOf(const TableMetadata& metadata) {
  const Snapshot* head = metadata.current_snapshot();
  return head == nullptr ? 0 : head->id;
}

std::string Stamp(const TableMetadata& metadata) {
  std::string columns;
  for (const Field* field : AllFields(metadata.schema().fields)) {
    columns += fmt::format("{} {} {}\n", field->id, field->name, TypeName(field->type));
  }
  return fmt::format("{}/{}", HeadOf(metadata), Sha256::Of(columns).substr(0, 16));
}

std::string SourceOf(const Table& table) { return table.uuid() + " " + table.location(); }

const PartitionSpec* FindSpec(const TableMetadata& metadata, int id) {
  const auto found = std::ranges::find(metadata.specs, id, &PartitionSpec::id);
  return found == metadata.specs.end() ? nullptr : &*found;
}

Json Update(const char* action, Json members) {
  members["action"] = action;
  return members;
}

class Changes {
 public:
  Changes(const Table& table, const TableMetadata& theirs)
      : table_(table), ours_(table.metadata()), theirs_(theirs) {}

  void OfSchema() {
    const auto same = std::ranges::find(theirs_.schemas, ours_.schema().fields, &Schema::fields);
    if (same != theirs_.schemas.end()) {
      schema_id_ = same->id;
      if (same->id != theirs_.current_schema_id)
        Add("set-current-schema", {{"schema-id", same->id}});
      return;
    }
    Schema schema = ours_.schema();
    for (const Schema& known : theirs_.schemas) schema_id_ = std::max(schema_id_, known.id + 1);
    schema.id = schema_id_;
    Add("add-schema",
        {{"schema", iceberg::ToJson(schema)}, {"last-column-id", ours_.last_column_id}});
    Add("set-current-schema", {{"schema-id", -1}});
  }

  void OfPartitioning() {
    int last_added = -1;
    for (const PartitionSpec& spec : ours_.specs) {
      if (ours_.retired_specs.contains(spec.id) || FindSpec(theirs_, spec.id) != nullptr) continue;
      Add("add-spec", {{"spec", iceberg::ToJson(spec)}});
      last_added = spec.id;
    }
    const int id = ours_.default_spec_id;
    if (id != theirs_.default_spec_id)
      Add("set-default-spec", {{"spec-id", id == last_added ? -1 : id}});
    if (!theirs_.sort_orders.empty()) return;
    Add("add-sort-order", {{"sort-order", iceberg::ToJson(iceberg::SortOrder())}});
    Add("set-default-sort-order", {{"sort-order-id", -1}});
  }

  // Of those that it has missed, it gets the current one, and those with the current columns.
  void OfSnapshots() {
    const SnapshotId head = HeadOf(ours_);
    for (const auto& stored : ours_.snapshots) {
      if (theirs_.FindSnapshot(stored->id()) != nullptr) continue;
      Snapshot snapshot = stored->get();
      // The id that a new table's schema gets is not known beforehand.
      const bool as_now = snapshot.schema_id == ours_.current_schema_id && !theirs_.schemas.empty();
      const bool missed = as_now && snapshot.sequence_number > theirs_.last_sequence_number;
      if (snapshot.id != head && !missed) continue;
      snapshot.schema_id = as_now ? std::optional(schema_id_) : std::nullopt;
      Add("add-snapshot", {{"snapshot", iceberg::ToJson(snapshot)}});
    }
    if (head != HeadOf(theirs_)) {
      Add("set-snapshot-ref",
          {{"ref-name", iceberg::kMainBranch}, {"type", "branch"}, {"snapshot-id", head}});
    }
    for (const auto& stored : theirs_.snapshots) {
      const bool tagged = std::ranges::any_of(theirs_.refs, [&](const auto& ref) {
        return ref.first != iceberg::kMainBranch && ref.second.snapshot == stored->id();
      });
      // Some catalogs take only one id in each of these.
      if (!tagged && ours_.FindSnapshot(stored->id()) == nullptr) {
        Add("remove-snapshots", {{"snapshot-ids", Json::array({stored->id()})}});
      }
    }
  }

  void OfProperties(const std::string& project) {
    Properties wanted = ours_.properties;
    std::erase_if(wanted, [](const auto& each) { return each.first.starts_with("cupel."); });
    wanted["gc.enabled"] = "false";  // The files are ours to remove.
    wanted[kPublisherKey] = project;
    wanted[kSourceKey] = SourceOf(table_);
    wanted[kPublishedKey] = Stamp(ours_);
    std::erase_if(wanted,
                  [&](const auto& each) { return PropertyOf(theirs_, each.first) == each.second; });
    if (!wanted.empty()) Add("set-properties", {{"updates", wanted}});
  }

  void Add(const char* action, Json members) {
    updates_.push_back(Update(action, std::move(members)));
  }
  Json updates() && { return std::move(updates_); }

 private:
  const Table& table_;
  const TableMetadata& ours_;
  const TableMetadata& theirs_;
  int schema_id_ = 0;  // Theirs, for our current schema.
  Json updates_ = Json::array();
};

}  // namespace

Authorship AuthorshipOf(const TableMetadata& theirs, const std::string& project) {
  if (PropertyOf(theirs, kPublisherKey) != project) return Authorship::kMadeByOther;
  return PropertyOf(theirs, kPublishedKey) == Stamp(theirs) ? Authorship::kOurs
                                                            : Authorship::kChangedByOther;
}

bool CanFollow(const TableMetadata& theirs, const Table& table) {
  if (PropertyOf(theirs, kSourceKey) != SourceOf(table)) return false;
  const Snapshot* head = table.current_snapshot();
  if (head == nullptr ? HeadOf(theirs) != 0
                      : theirs.FindSnapshot(head->id) == nullptr &&
                            head->sequence_number <= theirs.last_sequence_number) {
    return false;
  }
  const auto kept = [&](const PartitionSpec& spec) {
    const PartitionSpec* ours = FindSpec(table.metadata(), spec.id);
    return ours != nullptr && ours->fields == spec.fields &&
           !table.metadata().retired_specs.contains(spec.id);
  };
  const auto readable = [&](const Field* field) {
    const Field* old = theirs.schema().FindById(field->id);
    return old == nullptr || field->type.nested() || CanPromote(old->type, field->type);
  };
  return std::ranges::all_of(theirs.specs, kept) &&
         std::ranges::all_of(AllFields(table.schema().fields), readable);
}

Json StageRequest(const Table& table, const std::string& name) {
  const TableMetadata& ours = table.metadata();
  const PartitionSpec* first = ours.retired_specs.contains(0) ? nullptr : FindSpec(ours, 0);
  const PartitionSpec spec = first != nullptr ? *first : PartitionSpec();
  int last = 1;
  for (const PartitionField& field : spec.fields) last = std::max(last, field.source_id);
  Schema schema;
  for (int id = 1; id <= last; ++id) {
    const auto& fields = ours.schema().fields;
    const auto same = std::ranges::find(fields, id, &Field::id);
    const bool plain = same != fields.end() && !same->type.nested();
    schema.fields.push_back(plain ? *same : Field{.id = id, .name = fmt::format("_unused_{}", id)});
  }
  return {{"name", name},
          {"schema", iceberg::ToJson(schema)},
          {"partition-spec", iceberg::ToJson(spec)},
          {"stage-create", true}};
}

Json CommitRequest(const Table& table, const TableMetadata* theirs, const std::string& project,
                   const std::string& location) {
  const TableMetadata none;
  Changes changes(table, theirs != nullptr ? *theirs : none);
  Json requirements = Json::array();
  if (theirs == nullptr) {
    requirements.push_back({{"type", "assert-create"}});
    changes.Add("assign-uuid", {{"uuid", NewUuid()}});
    changes.Add("upgrade-format-version", {{"format-version", 2}});
    changes.Add("set-location", {{"location", location}});
  } else {
    const SnapshotId head = HeadOf(*theirs);
    requirements.push_back({{"type", "assert-table-uuid"}, {"uuid", theirs->uuid}});
    requirements.push_back(
        {{"type", "assert-current-schema-id"}, {"current-schema-id", theirs->current_schema_id}});
    requirements.push_back({{"type", "assert-ref-snapshot-id"},
                            {"ref", iceberg::kMainBranch},
                            {"snapshot-id", head == 0 ? Json() : Json(head)}});
  }
  changes.OfSchema();
  changes.OfPartitioning();
  changes.OfSnapshots();
  changes.OfProperties(project);
  return {{"requirements", std::move(requirements)}, {"updates", std::move(changes).updates()}};
}

std::optional<std::string> DifferenceOf(const TableMetadata& theirs, const Table& table) {
  const TableMetadata& ours = table.metadata();
  if (HeadOf(theirs) != HeadOf(ours)) {
    return fmt::format("it is at snapshot {}, not {}", HeadOf(theirs), HeadOf(ours));
  }
  if (Stamp(theirs) != Stamp(ours)) return "it has other columns, or other ids for them";
  const Snapshot* head = ours.current_snapshot();
  if (head == nullptr) return std::nullopt;
  if (theirs.current_snapshot()->manifest_list != head->manifest_list)
    return "it names other files";
  const auto manifests = table.manifests().List(*head, ours);
  for (const iceberg::ManifestFile& manifest : *manifests) {
    const PartitionSpec* spec = FindSpec(theirs, manifest.spec_id);
    if (spec == nullptr || spec->fields != ours.SpecById(manifest.spec_id).fields) {
      return "it numbers the partition specs otherwise";
    }
  }
  return std::nullopt;
}

}  // namespace cupel
