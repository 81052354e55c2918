#pragma once

#include <memory>
#include <string>

#include "formats/records.h"
#include "project/project.h"

namespace cupel::bronze {

// The sheet that the settings name, or else the first visible one with a table in it. Formulas give
// their last results. `owner` is kept for as long as the file is.
RecordFile OpenXlsx(const std::string& path, const ReadSettings& settings,
                    std::shared_ptr<void> owner);

}  // namespace cupel::bronze
