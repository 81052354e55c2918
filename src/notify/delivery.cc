#include "notify/delivery.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/hash.h"
#include "base/ids.h"
#include "base/json.h"
#include "base/text.h"
#include "notify/notify.h"

namespace cupel {
namespace {

using Target = AlertSettings::Target;

constexpr int64_t kEagerAttempts = 5;
constexpr Micros kLongestPause = 15 * kMinute;
constexpr Micros kKeptWithoutTarget = 30 * kDay;

std::string HashOf(const Target& target) {
  return Sha256::Of(target.webhook + Join(target.command, "\n")).substr(0, 32);
}

// A target is named "place:hash". It is found by its hash, or else by its place, so that what a
// mistyped address held up goes to the corrected one.
const Target* FindTarget(const std::vector<Target>& targets, const std::string& name) {
  const std::vector<std::string> parts = Split(name, ':');
  const auto same = std::ranges::find(targets, parts.back(), HashOf);
  if (same != targets.end()) return &*same;
  const int64_t place = ParseInteger(parts.front()).value_or(INT64_MAX);
  return place < std::ssize(targets) ? &targets[place] : nullptr;
}

void Send(const Target& target, const std::string& body, const std::string& folder) {
  if (!target.webhook.empty()) return PostJson(target.webhook, body);
  const Json alert = ParseJson(body, "an alert");
  std::vector<std::string> environment;
  for (const char* key : {"kind", "table", "message", "run", "link"}) {
    const Json& value = alert.at(key);
    const std::string text = value.is_string() ? value.get<std::string>()
                             : value.is_null() ? ""
                                               : DumpJson(value);
    environment.push_back(fmt::format("CUPEL_ALERT_{}={}", Upper(key), text.substr(0, 32'000)));
  }
  RunProgram(target.command, folder, environment, body + "\n");
}

}  // namespace

std::vector<Delivery> AddressAlert(const AlertSettings& settings, const std::string& kind,
                                   const std::string& body) {
  std::vector<Delivery> deliveries;
  for (size_t place = 0; place < settings.targets.size(); ++place) {
    const Target& target = settings.targets[place];
    if (!target.on.empty() && !HasName(target.on, kind)) continue;
    deliveries.push_back({.id = NewUuid(),
                          .target = fmt::format("{}:{}", place, HashOf(target)),
                          .body = body,
                          .due_at = Now()});
  }
  return deliveries;
}

void DeliverAlerts(Lakehouse& lakehouse, Retry retry) {
  AlertStore store(lakehouse.catalog());
  if (store.Undelivered().empty()) return;
  const auto lock = lakehouse.catalog().TryLock("alerts", Database::LockMode::kExclusive);
  if (!lock) return;
  std::set<const Target*> held_up;
  for (const Delivery& delivery : store.Undelivered()) {
    const Target* target = FindTarget(lakehouse.project().alerts.targets, delivery.target);
    const Micros wait = delivery.due_at - Now();
    if (target == nullptr && -wait > kKeptWithoutTarget) store.Forget(delivery.id);
    if (target == nullptr || held_up.contains(target)) continue;
    // A wait longer than any pause means that the clock was set back.
    const bool due = wait <= 0 || wait > kLongestPause ||
                     (retry == Retry::kEagerly && delivery.attempts < kEagerAttempts);
    if (!due) {
      held_up.insert(target);
      continue;
    }
    try {
      Send(*target, delivery.body, lakehouse.project().root);
    } catch (const Error& error) {
      lakehouse.context().log.Warn(fmt::format("an alert was not delivered: {}", error.what()),
                                   "it is stored, and will be sent again");
      const Micros pause = kSecond << std::min<int64_t>(delivery.attempts, 10);
      store.Postpone(delivery.id, Now() + std::min(pause, kLongestPause));
      held_up.insert(target);
      continue;
    }
    store.Forget(delivery.id);
  }
}

}  // namespace cupel
