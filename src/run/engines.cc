#include "run/engines.h"

#include <algorithm>

#include "base/quote.h"
#include "engine/duckdb/duckdb_engine.h"
#include "engine/trino/trino_engine.h"
#include "storage/location.h"
#include "storage/spool.h"

namespace cupel {

Engines::Engines(Lakehouse& lakehouse, EngineKind kind, Method method)
    : lakehouse_(lakehouse), kind_(kind), method_(method) {}

Engines::~Engines() = default;

duck::Instance& Engines::instance() {
  if (method_ == Method::kFastest) return lakehouse_.duckdb();
  if (!plain_) plain_ = std::make_unique<duck::Instance>(context(), duck::Kernels::kOff);
  return *plain_;
}

void Engines::LookInProject(duck::Session& session) const {
  session.Execute("SET file_search_path = " + QuoteText(lakehouse_.project().root));
}

duck::Planner& Engines::planner() {
  if (planner_) return *planner_;
  auto planner = std::make_unique<duck::Planner>(instance());
  LookInProject(planner->session());
  if (kind_ == EngineKind::kTrino) {
    planner->session().Execute("CREATE TEMP MACRO cupel_native(text, twin) AS twin");
  }
  return *(planner_ = std::move(planner));
}

Engine& Engines::engine() {
  if (engine_) return *engine_;
  session_ = std::make_unique<duck::Session>(instance());
  LookInProject(*session_);
  if (first_ != this) {
    engine_ = duck::MakeEngineBeside(*session_, first_->engine());
  } else if (kind_ == EngineKind::kTrino) {
    const TrinoSettings& trino = lakehouse_.project().trino.value();
    engine_ = trino::MakeEngine(
        {trino.url, trino.user, trino.password, trino.token, trino.catalog, trino.ca_file},
        *session_, lakehouse_.warehouse());
  } else if (spool_) {
    engine_ = duck::MakeEngine(*session_, *spool_);
  } else {
    engine_ = duck::MakeEngine(*session_, lakehouse_.storage());
  }
  return *engine_;
}

int Engines::MostLanes() {
  constexpr int64_t kMost = 8;
  constexpr int64_t kBytesForLane = int64_t{2} << 30;
  if (kind_ != EngineKind::kDuckDb || method_ != Method::kFastest || spool_) return 1;
  const int64_t afforded = std::clamp<int64_t>(context().memory_bytes / kBytesForLane, 1, kMost);
  return std::min(context().threads, static_cast<int>(afforded));
}

Engines& Engines::InLane(size_t lane) {
  if (lane == 0) return *this;
  while (lanes_.size() < lane) lanes_.emplace_back(lakehouse_, kind_, method_).first_ = this;
  return *std::next(lanes_.begin(), static_cast<ptrdiff_t>(lane - 1));
}

void Engines::Discard(const std::string& location) {
  FileSink& sink = spool_ ? static_cast<FileSink&>(*spool_) : storage();
  sink.Remove(location);
}

Spool* Engines::StartSpool() {
  if (kind_ == EngineKind::kTrino || IsLocal(lakehouse_.project().warehouse)) return nullptr;
  // The temporary folder may be in memory.
  spool_ = std::make_unique<Spool>(lakehouse_.storage(), context().memory_bytes / 5);
  return spool_.get();
}

}  // namespace cupel
