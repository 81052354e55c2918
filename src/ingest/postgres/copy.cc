#include "ingest/postgres/copy.h"

#include <fmt/format.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/parallel.h"
#include "base/quote.h"
#include "base/text.h"
#include "ingest/rows/exact_values.h"
#include "pgwire/changes.h"

namespace cupel::postgres {
namespace {

constexpr int64_t kLeastPages = 128;  // Of a range.
constexpr int kMostConnections = 8;
constexpr const char* kBegin = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY";

struct Slot {
  size_t place = 0;
  pgwire::Oid binary = 0;  // 0: it comes as text.
};

class Copier {
 public:
  Copier(const CopyJob& job, bronze::RowFiles& files, Context& context)
      : job_(job),
        files_(files),
        context_(context),
        ranges_(std::clamp<int64_t>(job.table.pages / kLeastPages, 1,
                                    std::min(context.threads, kMostConnections))) {
    for (const SourceColumn& column : job.table.columns) {
      if (!column.selected) continue;
      const Field* field = files.schema().Find(column.column.name);
      const bool binary = bronze::ReadsBinary(column.type, field->type);
      slots_.push_back(
          {static_cast<size_t>(field - files.schema().fields.data()), binary ? column.type : 0});
      // A cast to text is not always the type's own text: it trims a char(n), for one.
      items_.push_back(fmt::format(
          fmt::runtime(binary ? "{0}" : "CASE WHEN num_nulls({0}) = 0 THEN format('%s', {0}) END"),
          QuoteName(column.name)));
    }
  }

  std::string Run() {
    ParallelFor(ranges_, static_cast<int>(ranges_), [this](size_t range) {
      try {
        CopyRange(static_cast<int64_t>(range));
      } catch (...) {
        failed_ = true;
        throw;
      }
    });
    return fmt::format("{:016x}{:016x}", high_.load(), low_.load());
  }

 private:
  std::string Sql(int64_t range) const {
    std::vector<std::string> conditions = {"true"};
    for (const std::string& condition : {job_.source.where, job_.condition}) {
      if (!condition.empty()) conditions.push_back("(" + condition + "\n)");
    }
    const auto start = [&](int64_t of) {
      return fmt::format("'({},0)'::tid", job_.table.pages * of / ranges_);
    };
    if (range > 0) conditions.push_back("ctid >= " + start(range));
    if (range + 1 < ranges_) conditions.push_back("ctid < " + start(range + 1));
    // The changes of a table's heirs are not followed, so their rows are not copied.
    const bool only = job_.source.mode == PostgresSource::Mode::kChanges && job_.table.kind == 'r';
    return fmt::format("COPY (SELECT {} FROM {}{} WHERE {}) TO STDOUT (FORMAT binary)",
                       Join(items_, ", "), only ? "ONLY " : "", job_.table.sql_name,
                       Join(conditions, " AND "));
  }

  void CopyRange(int64_t range) {
    Link link(job_.source.dsn, context_.cancellation);
    // Replication knows no row security, so a policy that would hide rows from the copy is an
    // error.
    link.Query(fmt::format(
        "{}; SET TRANSACTION SNAPSHOT {}; SET max_parallel_workers_per_gather = 0; SET jit = off; "
        "SET row_security = {}",
        kBegin, QuoteText(job_.snapshot), job_.source.mode != PostgresSource::Mode::kChanges));
    link.Query(Sql(range), Link::Wait::kLong);
    link.ReadInBulk();
    bronze::RowWriter writer(files_);
    const std::function<void()> decorate = job_.decorator ? job_.decorator(writer) : nullptr;
    std::vector<pgwire::CopyField> fields(slots_.size());
    XXH128_hash_t sum{};
    bool first = true;
    while (const std::optional<std::string_view> message = link.NextCopy(Link::Wait::kLong)) {
      if (failed_) return;
      const std::string_view row =
          message->substr(first ? std::min<size_t>(19, message->size()) : 0);
      if (!pgwire::ParseCopyRow(*message, std::exchange(first, false), fields)) continue;
      if (job_.source.mode == PostgresSource::Mode::kSnapshot) {
        const XXH128_hash_t hash = XXH3_128bits(row.data(), row.size());
        sum = {sum.low64 + hash.low64, sum.high64 + hash.high64};
      }
      for (size_t i = 0; i < slots_.size(); ++i) {
        if (!fields[i]) continue;
        const auto [place, binary] = slots_[i];
        binary != 0 ? writer.PutBinary(place, binary, *fields[i])
                    : writer.PutText(place, *fields[i]);
      }
      if (decorate) decorate();
      writer.EndRow();
    }
    writer.Flush();
    low_ += sum.low64;
    high_ += sum.high64;
  }

  const CopyJob& job_;
  bronze::RowFiles& files_;
  Context& context_;
  int64_t ranges_;
  std::vector<Slot> slots_;
  std::vector<std::string> items_;
  std::atomic<uint64_t> low_ = 0;
  std::atomic<uint64_t> high_ = 0;
  std::atomic<bool> failed_ = false;
};

}  // namespace

std::string ExportSnapshot(Link& link, const SourceTable& table) {
  // To a snapshot taken before its lock, a table that was rewritten in between looks empty.
  const bool lockable = table.kind == 'r' || table.kind == 'p';
  const std::string may_lock = fmt::format("SELECT has_table_privilege({}, 'SELECT')", table.oid);
  const std::string lock = lockable && link.Value(may_lock) == "t"
                               ? fmt::format("LOCK {} IN ACCESS SHARE MODE; ", table.sql_name)
                               : "";
  return link.Value(fmt::format("{}; {}SELECT pg_export_snapshot()", kBegin, lock),
                    Link::Wait::kLong);
}

std::string CopyRows(const CopyJob& job, bronze::RowFiles& files, Context& context) {
  return Copier(job, files, context).Run();
}

}  // namespace cupel::postgres
