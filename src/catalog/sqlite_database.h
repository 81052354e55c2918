// The catalog's database as one SQLite file. Its locks are flocks on the files of a folder beside
// it.
#pragma once

#include <memory>
#include <string>

#include "catalog/database.h"

namespace cupel {

std::unique_ptr<Database> OpenSqlite(const std::string& path, Context& context);

}  // namespace cupel
