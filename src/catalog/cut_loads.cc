#include "catalog/cut_loads.h"

#include <algorithm>

#include "base/json.h"

namespace cupel {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(LoadCut, run, sha256, bytes, numbered, gaps, json_columns)

namespace {

Json DetailOf(const Load& load) {
  return load.detail.empty() ? Json::object() : ParseJson(load.detail, "a load's detail");
}

}  // namespace

int64_t LoadCut::PlaceOf(int64_t row) const {
  return row - (std::ranges::lower_bound(gaps, row) - gaps.begin());
}

std::optional<LoadCut> CutOf(const Load& load) {
  if (load.detail.find(R"("cut":)") == std::string::npos) return std::nullopt;
  const Json cut = DetailOf(load).value("cut", Json());
  return cut.is_null() ? std::nullopt : std::optional(nlohmann::json(cut).get<LoadCut>());
}

void SetCut(const std::optional<LoadCut>& cut, Load& load) {
  Json detail = DetailOf(load);
  detail.erase("cut");
  if (cut) detail["cut"] = nlohmann::json(*cut);
  load.detail = DumpJson(detail);
}

Load AsKept(Load load) {
  if (const std::optional<LoadCut> cut = CutOf(load)) {
    load.sha256 = cut->sha256;
    load.bytes = cut->bytes;
  }
  return load;
}

}  // namespace cupel
