// What a server has done, in Prometheus' text format. Safe across threads.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <mutex>
#include <string>

#include "base/time.h"
#include "eventlog/log_writer.h"

namespace cupel::server {

class Metrics {
 public:
  // `route` is a route's pattern, so it names no table; empty for a request that found none.
  void CountRequest(const std::string& route, int status, Micros time);
  void CountRun(const std::string& status, Micros time);

  struct Levels {
    int64_t last_run = 0;
    int64_t alerts_open = 0;
    bool project_valid = true;
    // By name. Those that the reader may not know of are added up under "".
    std::map<std::string, stream::LogStatus> streams;
    std::map<std::string, int64_t> slot_lags;  // By slot, in the same way.
  };
  std::string Text(const Levels& levels) const;

 private:
  static constexpr std::array kBounds = {0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1,
                                         0.25,  0.5,    1.0,   2.5,  10.0,  60.0};
  struct Histogram {
    std::array<int64_t, kBounds.size()> within{};
    int64_t count = 0;
    double seconds = 0;

    void Add(Micros time);
    std::string Text(std::string_view name, const std::string& label) const;
  };

  mutable std::mutex mutex_;
  std::map<std::pair<std::string, int>, int64_t> requests_;
  std::map<std::string, Histogram> request_times_;
  std::map<std::string, Histogram> run_times_;
};

}  // namespace cupel::server
