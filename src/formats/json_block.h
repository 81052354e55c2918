#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "formats/records.h"

namespace cupel::bronze {

struct JsonSpan {
  size_t start = 0;
  size_t size = 0;
  int64_t line = 0;
};

// Each span of `text` is one record. One that is not a JSON object becomes a bad line.
std::unique_ptr<Block> MakeJsonBlock(std::string text, std::vector<JsonSpan> spans,
                                     bool surely_utf8);

}  // namespace cupel::bronze
