#include "transform/incremental/keyed_rows.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/lists.h"
#include "catalog/ledger.h"
#include "engine/duckdb/types.h"
#include "sql/compose.h"
#include "table/provenance.h"
#include "transform/incremental/equal_rows.h"
#include "transform/incremental/input_search.h"
#include "transform/incremental/load_rows.h"
#include "transform/keys/key_lookup.h"
#include "transform/keys/standings.h"
#include "transform/keys/stored_rows.h"

namespace cupel {
namespace {

constexpr const char* kNotAsStored = "its stored rows are not what its rules gave before";

// A query for these columns of each relation that is not empty text.
std::string UnionOf(const std::vector<std::string>& columns, std::vector<std::string> relations) {
  std::erase(relations, "");
  for (std::string& rows : relations) rows = Select(Quoted(columns), rows + " AS part");
  return Join(relations, "\nUNION ALL\n");
}

// A sum of floating numbers may come out otherwise each time that it is computed.
bool MayRoundOtherwise(const Model& model) {
  const auto sums = [](const bound::Rel& rel) {
    return (rel.As<bound::Aggregate>() != nullptr || rel.As<bound::Window>() != nullptr) &&
           std::ranges::any_of(bound::ExpressionsOf(rel), [](const bound::Expr* call) {
             return call->type.floating() && call->options && !HasName({"min", "max"}, call->name);
           });
  };
  return std::ranges::any_of(model.query.plan.rels, sums);
}

// The table and its deleted keys, as the two sides of Standings.
class KeyedTables {
 public:
  explicit KeyedTables(StepWork& work)
      : work_(work),
        engine_(work.engine()),
        model_(work.model()),
        rules_(*model_.rules),
        ranking_{*model_.definition->unique, rules_, model_.source.is_bronze},
        key_(FieldsNamed(rules_.kept, rules_.key)),
        candidate_columns_(rules_.kept.fields) {
    candidate_columns_.push_back({.name = RowQuery::FateColumn(), .type = {.id = TypeId::kInt}});
    sides_.push_back({.target = RowQuery::kKept});
    if (ranking_.unique.delete_when) sides_.push_back({.target = RowQuery::kDeleted});
  }

  TableMoves Replace(const JudgedRows& gone, const JudgedRows& came) {
    NetRows net{gone.candidates, came.candidates, gone.candidate_count(), came.candidate_count()};
    if (net.gone_count > 0 && net.came_count > 0) {
      net = Net(net.gone, net.came, candidate_columns_, engine_);
    }
    if (net.gone_count == 0) net.gone.clear();
    if (net.came_count == 0) net.came.clear();
    if (net.gone.empty() && net.came.empty()) return {};

    const std::string keys = KeysOf({net.gone, net.came});
    int64_t leaving = 0;
    for (Side& side : sides_) leaving += FindRivals(side, keys, net.gone);
    const int64_t hidden = work_.job().standing.total.duplicates - (net.gone_count - leaving);
    if (hidden < 0 || leaving > net.gone_count || !AllStored(net.gone) ||
        ((leaving < net.gone_count || ranking_.unique.history) && MayRoundOtherwise(model_))) {
      work_.RebuildInstead(kNotAsStored);
      return {};
    }
    const Standings standings = Rank(net.came, keys, leaving, hidden);
    for (size_t i = 0; i < sides_.size(); ++i) {
      const int64_t counted =
          i == 0 ? came.ledger.kept - gone.ledger.kept : came.deletes - gone.deletes;
      std::vector<std::string> places;
      if (sides_[i].leaving > 0) {
        places.push_back(PlacesOf(sides_[i].rivals + " AS r WHERE " + Leaving()));
      }
      Settle(i, standings.EditOf(i, sides_[i].scan, places), counted);
    }
    return {sides_[0].rivals, "(" + standings.Winners(0) + ")"};
  }

