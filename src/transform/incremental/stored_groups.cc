#include "transform/incremental/stored_groups.h"

namespace cupel {

std::optional<UpdateGroups> DecideGroups(const Model& /*model*/, const Standing& /*standing*/,
                                         const std::map<TableName, ChangeSet>& /*changes*/) {
  return std::nullopt;
}

void Carry(const UpdateGroups& /*update*/, StepWork& work) {
  work.RebuildInstead("it keeps no groups");
}

Query RowsKeepingGroups(StepWork& work, const Relations& inputs) {
  return {work.model().query.sql, inputs};
}

}  // namespace cupel
