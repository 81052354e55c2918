// Files on web servers, to read only. A download that breaks off is taken up where it stopped, and
// throws if the file has changed meanwhile.
#pragma once

#include <memory>

#include "storage/storage.h"

namespace cupel {

// Stat gives the size 0 when the server does not say.
std::unique_ptr<Storage> MakeHttpStorage(Context& context);

}  // namespace cupel
