// The server sends the project's settings, and then queries. During one, the worker asks leave for
// each table, and it ends each with a result or a failure.
#include "query/worker/query_worker.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <thread>

#include "base/scratch_folder.h"
#include "base/text.h"
#include "query/read/confinement.h"
#include "query/stopper.h"
#include "query/worker/channel.h"

namespace cupel {
namespace {

using sql::Message;
using Kind = Message::Kind;

constexpr int64_t kIdleBytes = 64'000'000;     // What a worker may hold besides its query's memory.
constexpr Micros kGrace = 250 * kMillisecond;  // For a worker to stop by itself at a time limit.

[[noreturn]] void CannotStart(int code) {
  throw Error(ErrorKind::kIo,
              "cannot start a process for the query: " + std::generic_category().message(code));
}

// The worker's end of the socket is its standard input.
Descriptor Spawn(pid_t& pid) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) CannotStart(errno);
  Descriptor ours(ends[0]);
  const Descriptor theirs(ends[1]);
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, theirs.get(), STDIN_FILENO);
  posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
  std::string name = "cupel";
  std::string argument(kQueryWorkerArgument);
  const std::array<char*, 3> words = {name.data(), argument.data(), nullptr};
  const int code = posix_spawn(&pid, "/proc/self/exe", &files, nullptr, words.data(), environ);
  posix_spawn_file_actions_destroy(&files);
  if (code != 0) CannotStart(code);
  return ours;
}

// A lock or a socket of the server's must not live on here.
void CloseInherited() {
  std::vector<int64_t> open;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd")) {
    open.push_back(ParseInteger(entry.path().filename().string()).value_or(0));
  }
  for (const int64_t number : open) {
    if (number > STDERR_FILENO) close(static_cast<int>(number));
  }
}

// Once the server is gone, even in the middle of a query.
[[noreturn]] void Leave(const std::string& scratch) {
  std::error_code ignored;
  std::filesystem::remove_all(scratch, ignored);
  _exit(0);
}

template <typename Work>
Message Answer(const Work& work) {
  try {
    return work();
  } catch (const Error& error) {
    return std::move(Message(Kind::kFailure).Put(error));
  } catch (const std::exception& error) {
    return std::move(Message(Kind::kFailure).Put(Error(ErrorKind::kInternal, error.what())));
  }
}

[[noreturn]] void Serve(sql::Channel& server, Message& settings) {
  Context context({.verbose = settings.TakeNumber() != 0, .json = settings.TakeNumber() != 0});
  context.threads = static_cast<int>(settings.TakeNumber());
  context.memory_bytes = settings.TakeNumber();
  Project project = {.root = settings.TakeText(),
                     .name = settings.TakeText(),
                     .warehouse = settings.TakeText(),
                     .catalog = settings.TakeText(),
                     .delta = settings.TakeNumber() != 0};
  project.environment = settings.TakeText();
  const auto authorize = [&](const TableName& table) {
    server.Send(Message(Kind::kAuthorize).Put(table));
    if (server.Receive().kind() != Kind::kAllowed) throw Error(ErrorKind::kDenied, "refused");
  };
  std::optional<Lakehouse> lakehouse;
  std::optional<SqlSession> session;
  while (true) {
    Message query = server.Receive();
    server.Send(Answer([&] {
      if (!lakehouse) lakehouse.emplace(project, context);
      if (!session) session.emplace(*lakehouse, Confinement{authorize, context.memory_bytes});
      return std::move(Message(Kind::kResult).Put(session->Execute(query.TakeRequest())));
    }));
  }
}

}  // namespace

int RunQueryWorker() {
  if (!std::filesystem::is_socket("/proc/self/fd/0")) {
    throw Error(ErrorKind::kUsage, "only `cupel serve` starts a query worker");
  }
  CloseInherited();
  std::signal(SIGPIPE, SIG_IGN);
  sql::Channel server{Descriptor(STDIN_FILENO)};
  Message settings = server.Receive();
  const std::string scratch = settings.TakeText();
  setenv("TMPDIR", scratch.c_str(), 1);
  std::thread([&] {
    while (!server.Closed(-1)) continue;
    Leave(scratch);
  }).detach();
  try {
    Serve(server, settings);
  } catch (const Error&) {
    Leave(scratch);
  }
}

