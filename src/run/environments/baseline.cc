#include "run/environments/baseline.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "ingest/read_fingerprint.h"
#include "run/graph.h"
#include "table/row_view.h"
#include "transform/side_tables.h"
#include "transform/table_state.h"

namespace cupel {
namespace {

constexpr const char* kBaselineKey = "baseline";
constexpr const char* kFolderKey = "built_from";

// By table, texts of which any one identifies its definition. An earlier release recorded only the
// hash of its exact text.
using Identities = std::map<std::string, std::set<std::string>>;

Identities IdentitiesOf(const std::map<TableName, RunStep>& steps) {
  Identities found;
  for (const auto& [name, step] : steps) {
    if (step.state.empty()) continue;
    const Json state = ParseJson(step.state, "a table's state");
    for (const char* key : {"definition", "meaning", "read"}) {
      if (state.contains(key)) found[name.ToString()].insert(state[key].get<std::string>());
    }
  }
  return found;
}

Identities BronzeIdentities(const Project& project) {
  Identities found;
  for (const BronzeTable& table : project.bronze) {
    found[table.name.ToString()] = {bronze::Fingerprint(table.read)};
  }
  return found;
}

Identities IdentitiesOf(const Project& project) {
  Identities found = BronzeIdentities(project);
  for (const DerivedTable& table : project.derived) {
    found[table.name.ToString()] = {DefinitionHash(table), MeaningHash(table)};
  }
  return found;
}

bool Agree(const Identities& a, const Identities& b, const std::string& table) {
  if (!a.contains(table) || !b.contains(table)) return a.contains(table) == b.contains(table);
  return std::ranges::any_of(a.at(table),
                             [&](const auto& text) { return b.at(table).contains(text); });
}

Identities FolderOf(const Project& project) {
  Identities found = BronzeIdentities(project);
  for (const DerivedTable& table : project.derived) {
    found[table.name.ToString()] = {MeaningHash(table) + DescriptionHash(table)};
  }
  return found;
}

Identities Read(const char* key, Catalog& environment) {
  return ParseJson(environment.Setting(key).value_or("{}"), key).get<Identities>();
}

void Write(const char* key, const Identities& identities, Catalog& environment) {
  if (Read(key, environment) != identities) environment.SetSetting(key, DumpJson(identities));
}

// Adds to `tables` all that they feed, and then all that any of these read.
void Spread(std::set<TableName>& tables, const Project& project,
            const std::map<TableName, RunStep>& steps) {
  std::multimap<TableName, TableName> feeds;
  std::multimap<TableName, TableName> reads;
  for (const auto& [name, step] : steps) {
    for (const auto& [input, state] : StateOf(&step).value_or(TableState()).inputs) {
      const DerivedTable* producer = ProducerOf(project, StoredName(input));
      const TableName source = producer != nullptr ? producer->name : StoredName(input);
      feeds.emplace(source, name);
      reads.emplace(name, source);
    }
  }
  tables.merge(Closure({tables.begin(), tables.end()}, feeds));
  tables.merge(Closure({tables.begin(), tables.end()}, reads));
}

}  // namespace

void SaveBaseline(const std::map<TableName, RunStep>& steps, Catalog& environment) {
  Write(kBaselineKey, IdentitiesOf(steps), environment);
}

void UpdateBaseline(const Project& project, Catalog& environment) {
  Write(kFolderKey, FolderOf(project), environment);
  const Identities ours = IdentitiesOf(project);
  const Identities theirs = IdentitiesOf(environment.production().StepsAsOf());
  Identities baseline = Read(kBaselineKey, environment);
  for (const auto& [table, identity] : theirs) {
    if (Agree(ours, theirs, table)) baseline[table] = identity;
  }
  Write(kBaselineKey, baseline, environment);
}

void RequireSameFolder(const Project& project, Catalog& environment) {
  const Identities now = FolderOf(project);
  const Identities then = Read(kFolderKey, environment);
  std::set<std::string> differing;
  for (const Identities* side : {&now, &then}) {
    for (const auto& [table, identity] : *side) {
      if (!Agree(now, then, table)) differing.insert(table);
    }
  }
  if (differing.empty()) return;
  throw Error(
      ErrorKind::kConflict,
      fmt::format("this project folder is not what environment {} was built from: it differs in {}",
                  environment.environment(), Join({differing.begin(), differing.end()}, ", ")),
      fmt::format("give the same folder and --var, or first try this one with `cupel run --env {}`",
                  environment.environment()));
}

std::set<TableName> RedefinedTables(const Project& project, Catalog& environment) {
  const Identities ours = IdentitiesOf(project);
  const Identities theirs = IdentitiesOf(environment.production().StepsAsOf());
  const Identities baseline = Read(kBaselineKey, environment);
  std::set<TableName> redefined;
  std::set<TableName> involved;
  for (const TableName& name : ProjectTables(project)) {
    const std::string table = name.ToString();
    // A bronze table of events has no identity.
    if (Agree(ours, theirs, table) || (name.layer() == Layer::kBronze && !theirs.contains(table)))
      continue;
    if (!Agree(theirs, baseline, table)) redefined.insert(name);
    if (!Agree(ours, baseline, table)) involved.insert(name);
  }
  Spread(involved, project, environment.StepsAsOf());
  std::vector<std::string> clashes;
  for (const TableName& name : redefined) {
    if (involved.contains(name)) clashes.push_back(name.ToString());
  }
  if (clashes.empty()) return redefined;
  throw Error(
      ErrorKind::kConflict,
      fmt::format("production has changed the definition of {} since environment {} was made",
                  Join(clashes, ", "), environment.environment()),
      fmt::format("merge that change and run the environment again; if both changed one table, "
                  "first `cupel env drop {}`",
                  environment.environment()));
}

}  // namespace cupel