  void ReplaceLoads(const std::set<LoadId>& loads, const JudgedRows& gone,
                    const std::optional<Query>& came) {
    int64_t removed = 0;
    for (Side& side : sides_) {
      side.loads = FindLoads(work_.target(side.target), loads, engine_);
      side.scan = side.loads.mixed;
      removed += side.loads.count;
    }
    const int64_t hidden =
        work_.job().standing.total.duplicates - (gone.candidate_count() - removed);
    if (hidden < 0 || removed > gone.candidate_count()) return work_.RebuildInstead(kNotAsStored);

    // Most keys of the new rows are in no other load, and those rows are stored as in a first
    // build.
    const std::string arrivals = came ? ArrivalsOf(*came) : "";
    const bool history = ranking_.unique.history;
    const std::string vacated = hidden > 0 || history ? KeysOfLoads(loads) : "";
    if (const std::string keys = history ? KeysOf({arrivals, vacated}) : arrivals; !keys.empty()) {
      for (Side& side : sides_) FindOtherLoads(side, keys, loads);
    }
    const std::string sought =
        HidesRepeats(ranking_.unique) ? KeysOf({arrivals, vacated}) : vacated;
    const std::string found = hidden > 0 && !sought.empty()
                                  ? CandidatesWithKeys(work_, sought, Searched::kOlderRows)
                                  : "";
    const std::string shared = KeysOf({found, sides_.front().rivals, sides_.back().rivals});
    const JudgedRows meeting = came ? StoreApart(*came, arrivals, shared) : JudgedRows();

    std::optional<Standings> standings;
    if (!shared.empty()) {
      standings.emplace(ranking_, Candidates({meeting.candidates, found}), Staying(), engine_);
      work_.result().rejudged = true;
    }
    for (size_t i = 0; i < sides_.size(); ++i) {
      const LoadRows& rows = sides_[i].loads;
      std::vector<std::string> places;
      if (!rows.places.empty()) places.push_back(PlacesOf(rows.places + " AS places"));
      Settle(i,
             standings ? standings->EditOf(i, sides_[i].scan, places)
                       : RowEdit{rows.mixed, rows.places},
             i == 0 ? meeting.ledger.kept - gone.ledger.kept : meeting.deletes - gone.deletes);
    }
  }

 private:
  struct Side {
    size_t target = 0;
    LoadRows loads;      // That go whole. `scan` begins with their mixed files.
    Scan scan;           // Where the rivals have their places.
    std::string rivals;  // Staged: the stored rows of the keys that changed. Empty for none.
    int64_t leaving = 0;
  };

  static std::string Leaving() { return "r." + QuoteName(Inner("leaving")); }

  // A staged relation of the keys in some relations; empty text if they have no row.
  std::string KeysOf(const std::vector<std::string>& relations) const {
    const std::string all = UnionOf(rules_.key, relations);
    return all.empty() ? "" : Staged("SELECT DISTINCT * FROM " + Named(all, "keys"));
  }

  std::string Staged(const std::string& query) const {
    const std::string staged = engine_.Stage(query);
    return work_.Count(staged) == 0 ? "" : staged;
  }

  std::string Candidates(const std::vector<std::string>& relations) const {
    const std::string all = UnionOf(Schema{.fields = candidate_columns_}.Names(), relations);
    if (!all.empty()) return "(" + all + ")";
    std::vector<std::string> nulls;
    nulls.reserve(candidate_columns_.size());
    for (const Field& field : candidate_columns_) {
      nulls.push_back(As(duck::SqlLiteral({}, field.type), field.name));
    }
    return "(SELECT " + Join(nulls, ", ") + " WHERE false)";
  }

  Scan FilesWith(const Side& side, const std::string& keys) const {
    return FilesWithKeys(work_.target(side.target), Select(Quoted(rules_.key), keys + " AS wanted"),
                         rules_.key, engine_, work_.job().written);
  }

