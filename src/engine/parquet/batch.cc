#include "engine/parquet/batch.h"

namespace cupel::parquet {

Batch::Batch(size_t rows, std::span<const Shape> shapes) {
  size_t start = sizeof(Header) + (shapes.size() * sizeof(Entry));
  size_t size = start;
  for (const Shape& shape : shapes) size += shape.Size();
  block_ = std::make_unique_for_overwrite<char[]>(size + kSlack);
  Store(block_.get(), Header{static_cast<uint32_t>(size), static_cast<uint32_t>(rows)});
  char* entry = block_.get() + sizeof(Header);
  for (const Shape& shape : shapes) {
    Store(entry, Entry{static_cast<uint32_t>(start), shape.levels, shape.values,
                       static_cast<uint32_t>(shape.bytes), shape.repeated});
    entry += sizeof(Entry);
    start += shape.Size();
  }
}

Batch::Batch(std::string_view bytes) {
  const size_t size = Load<Header>(bytes.data()).size;
  block_ = std::make_unique_for_overwrite<char[]>(size + kSlack);
  std::memcpy(block_.get(), bytes.data(), size);
}

Slice Batch::slice(size_t leaf) const {
  const auto entry = Load<Entry>(block_.get() + sizeof(Header) + (leaf * sizeof(Entry)));
  Slice slice{.levels = entry.levels,
              .values = entry.values,
              .data = block_.get() + entry.start,
              .bytes = entry.bytes};
  if (entry.values < entry.levels) {
    slice.definitions = slice.data;
    slice.data += entry.levels;
  }
  if (entry.repeated) {
    slice.repetitions = slice.data;
    slice.data += entry.levels;
  }
  return slice;
}

}  // namespace cupel::parquet
