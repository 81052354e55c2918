#include "transform/keys/key_index.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "base/error.h"
#include "engine/duckdb/types.h"
#include "storage/location.h"

namespace cupel {
namespace {

constexpr int kSegmentVersion = 1;
constexpr int kCounterGaps = 16;  // A counter has a row for at least one in so many of its values.

const Field* ColumnOf(const Table& table, int id) {
  const std::vector<Field>& fields = table.schema().fields;
  const auto field = std::ranges::find(fields, id, &Field::id);
  return field == fields.end() ? nullptr : &*field;
}

bool IsCurrent(const Table& table, const SegmentLabel& label) {
  return !label.key.empty() &&
         std::ranges::all_of(label.key, [&](int id) { return ColumnOf(table, id) != nullptr; }) &&
         label.form == NewLabel(table, label.key).form;
}

bool IsCounter(const Field& field, const std::vector<DataFile>& files) {
  if (field.type.id != TypeId::kInt && field.type.id != TypeId::kLong) return false;
  Int128 values = 0;
  Int128 rows = 0;
  for (const DataFile& file : files) {
    const auto stats = file.stats.find(field.id);
    if (stats == file.stats.end()) return false;
    const auto* lower = std::get_if<int64_t>(&stats->second.lower);
    const auto* upper = std::get_if<int64_t>(&stats->second.upper);
    if (lower != nullptr && upper != nullptr) values += Int128{*upper} - *lower;
    rows += file.rows;
  }
  return values <= kCounterGaps * rows;
}

}  // namespace

std::string KeyIndexFolder(const std::string& table_location) {
  return JoinLocation(table_location, "_cupel/keys");
}

bool IsIndexable(const Table& table) {
  // Bronze finds its columns by name, so a file's keys could change with the schema.
  return table.pipeline_owned() && table.name().layer() != Layer::kBronze &&
         IsLocal(table.location());
}

std::optional<KeyIds> KeyIdsOf(const Table& table, const std::vector<std::string>& key) {
  KeyIds ids;
  for (const std::string& name : key) {
    const Field* field = table.schema().Find(name);
    if (field == nullptr) return std::nullopt;
    ids.push_back(field->id);
  }
  return ids;
}

std::string IndexedName(const Table& table, const DataFile& file) {
  // From the table's own name on, so that it holds when the warehouse moves.
  const size_t start = file.location.rfind("/" + table.name().name + "/_iceberg/");
  return fmt::format("{} {} {}",
                     std::string_view(file.location).substr(start == std::string::npos ? 0 : start),
                     file.rows, file.bytes);
}

SegmentLabel NewLabel(const Table& table, const KeyIds& key) {
  SegmentLabel label{.key = key,
                     .form = fmt::format("version {}; {}", kSegmentVersion, duck::HashMaker())};
  for (const int id : key) {
    const Field& column = *ColumnOf(table, id);
    label.form += "; " + duck::SqlType(column.type);
    for (const Field* member : AllFields(column.type.fields)) {
      label.form += fmt::format(" {}", member->id);
    }
  }
  return label;
}

KeyIndex::KeyIndex(const Table& table, Storage& storage) {
  for (const FileInfo& file : storage.List(KeyIndexFolder(table.home()), /*recursive=*/false)) {
    if (!file.location.ends_with(kSegmentSuffix)) continue;
    try {
      KeySegment segment(file.location);
      if (IsCurrent(table, segment.label())) {
        segments.push_back(std::move(segment));
      } else {
        foreign.push_back(file.location);
      }
    } catch (const Error& error) {
      if (storage.Stat(file.location)) unreadable[file.location] = error.what();
    }
  }
}

IndexPlaces PlacesIn(const std::vector<KeySegment>& segments, const KeyIds& key) {
  // Of two that are alike, the larger segment is the merged one.
  const auto merit = [&](const IndexPlace& place) {
    const KeySegment& segment = segments[place.segment];
    return std::pair(segment.label().parts[place.part].exact, segment.entries());
  };
  IndexPlaces places;
  for (size_t i = 0; i < segments.size(); ++i) {
    const SegmentLabel& label = segments[i].label();
    if (label.key != key) continue;
    for (IndexPlace place{i, 0}; place.part < label.parts.size(); ++place.part) {
      for (const std::string& file : label.parts[place.part].files) {
        IndexPlace& known = places.try_emplace(file, place).first->second;
        if (merit(place) > merit(known)) known = place;
      }
    }
  }
  return places;
}

void HashWholeFiles(const Table& table, const KeyIds& key, Scan files,
                    std::span<const uint64_t> tags, KeyHasher& hasher, HashBuckets& into) {
  for (ScanTask& task : files.tasks) {
    task.deletes.clear();
    task.deleted_rows.clear();
  }
  std::vector<std::string> names;
  for (const int id : key) names.push_back(ColumnOf(table, id)->name);
  hasher.HashFiles(files, names, tags, into);
}

void IndexFiles(const Table& table, const KeyIds& key, const Scan& files, KeyHasher& hasher,
                const std::function<void(const std::string&)>& written) {
  Scan some = files;
  for (auto task = files.tasks.begin(); task != files.tasks.end();) {
    SegmentLabel label = NewLabel(table, key);
    some.tasks.clear();
    for (uint64_t rows = 0; task != files.tasks.end() && some.tasks.size() < kMostSegmentParts &&
                            rows < kMostSegmentEntries / 4;
         ++task) {
      rows += task->file.rows;
      some.tasks.push_back(*task);
      label.parts.push_back({.files = {IndexedName(table, task->file)},
                             .entries = static_cast<uint64_t>(task->file.rows),
                             .exact = true});
    }
    std::vector<uint64_t> tags(some.tasks.size());
    std::iota(tags.begin(), tags.end(), 0);
    HashBuckets hashes(hasher.LaneBytes());
    HashWholeFiles(table, key, some, tags, hasher, hashes);
    SegmentWriter writer(
        *hasher.storage(), KeyIndexFolder(table.home()), tags.size(), hashes.size(),
        [&](size_t slice) { return hashes.Read(slice); }, hasher.context());
    written(writer.Finish(label));
  }
}

bool HasMoment(const Table& table, const KeyIds& key) {
  return std::ranges::any_of(key, [&](int id) {
    const TypeId type = ColumnOf(table, id)->type.id;
    return type == TypeId::kDate || type == TypeId::kTimestamp || type == TypeId::kTimestampTz;
  });
}

bool HasScatteredKeys(const Table& table, const KeyIds& key, const std::vector<DataFile>& files) {
  return !HasMoment(table, key) &&
         !std::ranges::all_of(key, [&](int id) { return IsCounter(*ColumnOf(table, id), files); });
}

}  // namespace cupel
