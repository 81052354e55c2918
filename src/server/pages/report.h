// The web pages as one file. It holds the answers that the server's own routes give, so it shows
// what a caller would see there, and no more.
#pragma once

#include <optional>
#include <string>

#include "lakehouse/lakehouse.h"
#include "project/restriction.h"

namespace cupel::server::pages {

// As `role` sees the warehouse; everything without one. Throws kUsage for a role that lacks
// USE CATALOG.
std::string RenderReport(Lakehouse& lakehouse, const std::optional<std::string>& role,
                         const Attributes& attributes);

}  // namespace cupel::server::pages
