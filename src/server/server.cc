#include "server/server.h"

#include <fmt/format.h>

#include <atomic>
#include <filesystem>
#include <future>
#include <set>
#include <utility>

#include "base/text.h"
#include "notify/alerts.h"
#include "server/postgres/listener.h"

namespace cupel::server {
namespace {

constexpr Micros kTick = 250 * kMillisecond;
constexpr Micros kFirstRunPatience = 3 * kSecond;
constexpr Micros kGrace = 8 * kSecond;  // Container runtimes allow ten.

// Changes when any of the project's files does.
std::set<std::string> Fingerprint(const std::filesystem::path& root) {
  std::set<std::string> files;
  std::error_code missing;
  const auto add = [&](const std::filesystem::path& file) {
    const auto time = std::filesystem::last_write_time(file, missing).time_since_epoch().count();
    files.insert(
        fmt::format("{} {} {}", file.string(), std::filesystem::file_size(file, missing), time));
  };
  for (const char* file : {"cupel.yml", "cupel.yaml", "grants.sql"}) add(root / file);
  for (const char* folder : {"bronze", "silver", "gold", "streams", "endpoints", "macros"}) {
    for (std::filesystem::recursive_directory_iterator entry(root / folder, missing), end;
         entry != end; entry.increment(missing)) {
      // The warehouse may be the project's own folder, and its tables then lie among these.
      const std::string name = entry->path().filename().string();
      if (name.starts_with('.') || std::filesystem::exists(entry->path() / "_iceberg", missing)) {
        entry.disable_recursion_pending();
      } else if (!entry->is_directory(missing)) {
        add(entry->path());
      }
    }
  }
  return files;
}

// The work has a context of its own, so that a signal lets it finish.
std::unique_ptr<Context> WorkContext(const Context& process) {
  LogOptions log = process.log.options();
  log.terminal = false;
  auto context = std::make_unique<Context>(log);
  context->threads = process.threads;
  context->memory_bytes = process.memory_bytes;
  return context;
}

}  // namespace

class Server::State {
 public:
  State(ServerOptions options, Context& process)
      : options_(std::move(options)),
        process_(process),
        context_(WorkContext(process)),
        fingerprint_(Fingerprint(options_.folder)),
        project_(ReadProject()),
        definitions_(ReadDefinitions(project_)),
        grounds_{.context = *context_,
                 .query_limits = options_.queries,
                 .gate = Gate(project_, *context_),
                 .streams = Streams(options_.logs, *context_, [this] { batcher_->Wake(); })},
        site_(std::make_shared<Site>(project_, definitions_, LoadGrants(project_), grounds_)),
        listener_(options_.listen,
                  {.screen = [this](const Request& request) { return Screen(request); },
                   .handle = [this](Request request) { return Handle(std::move(request)); }}) {
    for (const std::string& warning : project_.warnings) process_.log.Warn(warning);
    if (listener_.loopback()) owner_link_ = url() + "/#token=" + grounds_.gate.AdmitOwner();
    if (options_.postgres) postgres_.emplace(*options_.postgres, PostgresHost());
    const bool loopback = listener_.loopback() && (!postgres_ || postgres_->loopback());
    if (!loopback && options_.listen.tls_cert.empty()) {
      process_.log.Warn("tokens will cross the network in the clear",
                        "give --tls-cert and --tls-key, or put a proxy with TLS in front");
    }
    if (options_.environment.empty()) grounds_.gate.catalog().SetSetting(kServerUrlSetting, url());
    batcher_.emplace(options_.batches, grounds_, [this] { return CurrentSite(); });
    batcher_->Settle(kFirstRunPatience);  // So that a new project's tables are there to be asked.
    asked_at_ = SteadyNow();
    listener_.Start();
    if (postgres_) postgres_->Start();
  }

  ~State() {
    if (batcher_) context_->cancellation.Cancel("the server is stopping");
    postgres_.reset();
    listener_.Stop();
    batcher_.reset();
  }

  std::string url() const { return listener_.url(); }
  std::optional<std::string> postgres_url() const {
    if (!postgres_) return std::nullopt;
    return fmt::format("postgresql://{}/{}", postgres_->address(), PercentEncode(project_.name));
  }
  const std::optional<std::string>& owner_link() const { return owner_link_; }

  void Serve() {
    while (process_.cancellation.Sleep(kTick) && !Idle()) FollowEdits();
    auto finished = std::async(std::launch::async, [this] {
      postgres_.reset();
      listener_.Stop();
      batcher_->Settle(kGrace);
      batcher_.reset();
    });
    if (finished.wait_for(std::chrono::microseconds(kGrace)) == std::future_status::timeout) {
      context_->cancellation.Cancel("the server is stopping");
    }
  }

 private:
  std::shared_ptr<Site> CurrentSite() {
    const std::scoped_lock lock(mutex_);
    return site_;
  }

  postgres::Host PostgresHost() {
    return {.grounds = grounds_,
            .site = [this] { return CurrentSite(); },
            .on_work =
                [this](int change) {
                  asked_at_ = SteadyNow();
                  answering_ += change;
                }};
  }

