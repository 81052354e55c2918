// Zstandard, with the search for matches left out where it finds too little. Hashes, packed indices
// and measurements shrink by entropy coding alone, which is several times as fast. What hardly
// shrinks even so is stored in a frame as it is, which costs neither writer nor reader anything.
#pragma once

#include <string_view>

#include "base/compression.h"
#include "engine/parquet/buffer.h"

namespace cupel::parquet {

class Compressor {
 public:
  enum class Way { kSearch, kEntropy, kStore };
  // What the last trial of the ways showed, for one kind of page of one column.
  struct Habit {
    Way way = Way::kSearch;
    int pages_to_trial = 0;
  };

  Compressor();

  // One frame, which is good until the next call.
  std::string_view Compress(std::string_view page, Habit& habit);

 private:
  struct Coder {
    ZstdPacker packer;
    Buffer frame;

    std::string_view Compress(std::string_view page);
  };

  std::string_view Store(std::string_view page);

  Coder search_;
  Coder entropy_;
  Buffer stored_;
};

}  // namespace cupel::parquet
