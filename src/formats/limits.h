// How much one file may ask of the machine. Past these it is refused.
#pragma once

#include <cstddef>
#include <cstdint>

namespace cupel::bronze {

inline constexpr size_t kMaxLineBytes = size_t{32} << 20;  // A line, or one JSON record.
inline constexpr size_t kMaxColumns = 10000;
inline constexpr size_t kMaxMembers = 50000;  // Files in a zip archive.
inline constexpr int kMaxNesting = 64;
// Unless read.max_bytes says otherwise, a compressed file may unpack to this many bytes, or to
// this many times its own size if that is more.
inline constexpr int64_t kUnpackedAllowance = int64_t{256} << 20;
inline constexpr int64_t kMaxPackingRatio = 200;

// These throw kData, naming the limit.
[[noreturn]] void RefuseLongLine();
[[noreturn]] void RefuseManyColumns();
[[noreturn]] void RefuseDeepNesting();

}  // namespace cupel::bronze
