#include "transform/incremental/rule_change.h"

namespace cupel {

std::optional<ChangeRules> DecideRuleChange(const Model& /*model*/, const Standing& /*standing*/,
                                            const std::map<TableName, ChangeSet>& /*changes*/) {
  return std::nullopt;
}

void Carry(const ChangeRules& /*change*/, StepWork& work) {
  work.RebuildInstead("its definition changed");
}

}  // namespace cupel
