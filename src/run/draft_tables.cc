#include "run/draft_tables.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/lists.h"
#include "base/text.h"
#include "catalog/environments.h"
#include "catalog/load_search.h"
#include "catalog/superseded.h"
#include "project/yaml.h"
#include "table/iceberg/delete_index.h"
#include "table/row_view.h"
#include "transform/side_tables.h"
#include "transform/table_state.h"

namespace cupel {
namespace {

constexpr int64_t kBytesWorthSyncing = int64_t{16} << 20;

bool SameColumns(const Schema& a, const Schema& b) {
  return std::ranges::equal(a.fields, b.fields, [](const Field& x, const Field& y) {
    return x.name == y.name && SameType(x.type, y.type);
  });
}

// Two edits of one file would each keep the rows that the other takes out.
void RequireOneEditOfEachFile(const TableName& name, const Change& change) {
  std::set<std::string> edited;
  const auto note = [&](const std::string& location) {
    if (edited.insert(location).second) return;
    throw Error(ErrorKind::kInternal,
                fmt::format("a step changed one file of {} twice", name.ToString()),
                "`cupel run --full` rebuilds the table");
  };
  for (const DataFile& file : change.removed) note(file.location);
  for (const DataFile& file : change.added) {
    if (const std::string* location = iceberg::TiedLocation(file)) note(*location);
  }
}

}  // namespace

DraftTables::DraftTables(Lakehouse& lakehouse, Lakehouse* source)
    : lakehouse_(lakehouse),
      source_(source != nullptr ? *source : lakehouse),
      draft_(lakehouse.warehouse().Begin()),
      last_steps_(lakehouse.catalog().StepsAsOf()) {}

void DraftTables::Pin() {
  std::vector<TableName> names;
  names.reserve(project().bronze.size());
  for (const BronzeTable& table : project().bronze) names.push_back(table.name);
  for (const DerivedTable& table : project().derived) Append(names, TablesOf(table));
  for (const TableName& name : names) before_[name] = draft_.Find(name);
}

TablePtr DraftTables::Find(const TableName& view) {
  const TableName name = StoredName(view);
  if (&source_ != &lakehouse_ && ProducerOf(project(), name) == nullptr) return Before(name);
  return draft_.Find(name);
}

TablePtr DraftTables::Before(const TableName& view) {
  const TableName name = StoredName(view);
  const auto [entry, added] = before_.try_emplace(name);
  if (added) entry->second = HolderOf(name).warehouse().Find(name);
  return entry->second;
}

bool DraftTables::Existed(const TableName& name) {
  if (!before_.contains(name) && !existing_.contains(name) &&
      HolderOf(name).catalog().Pointer(name)) {
    existing_.insert(name);
  }
  return existing_.contains(name) || Before(name);
}

bool DraftTables::ReadsAsBefore(const TableName& view) {
  const TablePtr before = Before(view);
  const TablePtr now = Find(view);
  return before && now && before->content_id() == now->content_id() &&
         before->schema().fields == now->schema().fields &&
         ColumnNotes(before->properties()) == ColumnNotes(now->properties()) &&
         !new_states_.contains(StoredName(view));
}

Lakehouse& DraftTables::HolderOf(const TableName& name) {
  return ProducerOf(project(), name) == nullptr ? source_ : lakehouse_;
}

const RunStep* DraftTables::LastStep(const TableName& name) {
  const auto step = last_steps_.find(name);
  return step == last_steps_.end() || !Existed(name) ? nullptr : &step->second;
}

void DraftTables::StartFrom(RunStep step) {
  const TableName name = step.table;
  starts_[name] = {draft_.Find(name), std::move(step)};
}

TablePtr DraftTables::Start(const TableName& name) {
  const auto start = starts_.find(name);
  return start == starts_.end() ? Before(name) : start->second.first;
}

const RunStep* DraftTables::StartStep(const TableName& name) {
  const auto start = starts_.find(name);
  return start == starts_.end() ? LastStep(name) : &start->second.second;
}

TablePtr DraftTables::Ancestor(const TableName& view) {
  TablePtr before = Before(view);
  const TablePtr start = Start(StoredName(view));
  const bool copied = start && start->properties().contains(kFollowsProperty);
  if (!before || !copied || start->metadata_location() == before->metadata_location())
    return before;
  const bool related =
      before->properties().contains(kFollowsProperty) && before->uuid() == start->uuid();
  return related ? before : nullptr;
}

void DraftTables::AddLoads(const std::vector<Load>& loads) {
  Append(new_loads_, loads);
  superseded_.clear();
}

void DraftTables::NoteState(const TableName& bronze, std::string state) {
  new_states_[bronze] = std::move(state);
  superseded_.erase(bronze);
}

std::string DraftTables::StateOfBronze(const TableName& table) {
  const auto state = new_states_.find(table);
  return state != new_states_.end() ? state->second : LastState(source_.catalog(), table);
}

std::set<LoadId> DraftTables::LoadsSinceLastStep(const TableName& name) {
  const std::map<RunId, RunStep> steps = lakehouse_.catalog().StepsOf(name, 1);
  const RunId last = steps.empty() ? 0 : steps.begin()->first;
  std::vector<Load> loads = LoadsWhere(source_.catalog(), "run_id > ?", {last});
  Append(loads, new_loads_);
  std::set<LoadId> ids;
  for (const Load& load : loads) {
    if (load.run > last && !load.undone) ids.insert(load.id);
  }
  return ids;
}

std::vector<Load> DraftTables::Loads(const TableName& bronze) {
  std::map<LoadId, Load> by_id;
  for (Load& load : source_.catalog().Loads(bronze)) by_id[load.id] = std::move(load);
  for (const Load& load : new_loads_) {
    if (load.table == bronze) by_id[load.id] = load;
  }
  std::vector<Load> loads;
  for (auto& [id, load] : by_id) {
    if (!load.undone) loads.push_back(std::move(load));
  }
  return loads;
}

const std::set<LoadId>& DraftTables::Superseded(const TableName& table) {
  const auto [entry, added] = superseded_.try_emplace(table);
  const BronzeTable* bronze = project().FindBronze(table);
  if (added && bronze != nullptr && !bronze->OfEvents()) {
    const std::string state = StateOfBronze(table);
    entry->second = bronze->supersede ? SupersededLoads(Loads(table), state) : UnloadedLoads(state);
  }
  return entry->second;
}

Inputs DraftTables::InputsFor(const std::vector<TableName>& names) {
  Inputs inputs;
  for (const TableName& name : names) {
    TableInput& input = inputs[name] = {.table = Find(name)};
    if (!name.name.ends_with(kAllRows)) input.superseded = Superseded(StoredName(name));
    if (const BronzeTable* bronze = project().FindBronze(name);
        bronze != nullptr && bronze->as_of) {
      input.set_aside = SetAsideFiles(StateOfBronze(name));
    }
    input.types = SqlTypesOf(*input.table);
  }
  return inputs;
}

TableInput DraftTables::InputBefore(const TableName& name) {
  TableInput input{.table = Before(name)};
  if (const BronzeTable* bronze = project().FindBronze(name))
    input.superseded = SupersededLoads(source_.catalog(), name, bronze->supersede);
  return input;
}

void DraftTables::RequireDefined(const TableName& name, const Origin& place,
                                 const std::string& reader) {
  const TableName stored = StoredName(name);
  if (project().FindBronze(stored) != nullptr || ProducerOf(project(), stored) != nullptr) return;
  const TablePtr table = Before(stored);
  if (!table || !table->pipeline_owned()) return;
  FailAt(place,
         fmt::format("{} reads {}, which the project no longer defines", reader, stored.ToString()),
         "nothing brings that table up to date: read the one that took its place, or copy it with "
         "CREATE TABLE … AS");
}

TablePtr DraftTables::DefineAnew(const TableName& name, const TableDefinition& definition) {
  // Replacing it spares readers the features that renamed and retyped columns would need.
  const TablePtr old = draft_.Find(name);
  if (old && !SameColumns(old->schema(), definition.schema)) draft_.Drop(name);
  return draft_.Define(name, definition);
}

void DraftTables::Apply(const TableName& name, Change change) {
  RequireOneEditOfEachFile(name, change);
  const TablePtr table = draft_.Find(name);
  const Snapshot* current = table->current_snapshot();
  const bool empty = current == nullptr || (current->summary.contains("total-data-files") &&
                                            current->summary.at("total-data-files") == "0");
  change.remove_all = change.remove_all && !empty;
  const auto data = std::ranges::count(change.added, FileContent::kData, &DataFile::content);
  const bool removes =
      change.remove_all || !change.removed.empty() || data < std::ssize(change.added);
  if (current != nullptr && !removes && change.added.empty()) return;
  change.operation = !removes    ? Operation::kAppend
                     : data == 0 ? Operation::kDelete
                                 : Operation::kOverwrite;
  draft_.Apply(name, change);
}

void DraftTables::CloseStep(const TableName& name, RunStep& step) {
  step.table = name;
  step.ended_at = std::max(Now(), step.started_at);
  const TablePtr table = draft_.Find(name);
  const Snapshot* snapshot = table ? table->current_snapshot() : nullptr;
  if (snapshot == nullptr) return;
  // Each compaction carries the content id on, but not the id of the compaction before it.
  step.snapshot = snapshot->operation == Operation::kReplace ? table->content_id() : snapshot->id;
  const TablePtr before = Start(name);
  while (snapshot != nullptr && !(before && before->FindSnapshot(snapshot->id) != nullptr)) {
    const auto added = snapshot->summary.find("added-files-size");
    if (added != snapshot->summary.end())
      step.bytes_written += ParseInteger(added->second).value_or(0);
    snapshot = snapshot->parent ? table->FindSnapshot(*snapshot->parent) : nullptr;
  }
  if (step.bytes_written < kBytesWorthSyncing) return;
  syncing_ = std::async(std::launch::async, [this, earlier = std::move(syncing_)]() mutable {
    if (earlier.valid()) earlier.get();
    lakehouse_.storage().Sync();
  });
}

void DraftTables::AwaitSync() {
  if (syncing_.valid()) syncing_.get();
}

void DraftTables::RequireOwnName(const TableName& name, const Origin& origin) {
  const TablePtr table = Before(name);
  if (!table || table->pipeline_owned()) return;
  FailAt(origin, fmt::format("{} is a table that was made by hand", name.ToString()),
         "rename this file, or drop that table");
}

}  // namespace cupel
