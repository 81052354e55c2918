// Files on web servers, to read only. A download that breaks off is taken up where it stopped if
// the server can vouch that the file is the same, and throws otherwise.
#pragma once

#include <memory>

#include "storage/storage.h"

namespace cupel {

// Stat gives the size 0 when the server does not say.
std::unique_ptr<Storage> MakeHttpStorage(Context& context);

}  // namespace cupel
