#include "table/iceberg/metadata_file.h"

#include <fmt/format.h>
#include <simdjson.h>

#include <algorithm>

#include "base/compression.h"
#include "base/error.h"
#include "base/ids.h"
#include "base/json.h"
#include "base/text.h"
#include "storage/location.h"
#include "table/iceberg/parts_json.h"
#include "table/json_members.h"

namespace cupel::iceberg {
namespace {

constexpr std::string_view kEnding = ".metadata.json";
constexpr const char* kRetiredSpecsProperty = "cupel.retired-specs";

using Element = simdjson::ondemand::value;

int64_t IntegerIn(simdjson::ondemand::object& object, const char* key) {
  int64_t number = 0;
  auto member = object[key];
  if (member.error() == simdjson::NO_SUCH_FIELD) MemberOf(Json(), key);
  if (member.get_int64().get(number) == simdjson::SUCCESS) return number;
  constexpr size_t kShownBytes = 60;
  throw Error(ErrorKind::kData,
              fmt::format("the field \"{}\" has {}, which is not a whole number of 64 bits", key,
                          Trim(member.raw_json_token().value()).substr(0, kShownBytes)));
}

void ReadSnapshots(Element list, TableMetadata& metadata) {
  for (simdjson::ondemand::object snapshot : list.get_array()) {
    const int64_t id = IntegerIn(snapshot, "snapshot-id");
    snapshot.reset().value();
    metadata.snapshots.push_back(
        std::make_shared<const StoredSnapshot>(id, std::string(Trim(snapshot.raw_json().value()))));
  }
}

void ReadSnapshotLog(Element list, TableMetadata& metadata) {
  for (simdjson::ondemand::object entry : list.get_array()) {
    const Micros time = MicrosOfMillis(IntegerIn(entry, "timestamp-ms"));
    metadata.snapshot_log.push_back({.time = time, .snapshot = IntegerIn(entry, "snapshot-id")});
  }
}

// Reads the two lists that grow with history, at the speed of a scan, and returns all the rest.
Json ReadHistory(std::string& text, TableMetadata& metadata) {
  text.reserve(text.size() + simdjson::SIMDJSON_PADDING);
  simdjson::ondemand::parser parser;
  simdjson::ondemand::document document = parser.iterate(text.data(), text.size(), text.capacity());
  std::string rest;
  for (simdjson::ondemand::field member : document.get_object()) {
    const std::string key(member.unescaped_key().value());
    Element value = member.value();
    if (value.is_null()) continue;
    if (key != "snapshots" && key != "snapshot-log") {
      rest +=
          fmt::format("{}{}:{}", rest.empty() ? "" : ",", DumpJson(key), value.raw_json().value());
      continue;
    }
    try {
      (key == "snapshots" ? ReadSnapshots : ReadSnapshotLog)(value, metadata);
    } catch (const Error& error) {
      throw Error(error.kind(), fmt::format("in \"{}\", {}", key, error.what()));
    } catch (const simdjson::simdjson_error&) {
      throw Error(ErrorKind::kData, fmt::format("the field \"{}\" is not a list of objects", key));
    }
  }
  return ParseJson("{" + rest + "}", "it");
}

// Format version 1 may have one schema and one spec in place of the lists, and no sort order.
void ReadLayout(const Json& json, TableMetadata& metadata) {
  for (const Json& schema : json.contains("schemas") ? ListMember(json, "schemas")
                                                     : Json::array({MemberOf(json, "schema")})) {
    metadata.schemas.push_back(SchemaFromJson(schema));
  }
  metadata.current_schema_id =
      MemberOr(json, "current-schema-id", MemberOr(ObjectMember(json, "schema"), "schema-id", 0));
  metadata.last_column_id = Member<int>(json, "last-column-id");

  if (!json.contains("partition-specs"))
    metadata.specs = {SpecFromJson(MemberOf(json, "partition-spec"))};
  for (const Json& spec : ListMember(json, "partition-specs")) {
    metadata.specs.push_back(SpecFromJson(spec));
  }
  metadata.default_spec_id = MemberOr(json, "default-spec-id", 0);
  metadata.last_partition_id = MemberOr(json, "last-partition-id", metadata.last_partition_id);
  for (const PartitionSpec& spec : metadata.specs) {
    for (const PartitionField& field : spec.fields) {
      metadata.last_partition_id = std::max(metadata.last_partition_id, field.id);
    }
  }

  for (const Json& order : ListMember(json, "sort-orders")) {
    metadata.sort_orders.push_back(SortOrderFromJson(order));
  }
  if (metadata.sort_orders.empty()) metadata.sort_orders.emplace_back();
  metadata.default_sort_order_id = MemberOr(json, "default-sort-order-id", 0);
  metadata.SchemaById(metadata.current_schema_id);
  metadata.SpecById(metadata.default_spec_id);
}

void ReadRetiredSpecs(TableMetadata& metadata) {
  const auto property = metadata.properties.extract(kRetiredSpecsProperty);
  if (!property) return;
  for (const Json& json : ParseJson(property.mapped(), kRetiredSpecsProperty)) {
    PartitionSpec spec = SpecFromJson(json);
    if (std::ranges::count(metadata.specs, spec.id, &PartitionSpec::id) > 0) continue;
    metadata.retired_specs.insert(spec.id);
    metadata.specs.push_back(std::move(spec));
  }
}

void ReadRefs(const Json& json, TableMetadata& metadata) {
  const Json& refs = ObjectMember(json, "refs");
  for (const auto& [name, ref] : refs.items()) metadata.refs[name] = RefFromJson(ref);
  const int64_t current = OptionalInteger(json, "current-snapshot-id").value_or(-1);
  if (current != -1) metadata.refs[kMainBranch].snapshot = current;
  const auto main = metadata.refs.find(kMainBranch);
  if (main != metadata.refs.end() && metadata.FindSnapshot(main->second.snapshot) == nullptr) {
    throw Error(ErrorKind::kData, "its current snapshot is not among its snapshots");
  }
}

TableMetadata Read(std::string text) {
  if (CodecOf(text) == Codec::kGzip) text = Unpack(Codec::kGzip, text);
  TableMetadata metadata;
  const Json json = ReadHistory(text, metadata);
  metadata.format_version = Member<int>(json, "format-version");
  if (metadata.format_version < 1 || metadata.format_version > 2) {
    throw Error(ErrorKind::kUnsupported,
                fmt::format("it is of Iceberg format version {}, and only 1 and 2 are read",
                            metadata.format_version));
  }
  metadata.uuid = MemberOr<std::string>(json, "table-uuid");
  metadata.location = Member<std::string>(json, "location");
  metadata.last_sequence_number = MemberOr(json, "last-sequence-number", int64_t{0});
  metadata.last_updated = MicrosOfMillis(MemberOr(json, "last-updated-ms", int64_t{0}));
  metadata.properties = PropertiesFromJson(ObjectMember(json, "properties"));
  ReadLayout(json, metadata);
  ReadRetiredSpecs(metadata);
  ReadRefs(json, metadata);
  for (const Json& entry : ListMember(json, "metadata-log")) {
    metadata.metadata_log.push_back({.time = MicrosOfMillis(Member<int64_t>(entry, "timestamp-ms")),
                                     .location = Member<std::string>(entry, "metadata-file")});
  }
  for (const bool of_partitions : {false, true}) {
    for (const Json& file :
         ListMember(json, of_partitions ? "partition-statistics" : "statistics")) {
      metadata.statistics.push_back(StatisticsFromJson(file, of_partitions));
    }
  }
  return metadata;
}

template <typename Part>
Json ListToJson(const std::vector<Part>& parts) {
  Json list = Json::array();
  for (const Part& part : parts) list.push_back(ToJson(part));
  return list;
}

Json AllButHistory(const TableMetadata& metadata) {
  Json json = {{"format-version", 2},
               {"table-uuid", metadata.uuid},
               {"location", metadata.location},
               {"last-sequence-number", metadata.last_sequence_number},
               {"last-updated-ms", metadata.last_updated / kMillisecond},
               {"last-column-id", metadata.last_column_id},
               {"current-schema-id", metadata.current_schema_id},
               {"schemas", ListToJson(metadata.schemas)},
               {"default-spec-id", metadata.default_spec_id},
               {"partition-specs", Json::array()},
               {"last-partition-id", metadata.last_partition_id},
               {"default-sort-order-id", metadata.default_sort_order_id},
               {"sort-orders", ListToJson(metadata.sort_orders)},
               {"properties", metadata.properties},
               {"current-snapshot-id", -1},
               {"refs", Json::object()},
               {"metadata-log", Json::array()}};
  Json retired = Json::array();
  for (const PartitionSpec& spec : metadata.specs) {
    (metadata.retired_specs.contains(spec.id) ? retired : json["partition-specs"])
        .push_back(ToJson(spec));
  }
  if (!retired.empty()) json["properties"][kRetiredSpecsProperty] = DumpJson(retired);
  for (const auto& [name, ref] : metadata.refs) {
    json["refs"][name] = ToJson(ref);
    if (name == kMainBranch) json["current-snapshot-id"] = ref.snapshot;
  }
  for (const MetadataLogEntry& entry : metadata.metadata_log) {
    json["metadata-log"].push_back(
        {{"timestamp-ms", entry.time / kMillisecond}, {"metadata-file", entry.location}});
  }
  for (const StatisticsFile& file : metadata.statistics) {
    json[file.of_partitions ? "partition-statistics" : "statistics"].push_back(
        ParseJson(file.json, file.location));
  }
  return json;
}

std::optional<std::string> HintedFile(Storage& storage, std::string_view table_location) {
  const std::string hint_location = VersionHintLocation(table_location);
  if (!storage.Stat(hint_location)) return std::nullopt;
  const std::string hint(Trim(storage.Read(hint_location)));
  const std::string stem = ParseInteger(hint) ? "v" + hint : hint;
  for (const char* ending : {".metadata.json", ".gz.metadata.json", ".metadata.json.gz", ""}) {
    std::string location = JoinLocation(ParentOf(hint_location), stem + ending);
    if (MetadataVersion(location) && storage.Stat(location)) return location;
  }
  return std::nullopt;
}

}  // namespace

TableMetadata ParseMetadata(std::string bytes, const std::string& location) {
  const auto refusal = [&](ErrorKind kind, const char* why) {
    return Error(kind, fmt::format("cannot read the Iceberg metadata {}: {}",
                                   WithoutSecrets(location), why));
  };
  try {
    return Read(std::move(bytes));
  } catch (const Error& error) {
    throw refusal(error.kind(), error.what());
  } catch (const Json::exception& error) {
    throw refusal(ErrorKind::kData, error.what());
  } catch (const simdjson::simdjson_error&) {
    throw refusal(ErrorKind::kData, "it is not a whole JSON object");
  }
}

std::string FormatMetadata(const TableMetadata& metadata) {
  constexpr size_t kLogEntrySize = 72;
  std::string text = DumpJson(AllButHistory(metadata));
  size_t size = text.size() + (kLogEntrySize * (metadata.snapshot_log.size() + 1));
  for (const auto& snapshot : metadata.snapshots) size += snapshot->json().size() + 1;
  text.reserve(size);
  const auto separate = [&] { text += text.back() == '[' ? "" : ","; };

  text.pop_back();
  text += R"(,"snapshots":[)";
  for (const auto& snapshot : metadata.snapshots) {
    separate();
    text += snapshot->json();
  }
  text += R"(],"snapshot-log":[)";
  for (const SnapshotLogEntry& entry : metadata.snapshot_log) {
    separate();
    text.append(R"({"timestamp-ms":)").append(fmt::format_int(entry.time / kMillisecond).c_str());
    text.append(R"(,"snapshot-id":)").append(fmt::format_int(entry.snapshot).c_str()).append("}");
  }
  text += "]}";
  return text;
}

std::optional<int64_t> MetadataVersion(std::string_view location) {
  const std::string name = NameOf(location);
  if (!name.ends_with(kEnding) && !name.ends_with(".metadata.json.gz")) return std::nullopt;
  const size_t start = name.starts_with('v') ? 1 : 0;
  return ParseInteger(name.substr(start, name.find_first_of("-.") - start));
}

std::string NextMetadataLocation(std::string_view table_location, std::string_view previous) {
  const int64_t version = previous.empty() ? 0 : MetadataVersion(previous).value_or(0) + 1;
  return JoinLocation(table_location,
                      fmt::format("metadata/{:05}-{}{}", version, NewUuid(), kEnding));
}

std::string VersionHintLocation(std::string_view table_location) {
  return JoinLocation(table_location, "metadata/version-hint.text");
}

std::string VersionHint(std::string_view metadata_location) {
  const std::string name = NameOf(metadata_location);
  return name.ends_with(kEnding) ? name.substr(0, name.size() - kEnding.size()) : name;
}

std::optional<std::string> FindMetadataFile(Storage& storage, std::string_view table_location) {
  const std::optional<std::string> hinted = HintedFile(storage, table_location);
  // A catalog's names say nothing of whether a commit went through, so the hint decides. A file
  // named v7 is itself the commit, and its hint may lag.
  const bool listable = !table_location.starts_with("http");
  if (!listable || (hinted && !NameOf(*hinted).starts_with('v'))) return hinted;
  std::optional<FileInfo> best;
  for (FileInfo& file : storage.List(JoinLocation(table_location, "metadata"), false)) {
    const auto version = MetadataVersion(file.location);
    if (version && (!best || std::pair(*version, file.modified) >
                                 std::pair(*MetadataVersion(best->location), best->modified))) {
      best = std::move(file);
    }
  }
  if (!best) return std::nullopt;
  return best->location;
}

}  // namespace cupel::iceberg
