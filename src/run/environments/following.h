// How an environment keeps up with the tables that it does not derive. It loads no file and takes
// no event for a bronze table that production has: it takes production's version, with its loads.
#pragma once

#include <optional>
#include <vector>

#include "run/environments/reuse.h"
#include "run/run.h"

namespace cupel {

// An environment's own loads are numbered from here, so that they never meet production's.
inline constexpr LoadId kFirstOwnLoad = 1'000'000'000'001;

class Following {
 public:
  Following(Lakehouse& lakehouse, DraftTables& tables, Reuse& reuse, RunReport& report)
      : lakehouse_(lakehouse), tables_(tables), reuse_(reuse), report_(report) {}

  // Those that were made by hand, unless the environment has changed them itself.
  void FollowPlainTables();
  // False if the environment must load the table itself, as production lacks it or reads its files
  // otherwise. `forgotten` gains the loads that are no longer in it.
  bool Follow(const BronzeTable& table, std::vector<Load>& forgotten);
  // After the models' steps: adds steps for those that must rebuild and were left out, and lets go
  // of old snapshots, which no upkeep of production would.
  void Finish();

 private:
  int64_t TakeLoads(const TableName& name, const std::vector<Load>& theirs,
                    std::vector<Load>& forgotten);
  void Unsettle(const TableName& bronze);

  Lakehouse& lakehouse_;
  DraftTables& tables_;
  Reuse& reuse_;
  RunReport& report_;
  std::set<TableName> unsettled_;
};

// Whether a bronze table's files would be read otherwise than its last step read them.
bool ReadsOtherwise(const BronzeTable& table, const RunStep& last);

}  // namespace cupel
