#include "engine/duckdb/duckdb_engine.h"

#include <fmt/format.h>

#include <list>

#include "base/ids.h"
#include "base/quote.h"
#include "base/text.h"
#include "engine/duckdb/number_set.h"
#include "engine/duckdb/private_database.h"
#include "engine/duckdb/route.h"
#include "engine/duckdb/scan_cache.h"
#include "engine/duckdb/scan_sql.h"
#include "engine/duckdb/types.h"
#include "engine/duckdb/visit.h"
#include "engine/key_hasher.h"
#include "engine/repeated_hashes.h"
#include "storage/spool.h"

namespace cupel::duck {
namespace {

using parquet::TableWriter;

// Shares of the context's memory, beside DuckDB's. Hashes are freed before rows are written.
constexpr int kWriterPercent = 25;
constexpr int kPoolPercent = 10;
constexpr int kHashPercent = 25;

int64_t Share(const Context& context, int percent) { return context.memory_bytes / 100 * percent; }

std::string CastSql(const std::string& column, const std::string& type) {
  return fmt::format("CAST({} AS {})", QuoteName(column), type);
}

std::string HashSql(const std::vector<std::string>& key) {
  return fmt::format("hash({})", QuoteNames(key));
}

// Of the first column.
std::vector<uint64_t> SpreadHashes(const Columns& columns) {
  const uint64_t* given = DataOf<uint64_t>(columns.vectors[0]);
  std::vector<uint64_t> hashes(given, given + columns.rows);
  for (uint64_t& hash : hashes) hash = Spread(hash);
  return hashes;
}

std::unique_ptr<TableWriter> NewWriter(Session& session, FileSink& file_sink,
                                       const WriteSpec& spec) {
  Context& context = session.instance().context();
  return std::make_unique<TableWriter>(context, file_sink, spec, Share(context, kWriterPercent));
}

Destination ToFiles(const Context& context, TableWriter& writer,
                    const std::vector<std::string>& columns) {
  const int64_t memory = Share(context, kPoolPercent) / context.threads;
  Destination destination{
      .open = [&writer, memory](int lane) { return MakeParquetSink(writer, lane, memory); }};
  // The writer reads vectors as the schema's types, so nothing else may reach it.
  const std::vector<Field>& fields = writer.spec().schema.fields;
  for (size_t i = 0; i < fields.size(); ++i) {
    destination.select.push_back(CastSql(columns.at(i), SqlType(fields[i].type)));
  }
  return destination;
}

std::vector<DataFile> WriteAll(Session& session, const std::string& sql,
                               const std::vector<std::string>& columns, TableWriter& writer) {
  const Destination destination = ToFiles(session.instance().context(), writer, columns);
  if (writer.ordered()) {
    std::vector<std::string> sort_by;
    const Schema& schema = writer.spec().schema;
    for (const std::string& name : writer.spec().sort_by) {
      const Field* field = schema.Find(name);
      sort_by.push_back(field == nullptr ? name : columns.at(field - schema.fields.data()));
    }
    RouteInOrder(session, sql, sort_by, destination);
  } else {
    RouteRows(session, sql, "", {destination}, {});
  }
  return writer.Finish();
}

class DuckDbEngine final : public Engine, public KeyHasher {
 public:
  DuckDbEngine(Session& session, Storage& storage)
      : session_(session), file_sink_(storage), storage_(&storage) {}
  DuckDbEngine(Session& session, Spool& spool)
      : session_(session), file_sink_(spool), spool_(&spool) {}
  DuckDbEngine(Session& session, const DuckDbEngine& other)
      : session_(session),
        file_sink_(other.file_sink_),
        storage_(other.storage_),
        spool_(other.spool_),
        scans_(session, Stager(), &other.scans_) {}

  std::string Relation(const Scan& scan, const ScanColumns& columns) override {
    if (spool_ == nullptr) return ScanSql(session_, scan, columns, &scans_);
    // A spooled file is new, so no delete file names it.
    Scan nearer = scan;
    for (ScanTask& task : nearer.tasks) {
      task.file.location = spool_->LocalCopy(task.file.location).value_or(task.file.location);
    }
    return ScanSql(session_, nearer, columns, &scans_);
  }

