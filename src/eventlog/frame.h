// The log's unit on disk. A frame holds the batches of one group commit under one checksum, and is
// synced before the next is begun. So only a log's last frame can be torn by a crash, and a bad
// frame with a good one after it is damage.
//
//   frame: "CPL1", checksum (XXH3 of all that follows), body size, first position, batches
//   batch: event count, digest, key size, events size, key, events
//
// Every number has 64 bits.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cupel::stream {

using Position = int64_t;  // An event's place in its stream, from 1.

// One request's events. The views point into the bytes that it was read from.
struct Batch {
  Position first = 0;
  int64_t count = 0;
  int64_t digest = 0;    // Of the request's body.
  std::string_view key;  // Its Idempotency-Key; empty without one.
  std::string_view events;

  Position last() const { return first + count - 1; }
};

int64_t Digest(std::string_view bytes);

// Begins the frame if it is empty. REQUIRES: the batch's positions follow those in the frame.
void AddToFrame(std::string& frame, const Batch& batch);
void SealFrame(std::string& frame);

struct Frame {
  size_t size = 0;
  std::vector<Batch> batches;  // At least one.
};

// The frame at the start of `bytes`; empty when it is cut short or fails its checksum. Throws kData
// for one that passes and still makes no sense.
std::optional<Frame> ParseFrame(std::string_view bytes);
// Whether a sound frame starts anywhere in `bytes` with a first position above `position`.
bool HoldsFrameAfter(std::string_view bytes, Position position);

}  // namespace cupel::stream
