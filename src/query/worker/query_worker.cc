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
#include "engine/duckdb/postgres_rows.h"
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

QueryResult StreamRows(Message& query, SqlSession& session, sql::Channel& server) {
  pgwire::Formats formats;
  for (int64_t left = query.TakeNumber(); left > 0; --left) {
    formats.binary.push_back(query.TakeNumber() != 0);
  }
  QueryRequest request = query.TakeRequest();
  request.timeout = 0;  // Only the server knows how much of the time goes to its client.
  std::string rows;
  const auto start = [&](void* result) {
    server.Send(Message(Kind::kColumns).Put(QueryResult{.rows = {duck::ColumnsOfResult(result)}}));
  };
  return session.StreamVectors(request, start, [&](void* chunk) {
    rows.clear();
    duck::PutPostgresRows(chunk, formats, rows);
    Message batch(Kind::kRows, std::move(rows));
    server.Send(batch);
    rows = batch.TakeAll();
    return true;
  });
}

QueryResult Carry(Message& query, SqlSession& session, sql::Channel& server) {
  if (query.kind() == Kind::kStream) return StreamRows(query, session, server);
  const QueryRequest request = query.TakeRequest();
  return query.kind() == Kind::kPrepare ? session.Prepare(request) : session.Execute(request);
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
  for (int64_t left = settings.TakeNumber(); left > 0; --left) {
    project.bronze.push_back(
        {.name = settings.TakeTable(), .supersede = settings.TakeNumber() != 0});
  }
  const auto authorize = [&](const TableName& table) {
    server.Send(Message(Kind::kAuthorize).Put(table));
    Message leave = server.Receive();
    if (leave.kind() != Kind::kAllowed) throw Error(ErrorKind::kDenied, "refused");
    return RestrictionOf(leave.TakeText());
  };
  std::optional<Lakehouse> lakehouse;
  std::optional<SqlSession> session;
  while (true) {
    Message query = server.Receive();
    server.Send(Answer([&] {
      if (!lakehouse) lakehouse.emplace(project, context);
      if (!session) session.emplace(*lakehouse, Confinement{authorize, context.memory_bytes});
      return std::move(Message(Kind::kResult).Put(Carry(query, *session, server)));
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
    settings.Put(int64_t{project.delta}).Put(project.environment).Put(std::ssize(project.bronze));
    for (const BronzeTable& table : project.bronze)
      settings.Put(table.name).Put(int64_t{table.supersede});
    channel_.Send(settings);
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

QueryResult QueryWorker::Execute(const QueryRequest& request, const Abandoned& abandoned) {
  Send(Message(Kind::kQuery), request);
  return Await(abandoned).TakeResult();
}

QueryResult QueryWorker::Prepare(const QueryRequest& request, const Abandoned& abandoned) {
  Send(Message(Kind::kPrepare), request);
  return Await(abandoned).TakeResult();
}

QueryResult QueryWorker::Start(const QueryRequest& request, const pgwire::Formats& formats,
                               const Abandoned& abandoned) {
  Message verb(Kind::kStream);
  verb.Put(std::ssize(formats.binary));
  for (const bool binary : formats.binary) verb.Put(int64_t{binary});
  Send(std::move(verb), request);
  return Await(abandoned).TakeResult();
}

std::optional<std::string> QueryWorker::NextRows(const Abandoned& abandoned) {
  Message answer = Await(abandoned);
  if (answer.kind() != Kind::kRows) return std::nullopt;
  return answer.TakeAll();
}

void QueryWorker::Abandon() {
  if (std::exchange(working_, false)) process_.reset();
}

void QueryWorker::Send(Message verb, QueryRequest request) {
  request.sql = lakehouse_.project().shared.Expand(request.sql);  // A worker knows no macros.
  if (!process_ || process_->channel().Closed(0)) {
    process_ = std::make_unique<Process>(lakehouse_, confinement_.memory_bytes);
  }
  timeout_ = request.timeout;
  waited_ = 0;
  working_ = true;
  process_->channel().Send(verb.Put(request));
}

Message QueryWorker::Await(const Abandoned& abandoned) {
  std::exception_ptr refusal;
  Message answer(Kind::kFailure);
  try {
    answer = Converse(abandoned, refusal);
  } catch (...) {
    Abandon();
    throw;
  }
  if (answer.kind() == Kind::kColumns || answer.kind() == Kind::kRows) return answer;
  working_ = false;
  // What one query leaves behind must not count against the next.
  if (process_->Bytes() > kIdleBytes + (confinement_.memory_bytes / 4)) process_.reset();
  if (refusal) std::rethrow_exception(refusal);
  if (answer.kind() == Kind::kFailure) throw answer.TakeError();
  return answer;
}

Message QueryWorker::Converse(const Abandoned& abandoned, std::exception_ptr& refusal) {
  const Micros start = SteadyNow() - waited_;
  const auto check = [&] {
    lakehouse_.context().cancellation.Check();
    if (abandoned && abandoned()) throw Error(ErrorKind::kInterrupted, "the query was cancelled");
    if (timeout_ > 0 && SteadyNow() - start - kGrace > timeout_) throw sql::PastTimeLimit(timeout_);
    if (process_->Bytes() > kIdleBytes + confinement_.memory_bytes) {
      throw sql::PastMemoryLimit(confinement_.memory_bytes);
    }
  };
  sql::Channel& worker = process_->channel();
  while (true) {
    Message message = worker.Receive(check);
    if (message.kind() == Kind::kRows) check();
    waited_ = SteadyNow() - start;
    if (message.kind() != Kind::kAuthorize) return message;
    Message leave(Kind::kAllowed);
    try {
      leave.Put(RestrictionText(confinement_.authorize(message.TakeTable())));
    } catch (const Error&) {
      refusal = std::current_exception();
    }
    worker.Send(refusal ? Message(Kind::kFailure) : leave);
    check();
  }
}

}  // namespace cupel
