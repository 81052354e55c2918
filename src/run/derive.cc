#include "run/derive.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "project/yaml.h"
#include "transform/incremental/aggregate.h"
#include "transform/refine.h"
#include "transform/side_tables.h"

namespace cupel {
namespace {

const TableName* MissingInput(const TableNode& node, Workbench& bench) {
  for (const TableName& input : node.inputs) {
    if (!bench.Find(input)) return &input;
  }
  return nullptr;
}

BuildJob JobFor(const TableNode& node, bool full, Workbench& bench) {
  const DerivedTable& table = *node.table;
  BuildJob job{.table = table,
               .before = StateOf(bench.LastStep(table.name)),
               .now = StateNow(table, node.inputs, bench)};
  const std::vector<TableName> names = TablesOf(table);
  if (!job.before) {
    job.reason = "it is new";
  } else if (job.before->definition != job.now.definition) {
    job.reason = "its definition changed";
  } else if (full) {
    job.reason = "--full was given";
  } else if (!std::ranges::all_of(
                 names, [&](const TableName& name) { return bench.Before(name) != nullptr; })) {
    job.reason = "one of its tables is missing";
  }
  if (!job.reason.empty()) job.before.reset();
  return job;
}

// Names the table in a failure that came from the engine.
Built Build(const BuildJob& job, Workbench& bench) {
  try {
    return IsRefined(job.table) ? Refine(job, bench) : Aggregate(job, bench);
  } catch (const Error& error) {
    const std::string message = error.what();
    const bool placed = message.starts_with(job.table.origin.file);
    if (placed || error.kind() == ErrorKind::kProject || error.kind() == ErrorKind::kInterrupted)
      throw;
    std::string hint = error.hint();
    if (hint.empty() && error.kind() == ErrorKind::kData && job.table.sql) {
      hint = "a whole query fails on one bad value: use TRY_CAST, or clean it in silver";
    }
    throw Error(error.kind(), fmt::format("{}: {}", job.table.origin.file, message), hint);
  }
}

// A definition that no longer has a side table leaves it empty, so that it misleads nobody.
std::vector<TableName> EmptyLeftovers(const DerivedTable& table, Workbench& bench) {
  std::vector<TableName> emptied;
  for (const TableName& name : {QuarantineOf(table.name), DeletedOf(table.name)}) {
    if (ProducerOf(bench.project(), name) != nullptr || bench.LastStep(name) == nullptr) continue;
    if (!bench.Before(name)->pipeline_owned()) continue;
    Commit(bench, name, {.remove_all = true});
    emptied.push_back(name);
  }
  return emptied;
}

void AddSteps(const BuildJob& job, RunStep step, Workbench& bench, std::vector<RunStep>& steps) {
  step.state = StateText(job.now);
  CloseStep(job.table.name, bench, step);
  steps.push_back(step);
  std::vector<TableName> sides = TablesOf(job.table);
  sides.erase(sides.begin());
  if (!job.before) std::ranges::copy(EmptyLeftovers(job.table, bench), std::back_inserter(sides));
  for (const TableName& name : sides) {
    RunStep side{.action = step.action, .started_at = step.ended_at};
    CloseStep(name, bench, side);
    const RunStep* last = bench.LastStep(name);
    if (last == nullptr || last->snapshot != side.snapshot) steps.push_back(std::move(side));
  }
}

}  // namespace

void DeriveTables(const Graph& graph, bool full, Workbench& bench, Derived& derived) {
  for (const TableNode& node : graph.derived) {
    const DerivedTable& table = *node.table;
    if (const TableName* missing = MissingInput(node, bench)) {
      bench.Notice(fmt::format("{} waits for {}, which has no data yet", table.name.ToString(),
                               missing->ToString()));
      continue;
    }
    BuildJob job = JobFor(node, full, bench);
    if (job.before == job.now) continue;
    for (const TableName& name : TablesOf(table)) RequireOwnName(name, table.origin, bench);
    bool volatile_rows = false;
    for (const TableName& input : node.inputs) {
      const DerivedTable* producer = ProducerOf(bench.project(), input);
      const auto upstream =
          producer == nullptr ? derived.built.end() : derived.built.find(producer->name);
      if (upstream == derived.built.end()) continue;
      std::ranges::copy(upstream->second.volatile_columns, std::back_inserter(job.volatile_inputs));
      volatile_rows = volatile_rows || upstream->second.volatile_rows;
    }

    bench.lakehouse().context().cancellation.Check();
    bench.log().Working(table.name.ToString());
    const Micros started_at = Now();
    Built built = Build(job, bench);
    built.step.started_at = started_at;
    built.volatile_rows = built.volatile_rows || volatile_rows;
    AddSteps(job, built.step, bench, derived.steps);
    derived.built[table.name] = std::move(built);
  }
}

std::string WhyBehind(const TableNode& node, Workbench& bench) {
  const BuildJob job = JobFor(node, false, bench);
  if (!job.before) return job.reason;
  const std::vector<TableName> changed = ChangedInputs(*job.before, job.now);
  return changed.empty() ? "" : changed[0].ToString() + " changed";
}

void CloseStep(const TableName& name, Workbench& bench, RunStep& step) {
  step.table = name;
  step.ended_at = std::max(Now(), step.started_at);
  const TablePtr table = bench.draft().Find(name);
  const Snapshot* snapshot = table ? table->current_snapshot() : nullptr;
  if (snapshot == nullptr) return;
  step.snapshot = snapshot->id;
  const TablePtr before = bench.Before(name);
  if (before && before->FindSnapshot(snapshot->id) != nullptr) return;
  const auto added = snapshot->summary.find("added-files-size");
  if (added != snapshot->summary.end())
    step.bytes_written = ParseInteger(added->second).value_or(0);
}

void RequireOwnName(const TableName& name, const Origin& origin, Workbench& bench) {
  const TablePtr table = bench.Before(name);
  if (!table || table->pipeline_owned()) return;
  FailAt(origin, fmt::format("{} is a table that was made by hand", name.ToString()),
         "rename this file, or drop that table");
}

}  // namespace cupel
