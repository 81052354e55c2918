#include "transform/incremental/ruled_rows.h"

namespace cupel {

std::string WhyRowsStay(const Model& model) {
  const RowQuery& rules = model.rules.value();
  const bool varies = rules.volatile_rows || !rules.volatile_columns.empty();
  return varies ? "its rules depend on the clock or on chance" : "";
}

std::string WhyLookupsUnfollowed(const Model& model, const std::vector<TableName>& changed) {
  for (const TableName& input : changed) {
    if (!model.row_inputs.contains(input)) continue;
    return input == model.definition->from ? "it also looks up its own input, " + input.ToString()
                                           : "the lookup " + input.ToString() + " changed";
  }
  return {};
}

std::optional<Delta> DeltaOfTable(StepWork& work) {
  work.RebuildInstead("rows of " + work.model().definition->from->ToString() + " were rewritten");
  return std::nullopt;
}

void ReplaceRuledRows(StepWork& work, const Delta& /*delta*/) {
  work.RebuildInstead("rows that its rules had judged have gone");
}

}  // namespace cupel
