// One file of a key index. It tells which of its parts have a hash, a part being some data files.
//
// An entry is the first 52 bits of a hash, tagged with its part. So 10,000 new keys against 50
// million stored meet a false one in one batch of 9,000. The file has, in this order:
//   buckets    the entries by their first bits, which are left out: 5 or 6 bytes each, as a rule
//   directory  for each bucket, where it ends and its checksum
//   footer     JSON, then its size and its checksum
// A lookup reads a directory entry and a bucket of about 500 bytes, and checks what it reads.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/context.h"
#include "engine/key_hasher.h"
#include "storage/local_file.h"

namespace cupel {

inline constexpr const char* kSegmentSuffix = ".keys";
inline constexpr size_t kMostSegmentParts = size_t{1} << kHashTagBits;
inline constexpr uint64_t kMostSegmentEntries = UINT32_MAX;

struct SegmentPart {
  std::vector<std::string> files;  // The part has the hash of every key in them.
  uint64_t entries = 0;
  bool exact = false;  // It is of one file, and has no other hash.
};

struct SegmentLabel {
  std::vector<int> key;  // Field ids.
  std::string form;      // All else that its hashes depend on.
  std::vector<SegmentPart> parts;
};

struct SegmentLayout {
  int bucket_bits = 0;
  int part_bits = 0;
  uint64_t entries = 0;
  uint64_t salt = 0;  // Of the checksums, so that no other segment's bucket passes.

  size_t entry_bytes() const { return (64 - kHashTagBits - bucket_bits + part_bits + 7) / 8; }
};

// Safe across threads. It throws kData for damage, and kIo.
class KeySegment {
 public:
  explicit KeySegment(std::string location);

  const std::string& location() const { return file_.path(); }
  const SegmentLabel& label() const { return label_; }
  uint64_t entries() const { return layout_.entries; }

  struct Match {
    uint64_t hash = 0;  // As it was asked for.
    size_t part = 0;
  };
  // REQUIRES: `hashes` ascend.
  std::vector<Match> Find(std::span<const uint64_t> hashes) const;
  // The entries that HashBuckets would put in that bucket, in no order.
  std::vector<uint64_t> ReadSlice(size_t slice) const;

 private:
  using Visitor = std::function<void(std::span<const uint64_t> entries)>;
  void ReadBuckets(std::span<const uint64_t> buckets, const Visitor& visit) const;

  LocalFile file_;
  SegmentLabel label_;
  SegmentLayout layout_;
};

// Dropped without Finish, it leaves nothing behind.
class SegmentWriter {
 public:
  // As KeySegment::ReadSlice. Several threads call it at once.
  using Slices = std::function<std::vector<uint64_t>(size_t slice)>;

  // Writes the entries, of which there are about `entries`. With one part, tags are ignored.
  SegmentWriter(Storage& storage, const std::string& folder, size_t parts, uint64_t entries,
                const Slices& slices, Context& context);

  uint64_t entries() const { return layout_.entries; }
  // Returns the segment's location.
  std::string Finish(const SegmentLabel& label);

 private:
  Storage& storage_;
  std::string stem_;
  std::unique_ptr<Output> output_;
  SegmentLayout layout_;
};

}  // namespace cupel
