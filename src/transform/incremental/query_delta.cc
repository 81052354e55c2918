#include "transform/incremental/query_delta.h"

#include <algorithm>

namespace cupel {

std::optional<Delta> DeltaOfQuery(StepWork& work, const bound::Plan& /*plan*/,
                                  const ChangeAnalysis& analysis) {
  const auto over = [&](Scan ChangeSet::* part) -> std::optional<Relations> {
    const Scans scans = work.Changed(analysis.drivers, {part});
    const auto empty = [](const auto& each) { return each.second.tasks.empty(); };
    if (std::ranges::all_of(scans, empty)) return std::nullopt;
    return work.Over(scans);
  };
  return Delta{.gone = over(&ChangeSet::deleted), .came = over(&ChangeSet::inserted)};
}

}  // namespace cupel