  std::string Search(const Scan& scan, const ScanColumns& columns,
                     const RowSearch& search) override {
    const std::string picked = PickedRowsSql(session_, scan, columns, search, scans_);
    return picked.empty() ? Relation(scan, columns) : picked;
  }

  Rows Fetch(const Query& query) override { return session_.Query(Prepare(query)); }

  std::string Stage(const Query& query) override { return Qualified(CreateTable(Prepare(query))); }

  std::vector<DataFile> Write(const Query& query, const WriteSpec& spec) override {
    const std::string& sql = Prepare(query);
    auto open = open_writers_.extract(spec.folder);
    const std::unique_ptr<TableWriter> writer =
        open ? std::move(open.mapped()) : NewWriter(session_, file_sink_, spec);
    return WriteAll(session_, sql, spec.schema.Names(), *writer);
  }

  RouteResult Route(const RouteJob& job) override {
    const std::string& sql = Prepare(job.query);
    RouteResult result{.branches = std::vector<RouteResult::Branch>(job.branches.size())};
    open_writers_.clear();  // Of a pass that failed before its promised Write.
    std::vector<std::unique_ptr<TableWriter>> writers;
    std::vector<Destination> destinations;
    for (size_t i = 0; i < job.branches.size(); ++i) {
      const RouteJob::Branch& branch = job.branches[i];
      writers.push_back(branch.write ? NewWriter(session_, file_sink_, *branch.write) : nullptr);
      // Rows come in no order, so those of sorted files are staged first.
      destinations.push_back(writers[i] && !writers[i]->ordered()
                                 ? ToFiles(context(), *writers[i], branch.columns)
                                 : ToTable(sql, branch.columns, result.branches[i].relation));
    }
    std::vector<std::string> tally;
    for (const std::string& column : job.tally_columns) tally.push_back(CastSql(column, "BIGINT"));
    Routed routed =
        RouteRows(session_, sql, CastSql(job.route_column, "INTEGER"), destinations, tally);
    result.tally = std::move(routed.tally);
    for (size_t i = 0; i < writers.size(); ++i) {
      result.branches[i].rows = routed.rows[i];
      if (writers[i]) Conclude(job.branches[i], std::move(writers[i]), result.branches[i]);
    }
    return result;
  }

  RepeatedKeys FindRepeatedKeys(const Query& fresh, const std::string& stored,
                                const std::vector<std::string>& key) override {
    HashBuckets fresh_hashes(LaneBytes());
    HashBuckets stored_hashes(LaneBytes());
    HashKeys(fresh, key, fresh_hashes);
    if (!stored.empty()) HashKeys(stored, key, stored_hashes);
    return Repeats(fresh_hashes, stored_hashes, key);
  }

  Context& context() override { return session_.instance().context(); }
  Storage* storage() override { return storage_; }

  // Each thread has a lane on two sides, and a vector has up to twice the room that it uses.
  size_t LaneBytes() override { return Share(context(), kHashPercent) / context().threads / 4; }

  void HashKeys(const Query& rows, const std::vector<std::string>& key,
                HashBuckets& into) override {
    Visit(session_, {Look{.select = {HashSql(key)}}}, Prepare(rows), [&]() -> Visitor {
      return [&lane = into.NewLane()](size_t /*look*/, const Columns& columns) {
        lane.Add(SpreadHashes(columns));
      };
    });
  }

  void HashFiles(const Scan& scan, const std::vector<std::string>& key,
                 std::span<const uint64_t> tags, HashBuckets& into) override {
    const std::string file = "file " + NewUuid();
    const Look look{.select = {HashSql(key), CastSql(file, "BIGINT")}};
    Visit(session_, {look}, "FROM " + Relation(scan, {.file = file}), [&]() -> Visitor {
      return [&lane = into.NewLane(), tags](size_t /*look*/, const Columns& columns) {
        std::vector<uint64_t> hashes = SpreadHashes(columns);
        const int64_t* files = DataOf<int64_t>(columns.vectors[1]);
        for (uint64_t& hash : hashes) hash = (hash & ~kHashTagMask) | tags[*files++];
        lane.Add(hashes);
      };
    });
  }

