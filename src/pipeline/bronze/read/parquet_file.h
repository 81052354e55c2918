#pragma once

#include <memory>
#include <string>
#include <vector>

#include "pipeline/bronze/read/source_file.h"

namespace cupel::bronze {

// `owner` is kept for as long as the file is, for a path that lasts only as long as that does.
std::unique_ptr<SourceFile> OpenParquetFile(const std::string& path,
                                            const std::vector<FolderColumn>& folder_columns,
                                            const ReadContext& context,
                                            std::shared_ptr<void> owner = nullptr);

}  // namespace cupel::bronze
