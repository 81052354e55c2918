#pragma once

#include <cstddef>
#include <functional>

namespace cupel {

// Calls `work` for 0 to count - 1 on up to `threads` threads, and rethrows the first exception.
void ParallelFor(size_t count, int threads, const std::function<void(size_t)>& work);

}  // namespace cupel
