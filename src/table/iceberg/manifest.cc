#include "table/iceberg/manifest.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <ranges>
#include <unordered_map>

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "table/iceberg/avro_container.h"
#include "table/iceberg/bounds.h"
#include "table/iceberg/evolution.h"
#include "table/iceberg/manifest_schemas.h"
#include "table/iceberg/parts_json.h"

namespace cupel::iceberg {
namespace {

using avro::Decoder;
using avro::Node;
using Status = ManifestEntry::Status;

// The types of the fields that statistics may name, each looked up once.
class FieldTypes {
 public:
  explicit FieldTypes(const TableMetadata& metadata) : metadata_(metadata) {}

  // Null for a field that the table does not know.
  const Type* Find(int field_id) {
    if (field_id == kDeletePathFieldId) return &path_;
    if (field_id == kDeletePositionFieldId) return &position_;
    const auto [entry, fresh] = known_.try_emplace(field_id);
    if (fresh) {
      const Field* field = metadata_.FindField(field_id);
      entry->second = field == nullptr || field->type.nested() ? nullptr : &field->type;
    }
    return entry->second;
  }

 private:
  const TableMetadata& metadata_;
  Type path_ = {.id = TypeId::kString};
  Type position_ = {.id = TypeId::kLong};
  std::unordered_map<int, const Type*> known_;
};

// Whether a value is in the form that Value prescribes for a type.
bool Fits(const Value& value, const Type& type) {
  const bool sized = type.id == TypeId::kUuid || type.id == TypeId::kFixed;
  if (const auto* bytes = std::get_if<std::string>(&value); bytes != nullptr && sized) {
    return std::cmp_equal(bytes->size(), type.id == TypeId::kUuid ? 16 : type.precision);
  }
  const std::string_view zero("\0\0\0\0", type.id == TypeId::kBoolean ? 1 : 4);
  return IsNull(value) || value.index() == DecodeBound(zero, type).index();
}

// Where a field id has had unrelated types, the manifest's own schema says which its values have.
std::optional<TableMetadata> AsWritten(const avro::Header& header, const TableMetadata& metadata) {
  const auto schema = header.find("schema");
  if (schema == header.end() || RetypedFields(metadata).empty()) return std::nullopt;
  TableMetadata then = {.location = metadata.location, .schemas = metadata.schemas};
  then.specs = metadata.specs;
  then.schemas.push_back(SchemaFromJson(ParseJson(schema->second, "its schema")));
  then.current_schema_id = then.schemas.back().id = INT32_MAX;
  return then;
}

class EntryReader {
 public:
  EntryReader(const ManifestFile& manifest, const TableMetadata& metadata)
      : manifest_(manifest),
        spec_(metadata.SpecById(manifest.spec_id)),
        partition_types_(metadata.PartitionTypes(spec_)),
        types_(metadata) {}

  ManifestEntry Read(Decoder& in, const Node& record) {
    ManifestEntry entry = {.snapshot = manifest_.added_by};
    entry.file.sequence_number = manifest_.sequence_number;
    in.Fields(record, [&](int id, const Node& type) {
      switch (id) {
        case 0:
          entry.status = static_cast<Status>(Choice(in, type, "status"));
          break;
        case 1:
          entry.snapshot = in.Integer(type);
          break;
        case 3:
          entry.file.sequence_number = in.Integer(type);
          break;
        case 4:
          entry.file_sequence_number = in.Integer(type);
          break;
        case 2:
          ReadFile(in, type, entry.file);
          break;
        default:
          in.Skip(type);
      }
    });
    if (entry.status == Status::kAdded && !entry.file_sequence_number) {
      entry.file_sequence_number = manifest_.sequence_number;
    }
    if (entry.file.location.empty()) throw Error(ErrorKind::kData, "an entry names no file");
    if (manifest_.deletes == (entry.file.content == FileContent::kData)) {
      throw Error(ErrorKind::kData, "it mixes data files and delete files");
    }
    if (entry.live() && !SameName(format_, "parquet")) {
      throw Error(
          ErrorKind::kUnsupported,
          fmt::format("it lists a file in the format {}, and only Parquet is read", format_));
    }
    return entry;
  }

