// A first copy of a table, and then its changes, by logical replication.
#include <fmt/format.h>

#include "base/lists.h"
#include "base/text.h"
#include "ingest/postgres/change_rows.h"
#include "ingest/postgres/copy.h"
#include "ingest/source.h"

namespace cupel::postgres {
namespace {

class ChangesSource final : public bronze::Source {
 public:
  ChangesSource(const BronzeTable& table, Lakehouse& lakehouse)
      : table_(table), source_(*table.From<PostgresSource>()), lakehouse_(lakehouse) {}

  IngestResult Read(const IngestRequest& request, Draft& draft) override {
    Followed& followed = *bronze::Reach([&] { return &request.feeds->Of(table_); });
    return bronze::AboutSource(table_, [&] {
      bronze::EventTable events(table_, request, lakehouse_, draft, followed.source.label);
      if (!followed.changes && followed.snapshot.empty()) return events.Finish(events.position());
      events.Fit(ColumnsOf(followed, events));
      if (followed.changes) WriteChanges(followed, events, lakehouse_);
      if (!followed.snapshot.empty()) Copy(followed, events);
      return events.Finish(ToJson(followed.to));
    });
  }

  // A slot serves several tables, so ReleaseSlots moves it.
  void Release() override {}

 private:
  std::vector<bronze::EventColumn> ColumnsOf(const Followed& followed,
                                             bronze::EventTable& events) const {
    std::vector<bronze::EventColumn> columns = followed.source.Selected();
    // One that has been dropped or renamed since its changes were made.
    for (const std::string& name : followed.columns_sent) {
      const bool known =
          followed.source.Find(name) != nullptr || events.table()->schema().Find(name) != nullptr;
      if (!known && source_.columns.empty()) columns.push_back({name, {TypeId::kString}});
    }
    Append(columns, {{kOpColumn, {TypeId::kString}},
                     {kLsnColumn, {TypeId::kLong}},
                     {kChangedAtColumn, {TypeId::kTimestampTz}}});
    return columns;
  }

  void Copy(Followed& followed, bronze::EventTable& events) {
    Position& to = followed.to;
    to.changed_at = std::max(to.changed_at, followed.copied_at);
    const auto decorator = [&](bronze::RowWriter& writer) -> std::function<void()> {
      return [&, op = writer.PlaceOf(kOpColumn), lsn = writer.PlaceOf(kLsnColumn),
              time = writer.PlaceOf(kChangedAtColumn)] {
        writer.PutBinary(op, pgwire::kText, "insert");
        writer.PutNumber(lsn, to.lsn);
        writer.PutNumber(time, to.changed_at);
      };
    };
    const int64_t first_row = events.load().rows;
    const bool had_rows = events.table()->current_snapshot() != nullptr || first_row > 0;
    bronze::RowFiles files(lakehouse_, events.Spec(), &events.load());
    CopyRows({.source = source_,
              .table = followed.source,
              .snapshot = followed.snapshot,
              .decorator = decorator},
             files, lakehouse_.context());
    events.Add(files.Finish());
    if (had_rows) DeleteStanding(followed, to.lsn, first_row, events, lakehouse_);
    if (!followed.why_again.empty()) events.Notice("it was copied again, as " + followed.why_again);
    for (const SourceColumn& column : followed.source.columns) {
      if (column.generated == 0 || column.selected || !source_.columns.empty()) continue;
      events.Notice(fmt::format(
          "the generated column \"{}\" is left out, as PostgreSQL does not send it", column.name));
    }
  }

  const BronzeTable& table_;
  const PostgresSource& source_;
  Lakehouse& lakehouse_;
};

}  // namespace
}  // namespace cupel::postgres

namespace cupel::bronze {

std::unique_ptr<Source> OpenChangesSource(const BronzeTable& table, Lakehouse& lakehouse) {
  return std::make_unique<postgres::ChangesSource>(table, lakehouse);
}

}  // namespace cupel::bronze
