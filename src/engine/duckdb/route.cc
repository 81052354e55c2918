#include "engine/duckdb/route.h"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <numeric>

#include "base/parallel.h"
#include "engine/duckdb/visit.h"

namespace cupel::duck {
namespace {

// Where each use of a column finds it among the expressions that the query computes, once each.
struct Places {
  std::vector<std::string> select;
  std::vector<size_t> route;  // One or none.
  std::vector<std::vector<size_t>> destinations;
  std::vector<size_t> tally;

  std::vector<size_t> Add(const std::vector<std::string>& expressions) {
    std::vector<size_t> places;
    for (const std::string& expression : expressions) {
      places.push_back(std::ranges::find(select, expression) - select.begin());
      if (places.back() == select.size()) select.push_back(expression);
    }
    return places;
  }
};

std::vector<uint32_t> EveryRow() {
  std::vector<uint32_t> rows(duckdb_vector_size());
  std::iota(rows.begin(), rows.end(), 0);
  return rows;
}

// One thread's part of the pass.
class Lane {
 public:
  Lane(int number, const Places& places, const std::vector<Destination>& destinations)
      : number_(number), places_(places), destinations_(destinations), sinks_(destinations.size()) {
    routed_.rows.resize(destinations.size());
  }

  void Take(const Columns& columns) {
    Tally(columns.Pick(places_.tally));
    for (size_t i = 0; i < sinks_.size(); ++i) {
      const Selection rows = RowsFor(static_cast<int32_t>(i), columns);
      if (rows.empty()) continue;
      if (!sinks_[i]) sinks_[i] = destinations_[i].open(number_);
      sinks_[i]->Take(columns.Pick(places_.destinations[i]), rows);
      routed_.rows[i] += std::ssize(rows);
    }
  }

  void Flush() {
    for (std::unique_ptr<Sink>& sink : sinks_) {
      if (sink) std::exchange(sink, nullptr)->Flush();
    }
  }

  const Routed& routed() const { return routed_; }

 private:
  Selection RowsFor(int32_t destination, const Columns& columns) {
    if (places_.route.empty()) return Selection(rows_).first(columns.rows);
    const auto* routes = DataOf<int32_t>(columns.vectors[places_.route[0]]);
    uint32_t* end = rows_.data();
    for (uint32_t row = 0; row < columns.rows; ++row) {
      *end = row;
      end += routes[row] == destination ? 1 : 0;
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
  const Places& places_;
  const std::vector<Destination>& destinations_;
  std::vector<std::unique_ptr<Sink>> sinks_;
  std::vector<uint32_t> rows_ = EveryRow();
  std::vector<uint8_t> differs_;  // From the row before.
  Routed routed_;
};

}  // namespace

Routed RouteRows(Session& session, const std::string& sql, const std::string& route,
                 const std::vector<Destination>& destinations,
                 const std::vector<std::string>& tally) {
  Places places;
  if (!route.empty()) places.route = places.Add({route});
  for (const Destination& destination : destinations) {
    places.destinations.push_back(places.Add(destination.select));
  }
  places.tally = places.Add(tally);
  std::deque<Lane> lanes;
  Visit(session, places.select, sql, [&]() -> Visitor {
    Lane& lane = lanes.emplace_back(static_cast<int>(lanes.size()), places, destinations);
    return [&lane](const Columns& columns) { lane.Take(columns); };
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
