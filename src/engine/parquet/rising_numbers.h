// A Zstandard frame for a page of numbers that rise in small steps, such as ids and row numbers.
// Each differs from the one before only in its lowest byte, so the matches need no search, and all
// are alike and take no bits. It is about as small as Zstandard's own, and ten times as fast.
#pragma once

#include <cstddef>
#include <string_view>

#include "engine/parquet/buffer.h"

namespace cupel::parquet {

// `numbers` is the end of `page`, and each has `width` bytes: 4 or 8. False, with `frame` spoilt,
// when they are few or do not rise so.
bool PackRisingNumbers(std::string_view page, std::string_view numbers, size_t width,
                       Buffer& frame);

}  // namespace cupel::parquet
