// A checksum of a whole Parquet file, kept inside it, by which `cupel verify --deep` finds a
// changed byte. It stands where the footer's created_by names the writer's build, which readers
// pass over.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "storage/storage.h"

namespace cupel::parquet {

class Seal {
 public:
  // What created_by must end with. The checksum is of the file with these zeros in its place.
  static constexpr std::string_view kBlank = "(build xxh3-0000000000000000)";

  Seal();
  ~Seal();

  // Everything before the footer, in order.
  void Add(std::string_view bytes);
  // Fills in the blank. `footer` is the rest of the file.
  void Close(std::span<char> footer);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// False for a file without a seal, as another writer's is.
bool SealIsBroken(Storage& storage, const std::string& location, int64_t size);

}  // namespace cupel::parquet
