// New and changed rows, found by a column that rises. Each run reads again from `lookback` before
// the highest value that it has seen, and keeps the rows that bronze lacks. So neither a tie nor a
// row that commits late is lost, and none comes twice.
#include <fmt/format.h>

#include "base/quote.h"
#include "base/scratch_folder.h"
#include "base/text.h"
#include "engine/duckdb/scan_sql.h"
#include "engine/duckdb/types.h"
#include "ingest/erase/condition.h"
#include "ingest/postgres/copy.h"
#include "ingest/source.h"
#include "table/provenance.h"

namespace cupel::postgres {
namespace {

bool IsTime(const Type& type) {
  return type.id == TypeId::kDate || type.id == TypeId::kTimestamp ||
         type.id == TypeId::kTimestampTz;
}

const SourceColumn& CursorOf(const PostgresSource& source, const SourceTable& table) {
  const SourceColumn* cursor = table.Find(source.cursor);
  if (cursor == nullptr || !cursor->selected) {
    throw Error(ErrorKind::kProject,
                fmt::format("the cursor \"{}\" is not among the columns", source.cursor));
  }
  const Type& type = cursor->column.type;
  if (!IsTime(type) && type.id != TypeId::kInt && type.id != TypeId::kLong) {
    throw Error(ErrorKind::kProject,
                fmt::format("the cursor \"{}\" is {}", cursor->name, cursor->type_name),
                "choose a timestamp, a date or an integer");
  }
  if (IsTime(type) ? source.lookback_values != PostgresSource().lookback_values
                   : source.lookback != PostgresSource().lookback) {
    throw Error(ErrorKind::kProject,
                fmt::format("`lookback` does not fit the cursor, which is {}", cursor->type_name),
                "give an age, such as 10m, for a time, and a count for a number");
  }
  return *cursor;
}

class CursorSource final : public bronze::Source {
 public:
  CursorSource(const BronzeTable& table, Lakehouse& lakehouse)
      : table_(table), source_(*table.From<PostgresSource>()), lakehouse_(lakehouse) {}

  IngestResult Read(const IngestRequest& request, Draft& draft) override {
    std::optional<Link> link;
    const SourceTable described = bronze::Reach([&] {
      return bronze::AboutSource(table_, [&] {
        return DescribeSource(link.emplace(source_.dsn, lakehouse_.context().cancellation), table_);
      });
    });
    return bronze::AboutSource(table_, [&] {
      bronze::EventTable events(table_, request, lakehouse_, draft, described.label);
      return ReadNew(*link, described, events);
    });
  }

  void Release() override {}

 private:
  IngestResult ReadNew(Link& link, const SourceTable& described, bronze::EventTable& events) {
    const SourceColumn& cursor = CursorOf(source_, described);
    const std::string name = QuoteName(cursor.name);
    // Other rows are asked for than before, so all are read again.
    const std::string reads =
        Join({described.label, cursor.name, source_.where, Join(source_.columns, ",")}, "\n");
    const std::string from =
        events.position().value("reads", "") == reads ? events.position().value("from", "") : "";
    const std::string since =
        from.empty() ? "" : fmt::format("{0} >= {1} OR {0} IS NULL", name, QuoteText(from));
    const CopyJob job = {source_, described, ExportSnapshot(link, described), since};
    const bool first = !events.table() || events.table()->current_snapshot() == nullptr;
    events.Fit(described.Selected());
    if (first) {
      bronze::RowFiles files(lakehouse_, events.Spec(), &events.load());
      CopyRows(job, files, lakehouse_.context());
      events.Add(files.Finish());
    } else {
      AddMissing(job, cursor, from, events);
    }
    if (events.load().rows == 0 && events.position().value("reads", "") == reads)
      return events.Finish(events.position());
    return events.Finish({{"reads", reads}, {"from", NextStart(link, job, cursor, from)}});
  }

  // A time in the future would otherwise hide every row until then.
  std::string NextStart(Link& link, const CopyJob& job, const SourceColumn& cursor,
                        const std::string& from) const {
    const Type& type = cursor.column.type;
    const std::string top = fmt::format("max({})", QuoteName(cursor.name));
    const std::string start = IsTime(type)
                                  ? fmt::format(
                                        "(CASE WHEN {0} > now() THEN now() ELSE {0} END - interval "
                                        "'{1} microseconds')::{2}",
                                        top, source_.lookback, duck::SqlType(type))
                                  : fmt::format("greatest({}::numeric - {}, min({}))", top,
                                                source_.lookback_values, QuoteName(cursor.name));
    const auto within = [](const std::string& condition) {
      return condition.empty() ? "true" : condition;
    };
    const std::string next =
        link.Value(fmt::format("SELECT {} FROM {} WHERE ({}\n) AND ({})", start, job.table.sql_name,
                               within(source_.where), within(job.condition)),
                   Link::Wait::kLong);
    return next.empty() ? from : next;
  }

  void AddMissing(const CopyJob& job, const SourceColumn& cursor, const std::string& from,
                  bronze::EventTable& events) {
    const ScratchFolder folder;
    WriteSpec spec = events.Spec();
    spec.folder = folder.path();
    bronze::RowFiles files(lakehouse_, spec, nullptr);
    CopyRows(job, files, lakehouse_.context());
    Scan read = {.schema = spec.schema};
    for (DataFile& file : files.Finish()) read.tasks.push_back({std::move(file)});
    if (read.tasks.empty()) return;

    std::vector<std::string> names = {kProblemColumn, kRescuedColumn};
    for (const bronze::EventColumn& column : job.table.Selected()) names.push_back(column.name);
    const std::string name = QuoteName(cursor.column.name);
    const std::string since = from.empty() || from.ends_with("BC")
                                  ? "true"
                                  : fmt::format("{0} >= {1} OR {0} IS NULL", name, QuoteText(from));
    duck::Session session(lakehouse_.duckdb());
    // Bronze lacks those who were erased, and always will.
    const Erasures erasures = ReadErasures(lakehouse_.catalog());
    const std::string erased = bronze::RememberedSql(erasures.Remembered(table_.name), erasures.key,
                                                     *events.table(), session);
    const std::string fresh = fmt::format("{} WHERE {} IS NOT TRUE", duck::ScanSql(session, read),
                                          erased.empty() ? "false" : erased);
    events.AddQuery(
        session,
        fmt::format("SELECT {0} FROM {1} EXCEPT ALL SELECT {0} FROM {2} WHERE {3} ORDER BY {4}",
                    QuoteNames(names), fresh, events.Rows(session), since, name));
  }

  const BronzeTable& table_;
  const PostgresSource& source_;
  Lakehouse& lakehouse_;
};

}  // namespace
}  // namespace cupel::postgres

namespace cupel::bronze {

std::unique_ptr<Source> OpenCursorSource(const BronzeTable& table, Lakehouse& lakehouse) {
  return std::make_unique<postgres::CursorSource>(table, lakehouse);
}

}  // namespace cupel::bronze
