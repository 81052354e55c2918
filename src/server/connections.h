// The open connections, each on a thread of its own. One that waits for its client has a deadline,
// and is cut when that passes, or sooner when a newcomer needs its place. Safe across threads.
#pragma once

#include <sys/types.h>

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <list>
#include <mutex>
#include <optional>
#include <thread>

#include "base/time.h"

namespace cupel::server {

class Connections {
 public:
  Connections();
  ~Connections();  // REQUIRES: none is open.

  // Calls `serve`, which closes the socket, on a new thread. False when there is no room.
  bool Start(int socket, std::function<void()> serve);
  void WaitForAll();
  void CutAll();

  // The rest is for the calling thread's connection.
  // From now the client has a short while, and more for `bytes` that it is to send or take.
  void AwaitClient(int64_t bytes = 0);
  void AllowFor(int64_t bytes);
  void AwaitClientFor(Micros time);
  // No deadline applies while the server works. False when the connection has been cut.
  bool BeginWork();

 private:
  struct Connection {
    int socket = -1;
    ino_t inode = 0;
    std::thread::id thread;
    std::optional<Micros> deadline;  // A steady time.
    bool cut = false;
  };

  Connection& Own();
  bool MakeRoom();
  void Watch();
  static void Cut(Connection& connection);

  std::mutex mutex_;
  std::condition_variable ended_;
  std::condition_variable closed_;
  std::list<Connection> open_;
  bool closing_ = false;
  std::thread watcher_;
};

}  // namespace cupel::server
