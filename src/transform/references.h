// What a model's definition reads. Both throw kProject for SQL that does not parse.
#pragma once

#include "project/project.h"
#include "sql/references.h"

namespace cupel {

sql::References ReferencesOf(const DerivedTable& table, sql::Frontend& frontend);
// Only what its lookups, select list, rules and key read: each row's fate may depend on all of it.
sql::References RowReferencesOf(const DerivedTable& table, sql::Frontend& frontend);

}  // namespace cupel
