// The names and numbers are those of RFC 8878.
#include "engine/parquet/rising_numbers.h"

#include <bit>
#include <cstdint>
#include <utility>

namespace cupel::parquet {
namespace {

constexpr uint32_t kMagic = 0xFD2FB528;
constexpr uint8_t kOneSegmentWithSize = 0xA0;  // The size follows, in four bytes.
constexpr uint8_t kThreeRleModes = 0x54;
constexpr size_t kLargestBlock = 128 << 10;
constexpr size_t kLargestPage = 8 << 20;  // Its size is its window, which readers limit.
constexpr size_t kFewestNumbers = 1024;
constexpr size_t kShortestRun = 8;
constexpr size_t kNumbersPerRun = 128;  // On average, at least. A run costs about 24 bytes.
constexpr size_t kFreeRuns = 4;

enum class BlockType { kRaw = 0, kCompressed = 2 };

class FrameWriter {
 public:
  FrameWriter(size_t page_size, size_t width, Buffer& out) : width_(width), out_(out) {
    out_.Clear();
    out_.Put(kMagic);
    out_.Put(kOneSegmentWithSize);
    out_.Put(static_cast<uint32_t>(page_size));
  }

  void AddRaw(std::string_view bytes) {
    if (bytes.empty()) return;
    Header(BlockType::kRaw, bytes.size());
    out_.Append(bytes);
  }

  // Up to 256 numbers that differ only in their lowest bytes.
  void AddRun(std::string_view run) {
    if (run.size() < kShortestRun * width_) return AddRaw(run);
    AddRaw(run.substr(0, width_));
    run.remove_prefix(width_);
    // The first match of a frame spells its offset out, and all others repeat it.
    if (!std::exchange(has_offset_, true)) {
      AddMatches(run.substr(0, width_), width_ + 3);
      run.remove_prefix(width_);
    }
    AddMatches(run, 1);
  }

  void Finish() { out_.data()[last_block_] |= 1; }

 private:
  void Header(BlockType type, size_t size) {
    last_block_ = out_.size();
    Store(out_.Room(sizeof(uint32_t)),
          static_cast<uint32_t>((size << 3) | (static_cast<size_t>(type) << 1)));
    out_.Advance(3);
  }

  // One literal and one match for each number. The offset value is all that the bit stream holds.
  void AddMatches(std::string_view numbers, size_t offset_value) {
    const size_t count = numbers.size() / width_;
    const bool many = count >= 0x80;
    Header(BlockType::kCompressed, 2 + count + (many ? 2 : 1) + 5);
    out_.Put(static_cast<uint16_t>((count << 4) | 4));  // Raw literals, with a size of 12 bits.
    char* literals = out_.Room(count);
    for (size_t i = 0; i < count; ++i) literals[i] = numbers[i * width_];
    out_.Advance(count);
    if (many) out_.Put(uint8_t{0x80});
    const size_t literal_code = 1;
    const size_t offset_code = std::bit_width(offset_value) - 1;
    const size_t match_code = width_ - 1 - 3;
    for (const size_t byte :
         {count, size_t{kThreeRleModes}, literal_code, offset_code, match_code, offset_value}) {
      out_.Put(static_cast<uint8_t>(byte));
    }
  }

  size_t width_;
  Buffer& out_;
  size_t last_block_ = 0;
  bool has_offset_ = false;
};

template <typename Word>
bool AddRuns(std::string_view numbers, FrameWriter& writer) {
  const size_t count = numbers.size() / sizeof(Word);
  const auto at = [&](size_t i) { return Load<Word>(numbers.data() + (i * sizeof(Word))); };
  for (size_t start = 0, runs = 0; start < count; ++runs) {
    if (runs > kFreeRuns + (start / kNumbersPerRun)) return false;
    size_t end = start + 1;
    const Word last = at(start) | 0xFF;
    while (end < count && at(end) > at(end - 1) && at(end) <= last) ++end;
    writer.AddRun(numbers.substr(start * sizeof(Word), (end - start) * sizeof(Word)));
    start = end;
  }
  return true;
}

}  // namespace

bool PackRisingNumbers(std::string_view page, std::string_view numbers, size_t width,
                       Buffer& frame) {
  const std::string_view lead = page.substr(0, page.size() - numbers.size());
  if (numbers.size() < kFewestNumbers * width || page.size() > kLargestPage ||
      lead.size() > kLargestBlock) {
    return false;
  }
  FrameWriter writer(page.size(), width, frame);
  writer.AddRaw(lead);
  if (!(width == 4 ? AddRuns<uint32_t> : AddRuns<uint64_t>)(numbers, writer)) return false;
  writer.Finish();
  return true;
}

}  // namespace cupel::parquet
