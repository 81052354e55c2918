// Bytes that grow without being cleared first, which std::string and std::vector cannot do.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>
#include <memory>
#include <string_view>

namespace cupel::parquet {

static_assert(std::endian::native == std::endian::little);

// This many bytes past the end of a Buffer or a Batch may be read and overwritten, so that loops
// can move whole words.
inline constexpr size_t kSlack = 32;

template <typename T>
T Load(const char* from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

template <typename T>
void Store(char* to, T value) {
  std::memcpy(to, &value, sizeof value);
}

class Buffer {
 public:
  char* data() { return bytes_.get(); }
  size_t size() const { return size_; }
  std::string_view view() const { return {bytes_.get(), size_}; }

  // Where up to `count` more bytes can be written. They belong to the buffer after Advance.
  char* Room(size_t count) {
    if (size_ + count + kSlack > capacity_) Grow(size_ + count + kSlack);
    return bytes_.get() + size_;
  }
  void Advance(size_t count) { size_ += count; }
  void Clear() { size_ = 0; }

  void Append(std::string_view bytes) {
    std::ranges::copy(bytes, Room(bytes.size()));
    size_ += bytes.size();
  }
  template <typename T>
  void Put(T value) {
    Store(Room(sizeof value), value);
    size_ += sizeof value;
  }
  void PutVarint(uint64_t value) {
    for (; value >= 0x80; value >>= 7) Put(static_cast<uint8_t>(value | 0x80));
    Put(static_cast<uint8_t>(value));
  }

 private:
  void Grow(size_t needed) {
    capacity_ = std::max(needed, 2 * capacity_);
    auto larger = std::make_unique_for_overwrite<char[]>(capacity_);
    std::copy_n(bytes_.get(), size_, larger.get());
    bytes_ = std::move(larger);
  }

  std::unique_ptr<char[]> bytes_;
  size_t size_ = 0;
  size_t capacity_ = 0;
};

}  // namespace cupel::parquet
