#include "transform/keys/key_segment.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "base/error.h"
#include "base/scratch_folder.h"

namespace cupel {
namespace {

class KeySegmentTest : public testing::Test {
 protected:
  // Ascending, with tags below `parts`.
  std::vector<uint64_t> Entries(size_t count, size_t parts) {
    std::vector<uint64_t> entries(count);
    for (uint64_t& entry : entries) entry = (chance_() & ~kHashTagMask) | (chance_() % parts);
    std::ranges::sort(entries);
    return entries;
  }

  std::string Write(const std::vector<uint64_t>& entries, size_t parts) {
    HashBuckets hashes(/*lane_bytes=*/1 << 16);  // So that the larger ones spill.
    hashes.NewLane().Add(entries);
    SegmentWriter writer(
        *storage_, folder_.path(), parts, hashes.size(),
        [&](size_t slice) { return hashes.Read(slice); }, context_);
    return writer.Finish({.key = {1}, .form = "test", .parts = std::vector<SegmentPart>(parts)});
  }

  static std::vector<uint64_t> Found(const KeySegment& segment, std::span<const uint64_t> hashes) {
    std::vector<uint64_t> found;
    for (const auto [hash, part] : segment.Find(hashes)) {
      found.push_back((hash & ~kHashTagMask) | part);
    }
    std::ranges::sort(found);
    return found;
  }

  Context context_;
  const std::shared_ptr<Storage> storage_ = OpenStorage(context_);
  const ScratchFolder folder_;
  std::mt19937_64 chance_{testing::UnitTest::GetInstance()->random_seed() + 1U};
};

TEST_F(KeySegmentTest, FindsEachEntryInItsPartAndNoOther) {
  for (const size_t count : {0, 1, 300, 70'000}) {
    for (const size_t parts : {size_t{1}, size_t{3}, kMostSegmentParts}) {
      const std::vector<uint64_t> entries = Entries(count, parts);
      const KeySegment segment(Write(entries, parts));
      EXPECT_EQ(segment.entries(), count);
      EXPECT_EQ(Found(segment, entries), entries);
      EXPECT_TRUE(Found(segment, Entries(1000, 1)).empty());
      std::vector<uint64_t> few;
      for (size_t i = 0; i < count; i += 997) few.push_back(entries[i]);
      EXPECT_EQ(Found(segment, few), few);
    }
  }
}

TEST_F(KeySegmentTest, ComparesEveryBitButTheTags) {
  const std::vector<uint64_t> entries = {0, ~kHashTagMask};
  const KeySegment segment(Write(entries, 1));
  for (const uint64_t entry : entries) {
    for (int bit = 0; bit < 64; ++bit) {
      const uint64_t other = entry ^ (uint64_t{1} << bit);
      EXPECT_EQ(segment.Find({&other, 1}).size(), bit < kHashTagBits ? 1 : 0) << bit;
    }
  }
}

TEST_F(KeySegmentTest, NamesEveryPartThatHasAHash) {
  const uint64_t hash = 0xABCDEF0123456000;
  const KeySegment segment(Write({hash | 1, hash | 4}, 5));
  EXPECT_EQ(Found(segment, {&hash, 1}), (std::vector{hash | 1, hash | 4}));
}

TEST_F(KeySegmentTest, GivesItsEntriesBackAndIsCompact) {
  const std::vector<uint64_t> entries = Entries(70'000, 20);
  const KeySegment segment(Write(entries, 20));
  std::vector<uint64_t> read;
  for (size_t slice = 0; slice < kHashBuckets; ++slice) {
    std::ranges::copy(segment.ReadSlice(slice), std::back_inserter(read));
  }
  std::ranges::sort(read);
  EXPECT_EQ(read, entries);
  EXPECT_LT(storage_->Read(segment.location()).size(), 6.2 * 70'000);
}

TEST_F(KeySegmentTest, NoChangedByteAndNoCutGivesAnotherAnswer) {
  const std::vector<uint64_t> entries = Entries(40, 3);
  const std::string location = Write(entries, 3);
  const std::string whole = storage_->Read(location);
  const auto refused_or_same = [&](const std::string& bytes) {
    storage_->Write(location, bytes);
    try {
      return Found(KeySegment(location), entries) == entries;
    } catch (const Error& error) {
      return error.kind() == ErrorKind::kData;
    }
  };
  for (size_t i = 0; i < whole.size(); ++i) {
    std::string changed = whole;
    changed[i] = static_cast<char>(changed[i] ^ (1 << (i % 8)));
    EXPECT_TRUE(refused_or_same(changed)) << i;
    if (i % 16 != 0) continue;
    EXPECT_TRUE(refused_or_same(whole.substr(0, i))) << i;
    EXPECT_TRUE(refused_or_same(std::string(i, '\0') + whole.substr(i))) << i;
  }
}

TEST_F(KeySegmentTest, AWriterThatIsDroppedLeavesNoFile) {
  {
    const SegmentWriter writer(
        *storage_, folder_.path(), 1, 0, [](size_t) { return std::vector<uint64_t>(); }, context_);
  }
  EXPECT_TRUE(storage_->List(folder_.path(), /*recursive=*/true).empty());
}

}  // namespace
}  // namespace cupel