class QueryWorker::Process {
 public:
  Process(Lakehouse& lakehouse, int64_t memory_bytes) : channel_(Spawn(child_.pid)) {
    const Context& context = lakehouse.context();
    const Project& project = lakehouse.project();
    Message settings(Kind::kSettings);
    settings.Put(scratch_.path());
    settings.Put(int64_t{context.log.options().verbose}).Put(int64_t{context.log.options().json});
    settings.Put(context.threads).Put(memory_bytes);
    settings.Put(project.root).Put(project.name).Put(project.warehouse).Put(project.catalog);
    channel_.Send(settings.Put(int64_t{project.delta}).Put(project.environment));
  }

  sql::Channel& channel() { return channel_; }

  // What it holds in memory, less the program's own files.
  int64_t Bytes() const {
    int64_t size = 0;
    int64_t resident = 0;
    int64_t shared = 0;
    std::ifstream(fmt::format("/proc/{}/statm", child_.pid)) >> size >> resident >> shared;
    return (resident - shared) * sysconf(_SC_PAGESIZE);
  }

 private:
  struct Child {
    ~Child() {
      if (pid > 0 && kill(pid, SIGKILL) == 0) waitpid(pid, nullptr, 0);
    }
    pid_t pid = 0;
  };

  ScratchFolder scratch_;  // A worker that is killed cannot remove what it spilled.
  Child child_;
  sql::Channel channel_;
};

QueryWorker::QueryWorker(Lakehouse& lakehouse, Confinement confinement)
    : lakehouse_(lakehouse), confinement_(std::move(confinement)) {
  if (confinement_.memory_bytes == 0) confinement_.memory_bytes = lakehouse.context().memory_bytes;
}

QueryWorker::~QueryWorker() = default;

QueryResult QueryWorker::Execute(const QueryRequest& request,
                                 const std::function<bool()>& abandoned) {
  if (!process_ || process_->channel().Closed(0)) {
    process_ = std::make_unique<Process>(lakehouse_, confinement_.memory_bytes);
  }
  QueryRequest expanded = request;  // A worker knows no macros and no views.
  expanded.sql = lakehouse_.project().shared.Expand(request.sql);
  std::exception_ptr refusal;
  Message answer(Kind::kFailure);
  try {
    answer = Converse(expanded, abandoned, refusal);
  } catch (...) {
    process_.reset();
    throw;
  }
  // What one query leaves behind must not count against the next.
  if (process_->Bytes() > kIdleBytes + (confinement_.memory_bytes / 4)) process_.reset();
  if (refusal) std::rethrow_exception(refusal);
  if (answer.kind() == Kind::kFailure) throw answer.TakeError();
  return answer.TakeResult();
}

Message QueryWorker::Converse(const QueryRequest& request, const std::function<bool()>& abandoned,
                              std::exception_ptr& refusal) {
  const Micros start = SteadyNow();
  const auto check = [&] {
    lakehouse_.context().cancellation.Check();
    if (abandoned && abandoned()) throw Error(ErrorKind::kInterrupted, "the query was cancelled");
    if (request.timeout > 0 && SteadyNow() - start - kGrace > request.timeout) {
      throw sql::PastTimeLimit(request.timeout);
    }
    if (process_->Bytes() > kIdleBytes + confinement_.memory_bytes) {
      throw sql::PastMemoryLimit(confinement_.memory_bytes);
    }
  };
  sql::Channel& worker = process_->channel();
  worker.Send(Message(Kind::kQuery).Put(request));
  while (true) {
    Message message = worker.Receive(check);
    if (message.kind() != Kind::kAuthorize) return message;
    try {
      confinement_.authorize(message.TakeTable());
    } catch (const Error&) {
      refusal = std::current_exception();
    }
    worker.Send(Message(refusal ? Kind::kFailure : Kind::kAllowed));
    check();
  }
}

}  // namespace cupel
