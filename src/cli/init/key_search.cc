#include "cli/init/key_search.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/text.h"
#include "cli/init/roles.h"

namespace cupel::cli {
namespace {

using Column = Proposal::Column;
using Columns = std::vector<const Column*>;

constexpr size_t kMaxSingles = 6;
constexpr size_t kMaxParts = 8;
// Among fewer rows than this, any column may be unique by chance.
constexpr int64_t kRowsForChance = 50;
// Columns are a key together if chance would have made this many pairs of rows agree on them.
constexpr double kExpectedClashes = 5;

std::string Names(const Columns& columns) {
  std::vector<std::string> names;
  for (const Column* column : columns) names.push_back("silver." + column->sql_name);
  return Join(names, ", ");
}

class KeySearch {
 public:
  KeySearch(const std::string& table, std::span<const Column> columns, int64_t rows,
            duck::Session& session)
      : rows_(rows), session_(session) {
    const bool has_sums =
        std::ranges::any_of(columns, [](const Column& c) { return IsMeasure(c) && AddsUp(c); });
    for (const Column& column : columns) {
      if (!column.origin) own_.push_back(&column);
      // A few sales may well be to as many customers.
      if (has_sums && rows < kRowsForChance && RefersElsewhere(column, table)) continue;
      if (IsIdentifier(column) && column.missing * 10 <= rows) identifiers_.push_back(&column);
    }
  }

  Proposal::Key Run() {
    if (rows_ == 0 || own_.empty()) return {};
    const Columns singles = Singles();
    std::optional<Trial> nearly;
    for (const Column* column : singles) {
      const Trial trial = Try({column});
      if (trial.Holds()) return trial.key;
      if (column == singles.front() && IsOwnIdentifier(*column)) nearly = trial;
    }
    for (const Columns& columns : Combinations()) {
      if (!HasRoom(columns)) continue;
      const Trial trial = Try(columns);
      // Like rows in one file may be two sales, unless ids say that they are one.
      const bool ids = std::ranges::all_of(columns, [](auto* part) { return IsIdentifier(*part); });
      if (trial.Holds() && (ids || trial.repeats_in_a_file == 0) && IsNoChance(columns)) {
        return trial.key;
      }
    }
    // One row in fifty, or a single one among twenty.
    const int64_t allowed = rows_ < 20 ? 0 : std::max<int64_t>(1, rows_ / 50);
    return nearly && nearly->key.conflicts <= allowed ? nearly->key : Proposal::Key{};
  }

 private:
  struct Trial {
    Proposal::Key key;
    int64_t repeats_in_a_file = 0;
    int64_t conflicts_in_a_file = 0;

    // Exports may overlap, and a later one may correct a row. If most rows that come again differ,
    // each file rather counts from 1, or is of another period.
    bool Holds() const { return conflicts_in_a_file == 0 && key.conflicts * 2 <= key.duplicates; }
  };

  Trial Try(const Columns& columns) {
    const std::string key = Names(columns);
    const std::string any =
        "SELECT count(*) AS n, count(DISTINCT hash(" + Names(own_) + ")) AS versions";
    const Rows found = session_.Query(
        fmt::format("FROM (SELECT sum(n), count(*), sum(versions) FROM ({0} {1} GROUP BY {2})), "
                    "(SELECT count(*), sum(versions) FROM ({0} {1} GROUP BY {2}, _load_id))",
                    any, "FROM silver WHERE " + NotNull(columns) + " IS NOT NULL", key));
    const auto count = [&](size_t i) { return found.Integer(0, i); };
    Trial trial{.key = {.duplicates = count(0) - count(1), .conflicts = count(2) - count(1)},
                .repeats_in_a_file = count(0) - count(3),
                .conflicts_in_a_file = count(4) - count(3)};
    for (const Column* column : columns) trial.key.columns.push_back(column->name);
    return trial;
  }

  static std::string NotNull(const Columns& columns) {
    std::vector<std::string> names;
    for (const Column* column : columns) names.push_back(column->sql_name);
    return Join(names, " IS NOT NULL AND ");
  }

  bool IsOwnIdentifier(const Column& column) const {
    return IsIdentifier(column) && (column.name == "id" || &column == own_.front());
  }

  Columns Singles() const {
    const bool many = rows_ >= kRowsForChance;
    Columns singles;
    for (const Column* column : identifiers_) {
      if (singles.empty() || column->name == "id" || many) singles.push_back(column);
    }
    std::ranges::stable_partition(singles, [](const Column* c) { return c->name == "id"; });
    singles.resize(std::min(singles.size(), kMaxSingles));
    const Column& first = *own_.front();
    const bool whole = first.type.id == TypeId::kLong || first.type.id == TypeId::kString;
    if (many && whole && first.missing == 0 && !IsMeasure(first) && !IsIdentifier(first)) {
      singles.push_back(&first);
    }
    return singles;
  }

