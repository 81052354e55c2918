// cupel.yml.
#include "base/text.h"
#include "project/read/files.h"
#include "project/read/values.h"
#include "storage/location.h"

namespace cupel {
namespace {

std::string ReadName(const YamlNode& node) {
  if (Trim(node.Text()).empty() || node.text.find('\n') != std::string::npos) {
    node.Expected("a name on one line");
  }
  return node.text;
}

void ReadPlaces(const YamlNode& file, Project& project) {
  const std::string warehouse = file.TextOr("warehouse", "warehouse");
  if (warehouse.empty()) file.Get("warehouse").Expected("a folder or s3://bucket/prefix");
  project.warehouse = ResolveLocation(project.root, warehouse);
  const bool local = IsLocal(project.warehouse);
  if (!local && !project.warehouse.starts_with("s3://")) {
    file.Get("warehouse").Fail("a warehouse is a folder or s3://bucket/prefix");
  }

  const std::string catalog = file.TextOr("catalog");
  if (catalog.starts_with("postgresql://") || catalog.starts_with("postgres://")) {
    project.catalog = catalog;
  } else if (catalog.empty()) {
    project.catalog = local ? JoinLocation(project.warehouse, "catalog.db")
                            : JoinLocation(project.root, "warehouse/catalog.db");
  } else {
    project.catalog = ResolveLocation(project.root, catalog);
    if (!IsLocal(project.catalog)) {
      file.Get("catalog").Fail("a catalog is the path of a SQLite file or postgresql://…");
    }
  }
}

bool ReadWantsDelta(const YamlNode& formats) {
  bool delta = false;
  for (const YamlNode& format : ReadTerms(formats)) {
    delta = format.OneOf({"iceberg", "delta"}) == "delta" || delta;
  }
  return delta;
}

TrinoSettings ReadTrino(const YamlNode& node, const std::string& root) {
  TrinoSettings trino;
  if (!node.is_map()) {
    trino.url = ReadUrl(node);
    return trino;
  }
  node.AllowKeys({"url", "user", "password", "token", "catalog", "ca_file"});
  trino.url = ReadUrl(node.Get("url"));
  trino.user = node.TextOr("user", trino.user);
  trino.password = node.TextOr("password");
  trino.token = node.TextOr("token");
  trino.catalog = node.TextOr("catalog", trino.catalog);
  if (const YamlNode* file = node.Find("ca_file")) {
    trino.ca_file = ResolveLocation(root, file->Text());
  }
  return trino;
}

void ReadEngine(const YamlNode& file, Project& project) {
  if (const YamlNode* trino = file.Find("trino")) project.trino = ReadTrino(*trino, project.root);
  const YamlNode* engine = file.Find("engine");
  if (engine == nullptr) return;
  if (engine->is_map()) {
    engine->AllowKeys({"trino"});
    if (project.trino) engine->Fail("Trino is set twice", "with `trino:`, write `engine: trino`");
    project.trino = ReadTrino(engine->Get("trino"), project.root);
    project.use_trino = true;
    return;
  }
  project.use_trino = engine->OneOf({"duckdb", "trino"}) == "trino";
  if (project.use_trino && !project.trino) {
    engine->Fail("Trino's address is missing", "write `engine: {trino: http://HOST:8080}`");
  }
}

// A target for each webhook of `node`, and one for its command.
void ReadTargets(const YamlNode& node, std::vector<AlertSettings::Target>& targets) {
  std::vector<std::string> on;
  for (const YamlNode& kind : node.ItemsOf("on")) {
    on.push_back(kind.OneOf({"run_failed", "set_aside", "quarantine", "unmapped", "warning",
                             "check", "stale", "budget", "publish", "slot_lag"}));
  }
  for (const YamlNode& webhook : node.ItemsOf("webhook")) {
    // An empty one lets ${env.NAME:-} switch it off.
    if (webhook.Text().empty()) continue;
    targets.push_back({.webhook = ReadUrl(webhook), .command = {}, .on = on});
  }
  if (const YamlNode* command = node.Find("command")) {
    std::vector<std::string> words = command->Texts();
    if (words.empty()) command->Expected("a shell line, or a program and its arguments");
    if (command->is_scalar()) words.insert(words.begin(), {"/bin/sh", "-c"});
    targets.push_back({.webhook = {}, .command = std::move(words), .on = on});
  }
}

AlertSettings ReadAlerts(const YamlNode& node) {
  AlertSettings alerts;
  for (const YamlNode& target : node.is_list() ? node.Items() : node.ItemsOf("targets")) {
    target.AllowKeys({"webhook", "command", "on"});
    if (target.Find("command") == nullptr) target.Get("webhook");
    ReadTargets(target, alerts.targets);
  }
  if (node.is_list()) return alerts;

  node.AllowKeys({"webhook", "command", "on", "targets", "quarantine_rate", "quarantine_rows",
                  "stale_after", "slot_lag", "base_url"});
  ReadTargets(node, alerts.targets);
  if (const YamlNode* rate = node.Find("quarantine_rate")) alerts.quarantine_rate = ReadRate(*rate);
  if (const YamlNode* rows = node.Find("quarantine_rows")) alerts.quarantine_rows = rows->Integer();
  if (const YamlNode* age = node.Find("stale_after")) alerts.stale_after = age->Duration();
  if (const YamlNode* lag = node.Find("slot_lag")) alerts.slot_lag = lag->Size();
  if (const YamlNode* url = node.Find("base_url")) alerts.base_url = ReadUrl(*url);
  return alerts;
}

CostSettings ReadCost(const YamlNode& node) {
  node.AllowKeys({"currency", "per_hour", "per_cpu_hour", "per_gb_read", "per_gb_written",
                  "per_gb_month", "budget"});
  const auto rate = [&](std::string_view key) {
    const YamlNode* value = node.Find(key);
    return value != nullptr ? value->Number() : 0.0;
  };
  CostSettings cost;
  cost.currency = node.TextOr("currency", cost.currency);
  cost.per_hour = rate("per_hour");
  cost.per_cpu_hour = rate("per_cpu_hour");
  cost.per_gb_read = rate("per_gb_read");
  cost.per_gb_written = rate("per_gb_written");
  cost.per_gb_month = rate("per_gb_month");
  if (const YamlNode* budget = node.Find("budget")) cost.budget = budget->Number();
  return cost;
}

std::optional<MaintainSettings> ReadMaintain(const YamlNode& node) {
  MaintainSettings settings;
  if (!node.is_map()) return node.Boolean() ? std::optional(settings) : std::nullopt;
  node.AllowKeys({"keep_snapshots", "older_than", "orphans_older_than"});
  if (const YamlNode* last = node.Find("keep_snapshots"))
    settings.keep_snapshots = last->Integer(1);
  if (const YamlNode* age = node.Find("older_than")) settings.older_than = age->Duration();
  if (const YamlNode* age = node.Find("orphans_older_than")) {
    settings.orphans_older_than = age->Duration();
  }
  return settings;
}

void ReadLineage(const YamlNode& node, Project& project) {
  if (node.is_map()) {
    node.AllowKeys({"url", "api_key", "namespace"});
    project.lineage_api_key = node.TextOr("api_key");
    project.lineage_namespace = node.TextOr("namespace");
  }
  const std::string& url = (node.is_map() ? node.Get("url") : node).Text();
  project.lineage_url = url.empty() || IsHttp(url) ? url : ResolveLocation(project.root, url);
}

}  // namespace

void ReadProjectSettings(const YamlNode& file, Project& project) {
  file.AllowKeys({"name", "description", "warehouse", "catalog", "engine", "trino", "formats",
                  "vars", "alerts", "cost", "lineage", "maintain", "subfolders", "publish",
                  "accept_files_from"});
  project.name = ReadName(file.Get("name"));
  project.description = file.TextOr("description");
  ReadPlaces(file, project);
  ReadEngine(file, project);
  if (const YamlNode* deep = file.Find("subfolders")) project.subfolders = deep->Boolean();
  if (const YamlNode* formats = file.Find("formats")) project.delta = ReadWantsDelta(*formats);
  if (const YamlNode* alerts = file.Find("alerts")) project.alerts = ReadAlerts(*alerts);
  if (const YamlNode* cost = file.Find("cost")) project.cost = ReadCost(*cost);
  if (const YamlNode* lineage = file.Find("lineage")) ReadLineage(*lineage, project);
  if (const YamlNode* publish = file.Find("publish")) project.publish = ReadPublish(*publish);
  for (const YamlNode& folder : file.ItemsOf("accept_files_from")) {
    project.accept_files_from.push_back(ResolveLocation(project.root, folder.Text()));
  }
  if (const YamlNode* maintain = file.Find("maintain")) project.maintain = ReadMaintain(*maintain);
}

}  // namespace cupel
