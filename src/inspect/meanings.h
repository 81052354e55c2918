// What a table's columns stand for, followed through the models that they come from.
#pragma once

#include <map>
#include <string>

#include "lakehouse/lakehouse.h"
#include "sql/meaning.h"

namespace cupel {

// By column, in lower case. One that is left out is a stored value, as is each of a table that no
// model builds. Where a model's plan cannot be had, each of its columns may be any figure.
using Meanings = std::map<std::string, bound::Meaning>;

Meanings ReadMeanings(Lakehouse& lakehouse, const TableName& table);

}  // namespace cupel
