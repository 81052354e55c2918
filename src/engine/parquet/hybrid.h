// Parquet's hybrid of run lengths and bit packing, which holds levels and dictionary indices.
#pragma once

#include <cstdint>
#include <span>

#include "engine/parquet/buffer.h"

namespace cupel::parquet {

inline constexpr int kMaxIndexWidth = 20;

// REQUIRES: every value fits `width` bits, which is from 1 to 8, or to kMaxIndexWidth.
void PutHybrid(std::span<const uint8_t> values, int width, Buffer& out);
void PutHybrid(std::span<const uint32_t> values, int width, Buffer& out);

// `count` times one value.
void PutRun(uint32_t value, size_t count, int width, Buffer& out);

// Bit packing alone, with zeros up to a multiple of 8 values.
void PutBits(std::span<const uint8_t> values, Buffer& out);

}  // namespace cupel::parquet
