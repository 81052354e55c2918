// Where the columns that are declared `personal` flow.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "run/draft_run.h"
#include "run/lineage.h"

namespace cupel {

// Each column that is personal, with the declared ones that it is computed from. Columns' names are
// in lower case. `personal: false` ends the flow.
std::map<ColumnName, std::set<ColumnName>> PersonalColumns(
    const Project& project, const std::map<TableName, TableLineage>& lineage);

// Gold's personal columns as a run leaves them, to be saved with it. Empty if they are as before.
std::string PersonalGoldText(Lakehouse& lakehouse, DraftRun& run);
void SavePersonalGold(const std::string& text, Catalog& catalog);
// One for each that was not among those saved.
std::vector<std::string> PersonalGoldWarnings(Lakehouse& lakehouse, DraftRun& run);

}  // namespace cupel
