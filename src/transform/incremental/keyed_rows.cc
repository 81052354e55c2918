#include "transform/incremental/keyed_rows.h"

#include <fmt/format.h>

#include <algorithm>

#include "sql/compose.h"
#include "table/provenance.h"
#include "transform/incremental/equal_rows.h"
#include "transform/incremental/input_search.h"
#include "transform/incremental/keyed_tables.h"
#include "transform/keys/stored_rows.h"

namespace cupel {
namespace {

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

class KeyReplacer : public KeyedTables {
 public:
  using KeyedTables::KeyedTables;

  TableMoves Replace(const JudgedRows& gone, const JudgedRows& came) {
    NetRows net{gone.candidates, came.candidates, gone.candidate_count(), came.candidate_count()};
    if (net.gone_count > 0 && net.came_count > 0) {
      net = Net(net.gone, net.came, candidate_columns, engine);
    }
    if (net.gone_count == 0) net.gone.clear();
    if (net.came_count == 0) net.came.clear();
    if (net.gone.empty() && net.came.empty()) return {};

    const std::string keys = KeysOf({net.gone, net.came});
    int64_t leaving = 0;
    for (Side& side : sides) leaving += FindRivals(side, keys, net.gone);
    const int64_t hidden = work.job().standing.total.duplicates - (net.gone_count - leaving);
    if (hidden < 0 || leaving > net.gone_count || !AllStored(net.gone) ||
        ((leaving < net.gone_count || ranking.unique.history) && MayRoundOtherwise(model))) {
      work.RebuildInstead(kNotAsStored);
      return {};
    }
    const Standings standings = Rank(net.came, keys, leaving, hidden);
    for (size_t i = 0; i < sides.size(); ++i) {
      const int64_t counted =
          i == 0 ? came.ledger.kept - gone.ledger.kept : came.deletes - gone.deletes;
      std::vector<std::string> places;
      if (sides[i].leaving > 0) {
        places.push_back(PlacesOf(sides[i].rivals + " AS r WHERE " + Leaving()));
      }
      Settle(i, standings.EditOf(i, sides[i].scan, places), counted);
    }
    return {sides[0].rivals, "(" + standings.Winners(0) + ")"};
  }

 private:
  // Returns how many of them are among `gone`.
  int64_t FindRivals(Side& side, const std::string& keys, const std::string& gone) {
    side.scan = FilesWith(side, keys);
    work.result().bytes_read += BytesOf(side.scan);
    const std::string rows = RowsWithKeys(side.scan, keys, key, engine);
    if (rows.empty()) return 0;
    std::vector<std::string> same = rules.ids;
    if (!ranking.has_arrival) same = rules.kept.Names();
    if (ranking.unique.history) std::erase(same, kValidToColumn);
    const std::string mark = QuoteName(Inner("leaving"));
    const std::string marked = fmt::format(
        "SELECT DISTINCT {}, true AS {} FROM {} AS gone WHERE {} = {}", Join(Quoted(same), ", "),
        mark, Candidates({gone}), QuoteName(RowQuery::FateColumn()), side.target);
    side.rivals = engine.Stage(
        fmt::format("SELECT r.*, gone.{0} IS NOT NULL AS {0}\nFROM {1} AS r\nLEFT JOIN {2} ON {3}",
                    mark, rows, Named(marked, "gone"), SameKey(same, "r", "gone")));
    return side.leaving = work.Count("(FROM " + side.rivals + " AS r WHERE " + Leaving() + ")");
  }

  // A key that had a candidate has a stored row.
  bool AllStored(const std::string& gone) const {
    if (gone.empty()) return true;
    const std::string stored = UnionOf(rules.key, {sides.front().rivals, sides.back().rivals});
    return !stored.empty() &&
           work.Count(fmt::format("(FROM {} AS r ANTI JOIN {} ON {})", gone,
                                  Named(stored, "stored"), SameKey(rules.key, "r", "stored"))) == 0;
  }

  Standings Rank(const std::string& came, const std::string& keys, int64_t leaving,
                 int64_t hidden) {
    const bool repeats = HidesRepeats(ranking.unique);
    if (hidden == 0 || (leaving == 0 && !repeats)) {
      return {ranking, Candidates({came}), Staying(), engine};
    }
    std::string sought = keys;
    if (!repeats) {
      std::vector<Rivals> all;
      all.reserve(sides.size());
      for (const Side& side : sides) all.push_back({side.rivals, Leaving()});
      Standings first(ranking, Candidates({came}), all, engine);
      sought = KeysOf({"(" + first.UnbeatenKeys() + ")"});
      if (sought.empty()) return first;
    }
    // The search finds the new rows of those keys too.
    const std::string others = came.empty()
                                   ? ""
                                   : fmt::format("(FROM {} AS r ANTI JOIN {} AS sought ON {})",
                                                 came, sought, SameKey(rules.key, "r", "sought"));
    return {ranking, Candidates({others, CandidatesWithKeys(work, sought, Searched::kAllRows)}),
            Staying(), engine};
  }
};

}  // namespace

TableMoves ReplaceKeyedRows(StepWork& work, const JudgedRows& gone, const JudgedRows& came) {
  return KeyReplacer(work).Replace(gone, came);
}

}  // namespace cupel
