#pragma once

#include <memory>
#include <string>
#include <vector>

#include "formats/source_file.h"

namespace cupel::bronze {

// The sheet that the settings name, every sheet for "*", or else the first visible one with a table
// in it. Formulas give their last results. `owner` is kept for as long as the file is.
std::unique_ptr<SourceFile> OpenXlsxFile(const std::string& path,
                                         std::vector<FolderColumn> folder_columns,
                                         const ReadContext& context, std::shared_ptr<void> owner);

}  // namespace cupel::bronze
