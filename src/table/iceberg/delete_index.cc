#include "table/iceberg/delete_index.h"

#include <fmt/format.h>

#include <algorithm>

#include "table/iceberg/bounds.h"

namespace cupel::iceberg {
namespace {

bool Unpartitioned(const PartitionSpec& spec) {
  return std::ranges::all_of(spec.fields, [](const PartitionField& field) {
    return field.transform.kind == Transform::Kind::kVoid;
  });
}

bool Applies(const DataFile& deletes, const DataFile& data) {
  if (deletes.content == FileContent::kEqualityDeletes) {
    return data.sequence_number < deletes.sequence_number;
  }
  if (data.sequence_number > deletes.sequence_number) return false;
  const auto paths = deletes.stats.find(kDeletePathFieldId);
  if (paths == deletes.stats.end()) return true;
  const auto* first = std::get_if<std::string>(&paths->second.lower);
  const auto* last = std::get_if<std::string>(&paths->second.upper);
  return (first == nullptr || *first <= data.location) &&
         (last == nullptr || *last >= data.location);
}

}  // namespace

const std::string* TiedLocation(const DataFile& deletes) {
  if (deletes.content != FileContent::kPositionDeletes) return nullptr;
  const auto paths = deletes.stats.find(kDeletePathFieldId);
  if (paths == deletes.stats.end() || paths->second.lower != paths->second.upper) return nullptr;
  return std::get_if<std::string>(&paths->second.lower);
}

std::string PartitionKey(const DataFile& file) {
  std::string key = std::to_string(file.spec_id);
  for (const Value& value : file.partition) {
    const std::string bytes =
        EncodeBound(value, {.id = TypeId::kBinary}, Side::kLower).value_or("");
    key += fmt::format(" {} {} {}", value.index(), bytes.size(), bytes);
  }
  return key;
}

void DeleteIndex::Add(std::shared_ptr<const DataFile> deletes) {
  if (const std::string* location = TiedLocation(*deletes)) {
    by_location_[*location].push_back(std::move(deletes));
  } else if (deletes->content == FileContent::kEqualityDeletes &&
             Unpartitioned(metadata_.SpecById(deletes->spec_id))) {
    global_.push_back(std::move(deletes));
  } else {
    by_partition_[PartitionKey(*deletes)].push_back(std::move(deletes));
  }
}

DeleteIndex::Files DeleteIndex::For(const DataFile& data) const {
  Files found;
  const auto take = [&](const Files& candidates) {
    for (const auto& deletes : candidates) {
      if (Applies(*deletes, data)) found.push_back(deletes);
    }
  };
  if (const auto tied = by_location_.find(data.location); tied != by_location_.end()) {
    take(tied->second);
  }
  if (!by_partition_.empty()) {
    const auto near = by_partition_.find(PartitionKey(data));
    if (near != by_partition_.end()) take(near->second);
  }
  take(global_);
  return found;
}

}  // namespace cupel::iceberg
