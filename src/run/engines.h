// Starts the planner and the engine on first use, so that a run with nothing to do needs neither.
#pragma once

#include <list>
#include <map>
#include <memory>
#include <tuple>

#include "lakehouse/lakehouse.h"
#include "transform/incremental/net_rows.h"
#include "transform/model.h"

namespace cupel {

class Spool;

class Engines {
 public:
  explicit Engines(Lakehouse& lakehouse, EngineKind kind = EngineKind::kDuckDb,
                   Method method = Method::kFastest);
  ~Engines();

  Context& context() { return lakehouse_.context(); }
  Storage& storage() { return lakehouse_.storage(); }
  ModelOptions options() const { return {.engine = kind_, .method = method_}; }
  duck::Planner& planner();
  Engine& engine();

  // How many steps may compute at once.
  int MostLanes();
  // What the step in a lane uses; for lane 0, these very ones. They last as long as these do.
  Engines& InLane(size_t lane);

  // The rows by which steps have changed their tables, where the engine holds them. The key is the
  // table's content before and after.
  using StagedChanges = std::map<std::tuple<TableName, SnapshotId, SnapshotId>, NetRows>;
  StagedChanges& staged_changes() { return first_->staged_changes_; }

  // Has the embedded engine's files for a remote warehouse sent in the background. The caller must
  // then Wait for the spool before publishing. Null when there is no use for one.
  // REQUIRES: the engine has not started.
  Spool* StartSpool();
  // Removes a file that the engine wrote, and that no table is to have.
  void Discard(const std::string& location);

 private:
  duck::Instance& instance();
  void LookInProject(duck::Session& session) const;

  Lakehouse& lakehouse_;
  EngineKind kind_;
  Method method_;
  std::unique_ptr<Spool> spool_;
  std::unique_ptr<duck::Instance> plain_;  // For a proof: kernels cannot be taken out again.
  std::unique_ptr<duck::Planner> planner_;
  std::unique_ptr<duck::Session> session_;
  std::unique_ptr<Engine> engine_;
  StagedChanges staged_changes_;
  Engines* first_ = this;
  std::list<Engines> lanes_;  // From 1 on.
};

}  // namespace cupel
