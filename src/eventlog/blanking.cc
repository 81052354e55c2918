#include "eventlog/blanking.h"

#include "eventlog/events.h"
#include "storage/descriptor.h"

namespace cupel::stream {
namespace {

int64_t BlankSegment(std::string& bytes, const std::vector<FieldType>& types,
                     const std::set<Position>& positions) {
  int64_t blanked = 0;
  std::vector<FieldValue> values;
  for (size_t at = 0;
       const std::optional<Frame> frame = ParseFrame(std::string_view(bytes).substr(at));
       at += frame->size) {
    std::string sealed = bytes.substr(at, frame->size);
    for (const Batch& batch : frame->batches) {
      std::string_view rest = batch.events;
      for (Position position = batch.first; position <= batch.last(); ++position) {
        const char* start = rest.data();
        if (!DecodeEvent(types, rest, values) || !positions.contains(position)) continue;
        const auto size = static_cast<size_t>(rest.data() - start);
        sealed.replace(start - bytes.data() - at, size, BlankEvent(size));
        ++blanked;
      }
    }
    SealFrame(sealed);
    std::ranges::copy(sealed, &bytes[at]);
  }
  return blanked;
}

}  // namespace

int64_t BlankEvents(const EventLog& log, const std::set<Position>& positions) {
  const std::optional<Manifest> manifest = log.ReadManifest();
  if (!manifest || positions.empty()) return 0;
  std::vector<FieldType> types;
  for (const Stream::Field& field : manifest->fields) types.push_back(TypeOf(field));

  const Descriptor held = HoldLog(log.folder());
  const std::vector<Segment> segments = log.Segments();
  int64_t blanked = 0;
  for (size_t i = 0; i < segments.size(); ++i) {
    const auto next = positions.lower_bound(segments[i].first);
    if (next == positions.end() || (i + 1 < segments.size() && *next >= segments[i + 1].first))
      continue;
    const std::string path = log.SegmentPath(segments[i].first);
    std::string bytes = log.storage().Read(path);
    const int64_t count = BlankSegment(bytes, types, positions);
    if (count > 0) log.storage().Replace(path, bytes);
    blanked += count;
  }
  return blanked;
}

}  // namespace cupel::stream
