#include "ingest/postgres/change_rows.h"

#include <fmt/format.h>

#include <deque>

#include "base/quote.h"
#include "base/text.h"
#include "ingest/postgres/stored_values.h"
#include "ingest/rows/row_writer.h"
#include "pgwire/bytes.h"

namespace cupel::postgres {
namespace {

using pgwire::Datum;
using pgwire::Tuple;

// Changes are held in memory until they are this many bytes, and then make a file.
constexpr size_t kBatchBytes = size_t{64} << 20;

bool IsUnchanged(const Datum& datum) { return datum.kind == Datum::Kind::kUnchanged; }

class ChangeWriter {
 public:
  ChangeWriter(Followed& table, bronze::EventTable& events, Lakehouse& lakehouse)
      : table_(table), events_(events), lakehouse_(lakehouse), schema_(events.table()->schema()) {
    for (const SourceColumn& column : table.source.columns) {
      if (column.identifies) key_.push_back(*PlaceOf(column.name));
    }
  }

  void Run() {
    while (std::optional<std::string> message = table_.changes->Next()) {
      const std::string_view kept = texts_.emplace_back(*std::move(message));
      bytes_ += kept.size();
      pgwire::Logical logical = pgwire::ParseLogical(kept);
      std::visit([this](auto& each) { this->Take(each); }, logical);
      if (bytes_ > kBatchBytes) Write();
    }
    Write();
  }

 private:
  struct Row {
    std::string_view op;
    pgwire::Lsn lsn = 0;
    Micros time = 0;
    Tuple values;                   // By their places in bronze.
    std::optional<RowKey> earlier;  // Whose last values stand for those that were left out.
  };

  std::optional<size_t> PlaceOf(const std::string& name) const {
    const auto column = std::ranges::find(table_.source.columns, name, &SourceColumn::name);
    const bool known = column != table_.source.columns.end();
    const Field* field =
        known && !column->selected ? nullptr : schema_.Find(known ? column->column.name : name);
    return field == nullptr ? std::nullopt : std::optional<size_t>(field - schema_.fields.data());
  }

  void Take(const pgwire::BeginTransaction& begin) {
    lsn_ = begin.commit;
    // Transactions read the clock a moment before they take their place in the log.
    table_.to.changed_at = std::max(table_.to.changed_at, begin.time);
  }

  void Take(const pgwire::Relation& relation) {
    places_.clear();
    for (const std::string& name : relation.columns) places_.push_back(PlaceOf(name));
  }

  void Take(const pgwire::Truncation& /*truncation*/) {
    Write();
    DeleteStanding(table_, lsn_, INT64_MAX, events_, lakehouse_);
  }

  static void Take(const pgwire::CommitTransaction& /*commit*/) {}
  static void Take(const pgwire::Remark& /*remark*/) {}

  void Take(const pgwire::RowChange& change) {
    if (!change.after) return Add("delete", Placed(*change.before));
    Tuple after = Placed(*change.after);
    if (!change.update) return Add("insert", std::move(after));
    Tuple before = change.before ? Placed(*change.before) : Tuple();
    for (size_t i = 0; i < before.size(); ++i) {
      const bool given = change.whole_before || std::ranges::count(key_, i) > 0;
      if (given && IsUnchanged(after[i])) after[i] = before[i];
    }
    std::optional<RowKey> earlier;
    if (std::ranges::any_of(after, IsUnchanged)) earlier = KeyOf(change.before ? before : after);
    const bool moved =
        change.before && std::ranges::any_of(key_, [&](size_t i) { return before[i] != after[i]; });
    if (moved) Add("delete", std::move(before));
    Add(moved ? "insert" : "update", std::move(after));
    rows_.back().earlier = std::move(earlier);
  }

  Tuple Placed(const Tuple& sent) const {
    if (sent.size() != places_.size())
      pgwire::Malformed("a change has other columns than its table");
    Tuple values(schema_.fields.size());
    for (size_t i = 0; i < sent.size(); ++i) {
      if (places_[i]) values[*places_[i]] = sent[i];
    }
    return values;
  }

  RowKey KeyOf(const Tuple& values) const {
    RowKey key;
    for (const size_t place : key_) key.emplace_back(values[place].text);
    return key;
  }

  void Add(std::string_view op, Tuple values) {
    bytes_ += sizeof(Row) + (values.size() * sizeof(Datum));
    rows_.push_back({op, lsn_, table_.to.changed_at, std::move(values)});
  }

