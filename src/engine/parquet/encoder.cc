#include "engine/parquet/encoder.h"

#include <bit>

#include "engine/parquet/hybrid.h"
#include "engine/parquet/rising_numbers.h"
#include "engine/parquet/statistics.h"
#include "engine/parquet/thrift.h"

namespace cupel::parquet {
namespace {

constexpr size_t kPageLevels = 64 << 10;
constexpr size_t kPageBytes = 512 << 10;
// After a large chunk has too many distinct values, this many more are not tried.
constexpr int kChunksLeftPlain = 7;
constexpr size_t kLargeChunk = 32 << 10;

size_t Sum(std::span<const Slice> slices, uint32_t Slice::* count) {
  size_t sum = 0;
  for (const Slice& slice : slices) sum += slice.*count;
  return sum;
}

bool IsInteger(const Leaf& leaf) {
  return leaf.physical == Physical::kInt32 || leaf.physical == Physical::kInt64;
}

// A page is made of whole slices, and so of whole rows.
std::span<const Slice> FirstPage(std::span<const Slice> slices, bool plain) {
  size_t levels = slices[0].levels;
  size_t bytes = slices[0].bytes;
  size_t count = 1;
  for (; count < slices.size(); ++count) {
    levels += slices[count].levels;
    bytes += slices[count].bytes;
    if (levels > kPageLevels || (plain && bytes > kPageBytes)) break;
  }
  return slices.first(count);
}

}  // namespace

const RowGroup& Encoder::Encode(std::span<const Batch> batches) {
  group_.rows = 0;
  group_.chunks.clear();
  group_.bytes.Clear();
  for (const Batch& batch : batches) group_.rows += static_cast<int64_t>(batch.rows());
  for (size_t i = 0; i < layout_.leaves.size(); ++i) {
    slices_.clear();
    for (const Batch& batch : batches) slices_.push_back(batch.slice(i));
    EncodeChunk(layout_.leaves[i], habits_[i]);
  }
  return group_;
}

void Encoder::EncodeChunk(const Leaf& leaf, Habits& habits) {
  ColumnChunk& chunk = group_.chunks.emplace_back();
  chunk.start = group_.bytes.size();
  const bool plain = !TryDictionary(leaf, habits);
  if (plain) {
    chunk.stats = Measure(leaf, slices_, slices_);
  } else {
    const Slice entries = dictionary_.entries();
    chunk.stats = Measure(leaf, slices_, {&entries, 1});
    const std::string_view page(entries.data, entries.bytes);
    AddPage(PageType::kDictionary, entries.values, page,
            compressor_.Compress(page, habits.entries));
  }
  chunk.data_start = group_.bytes.size();
  size_t values_done = 0;
  for (std::span<const Slice> rest = slices_; !rest.empty(); ++chunk.data_pages) {
    const std::span<const Slice> slices = FirstPage(rest, plain);
    rest = rest.subspan(slices.size());
    page_.Clear();
    PutLevels(slices, &Slice::repetitions, leaf.max_repetition);
    PutLevels(slices, &Slice::definitions, leaf.max_definition);
    const size_t values_start = page_.size();
    if (plain) {
      PutPlain(leaf, slices);
    } else {
      const size_t values = Sum(slices, &Slice::values);
      PutIndices(dictionary_.indices().subspan(values_done, values));
      values_done += values;
    }
    const std::string_view page = page_.view();
    const bool rises = plain && IsInteger(leaf) &&
                       PackRisingNumbers(page, page.substr(values_start), leaf.width, frame_);
    AddPage(
        PageType::kData, Sum(slices, &Slice::levels), page,
        rises ? frame_.view() : compressor_.Compress(page, plain ? habits.plain : habits.indices));
  }
  chunk.size = group_.bytes.size() - chunk.start;
}

bool Encoder::TryDictionary(const Leaf& leaf, Habits& habits) {
  if (leaf.physical == Physical::kBoolean || leaf.physical == Physical::kFixed) return false;
  const bool instants = leaf.type.id == TypeId::kTimestamp || leaf.type.id == TypeId::kTimestampTz;
  if (instants && dictionary_.BuildOfSeconds(slices_)) return true;
  if (habits.chunks_to_leave_plain > 0) {
    --habits.chunks_to_leave_plain;
    return false;
  }
  // Other timestamps pay only when they repeat a lot: plain, they share most of their bytes.
  if (dictionary_.Build(slices_, leaf.width, instants ? 8 : 2)) return true;
  if (Sum(slices_, &Slice::values) >= kLargeChunk) habits.chunks_to_leave_plain = kChunksLeftPlain;
  return false;
}

void Encoder::PutLevels(std::span<const Slice> slices, char* Slice::* levels, int max_level) {
  if (max_level == 0) return;
  const auto width = static_cast<int>(std::bit_width(static_cast<unsigned>(max_level)));
  const size_t length_at = page_.size();
  page_.Put(uint32_t{0});
  if (std::ranges::none_of(slices, [&](const Slice& slice) { return slice.*levels != nullptr; })) {
    PutRun(max_level, Sum(slices, &Slice::levels), width, page_);
  } else {
    narrow_.clear();
    for (const Slice& slice : slices) {
      if (const auto* from = reinterpret_cast<const uint8_t*>(slice.*levels)) {
        narrow_.insert(narrow_.end(), from, from + slice.levels);
      } else {
        narrow_.insert(narrow_.end(), slice.levels, static_cast<uint8_t>(max_level));
      }
    }
    PutHybrid(narrow_, width, page_);
  }
  Store(page_.data() + length_at, static_cast<uint32_t>(page_.size() - length_at - 4));
}

void Encoder::PutPlain(const Leaf& leaf, std::span<const Slice> slices) {
  if (leaf.physical != Physical::kBoolean) {
    for (const Slice& slice : slices) page_.Append({slice.data, slice.bytes});
    return;
  }
  narrow_.clear();
  for (const Slice& slice : slices) {
    const auto* from = reinterpret_cast<const uint8_t*>(slice.data);
    narrow_.insert(narrow_.end(), from, from + slice.values);
  }
  PutBits(narrow_, page_);
}

void Encoder::PutIndices(std::span<const uint32_t> indices) {
  auto width = static_cast<unsigned>(std::bit_width(dictionary_.entries().values - 1));
  // Indices that do not straddle bytes keep their skew where the entropy coder can see it.
  if (width < 8) width = std::bit_ceil(width);
  page_.Put(static_cast<uint8_t>(width));
  PutHybrid(indices, static_cast<int>(width), page_);
}

void Encoder::AddPage(PageType type, size_t count, std::string_view body, std::string_view frame) {
  ColumnChunk& chunk = group_.chunks.back();
  const size_t start = group_.bytes.size();
  Thrift header(group_.bytes);
  header.I32(1, type).I32(2, body.size()).I32(3, frame.size());
  if (type == PageType::kDictionary) {
    header.Struct(7).I32(1, count).I32(2, Encoding::kPlain).End();
  } else {
    const Encoding values = chunk.has_dictionary() ? Encoding::kRleDictionary : Encoding::kPlain;
    header.Struct(5)
        .I32(1, count)
        .I32(2, values)
        .I32(3, Encoding::kRle)
        .I32(4, Encoding::kRle)
        .End();
  }
  header.End();
  chunk.uncompressed_size += group_.bytes.size() - start + body.size();
  group_.bytes.Append(frame);
}

}  // namespace cupel::parquet