  Project ReadProject() const {
    Project project = LoadProject(options_.folder, options_.vars);
    project.environment = options_.environment;
    return project;
  }

  // What no environment's site can take, the server's own finds no route for.
  std::shared_ptr<Site> SiteFor(const Request& request) {
    std::shared_ptr<Site> site = CurrentSite();
    if (!request.path.starts_with("/env/")) return site;
    try {
      if (auto other = site->OfEnvironment(Split(request.path, '/').at(2))) return other;
    } catch (const Error& error) {
      process_.log.Report(error);
    }
    return site;
  }

  std::optional<Response> Screen(const Request& request) {
    const Micros start = SteadyNow();
    std::optional<Router::Answer> answer = SiteFor(request)->router().Screen(request);
    if (!answer) return std::nullopt;
    return Account(request.method + " " + request.path, *std::move(answer), start);
  }

  Response Handle(Request request) {
    const Micros start = SteadyNow();
    const std::string line = request.method + " " + request.path;
    ++answering_;
    const std::shared_ptr<Site> site = SiteFor(request);
    Router::Answer answer = site->router().Handle(std::move(request));
    // Probes, and those who are refused, do not keep a server awake.
    if (answer.pattern != "/healthz" && answer.pattern != "/metrics" && !answer.pattern.empty() &&
        answer.response.status != 401) {
      asked_at_ = SteadyNow();
    }
    --answering_;
    return Account(line, std::move(answer), start);
  }

  Response Account(const std::string& line, Router::Answer answer, Micros start) {
    const Micros time = SteadyNow() - start;
    const int status = answer.response.status;
    grounds_.metrics.CountRequest(answer.pattern, status, time);
    if (status >= 500)
      process_.log.Warn(fmt::format("{}: {} {}", line, status, answer.response.body));
    if (process_.log.options().verbose) {
      process_.log.Debug(fmt::format("{}: {} in {}", line, status, FormatDuration(time)));
    }
    return std::move(answer.response);
  }

  bool Idle() {
    if (!options_.idle_exit || answering_ > 0) return false;
    if (SteadyNow() - std::max(asked_at_.load(), batcher_->ActiveAt()) < *options_.idle_exit) {
      return false;
    }
    process_.log.Info("Stopping: idle for " + FormatDuration(*options_.idle_exit));
    return true;
  }

  // An edit is taken once it has stood for a tick, as a file may be caught half written.
  void FollowEdits() {
    std::set<std::string> fingerprint = Fingerprint(options_.folder);
    if (fingerprint != fingerprint_) {
      fingerprint_ = std::move(fingerprint);
      edited_ = true;
    } else if (std::exchange(edited_, false)) {
      TakeEdit();
    }
  }

  Project ReadEdited() const {
    Project project = ReadProject();
    if (project.name != project_.name || project.warehouse != project_.warehouse ||
        project.catalog != project_.catalog) {
      throw Error(ErrorKind::kProject, "cupel.yml: the name, warehouse or catalog has changed",
                  "that needs a restart");
    }
    return project;
  }

  void TakeEdit() {
    try {
      const Project project = ReadEdited();
      Adopt(project, ReadDefinitions(project));
    } catch (const Error& error) {
      grounds_.refused_edit.Set(error);
      process_.log.Report(error);
      process_.log.Warn("the edit is not in force: serving the project as it was last read");
      return TakeGrantsAlone();
    }
    grounds_.refused_edit.Set(std::nullopt);
    process_.log.Info("Read the project again");
    batcher_->Restart();
  }

  // A grant that was taken away must not last because another file is wrong.
  void TakeGrantsAlone() {
    try {
      Adopt(project_, definitions_);
    } catch (const Error& error) {
      process_.log.Debug(error.what());
    }
  }

  void Adopt(Project project, Definitions definitions) {
    auto site = std::make_shared<Site>(project, definitions, LoadGrants(project), grounds_);
    project_ = std::move(project);
    definitions_ = std::move(definitions);
    const std::scoped_lock lock(mutex_);
    std::swap(site_, site);
  }

  ServerOptions options_;
  Context& process_;
  std::unique_ptr<Context> context_;
  std::set<std::string> fingerprint_;
  bool edited_ = false;
  Project project_;
  Definitions definitions_;
  Grounds grounds_;
  std::mutex mutex_;
  std::shared_ptr<Site> site_;
  std::optional<Batcher> batcher_;
  std::optional<std::string> owner_link_;
  std::atomic<int> answering_ = 0;
  std::atomic<Micros> asked_at_ = 0;
  Listener listener_;
  std::optional<postgres::Listener> postgres_;
};

Server::Server(ServerOptions options, Context& context)
    : state_(std::make_unique<State>(std::move(options), context)) {}

Server::~Server() = default;

std::string Server::url() const { return state_->url(); }
std::optional<std::string> Server::postgres_url() const { return state_->postgres_url(); }
std::optional<std::string> Server::owner_link() const { return state_->owner_link(); }
void Server::Serve() { state_->Serve(); }

}  // namespace cupel::server