  RepeatedKeys Repeats(const HashBuckets& fresh, const HashBuckets& stored,
                       const std::vector<std::string>& key) override {
    HashFilter filter(fresh, stored, context(), Share(context(), kHashPercent) / 2);
    const int64_t count = filter.count();
    const int64_t among_new = filter.fresh_twice();
    if (count == 0) return {.count = 0, .condition = "false"};
    const auto& test = tests_.emplace_back(
        session_.instance().functions(),
        [filter = std::move(filter)](const Columns& columns, bool* results) {
          filter.MayHave({DataOf<uint64_t>(columns.vectors.at(0)), columns.rows}, results);
        });
    return {.count = count, .among_new = among_new, .condition = test.TestSql(HashSql(key))};
  }

  std::optional<std::string> IsAmong(const std::string& value, const Query& values) override {
    const auto& test =
        tests_.emplace_back(session_.instance().functions(), MemberTest(session_, Prepare(values)));
    return test.TestSql(fmt::format("CAST({} AS BIGINT)", value));
  }

 private:
  // Makes the query's inputs the session's views, and returns its SQL.
  const std::string& Prepare(const Query& query) {
    std::map<TableName, std::string> views;
    for (const auto& [name, relation] : query.inputs) views[name] = "SELECT * FROM " + relation;
    database_.Show(views);
    return query.sql;
  }

  std::string Qualified(const std::string& table) { return database_.name() + ".main." + table; }

  std::string CreateTable(const std::string& sql) {
    std::string table = fmt::format("staged_{}", ++staged_);
    session_.Execute(fmt::format("CREATE TABLE {} AS {}", Qualified(table), sql));
    return table;
  }

  ScanCache::Stage Stager() {
    return [this](const std::string& sql) { return Qualified(CreateTable(sql)); };
  }

  Destination ToTable(const std::string& sql, const std::vector<std::string>& columns,
                      std::string& relation) {
    const std::string table =
        CreateTable(fmt::format("SELECT {} FROM {} LIMIT 0", QuoteNames(columns), Subquery(sql)));
    relation = Qualified(table);
    Destination destination{.open = [this, table](int /*lane*/) {
      return MakeTableSink(session_.instance(), database_.name(), table);
    }};
    for (const std::string& column : columns) destination.select.push_back(QuoteName(column));
    return destination;
  }

  void Conclude(const RouteJob::Branch& branch, std::unique_ptr<TableWriter> writer,
                RouteResult::Branch& result) {
    if (writer->ordered()) {
      const std::string staged = std::exchange(result.relation, "");
      result.files = WriteAll(session_, "FROM " + staged, branch.columns, *writer);
      session_.Execute("DROP TABLE " + staged);
    } else if (branch.keep_open) {
      open_writers_[writer->spec().folder] = std::move(writer);
    } else {
      result.files = writer->Finish();
    }
  }

  Session& session_;
  FileSink& file_sink_;
  Storage* storage_ = nullptr;
  Spool* spool_ = nullptr;
  ScanCache scans_{session_, Stager()};
  PrivateDatabase database_{session_, PrivateDatabase::Form::kView};
  int staged_ = 0;
  std::map<std::string, std::unique_ptr<TableWriter>> open_writers_;  // By folder.
  std::list<Functions::Callback> tests_;
};

}  // namespace

std::unique_ptr<Engine> MakeEngine(Session& session, Storage& storage) {
  return std::make_unique<DuckDbEngine>(session, storage);
}

std::unique_ptr<Engine> MakeEngine(Session& session, Spool& spool) {
  return std::make_unique<DuckDbEngine>(session, spool);
}

std::unique_ptr<Engine> MakeEngineBeside(Session& session, const Engine& other) {
  return std::make_unique<DuckDbEngine>(session, dynamic_cast<const DuckDbEngine&>(other));
}

std::string HashMaker() { return fmt::format("DuckDB {}", duckdb_library_version()); }

std::vector<DataFile> WriteFiles(Session& session, Storage& storage, const std::string& sql,
                                 const WriteSpec& spec) {
  return WriteAll(session, sql, spec.schema.Names(), *NewWriter(session, storage, spec));
}

}  // namespace cupel::duck