 private:
  // One of the three values that both a status and a content may have.
  static int64_t Choice(Decoder& in, const Node& type, std::string_view what) {
    const int64_t choice = in.Integer(type);
    if (choice >= 0 && choice <= 2) return choice;
    throw Error(ErrorKind::kData, fmt::format("an entry has the {} {}", what, choice));
  }

  void ReadFile(Decoder& in, const Node& record, DataFile& file) {
    file.spec_id = spec_.id;
    file.partition.resize(spec_.fields.size());
    std::string referenced;
    in.Fields(record, [&](int id, const Node& type) {
      switch (id) {
        case 134:
          file.content = static_cast<FileContent>(Choice(in, type, "content"));
          break;
        case 100:
          file.location = in.Text(type);
          break;
        case 101:
          format_ = in.Text(type);
          break;
        case 102:
          ReadPartition(in, type, file);
          break;
        case 103:
          file.rows = in.Integer(type);
          break;
        case 104:
          file.bytes = in.Integer(type);
          break;
        case 109:
          ReadCounts(in, type, file, &ColumnStats::values);
          break;
        case 110:
          ReadCounts(in, type, file, &ColumnStats::nulls);
          break;
        case 137:
          ReadCounts(in, type, file, &ColumnStats::nans);
          break;
        case 125:
          ReadBounds(in, type, file, &ColumnStats::lower);
          break;
        case 128:
          ReadBounds(in, type, file, &ColumnStats::upper);
          break;
        case 143:
          referenced = in.Text(type);
          break;
        case 135:
          in.Items(type, [&](const Node& item) {
            file.equality_ids.push_back(static_cast<int>(in.Integer(item)));
          });
          break;
        case 131:
          throw Error(ErrorKind::kUnsupported, "it uses encryption, which is not read");
        default:
          in.Skip(type);
      }
    });
    if (!referenced.empty())
      file.stats[kDeletePathFieldId] = {.lower = referenced, .upper = referenced};
  }

  void ReadPartition(Decoder& in, const Node& record, DataFile& file) {
    if (record.kind != Node::Kind::kRecord || record.children.size() != spec_.fields.size()) {
      throw Error(ErrorKind::kData, "its partitions do not have the fields of their spec");
    }
    for (size_t i = 0; i < spec_.fields.size(); ++i) {
      Value value = in.Primitive(in.Branch(record.children[i]));
      if (!Fits(value, partition_types_[i])) {
        throw Error(ErrorKind::kData,
                    fmt::format("its partition value {} is not of type {}", spec_.fields[i].name,
                                TypeName(partition_types_[i])));
      }
      file.partition[i] = std::move(value);
    }
  }

  // Calls `read(stats, field_type, value_type)` for each entry of a map from field id.
  template <typename Read>
  void ReadMap(Decoder& in, const Node& map, DataFile& file, Read read) {
    in.Items(map, [&](const Node& pair) {
      if (pair.children.size() != 2) throw Error(ErrorKind::kData, "a map is not made of pairs");
      const auto field_id = static_cast<int>(in.Integer(pair.children[0]));
      const Node& value = in.Branch(pair.children[1]);
      const Type* type = types_.Find(field_id);
      if (type == nullptr || value.kind == Node::Kind::kNull) return in.Skip(value);
      read(file.stats[field_id], *type, value);
    });
  }

  void ReadCounts(Decoder& in, const Node& map, DataFile& file,
                  std::optional<int64_t> ColumnStats::* count) {
    ReadMap(in, map, file, [&](ColumnStats& stats, const Type&, const Node& value) {
      if (const int64_t number = in.Integer(value); number >= 0) stats.*count = number;
    });
  }

  void ReadBounds(Decoder& in, const Node& map, DataFile& file, Value ColumnStats::* bound) {
    ReadMap(in, map, file, [&](ColumnStats& stats, const Type& type, const Node& value) {
      stats.*bound = DecodeBound(in.Text(value), type);
    });
  }

  const ManifestFile& manifest_;
  const PartitionSpec& spec_;
  std::vector<Type> partition_types_;
  FieldTypes types_;
  std::string format_;
};

class EntryWriter {
 public:
  EntryWriter(std::vector<Type> partition_types, const TableMetadata& metadata)
      : partition_types_(std::move(partition_types)), types_(metadata) {}

