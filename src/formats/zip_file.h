#pragma once

#include <memory>
#include <string>
#include <vector>

#include "formats/bytes.h"
#include "formats/source_file.h"

namespace cupel::bronze {

// Whether a zip archive is only a way to store one document, such as a workbook.
bool IsDocument(const std::string& path);

// The members that the settings pick, or else those that are named as data. They are unpacked to a
// scratch folder, and share `budget` with whatever is packed inside them.
std::unique_ptr<SourceFile> OpenZipFile(const std::string& path, UnpackBudget budget,
                                        const std::vector<FolderColumn>& folder_columns,
                                        const ReadContext& context);

}  // namespace cupel::bronze
