// What is wrong with each table: its own faults, and those of the tables that it is made from.
#include <fmt/format.h>

#include <algorithm>

#include "base/hash.h"
#include "base/json.h"
#include "catalog/alerts.h"
#include "server/pages/data.h"
#include "transform/side_tables.h"

namespace cupel::server::pages {
namespace {

struct Fault {
  std::string kind;  // An alert's, or "damaged", or "behind".
  std::string message;
  RunId run = 0;
  std::optional<TableName> cause;  // Of "behind".
};

// Whether rows that should have reached the table's readers have not.
bool HoldsUpReaders(const Fault& fault) {
  return fault.kind == "run_failed" || fault.kind == "set_aside" || fault.kind == "damaged" ||
         fault.kind == "stale" || fault.kind == "behind";
}

std::string Predicament(const Fault& fault) {
  if (fault.kind == "run_failed") return "failed";
  if (fault.kind == "set_aside") return "lacks a file that was set aside";
  if (fault.kind == "damaged") return "cannot be read whole";
  return "has had no new data for too long";
}

class Diagnosis {
 public:
  Diagnosis(Backend& backend, const Caller& caller)
      : backend_(backend), caller_(caller), alerts_(AlertStore(backend.catalog()).Open()) {
    std::ranges::stable_partition(alerts_, [](const Alert& a) { return a.kind == "run_failed"; });
    const std::vector<RunRecord> last = backend.catalog().Runs(1);
    const bool failing = !alerts_.empty() && alerts_.front().kind == "run_failed";
    if (failing && !last.empty() && last[0].status == RunStatus::kFailed) failed_ = last[0];
  }

  // The worst first.
  const std::vector<Fault>& Of(const TableName& table) {
    // The entry is made first, so that tables that read each other in a circle end the search.
    const auto [entry, fresh] = faults_.try_emplace(table);
    if (!fresh) return entry->second;
    std::vector<Fault> faults = Own(table);
    const bool failed = std::ranges::count(faults, "run_failed", &Fault::kind) > 0;
    if (std::optional<Fault> behind = failed ? std::nullopt : Behind(table)) {
      faults.insert(std::ranges::find_if_not(faults, HoldsUpReaders), *std::move(behind));
    }
    return entry->second = std::move(faults);
  }

 private:
  std::vector<Fault> Own(const TableName& table) {
    std::vector<Fault> faults;
    for (const TableName& part : PartsOf(table)) {
      const std::optional<Error> damage = backend_.files().Damage(backend_.lakehouse(), part);
      if (!damage) continue;
      const std::string hint = damage->hint().empty() ? "" : " (" + damage->hint() + ")";
      faults.push_back({"damaged", caller_.MayRead(part) ? fmt::format("{}: {}{}", part.ToString(),
                                                                       damage->what(), hint)
                                                         : ""});
    }
    for (const Alert& alert : alerts_) {
      if (alert.table != table.ToString()) continue;
      faults.push_back({alert.kind, MayReadAlert(caller_, alert) ? alert.message : "", alert.run});
    }
    return faults;
  }

  std::vector<TableName> PartsOf(const TableName& table) {
    const DerivedTable* derived = backend_.project().FindDerived(table);
    return derived != nullptr ? TablesOf(*derived) : std::vector{table};
  }

  std::optional<Fault> Behind(const TableName& table) {
    for (const TableName& read : backend_.Inputs(table)) {
      const DerivedTable* producer = ProducerOf(backend_.project(), read);
      const TableName input = producer != nullptr ? producer->name : read;
      const std::vector<Fault>& faults = Of(input);
      const auto fault = std::ranges::find_if(faults, HoldsUpReaders);
      if (fault == faults.end()) continue;
      if (fault->kind == "behind") return *fault;
      const bool named = caller_.MayRead(input);
      return Fault{"behind",
                   fmt::format("It is made from {}, which {}.",
                               named ? input.ToString() : "another table", Predicament(*fault)),
                   fault->run, named ? std::optional(input) : std::nullopt};
    }
    if (!failed_ || std::ranges::count(failed_->steps, table, &RunStep::table) == 0) return {};
    return Fault{"behind",
                 fmt::format("Run {} failed, so the changes that it had for this table or its "
                             "inputs are not published.",
                             failed_->id),
                 failed_->id};
  }

  Backend& backend_;
  const Caller& caller_;
  std::vector<Alert> alerts_;
  std::optional<RunRecord> failed_;  // The last run, while its failure lasts.
  std::map<TableName, std::vector<Fault>> faults_;
};

}  // namespace

Json HealthData(Backend& backend, const Caller& caller) {
  Diagnosis diagnosis(backend, caller);
  Json faults = Json::array();
  for (const TableName& table : backend.Tables(caller)) {
    if (IsSideTable(backend.project(), table)) continue;
    for (const Fault& fault : diagnosis.Of(table)) {
      faults.push_back({{"table", table.ToString()},
                        {"kind", fault.kind},
                        {"message", fault.message},
                        {"run", fault.run},
                        {"cause", fault.cause ? Json(fault.cause->ToString()) : Json()}});
    }
  }
  return {{"faults", std::move(faults)}};
}

Json PulseData(Backend& backend, const Caller& caller) {
  std::string state = fmt::format("{} {}", backend.read_at(), backend.catalog().LastRunId());
  for (const Alert& alert : AlertStore(backend.catalog()).Open()) state += alert.condition;
  for (const auto& [table, pointer] : backend.catalog().Pointers()) {
    if (caller.MayReadPart(table)) state += pointer;
  }
  Json pulse = {{"state", Sha256::Of(state)}, {"refused_edit", nullptr}};
  if (const std::optional<Error> error = backend.refused_edit()) {
    pulse["refused_edit"] = MayReadRuns(caller)
                                ? Json{{"message", error->what()}, {"hint", error->hint()}}
                                : Json{{"message", "Reading why needs SELECT on cupel.runs."}};
  }
  return pulse;
}

}  // namespace cupel::server::pages
