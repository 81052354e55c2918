#include "engine/duckdb/shredder.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/quote.h"

namespace cupel::duck {
namespace {

using parquet::Batch;
using parquet::Leaf;
using parquet::Load;
using parquet::Physical;
using parquet::Store;

constexpr uint64_t kLargeBatch = uint64_t{16} << 20;
constexpr int kSmallintDigits = 4;  // DuckDB keeps a decimal this short in 16 bits.

[[noreturn]] void RefuseNull(const Field& field) {
  throw Error(ErrorKind::kData,
              fmt::format("{} is NOT NULL, and a row has no value for it", QuoteName(field.name)));
}

// Whether the rows from `first` to `last` are all valid.
bool AllValid(const uint64_t* validity, size_t first, size_t last) {
  if (validity == nullptr) return true;
  for (size_t word = first / 64; word <= last / 64; ++word) {
    uint64_t missing = ~validity[word];
    if (word == first / 64) missing &= ~uint64_t{0} << (first % 64);
    if (word == last / 64) missing &= ~uint64_t{0} >> (63 - (last % 64));
    if (missing != 0) return false;
  }
  return true;
}

template <typename From, typename To = From>
void Gather(const char* from, Selection places, char* to) {
  for (const size_t place : places) {
    Store(to, static_cast<To>(Load<From>(from + (place * sizeof(From)))));
    to += sizeof(To);
  }
}

void GatherTexts(const duckdb_string_t* texts, Selection places, char* to) {
  for (const uint32_t place : places) {
    const duckdb_string_t& text = texts[place];
    const uint32_t length = text.value.inlined.length;
    // A short text is its length and then its bytes, in DuckDB as in Parquet.
    Store(to, text);
    if (length > sizeof text.value.inlined.inlined)
      std::memcpy(to + 4, text.value.pointer.ptr, length);
    to += 4 + length;
  }
}

// A 128-bit number, highest byte first. DuckDB flips the first bit of a UUID.
std::array<char, 16> BigEndian(duckdb_vector vector, size_t place, TypeId id) {
  auto bytes = Load<std::array<char, 16>>(DataOf<char>(vector) + (place * 16));
  std::ranges::reverse(bytes);
  if (id == TypeId::kUuid) bytes[0] = static_cast<char>(bytes[0] ^ 0x80);
  return bytes;
}

void GatherFixed(const Leaf& leaf, duckdb_vector vector, Selection places, char* to) {
  for (const uint32_t place : places) {
    if (leaf.type.id != TypeId::kFixed) {
      const auto bytes = BigEndian(vector, place, leaf.type.id);
      to = std::copy(bytes.end() - leaf.width, bytes.end(), to);
      continue;
    }
    const std::string_view bytes = ViewOf(DataOf<duckdb_string_t>(vector)[place]);
    if (std::ssize(bytes) != leaf.width) {
      throw Error(ErrorKind::kData,
                  fmt::format("{} holds exactly {} bytes, and a row has {}",
                              QuoteName(leaf.path.back()), leaf.width, bytes.size()));
    }
    to = std::ranges::copy(bytes, to).out;
  }
}

void CopyValues(const Leaf& leaf, duckdb_vector vector, Selection places, bool dense, char* to) {
  const char* from = DataOf<char>(vector);
  if (leaf.physical == Physical::kBytes) {
    GatherTexts(DataOf<duckdb_string_t>(vector), places, to);
  } else if (leaf.physical == Physical::kFixed) {
    GatherFixed(leaf, vector, places, to);
  } else if (leaf.type.id == TypeId::kDecimal && leaf.type.precision <= kSmallintDigits) {
    Gather<int16_t, int32_t>(from, places, to);
  } else if (dense) {
    std::memcpy(to, from + (size_t{places[0]} * leaf.width), places.size() * leaf.width);
  } else if (leaf.width == 8) {
    Gather<uint64_t>(from, places, to);
  } else if (leaf.width == 4) {
    Gather<uint32_t>(from, places, to);
  } else {
    Gather<uint8_t>(from, places, to);
  }
}

}  // namespace

Shredder::Shredder(const Schema& schema, const parquet::Layout& layout)
    : schema_(schema), layout_(layout), plans_(layout.leaves.size()) {}

void Shredder::Shred(const Columns& columns, Selection rows,
                     const std::function<void(Batch)>& take) {
  shapes_.clear();
  const bool dense = rows.back() - rows.front() + 1 == rows.size();
  for (size_t i = 0; i < schema_.fields.size(); ++i) {
    const Field& field = schema_.fields[i];
    if (!field.type.nested()) {
      PlanFlat(field, columns.vectors[i], rows, dense);
      continue;
    }
    std::vector<Entry> entries;
    for (const uint32_t row : rows) entries.push_back({.place = row});
    PlanNested(field, columns.vectors[i], std::move(entries), 0);
  }
  uint64_t size = 0;
  for (const Batch::Shape& shape : shapes_) size += shape.Size();
  if (size > kLargeBatch && rows.size() > 1) {
    Shred(columns, rows.first(rows.size() / 2), take);
    Shred(columns, rows.subspan(rows.size() / 2), take);
    return;
  }
  if (size > Batch::kMaxBytes) {
    throw Error(ErrorKind::kData, "one row is larger than the 2 GB that Parquet can hold");
  }
  // In order, since a copy may run a few bytes into the next leaf.
  Batch batch(rows.size(), shapes_);
  for (size_t i = 0; i < plans_.size(); ++i) {
    const Plan& plan = plans_[i];
    const parquet::Slice slice = batch.slice(i);
    if (slice.definitions) std::memcpy(slice.definitions, plan.definitions.data(), slice.levels);
    if (slice.repetitions) std::memcpy(slice.repetitions, plan.repetitions.data(), slice.levels);
    if (slice.values > 0) {
      CopyValues(layout_.leaves[i], plan.vector, plan.values, plan.dense, slice.data);
    }
  }
  take(std::move(batch));
}

void Shredder::PlanFlat(const Field& field, duckdb_vector vector, Selection rows, bool dense) {
  Plan& plan = plans_[shapes_.size()];
  plan.vector = vector;
  plan.values = rows;
  plan.dense = dense;
  const uint64_t* validity = duckdb_vector_get_validity(vector);
  if (dense ? !AllValid(validity, rows.front(), rows.back()) : validity != nullptr) {
    plan.places.resize(rows.size());
    plan.definitions.resize(rows.size());
    uint32_t* place = plan.places.data();
    uint8_t* definition = plan.definitions.data();
    for (const uint32_t row : rows) {
      const bool valid = IsValid(validity, row);
      *definition++ = valid ? 1 : 0;
      *place = row;
      place += valid ? 1 : 0;
    }
    plan.values = {plan.places.data(), place};
    plan.dense = false;
    if (field.required && plan.values.size() < rows.size()) RefuseNull(field);
  }
  Measure(rows.size());
}

void Shredder::PlanNested(const Field& field, duckdb_vector vector, std::vector<Entry> entries,
                          int depth) {
  const uint64_t* validity = duckdb_vector_get_validity(vector);
  for (Entry& entry : entries) {
    if (!entry.present) continue;
    entry.present = IsValid(validity, entry.place);
    if (field.required && !entry.present) RefuseNull(field);
    if (!field.required && entry.present) ++entry.definition;
  }
  const Type& type = field.type;
  if (!type.nested()) {
    Plan& plan = plans_[shapes_.size()] = {.vector = vector};
    for (const Entry& entry : entries) {
      plan.definitions.push_back(entry.definition);
      plan.repetitions.push_back(entry.repetition);
      if (entry.present) plan.places.push_back(entry.place);
    }
    plan.values = plan.places;
    Measure(entries.size());
    return;
  }
  if (type.id != TypeId::kStruct) {
    ++depth;
    std::vector<Entry> items;
    for (const Entry& entry : entries) {
      const auto list =
          entry.present ? DataOf<duckdb_list_entry>(vector)[entry.place] : duckdb_list_entry{};
      if (list.length == 0) items.push_back({0, entry.definition, entry.repetition, false});
      for (uint64_t i = 0; i < list.length; ++i) {
        items.push_back({static_cast<uint32_t>(list.offset + i),
                         static_cast<uint8_t>(entry.definition + 1),
                         i == 0 ? entry.repetition : static_cast<uint8_t>(depth)});
      }
    }
    entries = std::move(items);
    vector = duckdb_list_vector_get_child(vector);  // A map's is a struct of key and value.
  }
  for (size_t i = 0; i < type.fields.size(); ++i) {
    PlanNested(type.fields[i],
               type.id == TypeId::kList ? vector : duckdb_struct_vector_get_child(vector, i),
               entries, depth);
  }
}

void Shredder::Measure(size_t levels) {
  const Leaf& leaf = layout_.leaves[shapes_.size()];
  const Plan& plan = plans_[shapes_.size()];
  uint64_t bytes = plan.values.size() * leaf.width;
  if (leaf.physical == Physical::kBytes) {
    const auto* texts = DataOf<duckdb_string_t>(plan.vector);
    for (const uint32_t place : plan.values)
      bytes += 4 + uint64_t{texts[place].value.inlined.length};
  }
  shapes_.push_back({.levels = static_cast<uint32_t>(levels),
                     .values = static_cast<uint32_t>(plan.values.size()),
                     .bytes = bytes,
                     .repeated = leaf.max_repetition > 0});
}

Value ReadValue(duckdb_vector vector, idx_t row, const Type& type) {
  if (!IsValid(duckdb_vector_get_validity(vector), row)) return {};
  switch (type.id) {
    case TypeId::kBoolean:
      return DataOf<bool>(vector)[row];
    case TypeId::kInt:
    case TypeId::kDate:
      return int64_t{DataOf<int32_t>(vector)[row]};
    case TypeId::kFloat:
      return double{DataOf<float>(vector)[row]};
    case TypeId::kDouble:
      return DataOf<double>(vector)[row];
    case TypeId::kDecimal:
      if (type.precision <= kSmallintDigits) return Int128{DataOf<int16_t>(vector)[row]};
      if (type.precision <= 9) return Int128{DataOf<int32_t>(vector)[row]};
      if (type.precision <= 18) return Int128{DataOf<int64_t>(vector)[row]};
      return Load<Int128>(DataOf<char>(vector) + (row * sizeof(Int128)));
    case TypeId::kUuid:
      return std::string(BigEndian(vector, row, type.id).data(), 16);
    case TypeId::kString:
    case TypeId::kFixed:
    case TypeId::kBinary:
      return std::string(ViewOf(DataOf<duckdb_string_t>(vector)[row]));
    default:
      return DataOf<int64_t>(vector)[row];
  }
}

}  // namespace cupel::duck
