#include "notify/alerts.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <functional>
#include <set>

#include "base/hash.h"
#include "base/json.h"
#include "base/text.h"
#include "catalog/alerts.h"
#include "catalog/ledger.h"
#include "catalog/outside/publisher.h"
#include "ingest/postgres/slot.h"
#include "notify/cost.h"
#include "notify/delivery.h"

namespace cupel {
namespace {

// Batches of events differ by chance, so with streams a good one does not end an alert at once.
constexpr Micros kQuietTime = kHour;
// Marks the condition of an alert that no target wanted. It is raised again once one does.
constexpr const char* kUntold = "untold:";

// Counts and positions in a message change from one try to the next, and its plurals with them,
// while its cause does not.
std::string CauseOf(std::string message) {
  std::erase_if(message, [](char c) { return (c >= '0' && c <= '9') || c == ',' || c == 's'; });
  return Sha256::Of(message).substr(0, 16);
}

std::string WithHint(const Error& error) {
  return error.hint().empty() ? error.what() : fmt::format("{} ({})", error.what(), error.hint());
}

// Slack gives these three a meaning, and a message may quote anybody's data.
std::string ForSlack(const std::string& text) {
  return ReplaceAll(ReplaceAll(ReplaceAll(text, "&", "&amp;"), "<", "&lt;"), ">", "&gt;");
}

class Review {
 public:
  Review(Lakehouse& lakehouse, const RunReport& report)
      : lakehouse_(lakehouse),
        settings_(lakehouse.project().alerts),
        report_(report),
        store_(lakehouse.catalog()),
        open_(store_.Open()) {}

  void Failure() {
    if (!report_.failure && report_.faults.empty()) return Close("run_failed", WasInRun());
    const std::string run =
        report_.record.id != 0 ? fmt::format("Run {}", report_.record.id) : "A run";
    const auto hold = [&](const std::string& table, const Error& error) {
      Hold(
          "run_failed", table, CauseOf(error.what()),
          fmt::format("{} {}: {}", run,
                      report_.failure ? "failed and published nothing" : "went on without " + table,
                      WithHint(error)));
    };
    if (report_.faults.empty()) return hold("", *report_.failure);
    std::set<std::string> blamed;
    for (const TableError& fault : report_.faults) {
      hold(fault.table().ToString(), fault);
      blamed.insert(fault.table().ToString());
    }
    // Of a table that the run did not reach, it cannot tell.
    Close("run_failed",
          [&](const Alert& alert) { return blamed.contains(alert.table) || HasStep(alert.table); });
  }

  void SetAside() {
    for (const TableError& error : report_.set_aside) {
      Hold("set_aside", error.table().ToString(), Sha256::Of(error.what()).substr(0, 16),
           WithHint(error));
    }
    Close("set_aside", WasInRun());
  }

  void Checks() {
    std::set<std::string> passed;
    for (const auto& [table, check, message] : report_.checks) {
      if (!message.empty()) Hold("check", table.ToString(), check, message);
      if (message.empty()) passed.insert(Condition("check", table.ToString(), check));
    }
    Close("check", [&](const Alert& alert) {
      const std::string condition =
          alert.condition.substr(alert.condition.starts_with(kUntold) ? strlen(kUntold) : 0);
      const Check* check = FindCheck(condition);
      if (check == nullptr) return true;
      const bool of_one_run = std::holds_alternative<Check::RowCountChange>(check->test) ||
                              std::holds_alternative<Check::MaxQuarantineRate>(check->test);
      return passed.contains(condition) && (!of_one_run || HasBeenQuiet(alert));
    });
  }

  void Unmapped() {
    for (const auto& [table, column] : report_.unmapped) {
      Hold("unmapped", table.ToString(), Lower(column),
           fmt::format(R"(The column "{}" has arrived, and {} neither selects nor ignores it.)",
                       column, table.ToString()));
    }
    Close("unmapped", [&](const Alert& alert) { return HasStep(alert.table); });
  }

  void Warnings() {
    for (const auto& [table, subject, message] : report_.warnings)
      Hold("warning", table.ToString(), subject, message);
    // A stream's table has a step every second, so its warning would be gone before it was seen.
    Close("warning",
          [&](const Alert& alert) { return HasStep(alert.table) && HasBeenQuiet(alert); });
  }

