#include "transform/snapshots/timeline.h"

#include <fmt/format.h>

#include "base/lists.h"
#include "engine/duckdb/types.h"
#include "sql/compose.h"
#include "transform/keys/standings.h"

namespace cupel {
namespace {

enum Kind { kStanding = 0, kKept = 1, kHeld = 2 };

std::string Ours(const char* name) { return QuoteName(Inner(name)); }

class Timeline {
 public:
  Timeline(const Unique& unique, const RowQuery& rules)
      : unique_(unique),
        rules_(rules),
        key_(QuoteNames(rules.key)),
        moment_(QuoteName(MomentOf(rules).name)) {}

  std::string Sql(const Sightings& sightings, Engine& engine) const {
    const std::string entries = Entries(sightings);
    const std::string moments = engine.Stage(Moments(entries, sightings.incomplete));
    const std::string stretches = Stretches(Winners(entries), moments);
    return WithEnds(unique_.history ? Versions(stretches) : LastRows(stretches), moments);
  }

 private:
  std::string Entries(const Sightings& sightings) const {
    std::vector<std::string> parts;
    const auto add = [&](const std::string& rows, Kind kind) {
      std::vector<std::string> items = {As(std::to_string(kind), Inner("kind"))};
      for (const Field& field : rules_.kept.fields) {
        const bool given =
            kind != kHeld || HasName(rules_.key, field.name) || field.name == MomentOf(rules_).name;
        items.push_back(
            As(given ? QuoteName(field.name) : duck::SqlLiteral({}, field.type), field.name));
      }
      if (!rows.empty()) parts.push_back(Select(items, rows + " AS part"));
    };
    add(sightings.standing, kStanding);
    add(sightings.kept, kKept);
    add(sightings.held, kHeld);
    return Named(Join(parts, "\nUNION ALL\n"), "entries");
  }

  // For each snapshot: whether it can end a stretch, and how many up to it can.
  std::string Moments(const std::string& entries,
                      const std::vector<std::string>& incomplete) const {
    std::string ends = fmt::format("{} AND {} = {}", unique_.deletes_absent, Ours("kind"), +kKept);
    for (const std::string& moment : incomplete)
      ends += fmt::format(" AND {} <> {}", moment_, moment);
    const std::string each =
        Select({moment_ + " AS moment",
                fmt::format("max(CASE WHEN {} THEN 1 ELSE 0 END) AS ends", ends)},
               entries) +
        fmt::format("\nWHERE {} <> {} GROUP BY {}", Ours("kind"), +kStanding, moment_);
    return Select({"moment, ends, CAST(sum(ends) OVER (ORDER BY moment) AS BIGINT) AS up_to"},
                  Named(each, "moments"));
  }

  // One entry for each key in each snapshot: the last to arrive.
  std::string Winners(const std::string& entries) const {
    const std::string place =
        fmt::format("row_number() OVER (PARTITION BY {}, {} ORDER BY {}, {} DESC)", key_, moment_,
                    Ours("kind"), Join(Quoted(rules_.ids), " DESC, "));
    return fmt::format("(FROM {} WHERE {} = 1) AS winners",
                       Named(Select({"*", As(place, Inner("place"))}, entries), "placed"),
                       Ours("place"));
  }

  // The entries that are rows, each with its stretch, and the count of the ending snapshots up to
  // the last in which the key was seen in that stretch.
  std::string Stretches(const std::string& winners, const std::string& moments) const {
    const std::string in_turn = fmt::format("PARTITION BY {} ORDER BY {}", key_, moment_);
    std::string sql =
        Select({"winners.*", As("coalesce(moments.up_to, 0)", Inner("up to")),
                As("coalesce(moments.up_to - moments.ends, 0)", Inner("before"))},
               fmt::format("{}\nLEFT JOIN {} AS moments ON moments.moment = winners.{}", winners,
                           moments, moment_));
    const auto add = [&](const std::string& value, const char* name) {
      sql = Select({"*", As(value, Inner(name))}, Named(sql, "below"));
    };
    add(fmt::format("CASE WHEN {} > lag({}) OVER ({}) THEN 1 ELSE 0 END", Ours("before"),
                    Ours("up to"), in_turn),
        "returns");
    add(fmt::format("CAST(sum({}) OVER ({}) AS BIGINT)", Ours("returns"), in_turn), "stretch");
    add(fmt::format("max({}) OVER (PARTITION BY {}, {})", Ours("up to"), key_, Ours("stretch")),
        "last seen");
    return fmt::format("(FROM {} WHERE {} <> {}) AS stretches", Named(sql, "seen"), Ours("kind"),
                       +kHeld);
  }

  std::string InStretch() const {
    return fmt::format("OVER (PARTITION BY {}, {} ORDER BY {})", key_, Ours("stretch"), moment_);
  }

  std::string WithNext(const std::string& from) const {
    return Select({"*", As(fmt::format("lead({}) {}", moment_, InStretch()), Inner("next"))}, from);
  }

  std::string Versions(const std::string& stretches) const {
    std::string news = fmt::format("lag({}) {} IS NULL", moment_, InStretch());
    for (const std::string& column : Quoted(VersionColumns(unique_, rules_))) {
      news += fmt::format(" OR {0} IS DISTINCT FROM lag({0}) {1}", column, InStretch());
    }
    return WithNext(fmt::format(
        "(FROM {} WHERE {}) AS versions",
        Named(Select({"*", As(news, Inner("news"))}, stretches), "compared"), Ours("news")));
  }

  std::string LastRows(const std::string& stretches) const {
    return fmt::format("FROM {} WHERE {} IS NULL", Named(WithNext(stretches), "followed"),
                       Ours("next"));
  }

  std::string WithEnds(const std::string& rows, const std::string& moments) const {
    std::vector<std::string> items;
    for (const Field& field : rules_.kept.fields) {
      const bool end = unique_.history && field.name == kValidToColumn;
      items.push_back(As(end ? fmt::format("coalesce(r.{}, ending.moment)", Ours("next"))
                             : "r." + QuoteName(field.name),
                         field.name));
    }
    return Select(items, Named(rows, "r")) +
           fmt::format(
               "\nLEFT JOIN (FROM {} AS moments WHERE ends = 1) AS ending "
               "ON ending.up_to = r.{} + 1{}",
               moments, Ours("last seen"), unique_.history ? "" : "\nWHERE ending.moment IS NULL");
  }

  const Unique& unique_;
  const RowQuery& rules_;
  const std::string key_;
  const std::string moment_;
};

}  // namespace

const Field& MomentOf(const RowQuery& rules) { return *rules.kept.Find(rules.order.at(0).column); }

std::string TimelineSql(const Unique& unique, const RowQuery& rules, const Sightings& sightings,
                        Engine& engine) {
  return Timeline(unique, rules).Sql(sightings, engine);
}

}  // namespace cupel
