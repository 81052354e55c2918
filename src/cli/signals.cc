#include "cli/signals.h"

#include <pthread.h>
#include <unistd.h>

#include <csignal>

namespace cupel::cli {
namespace {

constexpr int kDone = SIGUSR2;

}  // namespace

SignalWatcher::SignalWatcher(Cancellation& cancellation) {
  // A closed pipe and a file too large are errors of the write that meets them.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGINT, SIGTERM, kDone}) sigaddset(&signals, signal);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  thread_ = std::thread([signals, &cancellation] {
    for (int signal = 0; sigwait(&signals, &signal) == 0 && signal != kDone;) {
      if (cancellation.requested()) _exit(128 + signal);
      cancellation.Cancel("interrupted");
    }
  });
}

SignalWatcher::~SignalWatcher() {
  pthread_kill(thread_.native_handle(), kDone);
  thread_.join();
}

}  // namespace cupel::cli
