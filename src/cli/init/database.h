// A project's files, from a PostgreSQL database's schema.
#pragma once

#include <string>

#include "base/context.h"
#include "base/json_fwd.h"
#include "cli/init/project_text.h"

namespace cupel::cli {

// One bronze and one silver table for each table that the user may read. `tables` gains a summary
// of each. No file holds the password.
ProjectFiles DatabaseFiles(const std::string& url, Context& context, Json& tables);

}  // namespace cupel::cli
