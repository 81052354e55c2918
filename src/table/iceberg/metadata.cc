#include "table/iceberg/metadata.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "table/iceberg/parts_json.h"

namespace cupel::iceberg {
namespace {

template <typename Part>
const Part& ById(const std::vector<Part>& parts, int id, std::string_view what,
                 const TableMetadata& metadata) {
  const auto found = std::ranges::find(parts, id, &Part::id);
  if (found != parts.end()) return *found;
  throw Error(ErrorKind::kData,
              fmt::format("the metadata of {} has no {} {}", metadata.location, what, id));
}

}  // namespace

StoredSnapshot::StoredSnapshot(const Snapshot& snapshot)
    : id_(snapshot.id),
      json_(DumpJson(ToJson(snapshot))),
      parsed_(std::make_unique<const Snapshot>(snapshot)) {}

const Snapshot& StoredSnapshot::get() const {
  const std::scoped_lock lock(mutex_);
  if (parsed_) return *parsed_;
  const std::string what = fmt::format("snapshot {}", id_);
  try {
    parsed_ = std::make_unique<const Snapshot>(SnapshotFromJson(ParseJson(json_, what)));
  } catch (const Error& error) {
    throw Error(ErrorKind::kData, fmt::format("{} is damaged: {}", what, error.what()));
  }
  return *parsed_;
}

const Schema& TableMetadata::SchemaById(int id) const { return ById(schemas, id, "schema", *this); }

const PartitionSpec& TableMetadata::SpecById(int id) const {
  return ById(specs, id, "partition spec", *this);
}

const SortOrder& TableMetadata::SortOrderById(int id) const {
  return ById(sort_orders, id, "sort order", *this);
}

const Snapshot* TableMetadata::FindSnapshot(SnapshotId id) const {
  for (const auto& snapshot : std::views::reverse(snapshots)) {
    if (snapshot->id() == id) return &snapshot->get();
  }
  return nullptr;
}

const Snapshot* TableMetadata::current_snapshot() const {
  const auto main = refs.find(kMainBranch);
  return main == refs.end() ? nullptr : FindSnapshot(main->second.snapshot);
}

Micros TableMetadata::NextTime() const {
  const Micros after_log = snapshot_log.empty() ? 0 : snapshot_log.back().time + kMillisecond;
  return std::max({Now() / kMillisecond * kMillisecond, last_updated, after_log});
}

const Field* TableMetadata::FindField(int field_id) const {
  if (const Field* field = SchemaById(current_schema_id).FindById(field_id)) return field;
  for (const Schema& schema : std::views::reverse(schemas)) {
    if (const Field* field = schema.FindById(field_id)) return field;
  }
  return nullptr;
}

std::vector<Type> TableMetadata::PartitionTypes(const PartitionSpec& spec) const {
  std::vector<Type> types;
  types.reserve(spec.fields.size());
  for (const PartitionField& field : spec.fields) {
    const Field* source = FindField(field.source_id);
    if (source == nullptr && field.transform.kind != Transform::Kind::kVoid) {
      throw Error(ErrorKind::kData,
                  fmt::format("{} is partitioned by field {}, which no schema has", location,
                              field.source_id));
    }
    types.push_back(ResultType(field.transform, source != nullptr ? source->type : Type()));
  }
  return types;
}

SnapshotId ContentId(const Snapshot& snapshot) {
  return IntegerProperty(snapshot.summary, kContentIdKey).value_or(snapshot.id);
}

std::optional<int64_t> IntegerProperty(const Properties& properties, const std::string& key) {
  const auto found = properties.find(key);
  return found == properties.end() ? std::nullopt : ParseInteger(found->second);
}

std::string_view OperationName(Operation operation) {
  switch (operation) {
    case Operation::kAppend:
      return "append";
    case Operation::kOverwrite:
      return "overwrite";
    case Operation::kDelete:
      return "delete";
    case Operation::kReplace:
      return "replace";
  }
  return {};
}

}  // namespace cupel::iceberg
