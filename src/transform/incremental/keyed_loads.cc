// The half of keyed_rows.h for whole loads.
#include <fmt/format.h>

#include "base/lists.h"
#include "catalog/ledger.h"
#include "sql/compose.h"
#include "table/provenance.h"
#include "transform/incremental/input_search.h"
#include "transform/incremental/keyed_rows.h"
#include "transform/incremental/keyed_tables.h"
#include "transform/keys/stored_rows.h"

namespace cupel {
namespace {

class LoadReplacer : public KeyedTables {
 public:
  using KeyedTables::KeyedTables;

  void ReplaceLoads(const std::set<LoadId>& loads, const JudgedRows& gone,
                    const std::optional<Query>& came) {
    int64_t removed = 0;
    for (Side& side : sides) {
      side.loads = FindLoads(work.target(side.target), loads, engine);
      side.scan = side.loads.mixed;
      removed += side.loads.count;
    }
    const int64_t hidden =
        work.job().standing.total.duplicates - (gone.candidate_count() - removed);
    if (hidden < 0 || removed > gone.candidate_count()) return work.RebuildInstead(kNotAsStored);

    // Most keys of the new rows are in no other load, and those rows are stored as in a first
    // build.
    const std::string arrivals = came ? ArrivalsOf(*came) : "";
    const bool history = ranking.unique.history;
    const std::string vacated = hidden > 0 || history ? KeysOfLoads(loads) : "";
    if (const std::string keys = history ? KeysOf({arrivals, vacated}) : arrivals; !keys.empty()) {
      for (Side& side : sides) FindOtherLoads(side, keys, loads);
    }
    const std::string sought = HidesRepeats(ranking.unique) ? KeysOf({arrivals, vacated}) : vacated;
    const std::string found =
        hidden > 0 && !sought.empty() ? CandidatesWithKeys(work, sought, Searched::kOlderRows) : "";
    const std::string shared = KeysOf({found, sides.front().rivals, sides.back().rivals});
    const JudgedRows meeting = came ? StoreApart(*came, arrivals, shared) : JudgedRows();

    std::optional<Standings> standings;
    if (!shared.empty()) {
      standings.emplace(ranking, Candidates({meeting.candidates, found}), Staying(), engine);
      work.result().rejudged = true;
    }
    for (size_t i = 0; i < sides.size(); ++i) {
      const LoadRows& rows = sides[i].loads;
      std::vector<std::string> places;
      if (!rows.places.empty()) places.push_back(PlacesOf(rows.places + " AS places"));
      Settle(i,
             standings ? standings->EditOf(i, sides[i].scan, places)
                       : RowEdit{rows.mixed, rows.places},
             i == 0 ? meeting.ledger.kept - gone.ledger.kept : meeting.deletes - gone.deletes);
    }
  }

 private:
  // The key, _load_id and _row of each new row that may be a candidate.
  std::string ArrivalsOf(const Query& came) const {
    std::vector<std::string> columns = rules.key;
    Append(columns, {kLoadIdColumn, kRowColumn, RowQuery::FateColumn()});
    std::string staged;
    WithRules(model, work.planner(), [&](const RowQuery& rules) {
      staged =
          engine.Stage({Select(Quoted(columns), Named(rules.Over("(" + came.sql + ")"), "judged")),
                        came.inputs});
    });
    return fmt::format("(FROM {} AS judged WHERE {} IN ({}, {}))", staged,
                       QuoteName(RowQuery::FateColumn()), +RowQuery::kKept, +RowQuery::kDeleted);
  }

  std::string KeysOfLoads(const std::set<LoadId>& loads) const {
    std::vector<std::string> relations;
    for (const Side& side : sides) {
      Scan scan = side.loads.whole;
      Append(scan.tasks, side.loads.mixed.tasks);
      relations.push_back(
          fmt::format("(FROM {} AS r WHERE {})", engine.Relation(scan, {}), IsOfLoads(loads)));
    }
    return Staged(UnionOf(rules.key, relations));
  }

  void FindOtherLoads(Side& side, const std::string& keys, const std::set<LoadId>& loads) {
    std::set<std::string> known;
    for (const Scan* scan : {&side.loads.whole, &side.loads.mixed}) {
      for (const ScanTask& task : scan->tasks) known.insert(task.file.location);
    }
    for (ScanTask& task : FilesWith(side, keys).tasks) {
      if (known.contains(task.file.location)) continue;
      work.result().bytes_read += task.file.bytes;
      side.scan.tasks.push_back(std::move(task));
    }
    const std::string rows = RowsWithKeys(side.scan, keys, key, engine);
    if (!rows.empty()) side.rivals = Staged("FROM " + rows + " AS r WHERE NOT " + IsOfLoads(loads));
  }

  // Stores the new rows whose key is not among `shared`, and judges the others.
  JudgedRows StoreApart(Query came, const std::string& arrivals, const std::string& shared) {
    std::string& rows = came.inputs.at(*model.definition->from);
    const int64_t count = work.Count(rows);
    const std::vector<std::string> id = {kLoadIdColumn, kRowColumn};
    const std::string ids =
        shared.empty()
            ? ""
            : Staged(Select(Quoted(id), arrivals + " AS r" + WithKeyIn(shared, key, engine)));
    if (ids.empty()) {
      work.Store(came, StoredRows::kReplaced, count);
      return {};
    }
    const int64_t meeting = work.Count(ids);
    const auto part = [&, all = rows](const char* join) {
      return fmt::format(
          "(FROM {0} AS r {1} JOIN {2} AS ids ON r.{3} = ids.{3} AND r.{4} = ids.{4})", all, join,
          ids, kLoadIdColumn, kRowColumn);
    };
    rows = part("ANTI");
    work.Store(came, StoredRows::kReplaced, count - meeting);
    rows = part("SEMI");
    JudgedRows judged =
        JudgeRows({model, came, meeting}, Judging::kToStore, engine, work.planner());
    if (!judged.quarantined.empty()) {
      work.Write(RowQuery::kQuarantined, "FROM " + judged.quarantined + " AS quarantined");
    }
    work.result().taken = work.result().taken + judged.ledger;
    work.result().held_deletes += judged.held_deletes;
    return judged;
  }
};

}  // namespace

void ReplaceKeyedLoads(StepWork& work, const std::set<LoadId>& loads, const JudgedRows& gone,
                       const std::optional<Query>& came) {
  LoadReplacer(work).ReplaceLoads(loads, gone, came);
}

}  // namespace cupel
