#include "engine/parquet/rising_numbers.h"

#include <gtest/gtest.h>
#include <zstd.h>

#include <random>
#include <string>

namespace cupel::parquet {
namespace {

// Steps of one, but for one in `evenness`, which is up to `leap` either way.
std::string Numbers(std::mt19937_64& random, size_t width, uint64_t evenness, uint64_t leap) {
  std::string bytes;
  uint64_t number = random() % 2 == 0 ? random() : -(random() % 3000);
  for (size_t count = 1024 + (random() % 9000); count > 0; --count) {
    number += random() % evenness == 0 ? (random() % (2 * leap)) - leap : 1;
    bytes.append(reinterpret_cast<const char*>(&number), width);
  }
  return bytes;
}

TEST(RisingNumbers, ZstandardGivesThePageBack) {
  int packed = 0;
  for (uint64_t seed = 0; seed < 400; ++seed) {
    std::mt19937_64 random(seed);
    const size_t width = seed % 2 == 0 ? 4 : 8;
    const std::string lead(random() % 3 == 0 ? 0 : random() % 300, 'x');
    const std::string page = lead + Numbers(random, width, 1 << (seed % 13), 1 << (seed % 11));
    Buffer frame;
    if (!PackRisingNumbers(page, std::string_view(page).substr(lead.size()), width, frame))
      continue;
    ++packed;
    std::string again(page.size(), 0);
    ASSERT_EQ(ZSTD_decompress(again.data(), again.size(), frame.data(), frame.size()), page.size());
    ASSERT_EQ(again, page) << seed;
    EXPECT_LT(frame.size(), lead.size() + 200 + (page.size() / width * 3 / 2)) << seed;
  }
  EXPECT_GT(packed, 100);
  EXPECT_LT(packed, 350);
}

}  // namespace
}  // namespace cupel::parquet
