#include "transform/keys/key_segment.h"

#include <xxhash.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "base/error.h"
#include "base/ids.h"
#include "base/json.h"
#include "base/parallel.h"
#include "storage/location.h"

namespace cupel {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr const char* kUnfinishedSuffix = ".tmp";
constexpr uint64_t kMostInBucket = 128;  // On average.
constexpr int kMostBucketBits = 32;
constexpr uint64_t kLargestGap = 2048;  // Bytes that cost less to read than another call does.
constexpr uint64_t kLargestRead = 256 << 10;
constexpr uint64_t kEntriesForThreads = 1 << 16;
constexpr size_t kSlicesAtOnce = 16;

// The directory starts with an empty one, so that each bucket has one before it.
struct DirectoryEntry {
  uint32_t end = 0;  // In entries.
  uint32_t checksum = 0;
};

struct Trailer {
  uint64_t footer_bytes = 0;
  uint64_t checksum = 0;
};

struct Extent {
  uint64_t begin = 0;
  uint64_t end = 0;
};

[[noreturn]] void Damaged(const char* what) { throw Error(ErrorKind::kData, what); }

template <typename T>
std::string_view BytesOf(std::span<T> items) {
  return {reinterpret_cast<const char*>(items.data()), items.size_bytes()};
}

uint32_t ChecksumOf(const char* bytes, size_t size, uint64_t bucket, const SegmentLayout& layout) {
  const uint64_t seeded = XXH3_64bits(bytes, size) ^ layout.salt;
  return static_cast<uint32_t>(XXH3_64bits_withSeed(&seeded, sizeof(seeded), bucket));
}

uint64_t LowBits(size_t count) { return (uint64_t{1} << count) - 1; }

// Reads ascending extents, those that lie close together in one call. Eight bytes past each can be
// loaded.
void ReadExtents(const LocalFile& file, const std::vector<Extent>& extents,
                 const std::function<void(size_t, const char*)>& visit) {
  std::vector<char> buffer;
  for (size_t first = 0, next = 0; first < extents.size(); first = next) {
    const uint64_t begin = extents[first].begin;
    next = first + 1;
    while (next < extents.size() && extents[next].begin <= extents[next - 1].end + kLargestGap &&
           extents[next].end - begin <= kLargestRead) {
      ++next;
    }
    const size_t size = extents[next - 1].end - begin;
    buffer.resize(std::max(buffer.size(), size + sizeof(uint64_t)));
    file.Read(begin, {buffer.data(), size});
    for (size_t i = first; i < next; ++i) visit(i, &buffer[extents[i].begin - begin]);
  }
}

struct EncodedSlice {
  std::string bytes;
  std::vector<DirectoryEntry> directory;  // Its ends count from the slice's start.
};

EncodedSlice Encode(size_t slice, const std::vector<uint64_t>& entries,
                    const SegmentLayout& layout) {
  const int bits = layout.bucket_bits;
  const int part_bits = layout.part_bits;
  const size_t buckets = size_t{1} << (bits - kHashBucketBits);
  const size_t width = layout.entry_bytes();
  const auto bucket_of = [=](uint64_t entry) { return (entry >> (64 - bits)) & (buckets - 1); };
  std::vector<uint32_t> next(buckets);
  for (const uint64_t entry : entries) ++next[bucket_of(entry)];
  uint32_t start = 0;
  for (uint32_t& count : next) start += std::exchange(count, start);
  std::vector<uint64_t> values(entries.size());
  for (const uint64_t entry : entries) {
    values[next[bucket_of(entry)]++] =
        (((entry << bits) >> (bits + kHashTagBits)) << part_bits) | (entry & LowBits(part_bits));
  }

  EncodedSlice encoded{.bytes = std::string((values.size() * width) + sizeof(uint64_t), '\0')};
  char* to = encoded.bytes.data();
  for (const uint64_t value : values) {
    std::memcpy(to, &value, sizeof(value));
    to += width;
  }
  start = 0;
  for (size_t i = 0; i < buckets; ++i) {
    encoded.directory.push_back(
        {next[i], ChecksumOf(&encoded.bytes[start * width], (next[i] - start) * width,
                             (slice * buckets) + i, layout)});
    start = next[i];
  }
  encoded.bytes.resize(values.size() * width);
  return encoded;
}

std::string FormatFooter(const SegmentLabel& label, const SegmentLayout& layout) {
  Json parts = Json::array();
  for (const SegmentPart& part : label.parts) {
    parts.push_back({{"files", part.files}, {"entries", part.entries}, {"exact", part.exact}});
  }
  return DumpJson({{"key", label.key},
                   {"form", label.form},
                   {"bucket_bits", layout.bucket_bits},
                   {"entries", layout.entries},
                   {"salt", layout.salt},
                   {"parts", parts}});
}

int PartBits(size_t parts) { return static_cast<int>(std::bit_width(parts - 1)); }

void ParseFooter(const std::string& text, SegmentLabel& label, SegmentLayout& layout) {
  try {
    const Json footer = ParseJson(text, "its footer");
    footer.at("key").get_to(label.key);
    footer.at("form").get_to(label.form);
    for (const Json& part : footer.at("parts")) {
      label.parts.push_back({part.at("files").get<std::vector<std::string>>(),
                             part.at("entries").get<uint64_t>(), part.at("exact").get<bool>()});
    }
    layout = {footer.at("bucket_bits").get<int>(), PartBits(label.parts.size()),
              footer.at("entries").get<uint64_t>(), footer.at("salt").get<uint64_t>()};
  } catch (const Json::exception&) {
    Damaged("its footer is not that of a key index");
  }
  if (layout.bucket_bits < kHashBucketBits || layout.bucket_bits > kMostBucketBits ||
      layout.part_bits > kHashTagBits || layout.entries > kMostSegmentEntries) {
    Damaged("its footer is not that of a key index");
  }
}

}  // namespace

