// What the copies of a public Lakehouse share. Safe across threads.
#pragma once

#include <chrono>
#include <future>
#include <mutex>
#include <optional>

#include "cupel/cupel.h"
#include "query/sql_session.h"

namespace cupel::api {

inline constexpr std::chrono::milliseconds kInterruptPeriod{50};

struct OpenProject {
  OpenProject(const std::string& folder, Options given);

  // Throws kNotFound while its environment has yet to be made.
  cupel::Lakehouse& lakehouse();
  std::unique_ptr<Context> NewContext() const;

  QueryResult Execute(const std::string& sql, const Params& params, const TablePtr& base);

  // Does `work`. From the moment that it is to be interrupted, `stop` is called again and again.
  auto Interruptibly(const auto& stop, const auto& work) const {
    if (!options.interrupted) return work();
    auto result = std::async(std::launch::async, work);
    for (bool stopping = false; result.wait_for(kInterruptPeriod) != std::future_status::ready;) {
      stopping = stopping || options.interrupted();
      if (stopping) stop();
    }
    return result.get();
  }

  // Does `work` in a new SqlSession.
  auto InSession(const auto& work) {
    SqlSession session(lakehouse());
    return Interruptibly([&] { session.Interrupt(); }, [&] { return work(session); });
  }

  const Options options;
  Project project;

 private:
  std::unique_ptr<Context> context_;
  std::mutex mutex_;
  std::optional<cupel::Lakehouse> lakehouse_;
};

}  // namespace cupel::api
