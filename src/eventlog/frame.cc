#include "eventlog/frame.h"

#include <xxhash.h>

#include "eventlog/bytes.h"

namespace cupel::stream {
namespace {

constexpr std::string_view kMagic = "CPL1";
constexpr size_t kChecksumAt = 4;
constexpr size_t kSizeAt = 12;
constexpr size_t kHeaderSize = 28;
constexpr Position kMostPositions = Position{1} << 62;

void Overwrite(std::string& frame, size_t offset, int64_t value) {
  std::memcpy(&frame[offset], &value, sizeof value);
}

}  // namespace

int64_t Digest(std::string_view bytes) {
  return static_cast<int64_t>(XXH3_64bits(bytes.data(), bytes.size()));
}

void AddToFrame(std::string& frame, const Batch& batch) {
  if (frame.empty()) {
    frame = kMagic;
    frame.resize(kHeaderSize - sizeof(Position));
    Put(frame, batch.first);
  }
  Put(frame, batch.count);
  Put(frame, batch.digest);
  Put<uint64_t>(frame, batch.key.size());
  Put<uint64_t>(frame, batch.events.size());
  frame += batch.key;
  frame += batch.events;
}

void SealFrame(std::string& frame) {
  Overwrite(frame, kSizeAt, static_cast<int64_t>(frame.size() - kHeaderSize));
  Overwrite(frame, kChecksumAt, Digest(std::string_view(frame).substr(kSizeAt)));
}

std::optional<Frame> ParseFrame(std::string_view bytes) {
  if (bytes.size() < kHeaderSize || !bytes.starts_with(kMagic)) return std::nullopt;
  std::string_view rest = bytes.substr(kChecksumAt);
  const auto checksum = Take<int64_t>(rest);
  const auto size = Take<uint64_t>(rest);
  auto next = Take<Position>(rest);
  if (size == 0 || size > rest.size()) return std::nullopt;
  Frame frame{.size = kHeaderSize + size};
  if (Digest(bytes.substr(kSizeAt, frame.size - kSizeAt)) != checksum) return std::nullopt;
  for (std::string_view body = rest.substr(0, size); !body.empty();) {
    Batch batch{.first = next, .count = Take<int64_t>(body), .digest = Take<int64_t>(body)};
    const auto key_size = Take<uint64_t>(body);
    const auto events_size = Take<uint64_t>(body);
    batch.key = TakeBytes(body, key_size);
    batch.events = TakeBytes(body, events_size);
    if (next < 1 || batch.count < 1 || batch.count > kMostPositions - next) {
      throw Error(ErrorKind::kData, "a record of a stream's log has impossible positions");
    }
    next += batch.count;
    frame.batches.push_back(batch);
  }
  return frame;
}

bool HoldsFrameAfter(std::string_view bytes, Position position) {
  for (size_t at = bytes.find(kMagic); at != std::string_view::npos;
       at = bytes.find(kMagic, at + 1)) {
    const std::optional<Frame> frame = ParseFrame(bytes.substr(at));
    if (frame && frame->batches.front().first > position) return true;
  }
  return false;
}

}  // namespace cupel::stream