KeySegment::KeySegment(std::string location) : file_(std::move(location)) {
  Trailer trailer;
  if (file_.size() < sizeof(trailer)) Damaged("it is cut short");
  const uint64_t footer_end = file_.size() - sizeof(trailer);
  file_.Read(footer_end, {reinterpret_cast<char*>(&trailer), sizeof(trailer)});
  if (trailer.footer_bytes > footer_end) Damaged("it has no footer");
  std::string footer(trailer.footer_bytes, '\0');
  file_.Read(footer_end - footer.size(), footer);
  if (XXH3_64bits(footer.data(), footer.size()) != trailer.checksum) {
    Damaged("the checksum of its footer differs");
  }
  ParseFooter(footer, label_, layout_);
  const uint64_t directory = ((uint64_t{1} << layout_.bucket_bits) + 1) * sizeof(DirectoryEntry);
  if ((layout_.entries * layout_.entry_bytes()) + directory + footer.size() != footer_end) {
    Damaged("it has not the size that its footer gives");
  }
}

// `buckets` ascend, and each is visited once.
void KeySegment::ReadBuckets(std::span<const uint64_t> buckets, const Visitor& visit) const {
  const size_t width = layout_.entry_bytes();
  std::vector<Extent> places;
  places.reserve(buckets.size());
  for (const uint64_t bucket : buckets) {
    const uint64_t begin = (layout_.entries * width) + (bucket * sizeof(DirectoryEntry));
    places.push_back({begin, begin + (2 * sizeof(DirectoryEntry))});
  }
  std::vector<Extent> extents;
  std::vector<uint32_t> checksums;
  ReadExtents(file_, places, [&](size_t /*place*/, const char* bytes) {
    std::array<DirectoryEntry, 2> pair;
    std::memcpy(pair.data(), bytes, sizeof(pair));
    const Extent extent = {pair[0].end * width, pair[1].end * width};
    if (extent.begin > extent.end || pair[1].end > layout_.entries ||
        (!extents.empty() && extent.begin < extents.back().end)) {
      Damaged("its directory is out of order");
    }
    extents.push_back(extent);
    checksums.push_back(pair[1].checksum);
  });

  const int part_bits = layout_.part_bits;
  const uint64_t value_mask = LowBits(8 * width);
  const uint64_t part_mask = LowBits(part_bits);
  std::vector<uint64_t> entries;
  ReadExtents(file_, extents, [&](size_t i, const char* bytes) {
    const size_t size = extents[i].end - extents[i].begin;
    if (ChecksumOf(bytes, size, buckets[i], layout_) != checksums[i]) {
      Damaged("the checksum of a bucket differs");
    }
    const uint64_t first_bits = buckets[i] << (64 - layout_.bucket_bits);
    uint64_t last_part = 0;
    entries.resize(size / width);
    for (uint64_t& entry : entries) {
      uint64_t value = 0;
      std::memcpy(&value, bytes, sizeof(value));
      bytes += width;
      entry =
          first_bits | (((value & value_mask) >> part_bits) << kHashTagBits) | (value & part_mask);
      last_part = std::max(last_part, value & part_mask);
    }
    if (last_part >= label_.parts.size()) Damaged("an entry is of no part");
    visit(entries);
  });
}