  void Quarantine() {
    if (!settings_.quarantine_rate && !settings_.quarantine_rows) return Close("quarantine");
    for (const RunStep& step : report_.record.steps) {
      if (step.ledger && step.total)
        Quarantine(step.table.ToString(), LedgerForLimits(step), *step.total);
    }
  }

  void Stale() {
    if (settings_.stale_after) {
      const std::map<TableName, RunStep> steps = lakehouse_.catalog().StepsAsOf();
      for (const BronzeTable& table : lakehouse_.project().bronze) {
        const auto step = steps.find(table.name);
        const Micros since = step != steps.end() ? step->second.ended_at : FirstSeen(table.name);
        if (now_ - since <= *settings_.stale_after) continue;
        Hold("stale", table.name.ToString(), "",
             fmt::format("{} has had no new data for {}, since {} UTC.", table.name.ToString(),
                         FormatDuration(now_ - since), FormatTimestamp(since).substr(0, 19)));
      }
    }
    Close("stale");
  }

  void Publishing() {
    for (const PublishTrouble& trouble : lakehouse_.warehouse().publisher().Troubles()) {
      const std::string table = trouble.outage ? "" : trouble.table.ToString();
      Hold("publish", table, trouble.target,
           fmt::format("{} is behind{}{}: {}", trouble.target, table.empty() ? "" : " on ", table,
                       WithHint(Error(ErrorKind::kIo, trouble.problem, trouble.remedy))));
    }
    Close("publish");
  }

  void SlotLag() {
    for (const postgres::SlotNote& slot : postgres::SlotNotes(lakehouse_)) {
      if (slot.lag_bytes <= settings_.slot_lag) continue;
      Hold("slot_lag", "", slot.name,
           fmt::format("The replication slot {} holds back {} of the log of {}, over the limit of "
                       "{}. A run that takes "
                       "all its tables frees it, and so does `cupel slot drop`.",
                       slot.name, FormatSize(slot.lag_bytes), slot.database,
                       FormatSize(settings_.slot_lag)));
    }
    Close("slot_lag");
  }

  void Budget() {
    const std::optional<CostSettings>& rates = lakehouse_.project().cost;
    if (rates && rates->budget) {
      const MonthCost month = CostOfMonth(lakehouse_, now_);
      if (month.cost > *rates->budget) {
        Hold("budget", "", month.month,
             fmt::format("The runs of {} have cost an estimated {}, over the budget of {}.",
                         month.month, FormatMoney(month.cost, *rates),
                         FormatMoney(*rates->budget, *rates)));
      }
    }
    Close("budget");
  }

 private:
  bool HasStep(const std::string& table) const {
    return std::ranges::any_of(report_.record.steps,
                               [&](const RunStep& step) { return step.table.ToString() == table; });
  }

  std::function<bool(const Alert&)> WasInRun() const {
    return [this](const Alert& alert) {
      return std::ranges::count(report_.left_out, alert.table, &TableName::ToString) == 0;
    };
  }

  bool HasBeenQuiet(const Alert& alert) const {
    return std::ranges::none_of(lakehouse_.project().bronze, &BronzeTable::OfEvents) ||
           now_ - alert.seen_at > kQuietTime;
  }

  // Null when the project no longer has it.
  const Check* FindCheck(const std::string& condition) const {
    const auto among = [&](const auto& tables) -> const Check* {
      for (const auto& table : tables) {
        for (const Check& check : table.checks) {
          if (Condition("check", table.name.ToString(), check.name) == condition) return &check;
        }
      }
      return nullptr;
    };
    const Check* check = among(lakehouse_.project().bronze);
    return check != nullptr ? check : among(lakehouse_.project().derived);
  }

  // Rows are counted from the end of the table's last alert, so that a trickle is noticed too.
  void Quarantine(const std::string& table, const Ledger& run, const Ledger& total) {
    const std::string setting = "alerts.quarantined." + table;
    const int64_t told =
        std::min(ParseInteger(lakehouse_.catalog().Setting(setting).value_or("")).value_or(0),
                 total.quarantined - run.quarantined);
    const Alert* open = Find(Condition("quarantine", table, ""));
    const int64_t rows = open != nullptr ? run.quarantined : total.quarantined - told;
    const double rate = QuarantineRate(run);
    if (rate > settings_.quarantine_rate.value_or(1)) {
      Hold("quarantine", table, "",
           fmt::format("{} quarantined {} of {} ({:.3g}%), over the limit of {:.3g}%.", table,
                       FormatCount(run.quarantined), Counted(run.rows_in - run.superseded, "row"),
                       100 * rate, 100 * settings_.quarantine_rate.value_or(1)));
    } else if (rows > settings_.quarantine_rows.value_or(INT64_MAX)) {
      Hold("quarantine", table, "",
           fmt::format("{} has quarantined {}, over the limit of {}.", table, Counted(rows, "row"),
                       FormatCount(settings_.quarantine_rows.value_or(0))));
    } else if (open != nullptr && HasBeenQuiet(*open)) {
      lakehouse_.catalog().SetSetting(setting, std::to_string(total.quarantined));
      store_.Resolve(open->condition);
    }
  }

