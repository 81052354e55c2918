#include "server/metrics.h"

#include <fmt/format.h>
#include <unistd.h>

#include <ctime>
#include <fstream>

#include "base/text.h"

namespace cupel::server {
namespace {

std::string Label(std::string_view name, const std::string& value) {
  const std::string escaped =
      ReplaceAll(ReplaceAll(ReplaceAll(value, "\\", "\\\\"), "\"", "\\\""), "\n", "\\n");
  return fmt::format(R"({}="{}")", name, escaped);
}

std::string Heading(std::string_view name, std::string_view type, std::string_view help) {
  return fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name, help, type);
}

template <typename Number>
std::string Single(std::string_view name, std::string_view type, std::string_view help,
                   Number value) {
  return Heading(name, type, help) + fmt::format("{} {}\n", name, value);
}

int64_t ResidentBytes() {
  int64_t size = 0;
  int64_t resident = 0;
  std::ifstream("/proc/self/statm") >> size >> resident;
  return resident * sysconf(_SC_PAGESIZE);
}

std::string StreamsText(const std::map<std::string, stream::LogStatus>& streams) {
  std::string text;
  const auto add = [&](std::string_view name, std::string_view type, std::string_view help,
                       const auto& value) {
    text += Heading(name, type, help);
    for (const auto& [stream, status] : streams) {
      const std::string labels = stream.empty() ? "" : "{" + Label("stream", stream) + "}";
      text += fmt::format("{}{} {}\n", name, labels, std::invoke(value, status));
    }
  };
  using Status = stream::LogStatus;
  add("cupel_stream_events_total", "counter", "Events stored.", &Status::last);
  add("cupel_stream_backlog_events", "gauge", "Events that bronze has yet to take.",
      [](const Status& status) { return std::max<int64_t>(status.last - status.read, 0); });
  add("cupel_stream_backlog_bytes", "gauge", "Their size in the log.", &Status::backlog_bytes);
  add("cupel_stream_log_bytes", "gauge", "The size of the log.", &Status::bytes);
  return text;
}

}  // namespace

void Metrics::Histogram::Add(Micros time) {
  const double length = static_cast<double>(time) / kSecond;
  for (size_t i = 0; i < kBounds.size(); ++i) within[i] += length <= kBounds[i] ? 1 : 0;
  ++count;
  seconds += length;
}

std::string Metrics::Histogram::Text(std::string_view name, const std::string& label) const {
  std::string text;
  for (size_t i = 0; i < kBounds.size(); ++i) {
    text += fmt::format("{}_bucket{{{},le=\"{}\"}} {}\n", name, label, kBounds[i], within[i]);
  }
  return text + fmt::format(
                    "{0}_bucket{{{1},le=\"+Inf\"}} {2}\n{0}_sum{{{1}}} {3}\n"
                    "{0}_count{{{1}}} {2}\n",
                    name, label, count, seconds);
}

void Metrics::CountRequest(const std::string& route, int status, Micros time) {
  const std::scoped_lock lock(mutex_);
  ++requests_[{route, status}];
  request_times_[route].Add(time);
}

void Metrics::CountRun(const std::string& status, Micros time) {
  const std::scoped_lock lock(mutex_);
  run_times_[status].Add(time);
}

std::string Metrics::Text(const Levels& levels) const {
  std::string text =
      Single("cupel_last_run", "gauge", "The number of the last run.", levels.last_run) +
      Single("cupel_alerts_open", "gauge", "Alerts whose cause lasts.", levels.alerts_open) +
      Single("cupel_project_valid", "gauge", "0 while an edit to the project is being refused.",
             levels.project_valid ? 1 : 0) +
      Single("process_resident_memory_bytes", "gauge", "Resident memory.", ResidentBytes()) +
      Single("process_cpu_seconds_total", "counter", "CPU time.",
             static_cast<double>(std::clock()) / CLOCKS_PER_SEC) +
      StreamsText(levels.streams);
  text += Heading("cupel_slot_lag_bytes", "gauge", "The log that a replication slot holds back.");
  for (const auto& [slot, bytes] : levels.slot_lags) {
    text += fmt::format("cupel_slot_lag_bytes{} {}\n",
                        slot.empty() ? "" : "{" + Label("slot", slot) + "}", bytes);
  }

  const std::scoped_lock lock(mutex_);
  text += Heading("cupel_http_requests_total", "counter", "Requests answered.");
  for (const auto& [key, count] : requests_) {
    text += fmt::format("cupel_http_requests_total{{{},status=\"{}\"}} {}\n",
                        Label("route", key.first), key.second, count);
  }
  text += Heading("cupel_http_request_seconds", "histogram", "Time taken to answer.");
  for (const auto& [route, times] : request_times_) {
    text += times.Text("cupel_http_request_seconds", Label("route", route));
  }
  text += Heading("cupel_run_seconds", "histogram", "Time taken by this server's runs.");
  for (const auto& [status, times] : run_times_) {
    text += times.Text("cupel_run_seconds", Label("status", status));
  }
  return text;
}

}  // namespace cupel::server
