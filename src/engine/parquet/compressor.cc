#include "engine/parquet/compressor.h"

#define ZSTD_STATIC_LINKING_ONLY  // For the name of one parameter.
#include <zstd.h>

#include <new>
#include <string>

#include "base/error.h"

namespace cupel::parquet {
namespace {

constexpr size_t kSmallPage = 8 << 10;      // Too small to tell anything, and cheap either way.
constexpr size_t kLargestStored = 8 << 20;  // Its size is its window, which readers limit.
constexpr int kPagesBetweenTrials = 24;
constexpr double kWorthSearching = 0.85;  // Of the size that entropy coding alone reaches.
constexpr double kWorthCoding = 0.88;     // Of the page's size.

std::shared_ptr<ZSTD_CCtx> NewContext(int level) {
  std::shared_ptr<ZSTD_CCtx> context(ZSTD_createCCtx(), ZSTD_freeCCtx);
  if (!context) throw std::bad_alloc();
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, level);
  // Negative levels skip ahead in their search, and would skip entropy coding too.
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_literalCompressionMode, ZSTD_ps_enable);
  // Neighbouring 8-byte values often share just their high bytes.
  if (level > 0) ZSTD_CCtx_setParameter(context.get(), ZSTD_c_minMatch, 5);
  return context;
}

bool Saves(std::string_view smaller, std::string_view larger, double ratio) {
  return static_cast<double>(smaller.size()) < ratio * static_cast<double>(larger.size());
}

}  // namespace

Compressor::Compressor() : search_{NewContext(1)}, entropy_{NewContext(-1000)} {}

std::string_view Compressor::Coder::Compress(std::string_view page) {
  const size_t bound = ZSTD_compressBound(page.size());
  char* out = frame.Room(bound);
  const size_t size = ZSTD_compress2(context.get(), out, bound, page.data(), page.size());
  if (ZSTD_isError(size) != 0) {
    throw Error(ErrorKind::kInternal, std::string("cannot compress: ") + ZSTD_getErrorName(size));
  }
  return {out, size};
}

// A frame of raw blocks, as RFC 8878 has it. The library writes one only after trying to compress.
std::string_view Compressor::Store(std::string_view page) {
  constexpr uint8_t kOneSegmentWithSize = 0xA0;  // The size follows, in four bytes.
  stored_.Clear();
  stored_.Put(uint32_t{ZSTD_MAGICNUMBER});
  stored_.Put(kOneSegmentWithSize);
  stored_.Put(static_cast<uint32_t>(page.size()));
  while (!page.empty()) {
    const std::string_view block = page.substr(0, ZSTD_BLOCKSIZE_MAX);
    page.remove_prefix(block.size());
    const size_t header = (block.size() << 3) | (page.empty() ? 1 : 0);  // Three bytes.
    stored_.Put(static_cast<uint16_t>(header));
    stored_.Put(static_cast<uint8_t>(header >> 16));
    stored_.Append(block);
  }
  return stored_.view();
}

std::string_view Compressor::Compress(std::string_view page, Habit& habit) {
  if (page.size() < kSmallPage) return search_.Compress(page);
  if (habit.pages_to_trial-- > 0) {
    if (habit.way == Way::kStore && page.size() <= kLargestStored) return Store(page);
    return (habit.way == Way::kSearch ? search_ : entropy_).Compress(page);
  }
  const std::string_view searched = search_.Compress(page);
  const std::string_view coded = entropy_.Compress(page);
  const Way way = Saves(searched, coded, kWorthSearching) ? Way::kSearch
                  : Saves(coded, page, kWorthCoding)      ? Way::kEntropy
                                                          : Way::kStore;
  habit = {.way = way, .pages_to_trial = kPagesBetweenTrials};
  return searched.size() < coded.size() ? searched : coded;
}

}  // namespace cupel::parquet
