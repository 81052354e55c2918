#include "ingest/arrival_order.h"

#include <algorithm>

namespace cupel::bronze {

bool AnyOutOfOrder(const std::vector<Micros>& modified) {
  Micros newest = 0;
  for (const Micros time : modified) {
    if (ClearlyOlder(time, newest)) return true;
    newest = std::max(newest, time);
  }
  return false;
}

}  // namespace cupel::bronze
