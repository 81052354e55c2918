#include "transform/refine.h"

#include <fmt/format.h>

#include <algorithm>

#include "catalog/ledger.h"
#include "ingest/ingest.h"
#include "sql/compose.h"
#include "sql/facts.h"
#include "transform/model_inputs.h"
#include "transform/rules/guards.h"
#include "transform/rules/route_rows.h"
#include "transform/side_tables.h"
#include "transform/user_sql.h"

namespace cupel {
namespace {

// Whether rows stored under `stored` are what `wanted` gives for them: any new column is NULL.
bool Extends(const Schema& wanted, const Schema& stored) {
  return std::ranges::all_of(stored.fields, [&](const Field& field) {
    const Field* same = wanted.Find(field.name);
    return same != nullptr && SameType(same->type, field.type);
  });
}

class Refinery {
 public:
  Refinery(const BuildJob& job, Workbench& bench)
      : job_(job),
        table_(job.table),
        bench_(bench),
        source_(BindSource(table_, job.now, bench)),
        query_(BuildRowQuery(table_, source_, bench, {.volatile_inputs = job.volatile_inputs})) {}

  Built Run() {
    Built built{.unmapped = FindUnmapped(table_, source_, query_),
                .volatile_columns = query_.volatile_columns,
                .volatile_rows = query_.volatile_rows};
    RunStep& step = built.step;
    step.reason = job_.before ? WhyRebuild() : job_.reason;
    rebuild_ = !step.reason.empty();
    if (rebuild_ && table_.from) fresh_ = bench_.Find(*table_.from)->PlanScan();
    const int64_t superseded =
        source_.is_bronze ? LeaveOutLoads(fresh_, job_.now.inputs.at(*table_.from).superseded) : 0;
    DefineTables();

    RoutedRows routed = SortFresh();
    routed.ledger.rows_in += superseded;
    routed.ledger.superseded = superseded;
    for (const TableName& name : TablesOf(table_)) {
      routed.changes[name].remove_all = rebuild_;
      Commit(bench_, name, std::move(routed.changes[name]));
    }
    step.action = rebuild_ ? StepAction::kRebuild : StepAction::kUpdate;
    step.bytes_read = BytesOf(fresh_);
    Account(routed, step);
    return built;
  }

 private:
  // Empty when the stored rows can stay. `fresh_` then holds the rows to add.
  std::string WhyRebuild() {
    const std::vector<TableName> changed = ChangedInputs(*job_.before, job_.now);
    if (changed.empty()) return {};
    if (!table_.from)
      return changed[0].ToString() + " changed, and a query with rules is run whole";
    const TableName& from = *table_.from;
    for (const TableName& input : changed) {
      if (input != from) return "the lookup " + input.ToString() + " changed";
    }
    if (std::ranges::count(TablesNamed(table_, bench_.session()), from) > 1) {
      return "it also looks up its own input, " + from.ToString();
    }
    std::string reason = ColumnsChanged(job_, from, query_.names_at_stake);
    if (!reason.empty()) return reason;
    if (!Extends(query_.kept, bench_.Find(table_.name)->schema())) return "its columns changed";

    const InputState& before = job_.before->inputs.at(from);
    std::optional<InputChange> change = ChangeSince(from, before.content, bench_);
    if (!change) return "what changed in " + from.ToString() + " is no longer known";
    if (!change->removed.tasks.empty()) return "rows of " + from.ToString() + " were rewritten";
    if (before.superseded != job_.now.inputs.at(from).superseded) {
      return "a file of " + from.ToString() + " was republished";
    }
    if (table_.unique && !source_.is_bronze)
      return "its input is not bronze, so has no order of arrival";
    fresh_ = std::move(change->added);
    return {};
  }

  void DefineTables() {
    const std::string name = table_.name.ToString();
    const std::vector<TableDefinition> definitions = {
        DefinitionOf(table_, query_.kept),
        SideDefinition(query_.quarantine, "The rows that the rules of " + name + " set aside."),
        SideDefinition(query_.kept, "The changes that deleted a key of " + name + ".")};
    const std::vector<TableName> names = TablesOf(table_);
    for (size_t i = 0; i < names.size(); ++i) {
      if (rebuild_) {
        DefineAnew(bench_, names[i], definitions[i]);
      } else {
        bench_.draft().Define(names[i], definitions[i]);
      }
    }
  }

