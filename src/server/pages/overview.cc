// The overview reads the catalog alone, and opens no table that the pipeline builds: its cost
// follows the number of tables, whatever their size and history.
#include <algorithm>

#include "base/json.h"
#include "base/version.h"
#include "catalog/alerts.h"
#include "pipeline/cost/cost.h"
#include "server/pages/data.h"

namespace cupel::server {
namespace {

constexpr int64_t kRecentRuns = 24;
constexpr size_t kNamedSources = 5;

struct Arrivals {
  int64_t rows = 0;
  std::vector<std::pair<std::string, int64_t>> sources;  // By first arrival, with their rows.
};

std::map<TableName, Arrivals> ArrivalsByTable(Catalog& catalog) {
  std::map<TableName, Arrivals> tables;
  std::map<std::pair<TableName, std::string>, size_t> places;
  for (const Load& load : catalog.Loads({})) {
    if (load.undone) continue;
    Arrivals& arrivals = tables[load.table];
    const auto [place, fresh] = places.try_emplace({load.table, load.source}, arrivals.sources.size());
    if (fresh) arrivals.sources.emplace_back(load.source, 0);
    arrivals.sources[place->second].second += load.rows;
    arrivals.rows += load.rows;
  }
  return tables;
}

void AddArrivals(const Arrivals& arrivals, Json& table) {
  table["rows"] = arrivals.rows;
  table["source_count"] = arrivals.sources.size();
  const size_t named = std::min(arrivals.sources.size(), kNamedSources);
  for (size_t i = arrivals.sources.size() - named; i < arrivals.sources.size(); ++i) {
    const auto& [name, rows] = arrivals.sources[i];
    table["sources"].push_back({{"name", name}, {"rows", rows}});
  }
}

Json DescribeTable(Site& site, const Caller& caller, const TableName& name) {
  const BronzeTable* bronze = site.project().FindBronze(name);
  const DerivedTable* derived = site.project().FindDerived(name);
  Json table = {{"name", name.ToString()},
                {"managed", bronze != nullptr || derived != nullptr},
                {"about", bronze != nullptr ? bronze->description : ""},
                {"rows", nullptr},
                {"updated_at", nullptr},
                {"ledger", nullptr},
                {"reads", Json::array()},
                {"sources", Json::array()},
                {"source_count", 0},
                {"other_rules", Json::array()}};
  if (derived == nullptr) return table;
  table["about"] = derived->question.empty() ? derived->description : derived->question;
  for (const TableName& input : site.Inputs(name)) {
    if (caller.MayRead(input)) table["reads"].push_back(input.ToString());
  }
  for (const Rule& rule : derived->rules) {
    if (rule.then != Rule::Outcome::kQuarantine) table["other_rules"].push_back(rule.name);
  }
  return table;
}

bool IsQuarantine(const Project& project, const TableName& name) {
  return std::ranges::any_of(project.derived, [&](const DerivedTable& table) {
    return QuarantineOf(table.name) == name;
  });
}

Json TablesJson(Site& site, const Caller& caller) {
  const std::map<TableName, RunStep> steps = site.catalog().StepsAsOf();
  const std::map<TableName, Arrivals> arrivals = ArrivalsByTable(site.catalog());
  Json tables = Json::array();
  for (const TableName& name : site.Tables(caller)) {
    if (name.name.ends_with("_quarantine") && IsQuarantine(site.project(), name)) continue;
    Json table = DescribeTable(site, caller, name);
    if (const auto step = steps.find(name); step != steps.end()) {
      table["updated_at"] = FormatIso(step->second.ended_at);
      if (const std::optional<Ledger>& total = step->second.total) {
        table["rows"] = total->kept;
        if (name.schema != "bronze") table["ledger"] = LedgerJson(*total);
      }
    }
    if (const auto found = arrivals.find(name); found != arrivals.end()) {
      AddArrivals(found->second, table);
    }
    tables.push_back(std::move(table));
  }
  return tables;
}

bool MaySee(const Caller& caller, const Alert& alert) {
  const size_t dot = alert.table.find('.');
  if (dot == std::string::npos) return MayReadRuns(caller);
  const TableName table{.schema = alert.table.substr(0, dot), .name = alert.table.substr(dot + 1)};
  // These two quote what the table reads.
  const bool quotes_others = alert.kind == "run_failed" || alert.kind == "unmapped";
  return caller.MayRead(table) && (!quotes_others || MayReadRuns(caller));
}

Json AlertsJson(Site& site, const Caller& caller) {
  Json alerts = Json::array();
  for (const Alert& alert : AlertStore(site.catalog()).Open()) {
    if (!MaySee(caller, alert)) continue;
    alerts.push_back({{"kind", alert.kind},
                      {"table", alert.table},
                      {"message", alert.message},
                      {"run", alert.run},
                      {"opened_at", FormatIso(alert.opened_at)}});
  }
  return alerts;
}

}  // namespace

Json SessionData(Site& site, const Caller& caller) {
  Json tables = Json::array();
  for (const TableName& table : site.Tables(caller)) tables.push_back(table.ToString());
  return {{"project", site.project().name},
          {"description", site.project().description},
          {"version", Version()},
          {"user", caller.identity().name},
          {"role", caller.identity().role},
          {"reads_runs", MayReadRuns(caller)},
          {"tables", std::move(tables)}};
}

Json OverviewData(Site& site, const Caller& caller) {
  return {{"tables", TablesJson(site, caller)},
          {"alerts", AlertsJson(site, caller)},
          {"runs", RunsData(site, caller, {}, kRecentRuns)["runs"]}};
}

Json CostData(Site& site, Caller& caller) {
  if (!MayReadRuns(caller)) caller.RequireRead({.schema = "cupel", .name = "runs"});
  const MonthCost month = CostOfMonth(site.lakehouse(), Now());
  const std::optional<CostSettings>& rates = site.project().cost;
  return {{"month", month.month},
          {"runs", month.usage.runs},
          {"wall_time", month.usage.wall_time},
          {"cost", month.cost},
          {"currency", rates ? Json(rates->currency) : Json()},
          {"budget", rates && rates->budget ? Json(*rates->budget) : Json()}};
}

}  // namespace cupel::server
