// A server's own runs leave the files that a rollback undid alone until the project changes, or a
// second later they would be back.
#pragma once

#include "catalog/catalog.h"
#include "project/project.h"

namespace cupel {

// For each run that publishes, within its transaction.
void SaveDefinitions(const Project& project, Catalog& catalog);
// Whether silver and gold are defined otherwise than in the last such run.
bool DefinitionsChanged(const Project& project, Catalog& catalog);

}  // namespace cupel