  void Write(const ManifestEntry& entry, const ManifestFile& manifest) {
    const DataFile& file = entry.file;
    out_.Long(static_cast<int64_t>(entry.status));
    if (out_.Optional(true)) out_.Long(entry.snapshot);
    // A new file inherits its sequence numbers from the manifest list.
    const bool added = entry.status == Status::kAdded;
    if (out_.Optional(!added || file.sequence_number != manifest.sequence_number)) {
      out_.Long(file.sequence_number);
    }
    if (out_.Optional(!added)) out_.Long(entry.file_sequence_number.value_or(file.sequence_number));

    out_.Long(static_cast<int64_t>(file.content));
    out_.Bytes(file.location);
    out_.Bytes("PARQUET");
    WritePartition(file);
    out_.Long(file.rows);
    out_.Long(file.bytes);
    WriteCounts(file, &ColumnStats::values);
    WriteCounts(file, &ColumnStats::nulls);
    WriteCounts(file, &ColumnStats::nans);
    WriteBounds(file, Side::kLower);
    WriteBounds(file, Side::kUpper);
    if (out_.Optional(!file.equality_ids.empty())) {
      out_.Array(file.equality_ids, [&](int id) { out_.Long(id); });
    }
  }

  const std::string& bytes() const { return out_.bytes(); }

 private:
  void WritePartition(const DataFile& file) {
    if (!std::ranges::equal(file.partition, partition_types_, Fits)) {
      throw Error(ErrorKind::kInternal, fmt::format("the partition of {} does not fit spec {}",
                                                    file.location, file.spec_id));
    }
    for (size_t i = 0; i < partition_types_.size(); ++i) {
      if (out_.Optional(!IsNull(file.partition[i])))
        WriteValue(file.partition[i], partition_types_[i]);
    }
  }

  void WriteValue(const Value& value, const Type& type) {
    switch (type.id) {
      case TypeId::kBoolean:
        return out_.Boolean(std::get<bool>(value));
      case TypeId::kFloat:
        return out_.Float(static_cast<float>(std::get<double>(value)));
      case TypeId::kDouble:
        return out_.Double(std::get<double>(value));
      case TypeId::kString:
      case TypeId::kBinary:
        return out_.Bytes(std::get<std::string>(value));
      case TypeId::kUuid:
      case TypeId::kFixed:
        return out_.Fixed(std::get<std::string>(value));
      case TypeId::kDecimal: {
        const Int128 unscaled = std::get<Int128>(value);
        const std::string bytes = DecimalBytes(unscaled);
        const size_t size = DecimalSize(type.precision);
        if (bytes.size() > size) {
          throw Error(ErrorKind::kData, fmt::format("the partition value {} does not fit {}",
                                                    FormatValue(value, type), TypeName(type)));
        }
        return out_.Fixed(std::string(size - bytes.size(), unscaled < 0 ? '\xFF' : '\0') + bytes);
      }
      default:
        return out_.Long(std::get<int64_t>(value));
    }
  }

  void WriteCounts(const DataFile& file, std::optional<int64_t> ColumnStats::* count) {
    std::vector<std::pair<int, int64_t>> counts;
    for (const auto& [id, stats] : file.stats) {
      if (stats.*count && types_.Find(id) != nullptr) counts.emplace_back(id, *(stats.*count));
    }
    out_.Optional(true);
    out_.Array(counts, [&](const auto& entry) {
      out_.Long(entry.first);
      out_.Long(entry.second);
    });
  }

  void WriteBounds(const DataFile& file, Side side) {
    std::vector<std::pair<int, std::string>> bounds;
    for (const auto& [id, stats] : file.stats) {
      const Type* type = types_.Find(id);
      if (type == nullptr) continue;
      const Value& whole = side == Side::kLower ? stats.lower : stats.upper;
      // A delete file's path bounds tie it to its data file, so they stay whole.
      auto bytes = EncodeBound(id == kDeletePathFieldId ? whole : ShortenBound(whole, *type, side),
                               *type, side);
      if (bytes) bounds.emplace_back(id, *std::move(bytes));
    }
    out_.Optional(true);
    out_.Array(bounds, [&](const auto& entry) {
      out_.Long(entry.first);
      out_.Bytes(entry.second);
    });
  }

