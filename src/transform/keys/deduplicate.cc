#include "transform/keys/deduplicate.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/duckdb/types.h"
#include "sql/compose.h"
#include "table/provenance.h"
#include "transform/layout.h"

namespace cupel {
namespace {

constexpr int kNew = -1;  // In place of a stored row's file.

// Only the columns that decide are ranked, into the standings. The wide rows are joined to them.
class Deduplicator {
 public:
  Deduplicator(const Deduplication& job, std::vector<KeyedTable>& tables, Engine& engine)
      : job_(job),
        query_(job.query),
        tables_(tables),
        engine_(engine),
        candidates_(job.candidates) {}

  void Deduplicate() {
    if (!job_.has_arrival) NumberCandidates();
    standings_ = engine_.Stage(job_.unique.history ? VersionsSql() : WinnersSql());
    const Rows counts = engine_.Fetch(fmt::format(
        "SELECT side, file, count(*) FILTER (WHERE stands), count(*) FILTER (WHERE NOT stands)\n"
        "FROM {} AS standings GROUP BY side, file",
        standings_));
    std::vector<std::vector<size_t>> touched(tables_.size());
    for (size_t i = 0; i < counts.size(); ++i) {
      const auto place = static_cast<size_t>(counts.Integer(i, 0));
      if (counts.Integer(i, 1) == kNew) {
        tables_[place].won += counts.Integer(i, 2);
        tables_[place].lost += counts.Integer(i, 3);
      } else {
        tables_[place].displaced += counts.Integer(i, 3);
        touched[place].push_back(static_cast<size_t>(counts.Integer(i, 1)));
      }
    }
    for (size_t place = 0; place < tables_.size(); ++place) Write(place, touched[place]);
  }

 private:
  // Rows of a query have no order of arrival, so their own values stand in for it.
  void NumberCandidates() {
    std::vector<std::string> order;
    for (const char* name : {kLoadIdColumn, kRowColumn}) {
      if (query_.kept.Find(name) != nullptr) order.emplace_back(name);
    }
    for (const Field& field : query_.kept.fields) order.push_back(field.name);
    arrival_ = {Inner("load"), Inner("row")};
    candidates_ = engine_.Stage(
        Select({"*", As("0", arrival_[0]),
                As("row_number() OVER (ORDER BY " + Join(Quoted(order), ", ") + ")", arrival_[1])},
               candidates_ + " AS candidates"));
  }

  // Without order_by, a version that says nothing new is a duplicate. These are what it says.
  std::vector<std::string> Content() const {
    std::vector<std::string> names;
    if (!job_.unique.history || !job_.unique.order_by.empty()) return names;
    for (const Field& field : query_.kept.fields) {
      if (!HasName({kLoadIdColumn, kRowColumn, kSourceFileColumn, kIngestedAtColumn,
                    kValidFromColumn, kValidToColumn},
                   field.name)) {
        names.push_back(field.name);
      }
    }
    return names;
  }

  // The deciding columns, under names of our own: k0… for the key, o0… for the order, c0….
  std::vector<std::string> Deciding(const std::string& side, const std::string& file) const {
    std::vector<std::string> items = {As(side, "side"), As(file, "file"),
                                      As("r." + QuoteName(arrival_[0]), "load_id"),
                                      As("r." + QuoteName(arrival_[1]), "place")};
    const auto add = [&](char letter, const std::vector<std::string>& names) {
      for (size_t i = 0; i < names.size(); ++i) {
        std::string value = "r." + QuoteName(names[i]);
        // An interval is stored as text, which does not sort as it does.
        if (const auto own = query_.own_types.find(names[i]);
            letter == 'o' && own != query_.own_types.end()) {
          value = fmt::format("CAST({} AS {})", value, own->second);
        }
        items.push_back(fmt::format("{} AS {}{}", value, letter, i));
      }
    };
    std::vector<std::string> order;
    order.reserve(query_.order.size());
    for (const SortKey& term : query_.order) order.push_back(term.column);
    add('k', query_.key);
    add('o', order);
    add('c', Content());
    if (job_.unique.history) items.push_back(As("r." + QuoteName(kValidToColumn), "was_valid_to"));
    return items;
  }

  std::string FieldSql() {
    const std::string side = fmt::format("CASE WHEN r.{} = {} THEN 1 ELSE 0 END",
                                         QuoteName(RowQuery::FateColumn()), +RowQuery::kDeleted);
    std::vector<std::string> parts = {
        Select(Deciding(side, std::to_string(kNew)), candidates_ + " AS r")};
    for (size_t i = 0; i < tables_.size(); ++i) {
      if (tables_[i].stored.tasks.empty()) continue;
      parts.push_back(
          Select(Deciding(std::to_string(i), "r." + QuoteName(Inner("file"))),
                 fmt::format("{} AS r\nSEMI JOIN {} AS e ON {}",
                             engine_.Relation(tables_[i].stored, {.file = Inner("file")}),
                             candidates_, SameKey(query_.key, "r", "e"))));
    }
    return Named(Join(parts, "\nUNION ALL\n"), "field");
  }

  static std::string Numbered(char letter, size_t count) {
    std::vector<std::string> names;
    names.reserve(count);
    for (size_t i = 0; i < count; ++i) names.push_back(fmt::format("{}{}", letter, i));
    return Join(names, ", ");
  }

