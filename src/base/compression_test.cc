#include "base/compression.h"

#include <gtest/gtest.h>

#include "base/error.h"

namespace cupel {
namespace {

std::string Sample() {
  std::string text;
  for (int i = 0; i < 60'000; ++i) text += std::to_string(i % 97) + ",";
  return text;
}

TEST(Compression, DeflateMayBeFollowedByPartOfAChecksum) {
  const std::string text = Sample();
  EXPECT_EQ(Unpack(Codec::kDeflate, Deflate(text)), text);
  EXPECT_EQ(Unpack(Codec::kDeflate, Deflate(text) + "abc"), text);
  EXPECT_EQ(Unpack(Codec::kDeflate, Deflate("")), "");
}

TEST(Compression, ZstdFramesFollowEachOther) {
  const std::string text = Sample();
  std::string frames(2 * ZstdPacker::Bound(text.size()), '\0');
  const size_t first = ZstdPacker(1).Pack(text, frames.data());
  frames.resize(first + ZstdPacker::Store(text, frames.data() + first));
  EXPECT_EQ(CodecOf(frames), Codec::kZstd);
  EXPECT_EQ(Unpack(Codec::kZstd, frames), text + text);
  frames.pop_back();
  EXPECT_THROW(Unpack(Codec::kZstd, frames), Error);
}

TEST(Compression, WhatIsCutOffIsRefused) {
  const std::string packed = Deflate(Sample());
  EXPECT_THROW(Unpack(Codec::kDeflate, packed.substr(0, packed.size() / 2)), Error);
  for (const Codec codec : {Codec::kDeflate, Codec::kGzip, Codec::kZstd}) {
    EXPECT_THROW(Unpack(codec, ""), Error);
  }
}

}  // namespace
}  // namespace cupel
