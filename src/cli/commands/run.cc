#include "run/run.h"

#include <fmt/format.h>
#include <malloc.h>

#include <algorithm>
#include <thread>

#include "base/text.h"
#include "catalog/environments.h"
#include "cli/run_options.h"
#include "cli/run_output.h"
#include "maintain/environments.h"
#include "maintain/erase/purge.h"
#include "maintain/upkeep.h"
#include "notify/after_run.h"

namespace cupel::cli {
namespace {

constexpr Micros kDefaultSettle = 2 * kSecond;
constexpr Micros kPoll = 500 * kMillisecond;
constexpr Micros kLongestRest = kMinute;

// Cancels the work when its time is up.
class Deadline {
 public:
  Deadline(Cancellation& work, Micros time)
      : timer_([this, &work, time] {
          if (ended_.Sleep(time))
            work.Cancel("the run passed its timeout of " + FormatDuration(time));
        }) {}
  ~Deadline() {
    ended_.Cancel("ended");
    timer_.join();
  }
  Deadline(const Deadline&) = delete;
  Deadline& operator=(const Deadline&) = delete;

 private:
  Cancellation ended_;
  std::thread timer_;
};

// Runs whenever there is something new, in the files or in the project, until it is cancelled. What
// it has just said, it does not say again.
class Watch {
 public:
  Watch(Invocation& invocation, RunOptions options)
      : invocation_(invocation), context_(invocation.context()), options_(std::move(options)) {}

  void Loop() {
    context_.log.Info("Watching for files. Ctrl-C stops.");
    Micros rest = kPoll;
    do {
      rest = RunOnce() ? kPoll : std::min(2 * rest, kLongestRest);
    } while (context_.cancellation.Sleep(rest));
  }

 private:
  // False when the run failed, and would cost as much to fail again.
  bool RunOnce() {
    try {
      Project project = LoadProject(invocation_.folder(), invocation_.vars());
      project.environment = invocation_.environment();
      Lakehouse lakehouse(std::move(project), context_);
      CatchUp(lakehouse);
      const RunReport report = Run(lakehouse, options_);
      if (report.failure && context_.cancellation.requested()) return true;
      options_.full = options_.full && report.failure;
      AfterRun(lakehouse, report);
      const bool news = IsNews(report.record.error + Join(report.record.notices, "\n"));
      if (report.recorded) {
        PrintRun(lakehouse, report, invocation_.json());
      } else if (news) {
        ReportTrouble(context_.log, report);
      }
      MaintainAfterRun(lakehouse, report.record);
      return !report.failure || report.failure->kind() == ErrorKind::kProject;
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::kUsage) throw;
      if (error.kind() != ErrorKind::kInterrupted && IsNews(error.what()))
        context_.log.Report(error);
      return error.kind() == ErrorKind::kProject;
    }
  }

  bool IsNews(const std::string& trouble) { return std::exchange(said_, trouble) != trouble; }

  Invocation& invocation_;
  Context& context_;
  RunOptions options_;
  std::string said_;
};

// A run frees and allocates large buffers all the time. Left to itself, the allocator returns them
// to the system, and pays again for each page.
void KeepFreedMemory(const Context& context) {
  constexpr int64_t kMostKept = 128 << 20;
  const auto kept =
      static_cast<int>(std::min(kMostKept, context.memory_bytes / 16 / context.threads));
  mallopt(M_TRIM_THRESHOLD, kept);
  mallopt(M_MMAP_THRESHOLD, kept / 4);
}

// What an earlier run kept under that name is dropped.
std::string NameForFailure(Invocation& invocation) {
  const std::optional<std::string> given = invocation.Value("--keep-failed");
  if (!given) return {};
  std::string name = EnvironmentNamed(*given);
  if (name.empty() || !invocation.environment().empty() || invocation.Flag("--watch") ||
      invocation.Flag("--keep-going")) {
    throw Error(ErrorKind::kUsage, "--keep-failed makes an environment of one run of production",
                "give it a name other than prod, and leave out --env, --watch and --keep-going");
  }
  const std::optional<Environment> earlier =
      FindEnvironment(invocation.lakehouse().catalog(), name);
  if (earlier && !earlier->failed) {
    throw Error(ErrorKind::kUsage, fmt::format("environment {} exists already", name),
                "choose another name, or drop it");
  }
  if (earlier) DropEnvironment(invocation.lakehouse(), name, kMinute);
  return name;
}

int RunTables(Invocation& invocation) {
  RunOptions options = ReadRunOptions(invocation);
  const bool watch = invocation.Flag("--watch");
  options.settle = invocation.Duration("--settle").value_or(watch ? kDefaultSettle : 0);
  options.polling = watch;
  std::optional<Deadline> deadline;
  if (const auto timeout = invocation.Duration("--timeout")) {
    deadline.emplace(invocation.context().cancellation, *timeout);
  }
  invocation.EnsureEnvironment();
  options.keep_failed = NameForFailure(invocation);
  if (watch) {
    invocation.ReadProject();  // A project that is wrong from the start is not waited for.
    Watch(invocation, options).Loop();
    return 0;
  }
  KeepFreedMemory(invocation.context());
  Lakehouse& lakehouse = invocation.lakehouse();
  const RunReport report = Run(lakehouse, options);
  const int code = PrintRun(lakehouse, report, invocation.json());
  AfterRun(lakehouse, report);
  MaintainAfterRun(lakehouse, report.record);
  return code;
}

}  // namespace

Command RunCommand() {
  using Kind = Option::Kind;
  std::vector<Option> options = SharedRunOptions();
  options.insert(
      options.end(),
      {{"--watch", "Stay, and run again whenever a file lands or the project changes"},
       {"--settle", "Leave files changed less long ago than this; 2s with --watch", Kind::kValue,
        "AGE"},
       {"--expires-in", "With --env: drop the environment once it has not run for this long",
        Kind::kValue, "AGE"},
       {"--keep-failed", "If a check stops the run, keep its tables as this environment",
        Kind::kValue, "NAME"},
       {"--timeout", "Stop after this long, publishing nothing unfinished", Kind::kValue, "AGE"}});
  return {
      .name = "run",
      .summary = "Brings every table up to date, doing only the new work",
      .examples = {"cupel run", "cupel run gold.revenue --full",
                   "cupel run silver.orders+ --keep-going", "cupel run tag:daily",
                   "cupel run --env pr-12", "cupel run --watch", "cupel run --json --timeout 30m"},
      .options = std::move(options),
      .run = RunTables,
      .environments = Command::Environments::kTaken,
  };
}

}  // namespace cupel::cli
