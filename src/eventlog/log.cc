#include "eventlog/log.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "storage/location.h"

namespace cupel::stream {
namespace {

constexpr int kLogVersion = 1;
constexpr const char* kManifestFile = "stream.json";
constexpr std::string_view kSegmentSuffix = ".log";

Json FieldsJson(const std::vector<Stream::Field>& fields) {
  Json list = Json::array();
  for (const Stream::Field& field : fields) {
    list.push_back({{"name", field.name}, {"type", field.type}, {"required", field.required}});
  }
  return list;
}

std::string Describe(const std::vector<Stream::Field>& fields) {
  std::vector<std::string> parts;
  for (const Stream::Field& field : fields) {
    parts.push_back(field.name + " " + field.type + (field.required ? " required" : ""));
  }
  return Join(parts, ", ");
}

}  // namespace

std::string LogFolder(const Project& project, const std::string& stream) {
  return IsLocal(project.warehouse)
             ? JoinLocation(NormalLocation(project.warehouse), "_streams/" + stream)
             : JoinLocation(project.root, ".cupel/streams/" + stream);
}

EventLog::EventLog(std::string folder, std::shared_ptr<Storage> storage,
                   std::shared_ptr<LogFiles> files)
    : folder_(std::move(folder)), storage_(std::move(storage)), files_(std::move(files)) {}

std::string EventLog::SegmentPath(Position first) const {
  return JoinLocation(folder_, fmt::format("{:020}{}", first, kSegmentSuffix));
}

std::optional<Manifest> EventLog::ReadManifest() const {
  const std::string path = JoinLocation(folder_, kManifestFile);
  if (!storage_->Stat(path)) return std::nullopt;
  try {
    const Json stored = ParseJson(storage_->Read(path), path);
    if (stored.at("version").get<int>() > kLogVersion) {
      throw Error(ErrorKind::kUnsupported, path + " was written by a newer Cupel", "upgrade Cupel");
    }
    Manifest manifest{.id = stored.at("id")};
    for (const Json& field : stored.at("fields")) {
      manifest.fields.push_back({field.at("name"), field.at("type"), field.at("required")});
    }
    return manifest;
  } catch (const Json::exception& error) {
    Damaged(fmt::format("{} cannot be read ({})", kManifestFile, error.what()));
  }
}

void EventLog::WriteManifest(const Manifest& manifest) const {
  const Json stored = {
      {"version", kLogVersion}, {"id", manifest.id}, {"fields", FieldsJson(manifest.fields)}};
  storage_->Replace(JoinLocation(folder_, kManifestFile), DumpJson(stored, 2) + "\n");
}

std::optional<Manifest> EventLog::ManifestFor(const Stream& stream) const {
  std::optional<Manifest> manifest = ReadManifest();
  if (manifest && FieldsJson(manifest->fields) == FieldsJson(stream.fields)) return manifest;
  const auto used = [](const Segment& segment) { return segment.size > 0; };
  if (std::ranges::none_of(Segments(), used)) return std::nullopt;
  if (!manifest) manifest = ReadManifest();  // Its writer may have begun just now.
  if (!manifest) Damaged(fmt::format("{} is missing", kManifestFile));
  if (FieldsJson(manifest->fields) == FieldsJson(stream.fields)) return manifest;
  throw Error(ErrorKind::kProject,
              fmt::format(R"({}: stream "{}" holds events, so its schema cannot change)",
                          stream.origin.ToString(), stream.name),
              fmt::format("put its fields back ({0}), create a new stream with the new ones, and "
                          "let bronze read both: from: [stream.{1}, stream.{1}_v2]",
                          Describe(manifest->fields), stream.name));
}

std::vector<Segment> EventLog::Segments() const {
  std::vector<Segment> segments;
  for (const FileInfo& file : storage_->List(folder_, false)) {
    const std::string name = NameOf(file.location);
    if (!name.ends_with(kSegmentSuffix)) continue;
    const auto first = ParseInteger(name.substr(0, name.size() - kSegmentSuffix.size()));
    if (first && *first > 0) segments.push_back({*first, file.size});
  }
  return segments;
}

Position EventLog::Trimmed() const {
  const std::vector<Segment> segments = Segments();
  return segments.empty() ? 0 : segments.front().first - 1;
}

Cursor EventLog::Read(const Cursor& from, const std::function<void(const Batch&)>& visit) const {
  const std::vector<Segment> segments = Segments();
  if (segments.empty() && from.position == 0) return from;
  auto segment = std::ranges::upper_bound(segments, from.position + 1, {}, &Segment::first);
  if (segment == segments.begin()) {
    Damaged(fmt::format("it no longer holds position {}", from.position + 1));
  }
  --segment;
  Cursor cursor = from;
  if (segment->first != from.segment) cursor = {.position = segment->first - 1};
  for (; segment != segments.end(); ++segment) {
    ReadSegment(segment->first, segment + 1 == segments.end(), cursor, [&](const Batch& batch) {
      if (batch.first > from.position) visit(batch);
    });
  }
  if (cursor.position < from.position) {
    Damaged(fmt::format("it ends at position {}, and has been read to {}", cursor.position,
                        from.position));
  }
  return cursor;
}

void EventLog::ReadSegment(Position first, bool last, Cursor& cursor,
                           const std::function<void(const Batch&)>& visit) const {
  if (cursor.segment != first) {
    if (cursor.position + 1 != first) {
      Damaged(fmt::format("positions {} to {} are missing", cursor.position + 1, first - 1));
    }
    cursor = {cursor.position, first, 0};
  }
  const std::string path = SegmentPath(first);
  const int64_t size = storage_->Stat(path).value_or(FileInfo{}).size;
  if (size < cursor.offset) Damaged(NameOf(path) + " is shorter than when it was last read");
  if (size == cursor.offset) return;
  const std::string bytes = storage_->ReadRange(path, cursor.offset, size - cursor.offset);
  if (last) files_->Sync(path);
  if (last && cursor.offset == 0) files_->Sync(folder_);
  for (std::string_view rest = bytes; !rest.empty();) {
    const std::optional<Frame> frame = ParseFrame(rest);
    if (!frame && last && !HoldsFrameAfter(rest, cursor.position)) return;
    if (!frame || frame->batches.front().first != cursor.position + 1) {
      Damaged(fmt::format("{} fails its checksum at byte {}", NameOf(path), cursor.offset));
    }
    for (const Batch& batch : frame->batches) visit(batch);
    cursor.position = frame->batches.back().last();
    cursor.offset += static_cast<int64_t>(frame->size);
    rest.remove_prefix(frame->size);
  }
}

void EventLog::Damaged(const std::string& problem) const {
  throw Error(ErrorKind::kData, fmt::format("the stream log {} is damaged: {}", folder_, problem),
              "restore the folder from a backup; or move it away to begin a new log, and send "
              "again the events that bronze lacks");
}

}  // namespace cupel::stream
