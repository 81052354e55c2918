// Runs the pipeline behind a server: soon after events arrive, and every so often for files. Upkeep
// goes between the runs, but for long merges. Alerts and lineage leave from a second thread, so
// that a slow webhook holds up no batch. Safe across threads.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>

#include "run/run.h"
#include "server/long_merges.h"
#include "server/site.h"

namespace cupel::server {

struct BatchOptions {
  bool run = true;                       // False leaves the runs to `cupel run`.
  Micros interval = 500 * kMillisecond;  // The least time from one run's start to the next's.
  // How often sources are looked at. Empty: each second, or each minute if one is remote.
  std::optional<Micros> poll;
};

class Batcher {
 public:
  Batcher(BatchOptions options, Grounds& grounds, std::function<std::shared_ptr<Site>()> site);
  ~Batcher();

  // There is new work.
  void Wake();
  // The project has changed, which may end a failure: the pause after one is cut short.
  void Restart();
  // Waits until the work that it has been told of is done or has failed. False when `patience`
  // ends.
  bool Settle(Micros patience);
  // When it last published, on the steady clock; now, while it has work to do.
  Micros ActiveAt() const;

 private:
  struct News {
    std::shared_ptr<Site> site;
    RunReport report;
  };

  void RunUntilStopped();
  bool AwaitTurn(Micros earliest, Micros latest);
  // Returns whether it succeeded.
  bool RunOnce(const std::shared_ptr<Site>& site);
  void Tidy(const std::shared_ptr<Site>& site);
  void Tell(News news);
  void AnnounceUntilStopped();

  BatchOptions options_;
  Grounds& grounds_;
  std::function<std::shared_ptr<Site>()> site_;

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  bool wanted_ = true;
  bool restarted_ = false;
  bool running_ = false;
  bool failing_ = false;
  bool stopping_ = false;
  bool stopped_ = false;
  Micros started_at_ = 0;
  Micros published_at_ = 0;
  std::deque<News> news_;
  LongMerges merges_{[this] { Wake(); }};
  std::thread runner_;
  std::thread announcer_;
};

}  // namespace cupel::server