  // In written order, or with `reversed` its opposite. A NULL comes after every value, or with
  // `nulls_first` before; arrival breaks ties.
  std::string Order(bool reversed, bool nulls_first) const {
    std::string order;
    for (size_t i = 0; i < query_.order.size(); ++i) {
      order += fmt::format("o{} {} NULLS {}, ", i,
                           query_.order[i].descending != reversed ? "DESC" : "ASC",
                           nulls_first ? "FIRST" : "LAST");
    }
    return order + (reversed ? "load_id DESC, place DESC" : "load_id, place");
  }

  // The standings hold the new rows, and the stored rows that change.
  std::string WinnersSql() {
    const std::string stands =
        fmt::format("row_number() OVER (PARTITION BY {} ORDER BY {}) = 1",
                    Numbered('k', query_.key.size()), Order(job_.unique.keep_last, false));
    return Select({"*"},
                  Named(Select({"side, file, load_id, place", As(stands, "stands")}, FieldSql()),
                        "ranked")) +
           fmt::format("\nWHERE file = {} OR NOT stands", kNew);
  }

  // Each moment of a key has one version, the last to arrive. It is valid until the next.
  std::string VersionsSql() {
    const std::string key = Numbered('k', query_.key.size());
    // With no order_by, each load is a moment of its own, whatever the clock said as it came.
    const std::string load = job_.unique.order_by.empty() ? "load_id, " : "";
    const std::string timeline =
        fmt::format("OVER (PARTITION BY {}, stands ORDER BY {}{})", key, load, Order(false, true));
    std::string sql = Select({"*", fmt::format("row_number() OVER (PARTITION BY {}, {} ORDER BY "
                                               "load_id DESC, place DESC) = 1 AS stands",
                                               key, load + Numbered('o', query_.order.size()))},
                             FieldSql());
    if (const size_t columns = Content().size(); columns > 0) {
      std::string news = fmt::format("side IS DISTINCT FROM lag(side) {}", timeline);
      for (size_t i = 0; i < columns; ++i)
        news += fmt::format(" OR c{0} IS DISTINCT FROM lag(c{0}) {1}", i, timeline);
      sql = Select({fmt::format("* REPLACE (stands AND ({}) AS stands)", news)},
                   Named(sql, "moments"));
    }
    sql = Select(
        {"side, file, load_id, place, stands, was_valid_to",
         fmt::format(
             "CAST(CASE WHEN lead(o0) {0} < o0 THEN o0 ELSE lead(o0) {0} END AS {1}) AS valid_to",
             timeline, duck::SqlType(query_.kept.Find(kValidToColumn)->type))},
        Named(sql, "versions"));
    return Select({"*"}, Named(sql, "timed")) +
           fmt::format("\nWHERE file = {} OR NOT stands OR valid_to IS DISTINCT FROM was_valid_to",
                       kNew);
  }

  std::string RowsSql(const std::string& relation, const char* join,
                      const std::string& which) const {
    std::vector<std::string> items;
    for (const Field& field : query_.kept.fields) {
      std::string value = "r." + QuoteName(field.name);
      if (job_.unique.history && field.name == kValidToColumn) {
        value = fmt::format("CASE WHEN s.stands THEN s.valid_to ELSE {} END", value);
      }
      items.push_back(As(value, field.name));
    }
    return Select(items, fmt::format("{} AS r\n{} (SELECT * FROM {} AS standings WHERE {}) AS s "
                                     "ON s.load_id = r.{} AND s.place = r.{}",
                                     relation, join, standings_, which, QuoteName(arrival_[0]),
                                     QuoteName(arrival_[1])));
  }

  void Write(size_t place, const std::vector<size_t>& touched) {
    KeyedTable& keyed = tables_[place];
    std::vector<std::string> parts;
    if (keyed.won > 0 || place == 0) {
      parts.push_back(RowsSql(candidates_, "JOIN",
                              fmt::format("side = {} AND file = {} AND stands", place, kNew)));
    }
    if (!touched.empty()) {
      Scan scan = keyed.stored;
      scan.tasks.clear();
      for (const size_t file : touched) {
        scan.tasks.push_back(keyed.stored.tasks.at(file));
        keyed.change.removed.push_back(scan.tasks.back().file);
      }
      parts.push_back(RowsSql(engine_.Relation(scan, {}), "LEFT JOIN",
                              fmt::format("side = {} AND file <> {}", place, kNew)) +
                      "\nWHERE s.stands IS NOT FALSE");
    }
    if (parts.empty()) return;
    for (DataFile& file : engine_.Write(Join(parts, "\nUNION ALL\n"), WriteSpecOf(*keyed.table))) {
      job_.written(file);
      keyed.change.added.push_back(std::move(file));
    }
  }

  const Deduplication& job_;
  const RowQuery& query_;
  std::vector<KeyedTable>& tables_;
  Engine& engine_;
  std::string candidates_;
  std::vector<std::string> arrival_ = {kLoadIdColumn, kRowColumn};
  std::string standings_;
};

}  // namespace

void Deduplicate(const Deduplication& job, std::vector<KeyedTable>& tables, Engine& engine) {
  Deduplicator(job, tables, engine).Deduplicate();
}

}  // namespace cupel
