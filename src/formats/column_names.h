#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace cupel::bronze {

// A header's names as a table can hold them. A missing name becomes column_N, by its place from 1.
// A name that repeats, whatever its case, or is one of Cupel's own gets a suffix: amount_2.
// Throws kData past the limit on columns.
std::vector<std::string> DistinctNames(const std::vector<std::string>& header);

struct Placing {
  // Names that differ only in case may be different columns, as the keys of JSON may. Where "id"
  // and "ID" have become id and ID_2, each then finds its own.
  bool by_spelling = false;
};

// The place of each of a file's `names` among the `known` ones, which gain those that are new.
std::vector<size_t> PlaceColumns(const std::vector<std::string>& names,
                                 std::vector<std::string>& known, Placing placing);

// The same for "Order ID" and order_id, which are one column where no file has both.
std::string Folded(std::string_view name);

}  // namespace cupel::bronze
