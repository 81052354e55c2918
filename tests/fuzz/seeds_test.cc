// Every seed runs with the unit tests. Those named found-* once broke a parser; the others are
// sound input, from which fuzzing starts.
#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <sstream>

#include "targets.h"

namespace cupel::fuzz {
namespace {

TEST(FuzzSeeds, SoundOnesAreAcceptedAndNoneBreaksAParser) {
  int count = 0;
  for (const auto& seed : std::filesystem::recursive_directory_iterator(CUPEL_FUZZ_SEEDS)) {
    if (!seed.is_regular_file()) continue;
    SCOPED_TRACE(seed.path());
    std::ostringstream bytes;
    bytes << std::ifstream(seed.path(), std::ios::binary).rdbuf();
    const bool accepted = fuzz::Run(seed.path().parent_path().filename().string(), bytes.str());
    EXPECT_TRUE(accepted || seed.path().filename().string().starts_with("found-"));
    ++count;
  }
  EXPECT_GT(count, 0);
}

}  // namespace
}  // namespace cupel::fuzz
