// The catalog's database on a PostgreSQL server. It reconnects, gives up on a server that stalls,
// and finds out what became of a commit whose answer was lost. Its locks are advisory locks.
#pragma once

#include <memory>
#include <string>

#include "catalog/database.h"

namespace cupel {

std::unique_ptr<Database> OpenPostgres(const std::string& url, Context& context);

}  // namespace cupel
