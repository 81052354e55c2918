#include "table/delta/commit_info.h"

#include "base/error.h"
#include "base/json.h"

namespace cupel::delta {
namespace {

std::optional<int64_t> Integer(const Json& object, const char* key) {
  const auto found = object.find(key);
  if (found == object.end() || !found->is_number_integer()) return std::nullopt;
  return found->get<int64_t>();
}

std::string Text(const Json& object, const char* key) {
  const auto found = object.find(key);
  return found != object.end() && found->is_string() ? found->get<std::string>() : "";
}

std::optional<MirrorMark> ParseMark(const Json& info) {
  try {
    const Json& json = info.at("cupel");
    return MirrorMark{.version = Integer(json, "version").value_or(-1),
                      .table_uuid = Text(json, "tableUuid"),
                      .table_version = Integer(json, "tableVersion").value_or(0),
                      .snapshot = Integer(json, "snapshotId"),
                      .layout = Text(json, "layout"),
                      .metadata = Text(json, "metadata"),
                      .partitioned = json.at("partitioned").get<bool>(),
                      .by_id = json.at("byId").get<bool>(),
                      .deletes = json.at("deletes").get<bool>(),
                      .features = json.at("features").get<std::set<std::string>>(),
                      .layout_since = Integer(json, "layoutSince").value_or(0)};
  } catch (const Json::exception&) {
    return std::nullopt;
  }
}

Json InfoOfLine(std::string_view line) {
  if (line.find("\"commitInfo\"") == std::string_view::npos) return {};
  try {
    Json json = ParseJson(line, "a commit");
    return json.is_object() ? std::move(json["commitInfo"]) : Json();
  } catch (const Error&) {
    return {};
  }
}

}  // namespace

CommitInfo ParseCommitInfo(std::string_view lines) {
  while (!lines.empty()) {
    const std::string_view line = lines.substr(0, lines.find('\n'));
    lines.remove_prefix(std::min(lines.size(), line.size() + 1));
    const Json json = InfoOfLine(line);
    if (!json.is_object()) continue;
    CommitInfo info{.operation = Text(json, "operation"),
                    .writer = Text(json, "engineInfo"),
                    .mark = ParseMark(json)};
    if (info.writer.empty()) info.writer = Text(json, "clientVersion");
    std::optional<int64_t> ms = Integer(json, "inCommitTimestamp");
    if (!ms) ms = Integer(json, "timestamp");
    if (ms && *ms >= 0 && *ms < INT64_MAX / kMillisecond) info.time = *ms * kMillisecond;
    return info;
  }
  return {};
}

std::string FormatCommitInfo(const CommitInfo& info) {
  const MirrorMark mark = info.mark.value_or(MirrorMark{});
  Json line;
  Json& json = line["commitInfo"];
  json["timestamp"] = info.time.value_or(0) / kMillisecond;
  json["operation"] = info.operation;
  json["operationParameters"] = Json::object();
  json["engineInfo"] = info.writer;
  Json& ours = json["cupel"];
  ours["version"] = mark.version;
  ours["tableUuid"] = mark.table_uuid;
  ours["tableVersion"] = mark.table_version;
  if (mark.snapshot) ours["snapshotId"] = *mark.snapshot;
  ours["layout"] = mark.layout;
  ours["metadata"] = mark.metadata;
  ours["partitioned"] = mark.partitioned;
  ours["byId"] = mark.by_id;
  ours["deletes"] = mark.deletes;
  ours["features"] = mark.features;
  ours["layoutSince"] = mark.layout_since;
  return DumpJson(line);
}

}  // namespace cupel::delta
