// The one HTML document behind every page, and the files that web/ builds for it.
#pragma once

#include <string>
#include <string_view>

#include "base/json_fwd.h"

namespace cupel::server::pages {

// pages.js, pages.css or icon.svg. Throws kUnsupported in a build without the pages.
std::string_view PageFile(std::string_view name);

// What `serve` answers at /: it loads the two files, and its data, from /ui/.
std::string ServedDocument();
// The same with both files and `data` inside it. It loads nothing, and is not allowed to.
std::string OfflineDocument(const Json& data);

}  // namespace cupel::server::pages
