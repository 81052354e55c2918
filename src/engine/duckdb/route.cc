#include "engine/duckdb/route.h"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <numeric>

#include "base/lists.h"
#include "base/parallel.h"
#include "engine/duckdb/visit.h"

namespace cupel::duck {
namespace {

std::vector<uint32_t> EveryRow() {
  std::vector<uint32_t> rows(duckdb_vector_size());
  std::iota(rows.begin(), rows.end(), 0);
  return rows;
}

// One thread's part of the pass.
class Lane {
 public:
  Lane(int number, const std::vector<Destination>& destinations)
      : number_(number), destinations_(destinations), sinks_(destinations.size()) {
    routed_.rows.resize(destinations.size());
  }

  void Take(size_t destination, Columns columns) {
    Selection rows = Selection(every_row_).first(columns.rows);
    if (Columns route = columns.Cut(destinations_[destination].select.size());
        !route.vectors.empty()) {
      Tally(route.Cut(1));
      rows = RowsRoutedFirst(route);
    }
    if (rows.empty()) return;
    std::unique_ptr<Sink>& sink = sinks_[destination];
    if (!sink) sink = destinations_[destination].open(number_);
    sink->Take(columns, rows);
    routed_.rows[destination] += std::ssize(rows);
  }

  void Flush() {
    for (std::unique_ptr<Sink>& sink : sinks_) {
      if (sink) std::exchange(sink, nullptr)->Flush();
    }
  }

  const Routed& routed() const { return routed_; }

 private:
  Selection RowsRoutedFirst(const Columns& route) {
    const auto* routes = DataOf<int32_t>(route.vectors[0]);
    uint32_t* end = rows_.data();
    for (uint32_t row = 0; row < route.rows; ++row) {
      *end = row;
      end += routes[row] == 0 ? 1 : 0;
    }
    return {rows_.data(), end};
  }

  // Neighbours mostly agree, so it looks up each run of equal rows once.
  void Tally(const Columns& columns) {
    differs_.assign(columns.rows + 1, 0);
    for (duckdb_vector vector : columns.vectors) {
      const auto* values = DataOf<int64_t>(vector);
      uint8_t* const differs = differs_.data();
      const size_t rows = columns.rows;
      for (size_t row = 1; row < rows; ++row)
        differs[row] |= values[row] != values[row - 1] ? 1 : 0;
    }
    differs_.back() = 1;
    std::vector<int64_t> key;
    for (auto run = differs_.begin(); run + 1 != differs_.end();) {
      const auto next = std::find(run + 1, differs_.end(), uint8_t{1});
      key.clear();
      for (duckdb_vector vector : columns.vectors) {
        key.push_back(DataOf<int64_t>(vector)[run - differs_.begin()]);
      }
      routed_.tally[key] += next - run;
      run = next;
    }
  }

  const int number_;
  const std::vector<Destination>& destinations_;
  std::vector<std::unique_ptr<Sink>> sinks_;
  const std::vector<uint32_t> every_row_ = EveryRow();
  std::vector<uint32_t> rows_ = every_row_;
  std::vector<uint8_t> differs_;  // From the row before.
  Routed routed_;
};

}  // namespace

Routed RouteRows(Session& session, const std::string& sql, const std::string& route,
                 const std::vector<Destination>& destinations,
                 const std::vector<std::string>& tally) {
  // Handing a column over costs a copy of it. So only the first destination, which is expected to
  // take most rows, looks at all of them; the route and the tally follow its columns.
  std::vector<Look> looks;
  for (const Destination& destination : destinations) {
    looks.push_back(
        {destination.select, looks.empty() ? "" : fmt::format("{} = {}", route, looks.size())});
  }
  if (!route.empty()) {
    looks.at(0).select.push_back(route);
    Append(looks[0].select, tally);
  }
  std::deque<Lane> lanes;
  Visit(session, looks, sql, [&]() -> Visitor {
    Lane& lane = lanes.emplace_back(static_cast<int>(lanes.size()), destinations);
    return std::bind_front(&Lane::Take, &lane);
  });
  ParallelFor(lanes.size(), session.instance().context().threads,
              [&](size_t i) { lanes[i].Flush(); });
  Routed total{.rows = std::vector<int64_t>(destinations.size())};
  for (const Lane& lane : lanes) {
    std::ranges::transform(total.rows, lane.routed().rows, total.rows.begin(), std::plus());
    for (const auto& [key, rows] : lane.routed().tally) total.tally[key] += rows;
  }
  return total;
}

void RouteInOrder(Session& session, const std::string& sql, const std::vector<std::string>& sort_by,
                  const Destination& destination) {
  const std::unique_ptr<Sink> sink = destination.open(0);
  const std::vector<uint32_t> rows = EveryRow();
  VisitInOrder(session, destination.select, sql, sort_by, [&](const Columns& columns) {
    if (columns.rows > 0) sink->Take(columns, Selection(rows).first(columns.rows));
  });
  sink->Flush();
}

}  // namespace cupel::duck
