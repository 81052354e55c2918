// Lets a database read s3:// and https:// locations as the rest of the program does. Safe across
// threads.
#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <string>
#include <thread>

#include "base/log.h"

namespace cupel::duck {

class RemoteAccess {
 public:
  // Runs statements in the database, and returns the first value that the last gives, if any.
  using Runner = std::function<std::string(const std::string& sql)>;

  RemoteAccess(Runner run, Log& log) : run_(std::move(run)), log_(log) {}

  // Cheap after the first time. From then on, temporary keys are renewed in the background.
  void Reach(const std::string& location);

 private:
  void LoadHttpfs();
  // Hands DuckDB the credentials that the chain gives now, and says whether they are temporary.
  bool Renew();
  void KeepRenewing(const std::stop_token& stop);

  Runner run_;
  Log& log_;
  std::mutex mutex_;  // Guards what follows.
  bool loaded_ = false;
  bool reaches_s3_ = false;
  std::string secret_;
  std::string keys_;
  std::jthread renewer_;  // Last, so that it ends before what it uses is destroyed.
};

}  // namespace cupel::duck
