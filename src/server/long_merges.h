// A server's routine compactions that are too long to go between two batches. Their files are
// written beside the batches, one table at a time, and only the commit takes a turn of its own.
#pragma once

#include <functional>
#include <future>
#include <map>
#include <memory>
#include <thread>

#include "lakehouse/lakehouse.h"

namespace cupel::server {

// For one thread, between runs. Failures are logged as warnings.
class LongMerges {
 public:
  // `written` is called from another thread, once Finish has something to commit.
  explicit LongMerges(std::function<void()> written) : written_(std::move(written)) {}

  // Begins one, if a table is due. REQUIRES: none is under way.
  void Start(const std::shared_ptr<Lakehouse>& lakehouse);
  // Commits the one under way, if it is written. False while it is still under way: no file can be
  // swept until then.
  bool Finish();

 private:
  struct Written {
    Draft draft;
    Change change;
  };

  std::function<void()> written_;
  std::map<TableName, int64_t> looked_at_;  // A version of each table.
  std::shared_ptr<Lakehouse> lakehouse_;
  TableName table_;
  std::future<Written> merge_;
  std::jthread writer_;  // Last, so that it ends before what it uses.
};

}  // namespace cupel::server
