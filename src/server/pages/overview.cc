// The overview reads the catalog and tables' metadata, and never their rows.
#include <algorithm>

#include "base/json.h"
#include "base/version.h"
#include "catalog/alerts.h"
#include "catalog/environments.h"
#include "catalog/load_search.h"
#include "notify/cost.h"
#include "server/pages/data.h"

namespace cupel::server::pages {
namespace {

constexpr int64_t kRecentRuns = 24;
constexpr size_t kNamedSources = 5;

struct Arrivals {
  int64_t rows = 0;
  std::vector<std::pair<std::string, int64_t>> sources;  // By first arrival, with their rows.
};

std::map<TableName, Arrivals> ArrivalsByTable(Catalog& catalog) {
  std::map<TableName, Arrivals> tables;
  for (SourceRows& each : RowsBySource(catalog)) {
    tables[each.table].sources.emplace_back(std::move(each.source), each.rows);
    tables[each.table].rows += each.rows;
  }
  return tables;
}

void AddArrivals(const Arrivals& arrivals, Json& table) {
  table["rows"] = arrivals.rows;
  table["source_count"] = arrivals.sources.size();
  // The earlier ones share a line, which a single one may as well have to itself.
  const size_t all = arrivals.sources.size();
  const size_t named = all > kNamedSources + 1 ? kNamedSources : all;
  for (size_t i = all - named; i < all; ++i) {
    const auto& [name, rows] = arrivals.sources[i];
    table["sources"].push_back({{"name", name}, {"rows", rows}});
  }
}

Json DescribeTable(Backend& backend, const Caller& caller, const TableName& name) {
  const BronzeTable* bronze = backend.project().FindBronze(name);
  const DerivedTable* derived = backend.project().FindDerived(name);
  Json table = {{"name", name.ToString()},
                {"managed", bronze != nullptr || derived != nullptr},
                {"about", bronze != nullptr ? bronze->description : ""},
                {"rows", nullptr},
                {"updated_at", nullptr},
                {"ledger", nullptr},
                {"reads", Json::array()},
                {"from", nullptr},
                {"sources", Json::array()},
                {"source_count", 0},
                {"other_rules", Json::array()}};
  if (derived == nullptr) return table;
  table["about"] = derived->question.empty() ? derived->description : derived->question;
  if (derived->from && caller.MayRead(*derived->from)) table["from"] = derived->from->ToString();
  for (const TableName& input : backend.Inputs(name)) {
    if (caller.MayRead(input)) table["reads"].push_back(input.ToString());
  }
  for (const Rule& rule : derived->rules) {
    if (rule.then != Rule::Outcome::kQuarantine) table["other_rules"].push_back(rule.name);
  }
  return table;
}

// For a table with no ledger. One that cannot be opened keeps its line, and its health says why.
void AddSnapshot(Backend& backend, const TableName& name, Json& table) {
  try {
    const TablePtr stored = backend.lakehouse().warehouse().Find(name);
    const Snapshot* snapshot = stored ? stored->current_snapshot() : nullptr;
    if (snapshot == nullptr) return;
    if (table["updated_at"].is_null()) table["updated_at"] = FormatIso(snapshot->time);
    const int64_t stored_rows = SummaryCount(*snapshot, "total-records");
    table["rows"] = stored_rows - SummaryCount(*snapshot, "total-position-deletes");
  } catch (const Error& error) {
    backend.lakehouse().context().log.Debug(error.what());
  }
}

Json TablesJson(Backend& backend, const Caller& caller) {
  const std::map<TableName, RunStep> steps = backend.catalog().StepsAsOf();
  const std::map<TableName, Arrivals> arrivals = ArrivalsByTable(backend.catalog());
  Json tables = Json::array();
  for (const TableName& name : backend.Tables(caller)) {
    if (IsSideTable(backend.project(), name)) continue;
    Json table = DescribeTable(backend, caller, name);
    if (!caller.MayRead(name)) {  // Its counts and sources are of all its rows.
      tables.push_back(std::move(table));
      continue;
    }
    if (const auto step = steps.find(name); step != steps.end()) {
      table["updated_at"] = FormatIso(step->second.ended_at);
      if (const std::optional<Ledger>& total = step->second.total) {
        table["rows"] = total->kept;
        table["ledger"] = LedgerJson(*total);
      }
    }
    if (const auto found = arrivals.find(name); found != arrivals.end()) {
      AddArrivals(found->second, table);
    }
    if (table["rows"].is_null()) AddSnapshot(backend, name, table);
    tables.push_back(std::move(table));
  }
  return tables;
}

Json AlertsJson(Backend& backend, const Caller& caller) {
  Json alerts = Json::array();
  for (const Alert& alert : AlertStore(backend.catalog()).Open()) {
    if (!MayReadAlert(caller, alert)) continue;
    alerts.push_back({{"kind", alert.kind},
                      {"table", alert.table},
                      {"message", alert.message},
                      {"run", alert.run},
                      {"opened_at", FormatIso(alert.opened_at)}});
  }
  return alerts;
}

// Whether what went wrong in the last run is over. A run that then has nothing to do is not
// recorded, so it is the alerts that tell.
bool IsResolved(Backend& backend, const Json& runs) {
  if (runs.empty() || runs[0]["status"] == WordFor(RunStatus::kOk)) return false;
  return std::ranges::none_of(AlertStore(backend.catalog()).Open(), [](const Alert& alert) {
    return alert.kind == "run_failed" || alert.kind == "set_aside";
  });
}

// Whether silver's ledgers add up to one account of landed rows: no table judges a row that another
// has judged.
bool JudgesRowsOnce(const Project& project) {
  std::set<TableName> taken;
  return std::ranges::all_of(project.derived, [&](const DerivedTable& table) {
    if (table.name.layer() != Layer::kSilver) return true;
    return table.from && project.FindBronze(*table.from) != nullptr &&
           taken.insert(*table.from).second;
  });
}

}  // namespace

Json SessionData(Backend& backend, const Caller& caller) {
  Json tables = Json::array();
  for (const TableName& table : backend.Tables(caller)) tables.push_back(table.ToString());
  Json environments = Json::array();
  for (const Environment& each : Environments(backend.catalog())) environments.push_back(each.name);
  return {{"project", backend.project().name},
          {"environment", backend.project().environment},
          {"environments", std::move(environments)},
          {"description", backend.project().description},
          {"version", Version()},
          {"user", caller.identity().name},
          {"role", caller.identity().role},
          {"state", PulseData(backend, caller)["state"]},
          {"reads_runs", MayReadRuns(caller)},
          {"tables", std::move(tables)}};
}

Json OverviewData(Backend& backend, const Caller& caller) {
  const Json runs = RunsData(backend, caller, {}, kRecentRuns)["runs"];
  return {{"tables", TablesJson(backend, caller)},
          {"alerts", AlertsJson(backend, caller)},
          {"runs", runs},
          {"resolved", IsResolved(backend, runs)},
          {"judges_rows_once", JudgesRowsOnce(backend.project())}};
}

Json CostData(Backend& backend, Caller& caller) {
  if (!MayReadRuns(caller)) caller.RequireRead({.schema = "cupel", .name = "runs"});
  const MonthCost month = CostOfMonth(backend.lakehouse(), Now());
  const std::optional<CostSettings>& rates = backend.project().cost;
  return {{"month", month.month},
          {"runs", month.usage.runs},
          {"wall_time", month.usage.wall_time},
          {"cost", month.cost},
          {"currency", rates ? Json(rates->currency) : Json()},
          {"budget", rates && rates->budget ? Json(*rates->budget) : Json()}};
}

}  // namespace cupel::server::pages
