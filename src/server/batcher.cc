#include "server/batcher.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <utility>

#include "base/text.h"
#include "maintain/fold.h"
#include "maintain/upkeep.h"
#include "notify/after_run.h"
#include "storage/location.h"

namespace cupel::server {
namespace {

using std::chrono::microseconds;

constexpr Micros kSettle = kSecond;  // A file that is still being written is left alone.
constexpr Micros kLongestPause = kMinute;
constexpr size_t kMostNews = 1000;

bool IsRemote(const SourceSpec& source) {
  if (const auto* files = std::get_if<FileSource>(&source)) return !IsLocal(files->pattern);
  if (const auto* table = std::get_if<TableSource>(&source)) return !IsLocal(table->location);
  return std::holds_alternative<PostgresSource>(source);
}

Micros DefaultPoll(const Project& project) {
  const auto followed = [](const BronzeTable& table) {
    return table.From<PostgresSource>() != nullptr && table.OfChanges();
  };
  if (std::ranges::any_of(project.bronze, followed)) return kSecond / 4;
  if (std::ranges::any_of(project.bronze, &BronzeTable::OfChanges)) return kSecond;
  const bool remote = std::ranges::any_of(project.bronze, [](const BronzeTable& table) {
    return std::ranges::any_of(table.from, IsRemote);
  });
  return remote ? kMinute : kSecond;
}

void LogRun(const RunReport& report, Log& log) {
  if (report.failure) return log.Report(*report.failure);
  if (!report.recorded) return;
  for (const Error& error : report.set_aside) log.Warn(error.what(), error.hint());
  int64_t rows = 0;
  for (const Load& load : report.loads) rows += load.rows;
  const std::string line =
      fmt::format("run {}: {} in, {} changed, {}", report.record.id, Counted(rows, "row"),
                  Counted(std::ssize(report.record.steps), "table"),
                  FormatDuration(report.record.ended_at - report.record.started_at));
  // Batches of events come every second, all day.
  const auto of_events = [](const Load& load) { return load.original.empty(); };
  if (!report.loads.empty() && std::ranges::all_of(report.loads, of_events)) return log.Debug(line);
  log.Info(line);
}

}  // namespace

Batcher::Batcher(BatchOptions options, Grounds& grounds,
                 std::function<std::shared_ptr<Site>()> site)
    : options_(options),
      grounds_(grounds),
      site_(std::move(site)),
      runner_([this] { RunUntilStopped(); }),
      announcer_([this] { AnnounceUntilStopped(); }) {}

Batcher::~Batcher() {
  const auto end = [this](bool& flag, std::thread& thread) {
    std::unique_lock lock(mutex_);
    flag = true;
    changed_.notify_all();
    lock.unlock();
    thread.join();
  };
  end(stopping_, runner_);
  end(stopped_, announcer_);
}

void Batcher::Wake() {
  const std::scoped_lock lock(mutex_);
  if (!std::exchange(wanted_, true)) changed_.notify_all();
}

void Batcher::Restart() {
  const std::scoped_lock lock(mutex_);
  wanted_ = restarted_ = true;
  changed_.notify_all();
}

bool Batcher::Settle(Micros patience) {
  std::unique_lock lock(mutex_);
  return changed_.wait_for(lock, microseconds(patience),
                           [this] { return !running_ && (!wanted_ || failing_); });
}

Micros Batcher::ActiveAt() const {
  const std::scoped_lock lock(mutex_);
  const bool working = (wanted_ && !failing_) || (running_ && SteadyNow() - started_at_ > kSecond);
  return working ? SteadyNow() : published_at_;
}

void Batcher::RunUntilStopped() {
  Micros earliest = 0;
  Micros latest = 0;
  Micros pause = 0;
  while (AwaitTurn(earliest, latest)) {
    const std::shared_ptr<Site> site = site_();
    const bool succeeded = RunOnce(site);
    const Micros poll = options_.poll.value_or(DefaultPoll(site->lakehouse().project()));
    pause = succeeded ? 0 : std::clamp(2 * pause, kSecond, kLongestPause);
    const std::scoped_lock lock(mutex_);
    earliest = succeeded ? started_at_ + options_.interval : SteadyNow() + pause;
    latest = succeeded ? SteadyNow() + poll : earliest;
    running_ = false;
    failing_ = !succeeded;
    changed_.notify_all();
  }
}

bool Batcher::AwaitTurn(Micros earliest, Micros latest) {
  std::unique_lock lock(mutex_);
  while (!stopping_ && !restarted_) {
    const Micros wait = (wanted_ ? earliest : latest) - SteadyNow();
    if (wait <= 0) break;
    changed_.wait_for(lock, microseconds(wait));
  }
  if (stopping_) return false;
  wanted_ = restarted_ = false;
  running_ = true;
  started_at_ = SteadyNow();
  return true;
}

bool Batcher::RunOnce(const std::shared_ptr<Site>& site) {
  Lakehouse& lakehouse = site->lakehouse();
  Context& context = grounds_.context;
  RunReport report;
  try {
    if (options_.run) report = Run(lakehouse, {.settle = kSettle, .polling = true});
    if (lakehouse.project().environment.empty()) {
      grounds_.streams.Follow(lakehouse);
      if (options_.run && !report.failure) Tidy(site);
    }
  } catch (const Error& error) {
    if (!report.failure) report.failure = error;
  } catch (const std::exception& error) {
    report.failure = Error(ErrorKind::kInternal, error.what());
  }
  if (context.cancellation.requested()) return false;
  LogRun(report, context.log);
  const bool succeeded = !report.failure;
  if (report.recorded) {
    grounds_.metrics.CountRun(WordFor(report.record.status),
                              report.record.ended_at - report.record.started_at);
  }
  if (options_.run) Tell({site, std::move(report)});
  return succeeded;
}

void Batcher::Tidy(const std::shared_ptr<Site>& site) {
  Lakehouse& lakehouse = site->lakehouse();
  if (merges_.Finish()) {
    MaintainRoutinely(lakehouse);
    merges_.Start({site, &lakehouse});
  }
  try {
    stream::FoldOldRuns(lakehouse);
  } catch (const Error& error) {
    lakehouse.context().log.Warn(fmt::format("old runs were not folded: {}", error.what()));
  }
}

void Batcher::Tell(News news) {
  const std::scoped_lock lock(mutex_);
  if (news.report.recorded && !news.report.failure) published_at_ = SteadyNow();
  if (!news.report.recorded && !news_.empty()) return;
  if (news_.size() >= kMostNews) {
    grounds_.context.log.Warn(fmt::format("run {} is left out of alerts and lineage, which lag",
                                          news_.front().report.record.id));
    news_.pop_front();
  }
  news_.push_back(std::move(news));
  changed_.notify_all();
}

void Batcher::AnnounceUntilStopped() {
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [this] { return stopped_ || !news_.empty(); });
    if (news_.empty() || (stopped_ && news_.size() > 2))
      return;  // A backlog would hold up the exit.
    {
      const News news = std::move(news_.front());
      news_.pop_front();
      lock.unlock();
      AfterRun(news.site->lakehouse(), news.report, Retry::kWhenDue);
    }
    lock.lock();
  }
}

}  // namespace cupel::server
