#include "engine/parquet/seal.h"

#include <fmt/format.h>
#include <xxhash.h>

#include <algorithm>
#include <cstring>

#include "base/error.h"

namespace cupel::parquet {
namespace {

constexpr size_t kDigits = 16;
constexpr std::string_view kLead = Seal::kBlank.substr(0, Seal::kBlank.size() - kDigits - 1);
constexpr int64_t kEndBytes = 8;  // The footer's size, then the magic number.
constexpr int64_t kChunkBytes = int64_t{8} << 20;

}  // namespace

struct Seal::State {
  std::unique_ptr<XXH3_state_t, XXH_errorcode (*)(XXH3_state_t*)> hash{XXH3_createState(),
                                                                       XXH3_freeState};
};

Seal::Seal() : state_(std::make_unique<State>()) { XXH3_64bits_reset(state_->hash.get()); }
Seal::~Seal() = default;

void Seal::Add(std::string_view bytes) {
  XXH3_64bits_update(state_->hash.get(), bytes.data(), bytes.size());
}

void Seal::Close(std::span<char> footer) {
  const std::string_view text(footer.data(), footer.size());
  const size_t blank = text.rfind(kBlank);
  if (blank == std::string_view::npos)
    throw Error(ErrorKind::kInternal, "a footer has no place for its seal");
  Add(text);
  fmt::format_to(&footer[blank + kLead.size()], "{:016x}", XXH3_64bits_digest(state_->hash.get()));
}

bool SealIsBroken(Storage& storage, const std::string& location, int64_t size) {
  if (size < kEndBytes) return false;
  const std::string end = storage.ReadRange(location, size - kEndBytes, kEndBytes);
  uint32_t footer_size = 0;
  std::memcpy(&footer_size, end.data(), std::min(end.size(), sizeof footer_size));
  const int64_t start = std::max<int64_t>(size - kEndBytes - footer_size, 0);
  const std::string footer = storage.ReadRange(location, start, size - start);
  const size_t lead = footer.rfind(kLead);
  if (lead == std::string::npos || footer.rfind("cupel version ", lead) == std::string::npos)
    return false;

  Seal seal;
  for (int64_t at = 0; at < start; at += kChunkBytes) {
    seal.Add(storage.ReadRange(location, at, std::min(kChunkBytes, start - at)));
  }
  std::string again = footer;
  again.replace(lead, Seal::kBlank.size(), Seal::kBlank);
  seal.Close(again);
  return again != footer;
}

}  // namespace cupel::parquet
