// Zstandard, with the search for matches left out where it finds too little. Hashes, packed indices
// and measurements shrink by entropy coding alone, which is several times as fast.
#pragma once

#include <memory>
#include <string_view>

#include "engine/parquet/buffer.h"

struct ZSTD_CCtx_s;

namespace cupel::parquet {

class Compressor {
 public:
  // What the last trial of both ways showed, for one kind of page of one column.
  struct Habit {
    bool search = true;
    int pages_to_trial = 0;
  };

  Compressor();

  // One frame, which is good until the next call.
  std::string_view Compress(std::string_view page, Habit& habit);

 private:
  struct Way {
    std::shared_ptr<ZSTD_CCtx_s> context;
    Buffer frame;

    std::string_view Compress(std::string_view page);
  };

  Way search_;
  Way entropy_;
};

}  // namespace cupel::parquet
