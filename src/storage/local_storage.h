// Storage on a POSIX file system. New files start on their way to disk as they are written, and
// one Sync waits for all of them together, so that a run pays for about one journal commit.
#pragma once

#include <memory>

#include "storage/storage.h"

namespace cupel {

// Its locations are absolute paths.
std::unique_ptr<Storage> MakeLocalStorage();

}  // namespace cupel
