// MD5 of many messages at once. One digest is a chain of dependent steps that leaves a processor
// mostly idle, so each lane of a vector works on a message of its own.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace cupel::kernels {

inline constexpr size_t kMd5HexSize = 32;

// The room that a message of `length` bytes takes once it is padded.
constexpr size_t Md5Room(size_t length) { return ((length + 8) / 64 * 64) + 64; }

// Writes each digest to `hex`, in lower case. Message i lies at `bytes + starts[i]`, and is padded
// in place. REQUIRES: each start is a multiple of 64 below 2 GB, with Md5Room bytes to itself.
void Md5Hex(char* bytes, std::span<const uint32_t> starts, std::span<const uint32_t> lengths,
            char* hex);

}  // namespace cupel::kernels