  Micros FirstSeen(const TableName& table) {
    const std::string setting = "alerts.first-seen." + table.ToString();
    if (const auto seen = ParseInteger(lakehouse_.catalog().Setting(setting).value_or(""))) {
      return *seen;
    }
    lakehouse_.catalog().SetSetting(setting, std::to_string(now_));
    return now_;
  }

  static std::string Condition(const std::string& kind, const std::string& table,
                               const std::string& detail) {
    return Join({kind, table, detail}, ":");
  }

  const Alert* Find(const std::string& condition) const {
    const auto found = std::ranges::find_if(open_, [&](const Alert& alert) {
      return alert.condition == condition || alert.condition == kUntold + condition;
    });
    return found == open_.end() ? nullptr : &*found;
  }

  // Says that a condition holds.
  void Hold(const std::string& kind, const std::string& table, const std::string& detail,
            const std::string& message) {
    Alert alert{.condition = Condition(kind, table, detail),
                .kind = kind,
                .table = table,
                .message = message,
                .run = (report_.recorded || kind == "run_failed") && kind != "stale"
                           ? report_.record.id
                           : 0,
                .opened_at = now_,
                .seen_at = now_};
    const std::vector<Delivery> deliveries = AddressAlert(settings_, kind, Body(alert));
    const Alert* open = Find(alert.condition);
    if (open != nullptr && (open->condition == alert.condition || deliveries.empty())) {
      holding_.insert(open->condition);
      if (now_ - open->seen_at > kMinute) store_.Touch(open->condition, now_);
      return;
    }
    if (open != nullptr) store_.Resolve(open->condition);
    if (deliveries.empty()) alert.condition.insert(0, kUntold);
    store_.Raise(alert, deliveries);
  }

  // Ends the alerts of a kind that were not said to hold, as far as this run can tell.
  void Close(const std::string& kind, const std::function<bool(const Alert&)>& can_tell = {}) {
    for (const Alert& alert : open_) {
      if (alert.kind != kind || holding_.contains(alert.condition)) continue;
      if (!can_tell || can_tell(alert)) store_.Resolve(alert.condition);
    }
  }

  std::string Body(const Alert& alert) {
    std::string link = settings_.base_url;
    if (link.empty()) {
      link = lakehouse_.catalog().Setting(kServerUrlSetting).value_or("http://127.0.0.1:8181");
    }
    if (!link.ends_with('/')) link += '/';
    if (alert.run != 0) link += fmt::format("#/runs/{}", alert.run);
    const std::string& project = lakehouse_.project().name;
    return DumpJson({{"text", ForSlack(fmt::format("[{}] {}\n{}", project, alert.message, link))},
                     {"project", project},
                     {"kind", alert.kind},
                     {"table", alert.table.empty() ? Json() : Json(alert.table)},
                     {"message", alert.message},
                     {"run", alert.run == 0 ? Json() : Json(alert.run)},
                     {"link", link},
                     {"time", FormatIso(now_)}});
  }

  Lakehouse& lakehouse_;
  const AlertSettings& settings_;
  const RunReport& report_;
  AlertStore store_;
  std::vector<Alert> open_;
  std::set<std::string> holding_;
  Micros now_ = Now();
};

}  // namespace

void ReviewAlerts(Lakehouse& lakehouse, const RunReport& report) {
  Review review(lakehouse, report);
  review.Failure();
  review.Stale();
  review.Budget();
  review.Publishing();
  review.SlotLag();
  if (report.failure) return;  // It says nothing sure about the data.
  review.SetAside();
  review.Unmapped();
  review.Warnings();
  review.Checks();
  review.Quarantine();
}

}  // namespace cupel
