// A query's rows on their way from a worker to the client, as DataRow messages.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "pgwire/answers.h"
#include "server/site.h"

namespace cupel::server::postgres {

class RowStream {
 public:
  using Sink = std::function<void(std::string_view)>;

  // Rows that are at hand.
  RowStream(std::vector<pgwire::Column> columns, std::string rows)
      : columns_(std::move(columns)), rows_(std::move(rows)) {}
  // Those of a query that `worker` has started. It is lent by a pool of `site`.
  RowStream(std::vector<pgwire::Column> columns, std::shared_ptr<Site> site, QueryPool::Loan worker,
            std::function<bool()> abandoned);

  const std::vector<pgwire::Column>& columns() const { return columns_; }
  bool holds_worker() const { return worker_ != nullptr; }

  // Hands over up to `most` rows, and returns how many they were.
  int64_t Send(int64_t most, const Sink& sink);

 private:
  // Reads until so many bytes wait, or the rows end.
  void Fill(size_t bytes);

  std::vector<pgwire::Column> columns_;
  std::shared_ptr<Site> site_;
  QueryPool::Loan worker_;
  std::function<bool()> abandoned_;
  std::string rows_;
  size_t sent_ = 0;
  std::exception_ptr failure_;  // What follows the rows that wait.
};

}  // namespace cupel::server::postgres
