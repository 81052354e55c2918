#include "engine/parquet/compressor.h"

#define ZSTD_STATIC_LINKING_ONLY  // For the name of one parameter.
#include <zstd.h>

#include <new>
#include <string>

#include "base/error.h"

namespace cupel::parquet {
namespace {

constexpr size_t kSmallPage = 8 << 10;  // Too small to tell anything, and cheap either way.
constexpr int kPagesBetweenTrials = 24;
constexpr double kWorthSearching = 0.85;  // Of the size that entropy coding alone reaches.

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

}  // namespace

Compressor::Compressor() : search_{NewContext(1)}, entropy_{NewContext(-1000)} {}

std::string_view Compressor::Way::Compress(std::string_view page) {
  const size_t bound = ZSTD_compressBound(page.size());
  char* out = frame.Room(bound);
  const size_t size = ZSTD_compress2(context.get(), out, bound, page.data(), page.size());
  if (ZSTD_isError(size) != 0) {
    throw Error(ErrorKind::kInternal, std::string("cannot compress: ") + ZSTD_getErrorName(size));
  }
  return {out, size};
}

std::string_view Compressor::Compress(std::string_view page, Habit& habit) {
  if (page.size() < kSmallPage) return search_.Compress(page);
  if (habit.pages_to_trial-- > 0) return (habit.search ? search_ : entropy_).Compress(page);
  const std::string_view searched = search_.Compress(page);
  const std::string_view coded = entropy_.Compress(page);
  habit = {.search = static_cast<double>(searched.size()) <
                     kWorthSearching * static_cast<double>(coded.size()),
           .pages_to_trial = kPagesBetweenTrials};
  return searched.size() < coded.size() ? searched : coded;
}

}  // namespace cupel::parquet
