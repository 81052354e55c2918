// Only the columns that decide are ranked, under names of our own: k0… for the key, o0… for the
// order, c0… for the content. The wide rows are joined to the outcome.
#include "transform/keys/standings.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/lists.h"
#include "engine/duckdb/types.h"
#include "sql/compose.h"
#include "table/provenance.h"
#include "transform/keys/stored_rows.h"

namespace cupel {
namespace {

constexpr int kNoFile = -1;  // In place of a stored row's file.

// Of rows that are otherwise equal, the lowest wins.
enum RowOrigin { kStored = 0, kNew = 1, kLeaving = 2 };

// Where some of the ranked rows come from. All but `from` are expressions over its row `r`.
struct Entrants {
  std::string from;
  std::string side;
  std::string origin;
  std::string file;
  std::string row;
};

std::string Of(const std::string& column) { return "r." + QuoteName(column); }

std::string Numbered(char letter, size_t count) {
  std::vector<std::string> names;
  names.reserve(count);
  for (size_t i = 0; i < count; ++i) names.push_back(fmt::format("{}{}", letter, i));
  return Join(names, ", ");
}

std::vector<std::string> Content(const Ranking& ranking) {
  return HidesRepeats(ranking.unique) ? VersionColumns(ranking.unique, ranking.query)
                                      : std::vector<std::string>();
}

// An expression that tells apart the rows `r` of one load.
std::string PlaceOf(const Ranking& ranking, const std::string& column) {
  constexpr int64_t kMostElements = int64_t{1} << 31;
  if (column != kRowColumn || !HasName(ranking.query.ids, kItemColumn)) return Of(column);
  return fmt::format("({} * {} + {})", Of(column), kMostElements, Of(kItemColumn));
}

std::string DecidingSql(const Ranking& ranking, const Entrants& entrants, const std::string& load,
                        const std::string& place) {
  const RowQuery& query = ranking.query;
  std::vector<std::string> items = {
      As(entrants.side, "side"), As(entrants.origin, "origin"),
      As(entrants.file, "file"), As(entrants.row, "file_row"),
      As(Of(load), "load_id"),   As(PlaceOf(ranking, place), "place")};
  const auto add = [&](char letter, const std::vector<std::string>& names) {
    for (size_t i = 0; i < names.size(); ++i) {
      std::string value = Of(names[i]);
      // An interval is stored as text, which does not sort as it does.
      if (const auto own = query.own_types.find(names[i]);
          letter == 'o' && own != query.own_types.end()) {
        value = fmt::format("CAST({} AS {})", value, own->second);
      }
      items.push_back(fmt::format("{} AS {}{}", value, letter, i));
    }
  };
  std::vector<std::string> order;
  order.reserve(query.order.size());
  for (const SortKey& term : query.order) order.push_back(term.column);
  add('k', query.key);
  add('o', order);
  add('c', Content(ranking));
  if (ranking.unique.history) items.push_back(As(Of(kValidToColumn), "was_valid_to"));
  return Select(items, entrants.from + " AS r");
}

// Rows of a query have no order of arrival, so their own values stand in for it.
std::string NumberedByValue(const Ranking& ranking, const std::vector<Entrants>& all) {
  const Schema& kept = ranking.query.kept;
  std::vector<std::string> parts;
  for (const Entrants& entrants : all) {
    std::vector<std::string> items = Quoted(kept.Names(), "r");
    Append(items, {As(entrants.side, Inner("side")), As(entrants.origin, Inner("origin")),
                   As(entrants.file, PlaceColumns().file), As(entrants.row, PlaceColumns().row)});
    parts.push_back(Select(items, entrants.from + " AS r"));
  }
  std::vector<std::string> order;
  for (const std::string& name : ranking.query.ids) {
    if (kept.Find(name) != nullptr) order.emplace_back(name);
  }
  for (const Field& field : kept.fields) {
    if (!ranking.unique.history || field.name != kValidToColumn) order.push_back(field.name);
  }
  Append(order, {Inner("side"), Inner("origin")});
  const bool last_wins = ranking.unique.keep_last || ranking.unique.history;
  return Select({"*", As("0", Inner("load")),
                 As(fmt::format("row_number() OVER (ORDER BY {}{})", Join(Quoted(order), ", "),
                                last_wins ? " DESC" : ""),
                    Inner("place"))},
                Named(Join(parts, "\nUNION ALL\n"), "entrants"));
}

// In written order, or with `reversed` its opposite. A NULL comes after every value, or with
// `nulls_first` before; arrival breaks ties.
std::string Order(const RowQuery& query, bool reversed, bool nulls_first) {
  std::string order;
  for (size_t i = 0; i < query.order.size(); ++i) {
    order +=
        fmt::format("o{} {} NULLS {}, ", i, query.order[i].descending != reversed ? "DESC" : "ASC",
                    nulls_first ? "FIRST" : "LAST");
  }
  return order + (reversed ? "load_id DESC, place DESC" : "load_id, place") + ", origin";
}

// The keys are of use only where a row is leaving, and would else be staged for nothing.
std::string Outcome(const RowQuery& query, bool with_keys) {
  return "side, origin, file, file_row, load_id, place" +
         (with_keys ? ", " + Numbered('k', query.key.size()) : "");
}

std::string WinnersSql(const Ranking& ranking, const std::string& field, bool with_keys) {
  const RowQuery& query = ranking.query;
  const std::string stands =
      fmt::format("row_number() OVER (PARTITION BY {} ORDER BY {}) = 1",
                  Numbered('k', query.key.size()), Order(query, ranking.unique.keep_last, false));
  return Select({"*"},
                Named(Select({Outcome(query, with_keys), As(stands, "stands")}, field), "ranked")) +
         fmt::format("\nWHERE origin <> {} OR NOT stands", +kStored);
}

// Each moment of a key has one version, the last to arrive. It is valid until the next.
std::string VersionsSql(const Ranking& ranking, const std::string& field, bool with_keys) {
  const RowQuery& query = ranking.query;
  const std::string key = Numbered('k', query.key.size());
  // With no order_by, each load is a moment of its own, whatever the clock said as it came.
  const std::string load = ranking.unique.order_by.empty() ? "load_id, " : "";
  const std::string timeline = fmt::format("OVER (PARTITION BY {}, stands ORDER BY {}{})", key,
                                           load, Order(query, false, true));
  std::string sql = Select({"*", fmt::format("row_number() OVER (PARTITION BY {}, {} ORDER BY "
                                             "load_id DESC, place DESC, origin) = 1 AS stands",
                                             key, load + Numbered('o', query.order.size()))},
                           field);
  if (const size_t columns = Content(ranking).size(); columns > 0) {
    std::string news = fmt::format("side IS DISTINCT FROM lag(side) {}", timeline);
    for (size_t i = 0; i < columns; ++i)
      news += fmt::format(" OR c{0} IS DISTINCT FROM lag(c{0}) {1}", i, timeline);
    sql =
        Select({fmt::format("* REPLACE (stands AND ({}) AS stands)", news)}, Named(sql, "moments"));
  }
  sql = Select(
      {Outcome(query, with_keys), "stands, was_valid_to",
       fmt::format(
           "CAST(CASE WHEN lead(o0) {0} < o0 THEN o0 ELSE lead(o0) {0} END AS {1}) AS valid_to",
           timeline, duck::SqlType(query.kept.Find(kValidToColumn)->type))},
      Named(sql, "versions"));
  return Select({"*"}, Named(sql, "timed")) +
         fmt::format("\nWHERE origin <> {} OR NOT stands OR valid_to IS DISTINCT FROM was_valid_to",
                     +kStored);
}

}  // namespace

bool HidesRepeats(const Unique& unique) {
  return unique.history && (unique.order_by.empty() || !unique.track.empty());
}

std::vector<std::string> VersionColumns(const Unique& unique, const RowQuery& query) {
  std::vector<std::string> names = query.kept.Names();
  std::erase_if(names, [&](const std::string& name) {
    if (!unique.track.empty()) return !HasName(unique.track, name);
    return HasName(query.ids, name) ||
           HasName({kSourceFileColumn, kIngestedAtColumn, kValidFromColumn, kValidToColumn}, name);
  });
  return names;
}

std::vector<std::string> DecidingColumns(const Ranking& ranking) {
  std::vector<std::string> names = Content(ranking);
  Append(names, ranking.query.ids);
  for (const SortKey& term : ranking.query.order) names.push_back(term.column);
  if (ranking.unique.history) names.emplace_back(kValidToColumn);
  return names;
}

Standings::Standings(const Ranking& ranking, std::string candidates,
                     const std::vector<Rivals>& sides, Engine& engine)
    : ranking_(ranking),
      engine_(engine),
      candidates_(std::move(candidates)),
      load_(kLoadIdColumn),
      place_(kRowColumn),
      counts_(sides.size()) {
  const bool with_keys =
      std::ranges::any_of(sides, [](const Rivals& side) { return side.leaving != "false"; });
  const std::string field = Named(FieldSql(sides), "field");
  standings_ = engine_.Stage(ranking_.unique.history ? VersionsSql(ranking_, field, with_keys)
                                                     : WinnersSql(ranking_, field, with_keys));
  const Rows rows = engine_.Fetch(fmt::format(
      "SELECT side, origin, count(*) FILTER (WHERE stands), count(*) FILTER (WHERE NOT stands)\n"
      "FROM {} AS standings GROUP BY side, origin",
      standings_));
  for (size_t i = 0; i < rows.size(); ++i) {
    Counts& counts = counts_.at(static_cast<size_t>(rows.Integer(i, 0)));
    const int64_t origin = rows.Integer(i, 1);
    (origin == kNew      ? counts.won
     : origin == kStored ? counts.redated
                         : counts.unbeaten) += rows.Integer(i, 2);
    (origin == kNew ? counts.lost : counts.displaced) += rows.Integer(i, 3);
  }
}

std::string Standings::FieldSql(const std::vector<Rivals>& sides) {
  const std::string none = fmt::format("CAST({} AS BIGINT)", kNoFile);
  std::vector<Entrants> all = {
      {.from = candidates_,
       .side = fmt::format("CASE WHEN {} = {} THEN 1 ELSE 0 END", Of(RowQuery::FateColumn()),
                           +RowQuery::kDeleted),
       .origin = std::to_string(kNew),
       .file = none,
       .row = none}};
  for (size_t i = 0; i < sides.size(); ++i) {
    if (sides[i].rows.empty()) continue;
    all.push_back({.from = sides[i].rows,
                   .side = std::to_string(i),
                   .origin = fmt::format("CASE WHEN {} THEN {} ELSE {} END", sides[i].leaving,
                                         +kLeaving, +kStored),
                   .file = Of(PlaceColumns().file),
                   .row = Of(PlaceColumns().row)});
  }
  if (!ranking_.has_arrival) {
    candidates_ = engine_.Stage(NumberedByValue(ranking_, all));
    load_ = Inner("load");
    place_ = Inner("place");
    all = {{candidates_, Of(Inner("side")), Of(Inner("origin")), Of(PlaceColumns().file),
            Of(PlaceColumns().row)}};
  }
  std::vector<std::string> parts;
  parts.reserve(all.size());
  for (const Entrants& each : all) parts.push_back(DecidingSql(ranking_, each, load_, place_));
  return Join(parts, "\nUNION ALL\n");
}

std::string Standings::UnbeatenKeys() const {
  std::vector<std::string> items;
  for (const std::string& name : ranking_.query.key) {
    items.push_back(As(fmt::format("standings.k{}", items.size()), name));
  }
  return Select(items, standings_ + " AS standings") +
         fmt::format("\nWHERE standings.origin = {} AND standings.stands", +kLeaving);
}

// `from` joins wide rows `r` to their standings `s`.
std::string Standings::WideSql(const std::string& from) const {
  std::vector<std::string> items;
  for (const Field& field : ranking_.query.kept.fields) {
    const bool ends = ranking_.unique.history && field.name == kValidToColumn;
    items.push_back(As(ends ? "s.valid_to" : Of(field.name), field.name));
  }
  return Select(items, from);
}

std::string Standings::Winners(size_t side) const {
  return WideSql(fmt::format(
      "{} AS r\nJOIN (SELECT * FROM {} AS standings WHERE side = {} AND origin = {} AND stands) "
      "AS s ON s.load_id = {} AND s.place = {}",
      candidates_, standings_, side, +kNew, Of(load_), PlaceOf(ranking_, place_)));
}

RowEdit Standings::EditOf(size_t side, const Scan& scan, std::vector<std::string> leaving) const {
  const auto stored = [&](const std::string& more, const char* which) {
    return fmt::format("(SELECT {}, {}{} FROM {} AS standings WHERE side = {} AND origin <> {}{})",
                       As("file", PlaceColumns().file), As("file_row", PlaceColumns().row), more,
                       standings_, side, +kNew, which);
  };
  const Counts& counts = counts_.at(side);
  RowEdit edit{.scan = scan};
  if (counts.displaced + counts.redated > 0)
    leaving.push_back(PlacesOf(stored("", "") + " AS changed"));
  if (!leaving.empty()) {
    edit.places =
        engine_.Stage("SELECT DISTINCT * FROM " + Named(Join(leaving, "\nUNION ALL\n"), "leaving"));
  }
  std::vector<std::string> added;
  if (counts.won > 0) added.push_back(Winners(side));
  if (counts.redated > 0) {
    const std::string redated = stored(", valid_to", " AND stands");
    added.push_back(
        WideSql(fmt::format("{0} AS r\nJOIN {1} AS s ON s.{2} = r.{2} AND s.{3} = r.{3}",
                            RowsAt(scan, redated, engine_), redated, QuoteName(PlaceColumns().file),
                            QuoteName(PlaceColumns().row))));
  }
  if (!added.empty()) edit.added = Query(Join(added, "\nUNION ALL\n"));
  return edit;
}

}  // namespace cupel