  // Returns how many of them are among `gone`.
  int64_t FindRivals(Side& side, const std::string& keys, const std::string& gone) {
    side.scan = FilesWith(side, keys);
    work_.result().bytes_read += BytesOf(side.scan);
    const std::string rows = RowsWithKeys(side.scan, keys, key_, engine_);
    if (rows.empty()) return 0;
    std::vector<std::string> same = {kLoadIdColumn, kRowColumn};
    if (!ranking_.has_arrival) same = rules_.kept.Names();
    if (ranking_.unique.history) std::erase(same, kValidToColumn);
    const std::string mark = QuoteName(Inner("leaving"));
    const std::string marked = fmt::format(
        "SELECT DISTINCT {}, true AS {} FROM {} AS gone WHERE {} = {}", Join(Quoted(same), ", "),
        mark, Candidates({gone}), QuoteName(RowQuery::FateColumn()), side.target);
    side.rivals = engine_.Stage(
        fmt::format("SELECT r.*, gone.{0} IS NOT NULL AS {0}\nFROM {1} AS r\nLEFT JOIN {2} ON {3}",
                    mark, rows, Named(marked, "gone"), SameKey(same, "r", "gone")));
    return side.leaving = work_.Count("(FROM " + side.rivals + " AS r WHERE " + Leaving() + ")");
  }

  // A key that had a candidate has a stored row.
  bool AllStored(const std::string& gone) const {
    if (gone.empty()) return true;
    const std::string stored = UnionOf(rules_.key, {sides_.front().rivals, sides_.back().rivals});
    return !stored.empty() && work_.Count(fmt::format("(FROM {} AS r ANTI JOIN {} ON {})", gone,
                                                      Named(stored, "stored"),
                                                      SameKey(rules_.key, "r", "stored"))) == 0;
  }

  std::vector<Rivals> Staying() const {
    std::vector<Rivals> staying;
    staying.reserve(sides_.size());
    for (const Side& side : sides_) {
      staying.push_back({side.leaving == 0
                             ? side.rivals
                             : "(FROM " + side.rivals + " AS r WHERE NOT " + Leaving() + ")"});
    }
    return staying;
  }

  Standings Rank(const std::string& came, const std::string& keys, int64_t leaving,
                 int64_t hidden) {
    const bool repeats = HidesRepeats(ranking_.unique);
    if (hidden == 0 || (leaving == 0 && !repeats)) {
      return {ranking_, Candidates({came}), Staying(), engine_};
    }
    std::string sought = keys;
    if (!repeats) {
      std::vector<Rivals> all;
      all.reserve(sides_.size());
      for (const Side& side : sides_) all.push_back({side.rivals, Leaving()});
      Standings first(ranking_, Candidates({came}), all, engine_);
      sought = KeysOf({"(" + first.UnbeatenKeys() + ")"});
      if (sought.empty()) return first;
    }
    // The search finds the new rows of those keys too.
    const std::string others = came.empty()
                                   ? ""
                                   : fmt::format("(FROM {} AS r ANTI JOIN {} AS sought ON {})",
                                                 came, sought, SameKey(rules_.key, "r", "sought"));
    return {ranking_, Candidates({others, CandidatesWithKeys(work_, sought, Searched::kAllRows)}),
            Staying(), engine_};
  }

  // `counted` is what the ledger takes the side to have gained, which is every candidate.
  void Settle(size_t side, const RowEdit& edit, int64_t counted) {
    const LoadRows& loads = sides_[side].loads;
    const int64_t gained = RemoveLoads(work_, sides_[side].target, loads, edit) -
                           RowsOf(loads.whole) -
                           (edit.places.empty() ? 0 : work_.Count(edit.places));
    Ledger& moved = work_.result().moved;
    (side == 0 ? moved.kept : moved.dropped) += gained - counted;
    moved.duplicates -= gained - counted;
  }

