// libFuzzer's way in. CUPEL_FUZZ_TARGET picks the target, so that one program serves them all.
#include <cstdint>
#include <cstdlib>

#include "targets.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const char* const kTarget =
      std::getenv("CUPEL_FUZZ_TARGET");  // NOLINT(concurrency-mt-unsafe)
  cupel::fuzz::Run(kTarget == nullptr ? "" : kTarget, {reinterpret_cast<const char*>(data), size});
  return 0;
}
