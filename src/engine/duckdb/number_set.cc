#include "engine/duckdb/number_set.h"

#include <deque>
#include <memory>
#include <roaring/roaring64map.hh>

#include "engine/duckdb/visit.h"

namespace cupel::duck {

Functions::Callback::Body MemberTest(Session& session, const std::string& sql) {
  std::deque<roaring::Roaring64Map> lanes;
  Visit(session, {Look{.select = {"CAST(number AS BIGINT)"}}},
        "FROM " + Subquery(sql) + " AS numbers (number)", [&]() -> Visitor {
          return [&lane = lanes.emplace_back()](size_t /*look*/, const Columns& columns) {
            lane.addMany(columns.rows, DataOf<uint64_t>(columns.vectors[0]));
          };
        });
  const auto all = std::make_shared<roaring::Roaring64Map>();
  for (const roaring::Roaring64Map& lane : lanes) *all |= lane;
  return [all](const Columns& columns, bool* results) {
    const uint64_t* numbers = DataOf<uint64_t>(columns.vectors.at(0));
    for (idx_t row = 0; row < columns.rows; ++row) results[row] = all->contains(numbers[row]);
  };
}

}  // namespace cupel::duck