  // The key, _load_id and _row of each new row that may be a candidate.
  std::string ArrivalsOf(const Query& came) const {
    std::vector<std::string> columns = rules_.key;
    Append(columns, {kLoadIdColumn, kRowColumn, RowQuery::FateColumn()});
    std::string staged;
    WithRules(model_, work_.planner(), [&](const RowQuery& rules) {
      staged =
          engine_.Stage({Select(Quoted(columns), Named(rules.Over("(" + came.sql + ")"), "judged")),
                         came.inputs});
    });
    return fmt::format("(FROM {} AS judged WHERE {} IN ({}, {}))", staged,
                       QuoteName(RowQuery::FateColumn()), +RowQuery::kKept, +RowQuery::kDeleted);
  }

  std::string KeysOfLoads(const std::set<LoadId>& loads) const {
    std::vector<std::string> relations;
    for (const Side& side : sides_) {
      Scan scan = side.loads.whole;
      Append(scan.tasks, side.loads.mixed.tasks);
      relations.push_back(
          fmt::format("(FROM {} AS r WHERE {})", engine_.Relation(scan, {}), IsOfLoads(loads)));
    }
    return Staged(UnionOf(rules_.key, relations));
  }

  void FindOtherLoads(Side& side, const std::string& keys, const std::set<LoadId>& loads) {
    std::set<std::string> known;
    for (const Scan* scan : {&side.loads.whole, &side.loads.mixed}) {
      for (const ScanTask& task : scan->tasks) known.insert(task.file.location);
    }
    for (ScanTask& task : FilesWith(side, keys).tasks) {
      if (known.contains(task.file.location)) continue;
      work_.result().bytes_read += task.file.bytes;
      side.scan.tasks.push_back(std::move(task));
    }
    const std::string rows = RowsWithKeys(side.scan, keys, key_, engine_);
    if (!rows.empty()) side.rivals = Staged("FROM " + rows + " AS r WHERE NOT " + IsOfLoads(loads));
  }

  // Stores the new rows whose key is not among `shared`, and judges the others.
  JudgedRows StoreApart(Query came, const std::string& arrivals, const std::string& shared) {
    std::string& rows = came.inputs.at(*model_.definition->from);
    const int64_t count = work_.Count(rows);
    const std::vector<std::string> id = {kLoadIdColumn, kRowColumn};
    const std::string ids =
        shared.empty()
            ? ""
            : Staged(Select(Quoted(id), arrivals + " AS r" + WithKeyIn(shared, key_, engine_)));
    if (ids.empty()) {
      work_.Store(came, StoredRows::kReplaced, count);
      return {};
    }
    const int64_t meeting = work_.Count(ids);
    const auto part = [&, all = rows](const char* join) {
      return fmt::format(
          "(FROM {0} AS r {1} JOIN {2} AS ids ON r.{3} = ids.{3} AND r.{4} = ids.{4})", all, join,
          ids, kLoadIdColumn, kRowColumn);
    };
    rows = part("ANTI");
    work_.Store(came, StoredRows::kReplaced, count - meeting);
    rows = part("SEMI");
    JudgedRows judged =
        JudgeRows({model_, came, meeting}, Judging::kToStore, engine_, work_.planner());
    if (!judged.quarantined.empty()) {
      work_.Write(RowQuery::kQuarantined, "FROM " + judged.quarantined + " AS quarantined");
    }
    work_.result().taken = work_.result().taken + judged.ledger;
    work_.result().held_deletes += judged.held_deletes;
    return judged;
  }

  StepWork& work_;
  Engine& engine_;
  const Model& model_;
  const RowQuery& rules_;
  const Ranking ranking_;
  const std::vector<Field> key_;
  std::vector<Field> candidate_columns_;
  std::vector<Side> sides_;
};

}  // namespace

bool HidesRepeats(const Unique& unique) { return unique.history && unique.order_by.empty(); }

TableMoves ReplaceKeyedRows(StepWork& work, const JudgedRows& gone, const JudgedRows& came) {
  return KeyedTables(work).Replace(gone, came);
}

void ReplaceKeyedLoads(StepWork& work, const std::set<LoadId>& loads, const JudgedRows& gone,
                       const std::optional<Query>& came) {
  KeyedTables(work).ReplaceLoads(loads, gone, came);
}

}  // namespace cupel
