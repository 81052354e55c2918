#pragma once

#include <cstdint>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "formats/json_keys.h"
#include "formats/records.h"

namespace cupel::bronze {

struct JsonSpan {
  size_t start = 0;
  size_t size = 0;
  int64_t line = 0;
};

// What a file's blocks do with keys that differ only in case. One of the two is set.
struct KeyCases {
  std::shared_ptr<JsonKeys> keys;  // It names their columns.
  // The blocks give no cells, and this gains the keys that JsonKeys must keep apart.
  std::set<std::string>* twins = nullptr;
};

// Each span of `text` is one record. One that is not a JSON object becomes a bad line.
std::unique_ptr<Block> MakeJsonBlock(std::string text, std::vector<JsonSpan> spans,
                                     bool surely_utf8, KeyCases cases);

}  // namespace cupel::bronze
