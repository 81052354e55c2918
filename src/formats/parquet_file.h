#pragma once

#include <memory>
#include <string>
#include <vector>

#include "formats/source_file.h"

namespace cupel::bronze {

// `owner` is given when `path` is an unpacked copy, and is kept for as long as the file is.
std::unique_ptr<SourceFile> OpenParquetFile(const std::string& path,
                                            const std::vector<FolderColumn>& folder_columns,
                                            const ReadContext& context,
                                            std::shared_ptr<void> owner = nullptr);

}  // namespace cupel::bronze
