#include "table/delta/actions.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "storage/location.h"
#include "table/json_members.h"

namespace cupel::delta {
namespace {

constexpr const char* kDeletesTag = "cupel.deletes";

PartitionValues ParseTextMap(const Json& object, const char* key) {
  PartitionValues values;
  for (const auto& [name, value] : ObjectMember(object, key).items()) {
    values[name] =
        value.is_null() ? std::nullopt : std::optional(Converted<std::string>(value, key));
  }
  return values;
}

std::optional<DeletionVector> ParseVector(const Json& action) {
  const Json* json = FindMember(action, "deletionVector");
  if (json == nullptr) return std::nullopt;
  DeletionVector vector{.storage_type = Member<std::string>(*json, "storageType"),
                        .path_or_inline = Member<std::string>(*json, "pathOrInlineDv"),
                        .bytes = Member<int64_t>(*json, "sizeInBytes"),
                        .cardinality = Member<int64_t>(*json, "cardinality")};
  if (FindMember(*json, "offset") != nullptr) vector.offset = Member<int64_t>(*json, "offset");
  return vector;
}

Protocol ParseProtocol(const Json& json) {
  const auto version = [&](const char* key) {
    return static_cast<int>(std::clamp<int64_t>(Member<int64_t>(json, key), 0, INT32_MAX));
  };
  return {.reader_version = version("minReaderVersion"),
          .writer_version = version("minWriterVersion"),
          .reader_features = MemberOr<std::set<std::string>>(json, "readerFeatures"),
          .writer_features = MemberOr<std::set<std::string>>(json, "writerFeatures")};
}

Metadata ParseMetadata(const Json& json) {
  Metadata metadata{
      .id = Member<std::string>(json, "id"),
      .description = MemberOr<std::string>(json, "description"),
      .provider = MemberOr<std::string>(ObjectMember(json, "format"), "provider", "parquet"),
      .schema = Member<std::string>(json, "schemaString"),
      .partition_columns = MemberOr<std::vector<std::string>>(json, "partitionColumns")};
  for (const auto& [key, value] : ParseTextMap(json, "configuration")) {
    if (value) metadata.configuration[key] = *value;
  }
  return metadata;
}

AddFile ParseAdd(const Json& json) {
  return {.path = Member<std::string>(json, "path"),
          .partition_values = ParseTextMap(json, "partitionValues"),
          .bytes = Member<int64_t>(json, "size"),
          .modified_ms = MemberOr<int64_t>(json, "modificationTime"),
          .data_change = MemberOr(json, "dataChange", true),
          .stats = MemberOr<std::string>(json, "stats"),
          .vector = ParseVector(json),
          .deletes = ParseTextMap(json, "tags")[kDeletesTag].value_or("")};
}

void ParseLine(const Json& line, std::vector<Action>& actions) {
  if (!line.is_object()) throw Error(ErrorKind::kData, "it is not an object");
  if (const Json* json = FindMember(line, "add")) actions.emplace_back(ParseAdd(*json));
  if (const Json* json = FindMember(line, "metaData")) actions.emplace_back(ParseMetadata(*json));
  if (const Json* json = FindMember(line, "protocol")) actions.emplace_back(ParseProtocol(*json));
  if (const Json* json = FindMember(line, "remove")) {
    actions.emplace_back(
        RemoveFile{.path = Member<std::string>(*json, "path"), .vector = ParseVector(*json)});
  }
  if (const Json* json = FindMember(line, "sidecar")) {
    actions.emplace_back(Sidecar{Member<std::string>(*json, "path")});
  }
}

void PutVector(const std::optional<DeletionVector>& vector, Json& action) {
  if (!vector) return;
  Json& json = action["deletionVector"];
  json["storageType"] = vector->storage_type;
  json["pathOrInlineDv"] = vector->path_or_inline;
  if (vector->offset) json["offset"] = *vector->offset;
  json["sizeInBytes"] = vector->bytes;
  json["cardinality"] = vector->cardinality;
}

void Put(const Protocol& protocol, Json& line) {
  Json& json = line["protocol"];
  json["minReaderVersion"] = protocol.reader_version;
  json["minWriterVersion"] = protocol.writer_version;
  if (protocol.reader_version >= 3) json["readerFeatures"] = protocol.reader_features;
  if (protocol.writer_version >= 7) json["writerFeatures"] = protocol.writer_features;
}

void Put(const Metadata& metadata, Json& line) {
  Json& json = line["metaData"];
  json["id"] = metadata.id;
  if (!metadata.description.empty()) json["description"] = metadata.description;
  json["format"] = {{"provider", metadata.provider}, {"options", Json::object()}};
  json["schemaString"] = metadata.schema;
  json["partitionColumns"] = metadata.partition_columns;
  json["configuration"] = metadata.configuration;
}

void Put(const AddFile& add, Json& line) {
  Json& json = line["add"];
  json["path"] = add.path;
  Json& values = json["partitionValues"] = Json::object();
  for (const auto& [name, value] : add.partition_values)
    values[name] = value ? Json(*value) : Json();
  json["size"] = add.bytes;
  json["modificationTime"] = add.modified_ms;
  json["dataChange"] = add.data_change;
  if (!add.stats.empty()) json["stats"] = add.stats;
  if (!add.deletes.empty()) json["tags"][kDeletesTag] = add.deletes;
  PutVector(add.vector, json);
}

void Put(const RemoveFile& remove, Json& line) {
  Json& json = line["remove"];
  json["path"] = remove.path;
  json["deletionTimestamp"] = remove.time_ms;
  json["dataChange"] = remove.data_change;
  PutVector(remove.vector, json);
}

void Put(const Sidecar& /*sidecar*/, Json& /*line*/) {
  throw Error(ErrorKind::kInternal, "a mirror has no sidecars");
}

bool SameVector(const std::optional<DeletionVector>& a, const std::optional<DeletionVector>& b) {
  if (!a || !b) return !a && !b;
  return a->storage_type == b->storage_type && a->path_or_inline == b->path_or_inline &&
         a->offset == b->offset;
}

}  // namespace

std::vector<Action> ParseActions(std::string_view lines, std::string_view where) {
  std::vector<Action> actions;
  for (int number = 1; !lines.empty(); ++number) {
    const std::string_view line = lines.substr(0, lines.find('\n'));
    lines.remove_prefix(std::min(lines.size(), line.size() + 1));
    if (Trim(line).empty()) continue;
    const auto damaged = [&](std::string_view cause) {
      return Error(ErrorKind::kData, fmt::format("{}:{} is not a Delta action: {}",
                                                 WithoutSecrets(where), number, cause));
    };
    try {
      ParseLine(ParseJson(line, "it"), actions);
    } catch (const Json::exception& error) {
      const std::string_view cause = error.what();
      throw damaged(cause.substr(cause.find("] ") + 2));
    } catch (const Error& error) {
      throw damaged(error.what());
    }
  }
  return actions;
}

std::string FormatAction(const Action& action) {
  Json line;
  std::visit([&](const auto& one) { Put(one, line); }, action);
  return DumpJson(line);
}

std::string LocationOfPath(const std::string& table_location, std::string_view path) {
  if (path.starts_with("file:/")) return NormalLocation(PercentDecode(path.substr(5)));
  const bool absolute = path.starts_with('/') || path.find("://") < path.find('/');
  return absolute ? NormalLocation(PercentDecode(path))
                  : JoinLocation(table_location, PercentDecode(path));
}

std::string PathOfLocation(const std::string& table_location, std::string_view location) {
  const std::string folder = NormalLocation(table_location) + "/";
  const std::string file = NormalLocation(location);
  if (file.starts_with(folder)) return PercentEncode(file.substr(folder.size()), "/=");
  return (IsLocal(file) ? "file://" : "") + PercentEncode(file, "/=:");
}

void LogState::Apply(std::vector<Action> commit) {
  for (const Action& action : commit) {
    const auto* remove = std::get_if<RemoveFile>(&action);
    if (remove == nullptr) continue;
    const auto found = files.find(PercentDecode(remove->path));
    if (found != files.end() && SameVector(found->second.add.vector, remove->vector)) {
      files.erase(found);
    }
  }
  for (Action& action : commit) {
    if (auto* add = std::get_if<AddFile>(&action)) {
      File& file = files[PercentDecode(add->path)];
      file = {.add = std::move(*add), .arrival = arrivals++};
    } else if (auto* next_metadata = std::get_if<Metadata>(&action)) {
      metadata = std::move(*next_metadata);
    } else if (auto* next_protocol = std::get_if<Protocol>(&action)) {
      protocol = std::move(*next_protocol);
    }
  }
}

std::vector<const AddFile*> LogState::InOrder() const {
  std::map<int64_t, const AddFile*> sorted;
  for (const auto& [path, file] : files) sorted[file.arrival] = &file.add;
  std::vector<const AddFile*> adds;
  adds.reserve(sorted.size());
  for (const auto& [arrival, add] : sorted) adds.push_back(add);
  return adds;
}

}  // namespace cupel::delta
