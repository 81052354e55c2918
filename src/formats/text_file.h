#pragma once

#include <memory>
#include <vector>

#include "formats/records.h"
#include "formats/source_file.h"

namespace cupel::bronze {

// A file of records, typed from its first rows. Its memory depends on the number of threads, and
// not on its size.
std::unique_ptr<SourceFile> OpenTextFile(RecordFile file, std::vector<FolderColumn> folder_columns,
                                         const ReadContext& context);

}  // namespace cupel::bronze
