#pragma once

#include "table/iceberg/metadata.h"

namespace cupel::iceberg {

// Dates what a clock far ahead has written just before `now`, in the same order, so that the next
// commit can have its true time. The log must stay sorted: Iceberg's Java library insists on it.
void PullBackFutureTimes(TableMetadata& metadata, Micros now);

}  // namespace cupel::iceberg
