#include "engine/duckdb/fast_md5.h"

#include <algorithm>
#include <vector>

#include "base/error.h"
#include "engine/kernels/digits.h"
#include "engine/kernels/md5.h"

namespace cupel::duck {
namespace {

constexpr size_t kGroupBytes = 32 << 10;  // Messages are built and hashed within the fastest cache.
constexpr size_t kLongestMessage = INT32_MAX - (2 * kGroupBytes);
constexpr size_t kLongestValue = 40;  // Of any type but text, in any year.

struct Part {
  duckdb_type type;
  const void* data;
  const uint64_t* validity;
};

Part PartOf(duckdb_vector vector) {
  const OwnedType type(duckdb_vector_get_column_type(vector));
  return {duckdb_get_type_id(type.get()), duckdb_vector_get_data(vector),
          duckdb_vector_get_validity(vector)};
}

bool AnyValid(const uint64_t* validity, idx_t rows) {
  if (validity == nullptr) return true;
  for (idx_t word = 0; word < rows / 64; ++word) {
    if (validity[word] != 0) return true;
  }
  return rows % 64 != 0 && (validity[rows / 64] << (64 - (rows % 64))) != 0;
}

char* PutAsDuckDbDoes(duckdb_value value, char* out) {
  const OwnedValue owner(value);
  return std::ranges::copy(TakeText(duckdb_get_varchar(value)), out).out;
}

// The messages of some rows, built a part at a time.
class Group {
 public:
  // False when the group is full. `room` is enough for the row's message.
  bool Add(uint32_t row, size_t room) {
    if (!rows_.empty() && size_ + room > kGroupBytes) return false;
    rows_.push_back(row);
    starts_.push_back(size_);
    size_ += room;
    return true;
  }

  // Writes the digests at `hex`, empties the group, and returns their end.
  char* Digest(const std::vector<Part>& parts, char* hex) {
    if (bytes_.size() < size_) bytes_.resize(size_);
    lengths_.assign(rows_.size(), 0);
    for (const Part& part : parts) Append(part);
    kernels::Md5Hex(bytes_.data(), starts_, lengths_, hex);
    rows_.clear();
    starts_.clear();
    size_ = 0;
    return hex + (lengths_.size() * kernels::kMd5HexSize);
  }

 private:
  template <typename T, typename Put>
  void AppendEach(const Part& part, Put put) {
    const auto* values = static_cast<const T*>(part.data);
    char* const bytes = bytes_.data();
    const std::span<const uint32_t> rows = rows_;
    const uint32_t* const starts = starts_.data();
    uint32_t* const lengths = lengths_.data();
    for (size_t i = 0; i < rows.size(); ++i) {
      char* const start = bytes + starts[i];
      lengths[i] = put(values[rows[i]], start + lengths[i]) - start;
    }
  }

  void Append(const Part& part) {
    kernels::Calendar calendar;
    switch (part.type) {
      case DUCKDB_TYPE_VARCHAR:
        return AppendEach<duckdb_string_t>(part, [](const duckdb_string_t& text, char* out) {
          const auto& [length, inlined] = text.value.inlined;
          std::memcpy(out, inlined, sizeof inlined);
          if (length > sizeof inlined) std::memcpy(out, text.value.pointer.ptr, length);
          return out + length;
        });
      case DUCKDB_TYPE_INTEGER:
        return AppendEach<int32_t>(part, kernels::PutInteger);
      case DUCKDB_TYPE_BIGINT:
        return AppendEach<int64_t>(part, kernels::PutInteger);
      case DUCKDB_TYPE_DATE:
        return AppendEach<int32_t>(part, [&](int32_t day, char* out) {
          return kernels::Calendar::Covers(day) ? calendar.PutDate(day, out)
                                                : PutAsDuckDbDoes(duckdb_create_date({day}), out);
        });
      case DUCKDB_TYPE_TIMESTAMP:
        return AppendEach<int64_t>(part, [&](int64_t time, char* out) {
          return kernels::Calendar::Covers(FloorDivide(time, kDay))
                     ? calendar.PutTimestamp(time, out)
                     : PutAsDuckDbDoes(duckdb_create_timestamp({time}), out);
        });
      default:
        throw Error(ErrorKind::kInternal, "this function is for Cupel's own use");
    }
  }

  std::vector<char> bytes_;
  size_t size_ = 0;
  std::vector<uint32_t> rows_;
  std::vector<uint32_t> starts_;
  std::vector<uint32_t> lengths_;
};

// Gives the output one allocation for all digests, and points each valid row at its own.
void Publish(std::string_view hex, idx_t rows, duckdb_vector output) {
  const uint64_t* validity = duckdb_vector_get_validity(output);
  auto* texts = DataOf<duckdb_string_t>(output);
  duckdb_vector_assign_string_element_len(output, 0, hex.data(), hex.size());
  char* next = texts[0].value.pointer.ptr;
  for (idx_t row = 0; row < rows; ++row) {
    if (!IsValid(validity, row)) continue;
    auto& text = texts[row].value.pointer;
    text.length = kernels::kMd5HexSize;
    std::memcpy(text.prefix, next, sizeof text.prefix);
    text.ptr = next;
    next += kernels::kMd5HexSize;
  }
}

}  // namespace

void Md5OfParts(const Columns& arguments, duckdb_vector output) {
  const idx_t rows = arguments.rows;
  duckdb_vector_ensure_validity_writable(output);
  uint64_t* validity = duckdb_vector_get_validity(output);
  std::fill_n(validity, (rows + 63) / 64, ~uint64_t{0});
  std::vector<Part> parts;
  std::vector<const duckdb_string_t*> texts;
  size_t fixed_room = kernels::kMostDigits;
  for (size_t i = 0; i + 1 < arguments.vectors.size(); i += 2) {
    const Part text = PartOf(arguments.vectors[i + 1]);
    const Part& part =
        parts.emplace_back(AnyValid(text.validity, rows) ? text : PartOf(arguments.vectors[i]));
    if (part.type == DUCKDB_TYPE_VARCHAR) {
      texts.push_back(static_cast<const duckdb_string_t*>(part.data));
    } else {
      fixed_room += kLongestValue;
    }
    for (idx_t word = 0; part.validity != nullptr && word * 64 < rows; ++word) {
      validity[word] &= part.validity[word];
    }
  }
  if (!AnyValid(validity, rows)) return;

  const auto hex = std::make_unique_for_overwrite<char[]>(rows * kernels::kMd5HexSize);
  char* end = hex.get();
  Group group;
  for (uint32_t row = 0; row < rows; ++row) {
    if (!IsValid(validity, row)) continue;
    size_t length = fixed_room;
    for (const duckdb_string_t* text : texts) length += text[row].value.inlined.length;
    if (length > kLongestMessage) throw Error(ErrorKind::kData, "md5 was given over 2 GB of text");
    while (!group.Add(row, kernels::Md5Room(length))) end = group.Digest(parts, end);
  }
  Publish({hex.get(), group.Digest(parts, end)}, rows, output);
}

}  // namespace cupel::duck
