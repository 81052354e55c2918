// Takes JSON objects and arrays apart into the leaves of a struct or a list, with Parquet's
// definition and repetition levels.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "engine/parquet/batch.h"
#include "engine/parquet/buffer.h"
#include "engine/parquet/layout.h"
#include "formats/reading.h"
#include "formats/source_file.h"

namespace cupel::bronze {

struct LeafValues {
  std::vector<char> present;      // Definition levels.
  std::vector<char> repetitions;  // Empty outside a list.
  parquet::Buffer data;
  uint32_t values = 0;

  void PutText(size_t row, std::string_view text) {
    data.Put(static_cast<uint32_t>(text.size()));
    data.Append(text);
    present[row] = 1;
    ++values;
  }

  // REQUIRES: the slice has its shape.
  void CopyTo(const parquet::Slice& slice) const {
    if (slice.definitions != nullptr) std::ranges::copy(present, slice.definitions);
    if (slice.repetitions != nullptr) std::ranges::copy(repetitions, slice.repetitions);
    std::ranges::copy(data.view(), slice.data);
  }
};

size_t CountLeaves(const Type& type);

class Shredder {
 public:
  // `leaves` and `out` start at the column's first leaf. Its levels in `out` are dropped.
  Shredder(const Target::Column& aim, const CellReader& reader,
           std::span<const parquet::Leaf> leaves, std::span<LeafValues> out);

  // Adds one row. A part that does not fit is left NULL, and the first is returned, named by its
  // path. A member that the type lacks is passed over, since the file's profile then adds it.
  std::optional<Field> Add(const Cell& cell);

 private:
  struct Place {
    size_t leaf = 0;
    char defined = 0;   // The level of what holds the value.
    char repeated = 0;  // The level at which it repeats.
    char lists = 0;     // That it is in.
  };

  void Put(const Field& field, const Cell& cell, Place place);
  void PutMembers(const Type& type, const Cell& cell, Place place);
  void PutElements(const Type& type, const Cell& cell, Place place);
  bool PutLeaf(const Reading& reading, const Cell& cell, Place place);
  void PutLevels(const Type& type, Place place);

  const Target::Column& aim_;
  const CellReader& reader_;
  std::span<const parquet::Leaf> leaves_;
  std::span<LeafValues> out_;
  std::optional<Field> misfit_;
};

}  // namespace cupel::bronze