  std::vector<Type> partition_types_;
  FieldTypes types_;
  avro::Encoder out_;
};

// A schema that the spec can be bound to, which the current one may no longer be.
const Schema& SchemaFor(const PartitionSpec& spec, const TableMetadata& metadata) {
  const auto binds = [&](const Schema& schema) {
    return std::ranges::all_of(spec.fields, [&](const PartitionField& field) {
      return schema.FindById(field.source_id) != nullptr;
    });
  };
  const Schema& current = metadata.SchemaById(metadata.current_schema_id);
  if (binds(current)) return current;
  for (const Schema& schema : std::views::reverse(metadata.schemas)) {
    if (binds(schema)) return schema;
  }
  return current;
}

FieldSummary SummarizeField(const std::vector<ManifestEntry>& entries, size_t index,
                            const Type& type) {
  FieldSummary summary = {.contains_nan = false};
  Value lower;
  Value upper;
  for (const ManifestEntry& entry : entries) {
    const Value& value = entry.file.partition.at(index);
    if (IsNull(value)) {
      summary.contains_null = true;
    } else if (std::holds_alternative<double>(value) && std::isnan(std::get<double>(value))) {
      summary.contains_nan = true;
    } else {
      if (IsNull(lower) || Compare(value, lower) < 0) lower = value;
      if (Compare(value, upper) > 0) upper = value;
    }
  }
  summary.lower = EncodeBound(lower, type, Side::kLower);
  summary.upper = EncodeBound(upper, type, Side::kUpper);
  if (!IsNull(lower) && (!summary.lower || !summary.upper)) {
    throw Error(ErrorKind::kData, "a partition value is not valid UTF-8");
  }
  return summary;
}

}  // namespace

std::vector<ManifestEntry> ParseManifest(std::string_view bytes, const ManifestFile& manifest,
                                         const TableMetadata& metadata) {
  std::vector<ManifestEntry> entries;
  const avro::Container container(bytes);
  const std::optional<TableMetadata> then = AsWritten(container.header(), metadata);
  EntryReader reader(manifest, then ? *then : metadata);
  container.ForEach(
      [&](Decoder& in, const Node& record) { entries.push_back(reader.Read(in, record)); });
  return entries;
}

std::string FormatManifest(const std::vector<ManifestEntry>& entries, const ManifestFile& manifest,
                           const TableMetadata& metadata) {
  const PartitionSpec& spec = metadata.SpecById(manifest.spec_id);
  const std::vector<Type> types = metadata.PartitionTypes(spec);
  const Schema& schema = SchemaFor(spec, metadata);
  EntryWriter writer(types, metadata);
  for (const ManifestEntry& entry : entries) writer.Write(entry, manifest);
  return avro::FormatContainer(ManifestSchema(spec, types),
                               {{"format-version", "2"},
                                {"content", manifest.deletes ? "deletes" : "data"},
                                {"schema", DumpJson(ToJson(schema))},
                                {"schema-id", std::to_string(schema.id)},
                                {"partition-spec", DumpJson(ToJson(spec).at("fields"))},
                                {"partition-spec-id", std::to_string(spec.id)}},
                               writer.bytes(), static_cast<int64_t>(entries.size()));
}

void Summarize(const std::vector<ManifestEntry>& entries, const TableMetadata& metadata,
               ManifestFile& manifest) {
  const auto count = [&](Status status, int64_t& files, int64_t& rows) {
    files = rows = 0;
    for (const ManifestEntry& entry : entries) {
      files += entry.status == status ? 1 : 0;
      rows += entry.status == status ? entry.file.rows : 0;
    }
  };
  count(Status::kAdded, manifest.added_files, manifest.added_rows);
  count(Status::kExisting, manifest.existing_files, manifest.existing_rows);
  count(Status::kDeleted, manifest.deleted_files, manifest.deleted_rows);
  manifest.counted = true;

  manifest.min_sequence_number = manifest.sequence_number;
  for (const ManifestEntry& entry : entries) {
    if (!entry.live()) continue;
    manifest.min_sequence_number =
        std::min(manifest.min_sequence_number, entry.file.sequence_number);
  }
  manifest.partitions.clear();
  for (const Type& type : metadata.PartitionTypes(metadata.SpecById(manifest.spec_id))) {
    manifest.partitions.push_back(SummarizeField(entries, manifest.partitions.size(), type));
  }
}

}  // namespace cupel::iceberg
