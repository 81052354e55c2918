// Owners for the handles of DuckDB's C API, and readers for its vectors. This header brings in
// duckdb.h, so only the sources of this folder include it.
#pragma once

#include <duckdb.h>

#include <algorithm>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>

namespace cupel::duck {

template <typename Handle, void (*kDestroy)(Handle*)>
struct Destroyer {
  void operator()(Handle handle) const { kDestroy(&handle); }
};
template <typename Handle, void (*kDestroy)(Handle*)>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Destroyer<Handle, kDestroy>>;

using OwnedChunk = Owned<duckdb_data_chunk, duckdb_destroy_data_chunk>;
using OwnedConnection = Owned<duckdb_connection, duckdb_disconnect>;
using OwnedType = Owned<duckdb_logical_type, duckdb_destroy_logical_type>;
using OwnedValue = Owned<duckdb_value, duckdb_destroy_value>;

// Copies and frees text that DuckDB allocated. Null reads as "".
inline std::string TakeText(char* text) {
  const std::unique_ptr<char, void (*)(void*)> owner(text, duckdb_free);
  return text == nullptr ? "" : text;
}

template <typename T>
T* DataOf(duckdb_vector vector) {
  return static_cast<T*>(duckdb_vector_get_data(vector));
}

inline bool IsValid(const uint64_t* validity, idx_t row) {
  return validity == nullptr || ((validity[row / 64] >> (row % 64)) & 1) != 0;
}

// Returns the validity of `from`.
inline const uint64_t* CopyValidity(duckdb_vector from, duckdb_vector to, idx_t rows) {
  const uint64_t* validity = duckdb_vector_get_validity(from);
  if (validity == nullptr) return nullptr;
  duckdb_vector_ensure_validity_writable(to);
  std::copy_n(validity, (rows + 63) / 64, duckdb_vector_get_validity(to));
  return validity;
}

inline std::string_view ViewOf(const duckdb_string_t& text) {
  const uint32_t size = text.value.inlined.length;
  return {size <= sizeof(text.value.inlined.inlined) ? text.value.inlined.inlined
                                                     : text.value.pointer.ptr,
          size};
}

}  // namespace cupel::duck
