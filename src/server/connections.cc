#include "server/connections.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <algorithm>
#include <system_error>

#include "storage/descriptor.h"

namespace cupel::server {
namespace {

constexpr int kMostConnections = 512;
constexpr int kMostEnding = 128;  // Cut, but their threads have yet to notice.
constexpr Micros kPatience = 20 * kSecond;
constexpr int64_t kSlowestBytesPerSecond = 10'000;

Micros TimeFor(int64_t bytes) { return bytes * kSecond / kSlowestBytesPerSecond; }

ino_t InodeOf(int socket) {
  struct stat status{};
  return fstat(socket, &status) == 0 ? status.st_ino : 0;
}

}  // namespace

Connections::Connections() : watcher_([this] { Watch(); }) {}

Connections::~Connections() {
  {
    const std::scoped_lock lock(mutex_);
    closing_ = true;
  }
  closed_.notify_all();
  watcher_.join();
}

bool Connections::Start(int socket, std::function<void()> serve) {
  const std::scoped_lock lock(mutex_);
  if (!MakeRoom()) return false;
  const auto place = open_.insert(
      open_.end(),
      {.socket = socket, .inode = InodeOf(socket), .deadline = SteadyNow() + kPatience});
  try {
    std::thread thread([this, place, serve = std::move(serve)] {
      serve();
      std::unique_lock ending(mutex_);
      open_.erase(place);
      std::notify_all_at_thread_exit(ended_, std::move(ending));
    });
    place->thread = thread.get_id();
    thread.detach();
  } catch (const std::system_error&) {
    open_.erase(place);
    return false;
  }
  return true;
}

void Connections::WaitForAll() {
  std::unique_lock lock(mutex_);
  ended_.wait(lock, [this] { return open_.empty(); });
}

void Connections::CutAll() {
  const std::scoped_lock lock(mutex_);
  std::ranges::for_each(open_, Cut);
}

void Connections::AwaitClient(int64_t bytes) { AwaitClientFor(kPatience + TimeFor(bytes)); }

void Connections::AwaitClientFor(Micros time) {
  const std::scoped_lock lock(mutex_);
  Own().deadline = SteadyNow() + time;
}

void Connections::AllowFor(int64_t bytes) {
  const std::scoped_lock lock(mutex_);
  if (std::optional<Micros>& deadline = Own().deadline) *deadline += TimeFor(bytes);
}

bool Connections::BeginWork() {
  const std::scoped_lock lock(mutex_);
  Connection& connection = Own();
  connection.deadline.reset();
  return !connection.cut;
}

Connections::Connection& Connections::Own() {
  return *std::ranges::find(open_, std::this_thread::get_id(), &Connection::thread);
}

bool Connections::MakeRoom() {
  if (std::ssize(open_) >= kMostConnections + kMostEnding) return false;
  if (std::ranges::count(open_, false, &Connection::cut) < kMostConnections) return true;
  const auto due = [](const Connection& each) {
    return each.cut ? INT64_MAX : each.deadline.value_or(INT64_MAX);
  };
  Connection& slowest = *std::ranges::min_element(open_, {}, due);
  if (due(slowest) == INT64_MAX) return false;
  Cut(slowest);
  return true;
}

void Connections::Watch() {
  std::unique_lock lock(mutex_);
  while (!closed_.wait_for(lock, std::chrono::seconds(1), [this] { return closing_; })) {
    const Micros now = SteadyNow();
    for (Connection& each : open_) {
      if (!each.cut && each.deadline.value_or(INT64_MAX) < now) Cut(each);
    }
  }
}

// Its thread may just have closed the socket, whose number may then be another's.
void Connections::Cut(Connection& connection) {
  const Descriptor copy(fcntl(connection.socket, F_DUPFD_CLOEXEC, 0));
  const int socket = copy.valid() ? copy.get() : connection.socket;
  if (InodeOf(socket) == connection.inode) shutdown(socket, SHUT_RDWR);
  connection.cut = true;
}

}  // namespace cupel::server