std::vector<KeySegment::Match> KeySegment::Find(std::span<const uint64_t> hashes) const {
  const int shift = 64 - layout_.bucket_bits;
  std::vector<uint64_t> buckets;
  for (const uint64_t hash : hashes) {
    if (buckets.empty() || buckets.back() != hash >> shift) buckets.push_back(hash >> shift);
  }
  std::vector<Match> matches;
  ReadBuckets(buckets, [&](std::span<const uint64_t> entries) {
    // A bit for each value of the ten bits after the bucket's spares most entries the search.
    std::array<uint64_t, 16> asked_bits{};
    const auto bit_of = [&](uint64_t hash) { return (hash >> (shift - 10)) % 1024; };
    size_t count = 0;
    for (; count < hashes.size() && hashes[count] >> shift == hashes[0] >> shift; ++count) {
      asked_bits[bit_of(hashes[count]) / 64] |= uint64_t{1} << (bit_of(hashes[count]) % 64);
    }
    const std::span<const uint64_t> asked = hashes.first(count);
    hashes = hashes.subspan(count);
    for (const uint64_t entry : entries) {
      if (((asked_bits[bit_of(entry) / 64] >> (bit_of(entry) % 64)) & 1) == 0) continue;
      for (auto hash = std::ranges::lower_bound(asked, entry & ~kHashTagMask);
           hash != asked.end() && *hash <= (entry | kHashTagMask); ++hash) {
        matches.push_back({*hash, entry & kHashTagMask});
      }
    }
  });
  return matches;
}

std::vector<uint64_t> KeySegment::ReadSlice(size_t slice) const {
  std::vector<uint64_t> buckets(size_t{1} << (layout_.bucket_bits - kHashBucketBits));
  for (size_t i = 0; i < buckets.size(); ++i) buckets[i] = (slice * buckets.size()) + i;
  std::vector<uint64_t> all;
  ReadBuckets(buckets, [&](std::span<const uint64_t> entries) {
    all.insert(all.end(), entries.begin(), entries.end());
  });
  return all;
}

SegmentWriter::SegmentWriter(Storage& storage, const std::string& folder, size_t parts,
                             uint64_t entries, const Slices& slices, Context& context)
    : storage_(storage),
      stem_(JoinLocation(folder, NewUuid())),
      output_(storage.Create(stem_ + kUnfinishedSuffix)),
      layout_{.bucket_bits = std::max(kHashBucketBits,
                                      static_cast<int>(std::bit_width(entries / kMostInBucket))),
              .part_bits = PartBits(parts),
              .salt = static_cast<uint64_t>(NewPositiveId())} {
  const bool large = entries >= kEntriesForThreads;
  std::vector<EncodedSlice> encoded(large ? kSlicesAtOnce : kHashBuckets);
  std::vector<DirectoryEntry> directory(1);
  std::string bytes;
  for (size_t first = 0; first < kHashBuckets; first += encoded.size()) {
    context.cancellation.Check();
    ParallelFor(encoded.size(), large ? context.threads : 1,
                [&](size_t i) { encoded[i] = Encode(first + i, slices(first + i), layout_); });
    bytes.clear();
    for (const EncodedSlice& slice : encoded) {
      bytes += slice.bytes;
      for (const auto [end, checksum] : slice.directory) {
        directory.push_back({static_cast<uint32_t>(layout_.entries + end), checksum});
      }
      layout_.entries += slice.directory.back().end;
    }
    output_->Append(bytes);
  }
  output_->Append(BytesOf(std::span(directory)));
}

std::string SegmentWriter::Finish(const SegmentLabel& label) {
  std::string footer = FormatFooter(label, layout_);
  const Trailer trailer = {footer.size(), XXH3_64bits(footer.data(), footer.size())};
  footer += BytesOf(std::span(&trailer, 1));
  output_->Append(footer);
  output_->Close();
  // So a process that is killed leaves no half of a segment.
  storage_.Move(stem_ + kUnfinishedSuffix, stem_ + kSegmentSuffix);
  return stem_ + kSegmentSuffix;
}

}  // namespace cupel
