#include "notify/notify.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <fstream>
#include <system_error>
#include <thread>

#include "base/error.h"
#include "base/lists.h"
#include "base/scratch_folder.h"
#include "storage/http_client.h"

namespace cupel {
namespace {

constexpr Micros kPostTimeout = 10 * kSecond;
constexpr Micros kProgramTimeout = 30 * kSecond;

std::string HostOf(const std::string& url) {
  const size_t start = url.find("://") + 3;
  const std::string authority = url.substr(start, url.find_first_of("/?#", start) - start);
  return authority.substr(authority.rfind('@') + 1);
}

std::vector<char*> Pointers(std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

// The child leads a process group of its own, and has none of the signals that we block or ignore.
pid_t Spawn(std::vector<std::string> words, std::vector<std::string> environment,
            const std::string& input_file) {
  for (char** setting = environ; *setting != nullptr; ++setting) environment.emplace_back(*setting);
  sigset_t none;
  sigset_t all;
  sigemptyset(&none);
  sigfillset(&all);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setsigdefault(&attributes, &all);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETPGROUP);
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, input_file.c_str(), O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&files, STDERR_FILENO, STDOUT_FILENO);
  pid_t child = 0;
  const int code = posix_spawn(&child, words.front().c_str(), &files, &attributes,
                               Pointers(words).data(), Pointers(environment).data());
  posix_spawn_file_actions_destroy(&files);
  posix_spawnattr_destroy(&attributes);
  if (code != 0) {
    throw Error(ErrorKind::kIo, "no command can start: " + std::generic_category().message(code));
  }
  return child;
}

}  // namespace

void PostJson(const std::string& url, const std::string& body, const std::string& bearer) {
  HttpRequest request{.method = "POST",
                      .url = url,
                      .headers = {{"Content-Type", "application/json"}},
                      .body = body,
                      .timeout = kPostTimeout};
  if (!bearer.empty()) request.headers.emplace_back("Authorization", "Bearer " + bearer);
  Cancellation never;
  HttpResponse response;
  try {
    response = HttpClient(never).Send(request);
  } catch (const Error& error) {
    const std::string_view cause = error.what();  // Its last part; the rest has the URL.
    const size_t colon = cause.rfind(": ");
    throw Error(ErrorKind::kIo,
                fmt::format("{} cannot be reached{}", HostOf(url),
                            colon == std::string_view::npos ? "" : cause.substr(colon)));
  }
  if (response.ok()) return;
  const bool busy = response.status == 408 || response.status == 429 || response.status > 501;
  throw Error(busy ? ErrorKind::kIo : ErrorKind::kDenied,
              fmt::format("{} answered {}", HostOf(url), response.status));
}

void RunProgram(const std::vector<std::string>& words, const std::string& folder,
                const std::vector<std::string>& environment, const std::string& input) {
  const ScratchFolder scratch;
  const std::string input_file = scratch.path() + "/input";
  if (!(std::ofstream(input_file) << input << std::flush)) {
    throw Error(ErrorKind::kIo, "cannot write " + input_file);
  }
  std::vector<std::string> line = {"/bin/sh", "-c", R"(cd "$0" && exec "$@")", folder};
  Append(line, words);
  const pid_t child = Spawn(line, environment, input_file);

  const Micros deadline = SteadyNow() + kProgramTimeout;
  int status = 0;
  while (waitpid(child, &status, WNOHANG) == 0) {
    if (SteadyNow() > deadline) {
      kill(-child, SIGKILL);
      waitpid(child, &status, 0);
      throw Error(ErrorKind::kIo, "the command was ended after " + FormatDuration(kProgramTimeout));
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  if (status == 0) return;
  throw Error(ErrorKind::kDenied,
              WIFEXITED(status) ? fmt::format("the command exited with {}", WEXITSTATUS(status))
                                : fmt::format("the command died of signal {}", WTERMSIG(status)));
}

}  // namespace cupel
