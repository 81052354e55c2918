#include "ingest/growth.h"

#include <algorithm>

#include "base/hash.h"
#include "base/json.h"
#include "base/text.h"
#include "formats/bytes.h"

namespace cupel::bronze {

bool OnlyGrew(const Load& before, const Original& now, Lakehouse& lakehouse) {
  constexpr int64_t kChunkBytes = int64_t{1} << 20;
  if (now.bytes <= before.bytes || before.detail.empty() || IsPacked(now.path)) return false;
  const std::string format = ParseJson(before.detail, "a load's detail").value("format", "");
  if (!HasName({"csv", "json", "jsonl"}, format)) return false;
  const std::unique_ptr<Input> input = lakehouse.storage().Open(now.path);
  Sha256 hash;
  std::string chunk;
  for (int64_t left = before.bytes; left > 0; left -= kChunkBytes) {
    lakehouse.context().cancellation.Check();
    chunk.clear();
    ReadMore(*input, std::min(left, kChunkBytes), chunk);
    hash.Add(chunk);
  }
  return hash.Finish() == before.sha256;
}

}  // namespace cupel::bronze
