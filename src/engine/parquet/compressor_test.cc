#include "engine/parquet/compressor.h"

#include <gtest/gtest.h>
#include <zstd.h>

#include <random>
#include <string>

namespace cupel::parquet {
namespace {

std::string Drawn(size_t size, unsigned letters) {
  std::mt19937 random(size);
  std::string page(size, 0);
  for (char& byte : page) byte = static_cast<char>(random() % letters);
  return page;
}

std::string Expanded(std::string_view frame, size_t size) {
  std::string page(size, 0);
  EXPECT_EQ(ZSTD_decompress(page.data(), size, frame.data(), frame.size()), size);
  return page;
}

TEST(Compressor, EachWayGivesThePageBack) {
  constexpr size_t kBlock = ZSTD_BLOCKSIZE_MAX;
  for (const auto& [letters, way] :
       {std::pair(256U, Compressor::Way::kStore), std::pair(16U, Compressor::Way::kEntropy)}) {
    Compressor compressor;
    Compressor::Habit habit;
    for (const size_t size : {kBlock / 2, kBlock - 1, kBlock, kBlock + 1, 3 * kBlock, size_t{9}}) {
      const std::string page = Drawn(size, letters);
      EXPECT_EQ(Expanded(compressor.Compress(page, habit), size), page);
      EXPECT_EQ(habit.way, way);
    }
  }
}

}  // namespace
}  // namespace cupel::parquet
