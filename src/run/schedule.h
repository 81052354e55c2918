// Carries out jobs side by side, with the outcome that they would have one after another.
#pragma once

#include <cstddef>
#include <exception>
#include <functional>
#include <vector>

#include "run/turns.h"

namespace cupel {

struct ScheduleEnd {
  size_t finished = 0;         // The jobs below this have succeeded.
  std::exception_ptr failure;  // Of the next, if there is one. Later ones may have run too.
};

// Job i starts once those in needs[i], which are all below i, have succeeded. It is given the
// lowest lane that no other job is using.
ScheduleEnd RunSideBySide(const std::vector<std::vector<size_t>>& needs, int lanes,
                          const std::function<void(size_t job, size_t lane, Turn&)>& work);

}  // namespace cupel
