// The catalog's counts, held against the tables.
#include <fmt/format.h>

#include "base/text.h"
#include "ingest/ingest.h"
#include "inspect/verify/checks.h"
#include "storage/location.h"
#include "table/iceberg/metadata.h"
#include "transform/side_tables.h"
#include "transform/table_state.h"

namespace cupel::verify {
namespace {

using Problems = std::vector<std::string>;

void ExpectRows(int64_t recorded, std::string_view count, const TableName& name,
                const Subjects& all, Problems& problems) {
  const auto subject = all.find(name);
  const std::optional<int64_t> rows = subject == all.end() ? 0 : subject->second.rows;
  if (!rows || *rows == recorded) return;
  problems.push_back(fmt::format("the ledger has {} = {}, but {} holds {}", count,
                                 FormatCount(recorded), name.ToString(), Counted(*rows, "row")));
}

// The table whose rows the ledger's rows_in counts, if it still has just those.
std::optional<TableName> UnchangedInput(const RunStep& step, const Subjects& all,
                                        const Project& project) {
  const DerivedTable* definition = project.FindDerived(step.table);
  const std::optional<TableState> state = StateOf(&step);
  if (definition == nullptr || !definition->from || definition->explode || !state ||
      state->definition != DefinitionHash(*definition)) {
    return std::nullopt;
  }
  const auto then = state->inputs.find(*definition->from);
  const auto now = all.find(*definition->from);
  const bool same = then != state->inputs.end() && now != all.end() &&
                    now->second.table->content_id() == then->second.content;
  return same ? definition->from : std::nullopt;
}

void CheckTotal(const RunStep& step, const Ledger& total, const Subjects& all,
                const Project& project, Problems& problems) {
  const int64_t fates =
      total.kept + total.quarantined + total.dropped + total.duplicates + total.superseded;
  if (fates != total.rows_in) {
    problems.push_back(
        fmt::format("the ledger does not balance: rows_in = {}, but the fates add up to {}",
                    FormatCount(total.rows_in), FormatCount(fates)));
  }
  ExpectRows(total.kept, "kept", step.table, all, problems);
  ExpectRows(total.quarantined, "quarantined", QuarantineOf(step.table), all, problems);
  if (const std::optional<TableName> input = UnchangedInput(step, all, project)) {
    ExpectRows(total.rows_in, "rows_in", *input, all, problems);
  }
}

// A table of files has its loads as partitions, so each is checked. A stream's are checked in sum.
void CheckLoads(const Subject& subject, Catalog& catalog, Problems& problems) {
  const Field* column = subject.scan.schema.Find(kLoadIdColumn);
  std::map<LoadId, int64_t> stored;
  for (const ScanTask& task : subject.scan.tasks) {
    const auto id = column == nullptr ? task.constants.end() : task.constants.find(column->id);
    if (id != task.constants.end()) stored[std::get<int64_t>(id->second)] += task.file.rows;
  }
  int64_t rows = 0;
  for (const Load& load : catalog.Loads(subject.table->name())) {
    if (load.undone) continue;
    rows += load.rows;
    if (stored.empty() || stored[load.id] == load.rows) continue;
    problems.push_back(fmt::format("load {}, of {}, is recorded with {}, but the table holds {}",
                                   load.id, load.source, Counted(load.rows, "row"),
                                   FormatCount(stored[load.id])));
  }
  if (problems.empty() && subject.rows && *subject.rows != rows) {
    problems.push_back(fmt::format("its loads add up to {}, but it holds {}", Counted(rows, "row"),
                                   FormatCount(*subject.rows)));
  }
}

bool IsAsLeft(const Table& table, const RunStep& step) {
  if (!step.snapshot) return table.current_snapshot() == nullptr;
  const Snapshot* same_rows = table.FindContent(*step.snapshot);
  return same_rows != nullptr && iceberg::ContentId(*same_rows) == table.content_id();
}

}  // namespace

Findings CheckLedger(const Subject& subject, const Subjects& all,
                     const std::map<TableName, RunStep>& steps, Lakehouse& lakehouse) {
  const TableName& name = subject.table->name();
  const bool bronze = name.layer() == Layer::kBronze;
  const auto step = steps.find(name);
  if (step != steps.end() && !IsAsLeft(*subject.table, step->second)) {
    return {{subject.table->metadata_location(),
             "its rows are not those that its last run left: another writer has changed it",
             bronze ? "`cupel rollback` to the last run brings them back"
                    : "rebuild it with `cupel run --full`"}};
  }
  Problems problems;
  if (bronze) CheckLoads(subject, lakehouse.catalog(), problems);
  if (step != steps.end()) {
    if (const std::optional<Ledger>& total = step->second.total) {
      CheckTotal(step->second, *total, all, lakehouse.project(), problems);
    }
  }
  Findings findings;
  for (std::string& problem : problems) {
    findings.push_back(
        {WithoutSecrets(lakehouse.project().catalog), std::move(problem),
         bronze ? "move the catalog away, and `cupel repair` rebuilds it from the warehouse"
                : "`cupel repair` restores a record that was edited; `cupel run --full` counts "
                  "again from bronze"});
  }
  return findings;
}

}  // namespace cupel::verify
