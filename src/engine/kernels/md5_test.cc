#include "engine/kernels/md5.h"

#include <gtest/gtest.h>
#include <hwy/targets.h>
#include <openssl/evp.h>

#include <random>
#include <string>

#include "base/text.h"

namespace cupel::kernels {
namespace {

std::string ScalarMd5(std::string_view message) {
  std::string digest(16, '\0');
  EVP_Digest(message.data(), message.size(), reinterpret_cast<unsigned char*>(digest.data()),
             nullptr, EVP_md5(), nullptr);
  return Hex(digest);
}

TEST(Md5, EqualsTheScalarFormWithEveryInstructionSet) {
  std::mt19937 random(1);
  std::vector<uint32_t> starts;
  std::vector<uint32_t> lengths;
  std::string bytes;
  std::string expected;
  for (uint32_t i = 0; i < 301; ++i) {
    starts.push_back(bytes.size());
    lengths.push_back(i * 37 % 301);  // Every length, with unlike ones side by side.
    for (size_t at = 0; at < Md5Room(lengths[i]); ++at) bytes += static_cast<char>(random());
    expected += ScalarMd5(bytes.substr(starts[i], lengths[i]));
  }
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    std::string hex(expected.size(), '?');
    Md5Hex(std::string(bytes).data(), starts, lengths, hex.data());
    EXPECT_EQ(hex, expected) << hwy::TargetName(target);
  }
  hwy::SetSupportedTargetsForTest(0);
}

}  // namespace
}  // namespace cupel::kernels
