// Alerts as the catalog keeps them. An alert is open while its condition lasts, and a condition
// has one open alert at most, which is why it is sent once. Each target's copy waits here until it
// has been delivered. Safe across threads and processes.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/time.h"
#include "catalog/catalog.h"

namespace cupel {

struct Alert {
  std::string condition;  // Names what is wrong, the same way each time that it is seen.
  std::string kind;       // run_failed, set_aside, quarantine, unmapped, stale or budget.
  std::string table;      // silver.trips; empty when it concerns no one table.
  std::string message;
  RunId run = 0;  // 0 when no run raised it.
  Micros opened_at = 0;
  Micros seen_at = 0;
};

// One alert on its way to one target.
struct Delivery {
  std::string id;
  std::string target;  // A hash: a webhook's URL is a secret.
  std::string body;
  int64_t attempts = 0;
  Micros due_at = 0;
};

class AlertStore {
 public:
  explicit AlertStore(Catalog& catalog);

  std::vector<Alert> Open();  // Newest first.
  // Opens the alert with its deliveries. False, and nothing changes, when it is open already.
  bool Raise(const Alert& alert, const std::vector<Delivery>& deliveries);
  void Touch(const std::string& condition, Micros seen_at);
  void Resolve(const std::string& condition);

  std::vector<Delivery> Undelivered();  // Oldest first.
  void Postpone(const std::string& id, Micros due_at);
  void Forget(const std::string& id);

 private:
  Catalog& catalog_;
};

}  // namespace cupel
