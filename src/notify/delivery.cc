#include "notify/delivery.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <optional>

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

std::optional<Error> TrySend(const Target& target, const Delivery& delivery, Lakehouse& lakehouse) {
  try {
    Send(target, delivery.body, lakehouse.project().root);
    return std::nullopt;
  } catch (const Error& error) {
    return error;
  }
}

bool IsDue(const Delivery& delivery, Retry retry) {
  const Micros wait = delivery.due_at - Now();
  // A wait longer than any pause means that the clock was set back.
  return wait <= 0 || wait > kLongestPause ||
         (retry == Retry::kEagerly && delivery.attempts < kEagerAttempts);
}

// In order, but past those that the target keeps refusing. If it then takes a later one and still
// refuses these, the fault lies with them, and they are given up.
void DeliverTo(const Target& target, const std::vector<Delivery>& queue, Retry retry,
               AlertStore& store, Lakehouse& lakehouse) {
  Log& log = lakehouse.context().log;
  if (!IsDue(queue.front(), retry)) return;
  std::vector<const Delivery*> refused;
  bool took_later = false;
  for (const Delivery& delivery : queue) {
    const std::optional<Error> error = TrySend(target, delivery, lakehouse);
    if (!error) {
      store.Forget(delivery.id);
      took_later = !refused.empty();
      continue;
    }
    log.Warn(fmt::format("an alert was not delivered: {}", error->what()),
             "it is stored, and will be sent again");
    const Micros pause = kSecond << std::min<int64_t>(delivery.attempts, 10);
    store.Postpone(delivery.id, Now() + std::min(pause, kLongestPause));
    if (error->kind() != ErrorKind::kDenied || queue.front().attempts + 1 < kEagerAttempts) break;
    if (!took_later) refused.push_back(&delivery);
  }
  if (!took_later) return;
  for (const Delivery* delivery : refused) {
    if (delivery->attempts + 1 < kEagerAttempts) continue;
    const std::optional<Error> error = TrySend(target, *delivery, lakehouse);
    if (error && error->kind() != ErrorKind::kDenied) return;
    if (error) {
      log.Warn(fmt::format("an alert was given up, as its target takes others: {}", error->what()),
               "it said: " + delivery->body);
    }
    store.Forget(delivery->id);
  }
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
  std::map<const Target*, std::vector<Delivery>> queues;
  for (Delivery& delivery : store.Undelivered()) {
    if (const Target* target = FindTarget(lakehouse.project().alerts.targets, delivery.target)) {
      queues[target].push_back(std::move(delivery));
    } else if (Now() - delivery.due_at > kKeptWithoutTarget) {
      store.Forget(delivery.id);
    }
  }
  for (const auto& [target, queue] : queues) DeliverTo(*target, queue, retry, store, lakehouse);
}

}  // namespace cupel
