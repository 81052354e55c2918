// The loads that are older than their table's `retain`.
#pragma once

#include <string>
#include <vector>

#include "catalog/records.h"
#include "lakehouse/lakehouse.h"

namespace cupel {

// Ascending. None while a rollback's rows wait to be taken up again.
std::vector<Load> OldLoads(const BronzeTable& table, Lakehouse& lakehouse);

// As in "3 loads of bronze.orders (40 rows) older than 400 days".
std::string DescribeOldLoads(const BronzeTable& table, const std::vector<Load>& loads);

}  // namespace cupel