  std::string FreshRelation() {
    if (table_.from) return bench_.Relation(*bench_.Find(*table_.from), fresh_);
    // Keys are read in a pass of their own, and the query need not run again for it.
    return table_.unique ? bench_.engine().Stage("FROM " + source_.stand_in) : source_.stand_in;
  }

  RoutedRows SortFresh() {
    if (table_.from ? fresh_.tasks.empty() : !rebuild_) return {.ledger = EmptyLedger(table_)};
    for (const Lookup& lookup : table_.lookups) RequireUniqueLookup(lookup, bench_);
    const std::string rows = FreshRelation();
    const auto sort = [&] {
      return RouteRows({table_, query_, rows, source_.is_bronze, !rebuild_}, bench_);
    };
    RoutedRows routed;
    try {
      routed = sort();
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kData) throw;
      bench_.log().Debug(fmt::format("trying again with guards, after: {}", error.what()));
      query_ = BuildRowQuery(table_, source_, bench_, {.guarded = true});
      routed = sort();
    }
    RequireNoFailRule(table_, query_, rows, routed.ledger, bench_);
    if (source_.is_bronze && routed.ledger.rows_in != RowsOf(fresh_)) {
      throw Error(ErrorKind::kData,
                  fmt::format("{} took in {} but accounts for {}", table_.name.ToString(),
                              Counted(RowsOf(fresh_), "row"), FormatCount(routed.ledger.rows_in)),
                  "if it has a lookup, cast the key to the type of the column that it matches");
    }
    return routed;
  }

  void Account(const RoutedRows& routed, RunStep& step) {
    const RunStep* last = bench_.LastStep(table_.name);
    const Ledger before = last != nullptr && last->total ? *last->total : Ledger();
    step.ledger = routed.ledger;
    step.total = rebuild_ ? routed.ledger : before + routed.ledger + routed.displaced;
    if (!rebuild_ || last == nullptr) return;
    // When it was the data that forced a rebuild, what the run took in is the difference.
    const Ledger gained = routed.ledger - before;
    if (job_.before && gained.rows_in > 0 && !HasNegative(gained)) step.ledger = gained;
    const TableName quarantine = QuarantineOf(table_.name);
    try {
      step.moved_to_silver = Shared(bench_.Before(quarantine), bench_.Find(table_.name));
      step.moved_to_quarantine = Shared(bench_.Before(table_.name), bench_.Find(quarantine));
    } catch (const Error& error) {
      // A rebuild is the remedy for a lost or damaged file, so it must not depend on the old ones.
      if (error.kind() == ErrorKind::kInterrupted) throw;
      step.reason += "; its old files could not be read, so moved rows are not counted";
    }
  }

  // How many source rows are in both tables.
  int64_t Shared(const TablePtr& a, const TablePtr& b) {
    std::vector<std::string> relations;
    for (const TablePtr& table : {a, b}) {
      if (!table || table->schema().Find(kLoadIdColumn) == nullptr ||
          table->schema().Find(kRowColumn) == nullptr) {
        return 0;
      }
      const Scan scan = table->PlanScan();
      if (scan.tasks.empty()) return 0;
      relations.push_back(bench_.Relation(*table, scan));
    }
    return bench_.engine()
        .Fetch(fmt::format("SELECT count(*) FROM {} AS a SEMI JOIN {} AS b USING ({}, {})",
                           relations[0], relations[1], kLoadIdColumn, kRowColumn))
        .Integer(0, 0);
  }

  const BuildJob& job_;
  const DerivedTable& table_;
  Workbench& bench_;
  const RowSource source_;
  RowQuery query_;
  bool rebuild_ = false;
  Scan fresh_;
};

}  // namespace

Built Refine(const BuildJob& job, Workbench& bench) {
  Built built = Refinery(job, bench).Run();
  if (job.table.sql) {
    built.volatile_rows |=
        !VolatileCall(ParseUserQuery(bench.session(), *job.table.sql, "the query")).empty();
  }
  return built;
}

}  // namespace cupel