  // Pairs, then triples. A line number and what it counts within come first.
  std::vector<Columns> Combinations() const {
    Columns parts;
    for (const Column* column : own_) {
      const bool label = column->type.id == TypeId::kString || IsInteger(*column);
      if (column->missing * 10 <= rows_ && column->distinct > 1 && !IsMeasure(*column) &&
          (label || IsTime(*column))) {
        parts.push_back(column);
      }
    }
    std::ranges::stable_partition(parts, [](const Column* column) {
      return IsIdentifier(*column) || IsTime(*column) || IsPeriod(*column);
    });
    std::ranges::stable_partition(parts, [](const Column* c) { return IsLineNumber(*c); });
    parts.resize(std::min(parts.size(), kMaxParts));
    std::vector<Columns> all;
    for (size_t i = 0; i < parts.size(); ++i) {
      for (size_t j = i + 1; j < parts.size(); ++j) {
        all.push_back({parts[i], parts[j]});
        for (size_t k = j + 1; k < parts.size(); ++k) all.push_back({parts[i], parts[j], parts[k]});
      }
    }
    std::ranges::stable_partition(all, [](const Columns& key) { return key.size() == 2; });
    std::ranges::stable_partition(all, IsOrderAndLine);
    for (Columns& key : all) std::ranges::sort(key);  // As the table has them.
    return all;
  }

  // As order_number and order_line_number, or order_id and line.
  static bool IsOrderAndLine(const Columns& key) {
    if (key.size() != 2 || IsLineNumber(*key[0]) == IsLineNumber(*key[1])) return false;
    const bool line_first = IsLineNumber(*key[0]);
    const Column& whole = *key[line_first ? 1 : 0];
    const std::string word = Split(whole.name, '_').front();
    return IsIdentifier(whole) &&
           (key[line_first ? 0 : 1]->name.starts_with(word) ||
            HasName({"order", "invoice", "receipt", "sales", "transaction", "document"}, word));
  }

  // Whether they have values enough for a file's rows, by the rough counts.
  bool HasRoom(const Columns& columns) {
    if (!largest_file_) {
      largest_file_ =
          Number("SELECT max(n) FROM (SELECT count(*) AS n FROM silver GROUP BY _load_id)");
    }
    double room = 2;
    for (const Column* column : columns) room *= static_cast<double>(column->distinct);
    return room >= *largest_file_;
  }

  // Each column must set apart many more rows than it would have by luck.
  bool IsNoChance(const Columns& key) {
    if (IsOrderAndLine(key) || IsGrid(key)) return true;
    const double all = static_cast<double>(rows_) * static_cast<double>(rows_ - 1) / 2;
    const double copies = PairsAgreeingOn(key);
    return std::ranges::all_of(key, [&](const Column* column) {
      Columns others = key;
      std::erase(others, column);
      const double clashes = (PairsAgreeingOn(others) - copies) * PairsAgreeingOn({column}) / all;
      return clashes >= kExpectedClashes;
    });
  }

  // Every shop on every day.
  bool IsGrid(const Columns& key) {
    constexpr double kSmallestGrid = 6;
    double cells = 1;
    for (const Column* column : key) cells *= DistinctOf({column});
    return cells >= kSmallestGrid && cells == DistinctOf(key);
  }

  double DistinctOf(const Columns& columns) {
    return Number(
        fmt::format("SELECT count(*) FROM (SELECT DISTINCT {} FROM silver)", Names(columns)));
  }

  double PairsAgreeingOn(const Columns& columns) {
    const auto [entry, added] = pairs_.try_emplace(columns);
    if (added) {
      entry->second = Number(fmt::format(
          "SELECT sum(n * (n - 1) // 2) FROM (SELECT count(*) AS n FROM silver GROUP BY {})",
          Names(columns)));
    }
    return entry->second;
  }

  double Number(const std::string& sql) {
    return static_cast<double>(session_.Query(sql).Integer(0, 0));
  }

  int64_t rows_;
  duck::Session& session_;
  Columns own_;
  Columns identifiers_;
  std::optional<double> largest_file_;
  std::map<Columns, double> pairs_;
};

}  // namespace

Proposal::Key FindKey(const std::string& table, std::span<const Column> columns, int64_t rows,
                      duck::Session& session) {
  return KeySearch(table, columns, rows, session).Run();
}

}  // namespace cupel::cli
