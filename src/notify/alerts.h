// Alerts: a condition is announced once when it begins, and again only after it has ended.
#pragma once

#include "run/run.h"

namespace cupel {

// The catalog's setting for where `cupel serve` last listened. Links go there without `base_url`.
inline constexpr const char* kServerUrlSetting = "serve.url";

// Opens the alerts that the run or the clock gives cause for, each with a delivery to every target
// that wants it, and closes those whose cause is gone. It sends nothing.
void ReviewAlerts(Lakehouse& lakehouse, const RunReport& report);

}  // namespace cupel