  // From an earlier row of this batch, or else from bronze.
  void FillUnchanged() {
    if (std::ranges::none_of(rows_, [](const Row& row) { return row.earlier.has_value(); })) return;
    std::map<RowKey, const Row*> latest;
    std::set<RowKey> stored;
    std::set<size_t> columns;
    for (Row& row : rows_) {
      if (const auto found = row.earlier ? latest.find(*row.earlier) : latest.end();
          found != latest.end()) {
        for (size_t i = 0; i < row.values.size(); ++i) {
          if (IsUnchanged(row.values[i])) row.values[i] = found->second->values[i];
        }
        row.earlier = found->second->earlier;
      }
      for (size_t i = 0; row.earlier && i < row.values.size(); ++i) {
        if (!IsUnchanged(row.values[i])) continue;
        stored.insert(*row.earlier);
        columns.insert(i);
      }
      if (row.op != "delete") latest[KeyOf(row.values)] = &row;
    }
    if (stored.empty()) return;
    stored_ = ReadStoredValues(events_, key_, stored, columns, lakehouse_);
    for (Row& row : rows_) {
      for (const size_t i : columns) {
        const auto value = row.earlier && IsUnchanged(row.values[i])
                               ? stored_.find({*row.earlier, i})
                               : stored_.end();
        if (value != stored_.end()) row.values[i] = {Datum::Kind::kText, value->second};
      }
    }
  }

  void Write() {
    lakehouse_.context().cancellation.Check();
    FillUnchanged();
    bronze::RowFiles files(lakehouse_, events_.Spec(), &events_.load());
    bronze::RowWriter writer(files);
    const size_t op = writer.PlaceOf(kOpColumn);
    const size_t lsn = writer.PlaceOf(kLsnColumn);
    const size_t time = writer.PlaceOf(kChangedAtColumn);
    for (const Row& row : rows_) {
      for (size_t i = 0; i < row.values.size(); ++i) {
        if (row.values[i].kind == Datum::Kind::kText) writer.PutText(i, row.values[i].text);
        if (!IsUnchanged(row.values[i])) continue;
        const std::string& name = schema_.fields[i].name;
        writer.Rescue(
            fmt::format("the update left out \"{}\", and bronze has no earlier value", name), name,
            "");
      }
      writer.PutText(op, row.op);
      writer.PutNumber(lsn, row.lsn);
      writer.PutNumber(time, row.time);
      writer.EndRow();
    }
    writer.Flush();
    events_.Add(files.Finish());
    rows_.clear();
    texts_.clear();
    bytes_ = 0;
  }

  Followed& table_;
  bronze::EventTable& events_;
  Lakehouse& lakehouse_;
  const Schema schema_;
  std::vector<size_t> key_;
  std::vector<std::optional<size_t>> places_;  // Of the columns that are sent.
  pgwire::Lsn lsn_ = 0;
  std::deque<std::string> texts_;
  StoredValues stored_;
  std::vector<Row> rows_;
  size_t bytes_ = 0;
};

}  // namespace

void WriteChanges(Followed& table, bronze::EventTable& events, Lakehouse& lakehouse) {
  ChangeWriter(table, events, lakehouse).Run();
}

void DeleteStanding(const Followed& table, pgwire::Lsn lsn, int64_t kept_from,
                    bronze::EventTable& events, Lakehouse& lakehouse) {
  std::vector<std::string> key;
  for (const SourceColumn& column : table.source.columns) {
    if (column.identifies) key.push_back(column.column.name);
  }
  duck::Session session(lakehouse.duckdb());
  events.AddQuery(
      session,
      fmt::format(
          "SELECT {0}, 'delete' AS _op, {1} AS _lsn, {2} AS _changed_at FROM {3} "
          "QUALIFY row_number() OVER (PARTITION BY {0} ORDER BY _load_id DESC, _row DESC) = 1 "
          "AND was <> 'delete' AND (_load_id <> {4} OR _row < {5})",
          QuoteNames(key), lsn, QuoteText(FormatIso(table.to.changed_at)),
          fmt::format("(SELECT {}, _op AS was, _load_id, _row FROM {})", QuoteNames(key),
                      events.Rows(session)),
          events.load().id, kept_from));
}

}  // namespace cupel::postgres
