#include "engine/parquet/compressor.h"

namespace cupel::parquet {
namespace {

constexpr size_t kSmallPage = 8 << 10;      // Too small to tell anything, and cheap either way.
constexpr size_t kLargestStored = 8 << 20;  // Its size is its window, which readers limit.
constexpr int kPagesBetweenTrials = 24;
constexpr double kWorthSearching = 0.85;  // Of the size that entropy coding alone reaches.
constexpr double kWorthCoding = 0.88;     // Of the page's size.

bool Saves(std::string_view smaller, std::string_view larger, double ratio) {
  return static_cast<double>(smaller.size()) < ratio * static_cast<double>(larger.size());
}

}  // namespace

Compressor::Compressor() : search_{ZstdPacker(1)}, entropy_{ZstdPacker(-1000)} {}

std::string_view Compressor::Coder::Compress(std::string_view page) {
  char* out = frame.Room(ZstdPacker::Bound(page.size()));
  return {out, packer.Pack(page, out)};
}

std::string_view Compressor::Store(std::string_view page) {
  char* out = stored_.Room(ZstdPacker::Bound(page.size()));
  return {out, ZstdPacker::Store(page, out)};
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
