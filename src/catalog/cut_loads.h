// A load that has lost rows for good. It keeps the hash and the size of the file that arrived, by
// which that file is known, and its detail says what its original now is.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "catalog/records.h"

namespace cupel {

struct LoadCut {
  RunId run = 0;  // That last cut it.
  std::string sha256;
  int64_t bytes = 0;
  // The original is Parquet, with each row's _row. Or else it is the file's own text, less `gaps`.
  bool numbered = false;
  std::vector<int64_t> gaps;  // Ascending.
  std::vector<std::string> json_columns;

  // A row's place in such a text.
  int64_t PlaceOf(int64_t row) const;
};

std::optional<LoadCut> CutOf(const Load& load);
void SetCut(const std::optional<LoadCut>& cut, Load& load);

// With the hash and the size that its original has.
Load AsKept(Load load);

}  // namespace cupel
