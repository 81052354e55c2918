// Getting alerts to their targets: at least once, and to each in order.
#pragma once

#include <string>
#include <vector>

#include "catalog/alerts.h"
#include "lakehouse/lakehouse.h"

namespace cupel {

// A delivery of `body` for each target that wants alerts of this kind.
std::vector<Delivery> AddressAlert(const AlertSettings& settings, const std::string& kind,
                                   const std::string& body);

enum class Retry {
  kWhenDue,  // For a caller that comes by all the time.
  kEagerly,  // For one that may not come again today: only a long failure makes it wait.
};

// Sends what is undelivered, unless another process is doing so. A target that fails is a warning,
// and is tried again after a pause that doubles up to a quarter of an hour.
void DeliverAlerts(Lakehouse& lakehouse, Retry retry);

}  // namespace cupel
