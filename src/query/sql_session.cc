#include "query/sql_session.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "base/quote.h"
#include "base/text.h"
#include "engine/duckdb/arrow.h"
#include "engine/duckdb/errors.h"
#include "engine/duckdb/types.h"
#include "query/read/binder.h"
#include "query/read/confinement.h"
#include "query/read/describe.h"
#include "query/stopper.h"
#include "query/write/statements.h"

namespace cupel {
namespace {

using Take = std::function<bool(Rows)>;

// A confined query spills at most this many times its memory, and its result takes this share.
constexpr int64_t kSpillFactor = 4;
constexpr int64_t kResultDivisor = 8;

// A DuckDB for one confined session, since its limits and locks hold for a whole database.
class Sandbox {
 public:
  Sandbox(Context& outer, int64_t memory_bytes)
      : context_({.silent = outer.log.options().silent,
                  .verbose = outer.log.options().verbose,
                  .json = outer.log.options().json}),
        hook_(outer.cancellation, [this] { context_.cancellation.Cancel("interrupted"); }) {
    context_.threads = outer.threads;
    context_.memory_bytes = memory_bytes > 0 ? memory_bytes : outer.memory_bytes;
    duckdb_.emplace(context_);
  }

  duck::Instance& duckdb() { return *duckdb_; }
  int64_t memory_bytes() const { return context_.memory_bytes; }

 private:
  Context context_;
  Cancellation::Hook hook_;
  std::optional<duck::Instance> duckdb_;
};

int64_t BytesOf(const Rows& rows) {
  size_t bytes = 0;
  for (const std::vector<Rows::Cell>& row : rows.cells) {
    for (const Rows::Cell& cell : row) bytes += sizeof(cell) + (cell ? cell->size() : 0);
  }
  return static_cast<int64_t>(bytes);
}

// The table that a statement changes, if DuckDB could have one of that name too.
const sql::Name* TargetOf(const sql::Statement& statement) {
  return std::visit(
      []<typename T>(const T& each) -> const sql::Name* {
        if constexpr (requires { each.target; }) return &each.target.table;
        if constexpr (std::is_same_v<T, sql::DropTable> || std::is_same_v<T, sql::AlterTable>) {
          return &each.table;
        }
        return nullptr;
      },
      statement);
}

}  // namespace

struct SqlSession::State {
  State(Lakehouse& opened, std::optional<Confinement> limits)
      : lakehouse(opened),
        confinement(std::move(limits)),
        sandbox(confinement ? std::make_unique<Sandbox>(opened.context(), confinement->memory_bytes)
                            : nullptr),
        session(sandbox ? sandbox->duckdb() : opened.duckdb()),
        binder(opened, session, confinement ? &*confinement : nullptr),
        stopper(session) {
    if (!sandbox) return;
    sql::LockDown(session, opened.project().warehouse, kSpillFactor * sandbox->memory_bytes());
  }

  using Reader = std::function<void(const sql::BoundQuery&, QueryResult&)>;

  // Carries out the request's statement. One that gives rows goes to `read`.
  QueryResult Run(const QueryRequest& request, const Reader& read) {
    const sql::Stopper::Watch watch(stopper, request.timeout);
    QueryResult result;
    sql::Work work = {.lakehouse = lakehouse,
                      .session = session,
                      .binder = binder,
                      .scope = {.params = request.params,
                                .result = result,
                                .pinned = request.base,
                                .snapshots = request.snapshots ? &*request.snapshots : nullptr},
                      .base = request.base,
                      .check_interrupt = [this] { stopper.Check(); }};
    try {
      UseTimeZone(request.time_zone);
      const std::string text = OneStatement(request.sql);
      std::visit([&](const auto& statement) { Carry(statement, work, read); }, Parse(text));
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::kInterrupted) stopper.Check();
      if (sandbox && error.kind() == ErrorKind::kOutOfMemory) {
        throw sql::PastMemoryLimit(sandbox->memory_bytes());
      }
      throw;
    }
    return result;
  }

  void UseTimeZone(const std::string& wanted) {
    if (wanted == time_zone) return;
    session.Execute("SET TimeZone = " + QuoteText(wanted.empty() ? "UTC" : wanted));
    time_zone = wanted;
  }

  std::string OneStatement(const std::string& text) const {
    std::vector<sql::ScriptStatement> statements = sql::SplitScript(text);
    if (statements.size() == 1) return std::move(statements[0].sql);
    throw Error(confinement && !statements.empty() ? ErrorKind::kDenied : ErrorKind::kSql,
                fmt::format("expected one statement, but found {}", statements.size()));
  }

  sql::Statement Parse(const std::string& text) {
    if (confinement) {
      sql::CheckReadOnly(text);
      return sql::EngineStatement{.sql = text};
    }
    const auto read_type = [&](const std::string& type, const std::string& column) {
      return duck::StorableType(session.Describe("SELECT CAST(NULL AS " + type + ")").at(0).type,
                                column);
    };
    sql::Statement statement = sql::ParseStatement(text, read_type);
    const sql::Name* target = TargetOf(statement);
    const bool temporary =
        target != nullptr &&
        (target->size() == 1
             ? !lakehouse.warehouse().Find({binder.default_schema(), target->back()}) &&
                   binder.IsEngineTable(target->back())
             : SameName(target->front(), "temp"));
    if (temporary) return sql::EngineStatement{.sql = text, .gives_rows = false};
    return statement;
  }

  void Carry(const sql::EngineStatement& statement, sql::Work& work, const Reader& read) {
    const Draft reading = lakehouse.warehouse().Begin();  // Upkeep leaves the query's files alone.
    sql::BoundQuery query = work.Bind(statement.sql);
    query.sql.insert(0, statement.prefix);
    stopper.Check();
    if (statement.gives_rows) return read(query, work.scope.result);
    session.Query(query.sql, query.params);
  }

  void Carry(const sql::UseSchema& use, sql::Work& /*work*/, const Reader& /*read*/) {
    const std::vector<std::string> schemas = lakehouse.catalog().Schemas();
    if (!HasName(schemas, use.schema) && !HasName({sql::kDefaultSchema, "cupel"}, use.schema)) {
      throw Error(ErrorKind::kNotFound, "there is no schema " + use.schema,
                  DidYouMean(use.schema, schemas));
    }
    binder.set_default_schema(use.schema);
  }

  void Carry(const sql::DescribeTable& describe, sql::Work& work, const Reader& read) {
    sql::Sources sources(lakehouse, binder.default_schema(), nullptr);
    const sql::Mention mention = {.name = describe.table};
    if (sources.Exists(mention)) {
      const sql::Source source = sources.Open(mention, std::nullopt, true);
      if (source.plan) return read({sql::DescribeSql(source.schema)}, work.scope.result);
    }
    std::vector<std::string> parts;
    for (const std::string& part : describe.table) parts.push_back(QuoteName(part));
    Carry(sql::EngineStatement{.sql = "DESCRIBE " + Join(parts, ".")}, work, read);
  }

  void Carry(const sql::ShowCreateTable& show, sql::Work& work, const Reader& read) {
    read({sql::ShowCreateSql(*lakehouse.warehouse().Get(work.NameOf(show.table)))},
         work.scope.result);
  }

  void Carry(const auto& change, sql::Work& work, const Reader& /*read*/) {
    sql::Carry(change, work);
  }

  Rows Collect(const sql::BoundQuery& query, const QueryRequest& request) {
    if (!sandbox) return session.Query(query.sql, query.params, request.max_rows);
    Rows rows;
    int64_t bytes = 0;
    session.Stream(query.sql, query.params, [&](Rows batch) {
      const int64_t room = bytes > request.max_bytes ? 0 : request.max_rows - std::ssize(rows);
      rows.truncated = std::ssize(batch) > room;
      if (rows.truncated) batch.cells.resize(room);
      if ((bytes += BytesOf(batch)) > sandbox->memory_bytes() / kResultDivisor) return false;
      rows.columns = std::move(batch.columns);
      std::ranges::move(batch.cells, std::back_inserter(rows.cells));
      return !rows.truncated;
    });
    if (bytes > sandbox->memory_bytes() / kResultDivisor) {
      throw sql::PastMemoryLimit(sandbox->memory_bytes());
    }
    return rows;
  }

  Lakehouse& lakehouse;
  std::optional<Confinement> confinement;
  std::unique_ptr<Sandbox> sandbox;
  duck::Session session;
  sql::Binder binder;
  sql::Stopper stopper;
  std::string time_zone;
};

SqlSession::SqlSession(Lakehouse& lakehouse)
    : state_(std::make_unique<State>(lakehouse, std::nullopt)) {}

SqlSession::SqlSession(Lakehouse& lakehouse, Confinement confinement)
    : state_(std::make_unique<State>(lakehouse, std::move(confinement))) {}

SqlSession::~SqlSession() = default;

QueryResult SqlSession::Execute(const QueryRequest& request) {
  return state_->Run(request, [&](const sql::BoundQuery& query, QueryResult& result) {
    result.rows = state_->Collect(query, request);
  });
}

QueryResult SqlSession::Stream(const QueryRequest& request, const Take& take) {
  return state_->Run(request, [&](const sql::BoundQuery& query, QueryResult& /*result*/) {
    state_->session.Stream(query.sql, query.params, take);
  });
}

QueryResult SqlSession::StreamVectors(const QueryRequest& request,
                                      const std::function<void(void*)>& start,
                                      const std::function<bool(void*)>& take) {
  return state_->Run(request, [&](const sql::BoundQuery& query, QueryResult& /*result*/) {
    // With DuckDB's own megabyte, its other threads would mostly wait for the reader.
    if (!state_->sandbox) state_->session.Execute("SET streaming_buffer_size = '64MB'");
    state_->session.StreamResult(query.sql, query.params, start, take);
  });
}

QueryResult SqlSession::Prepare(const QueryRequest& request) {
  return state_->Run(request, [&](const sql::BoundQuery& query, QueryResult& result) {
    duck::Session& session = state_->session;
    const duck::Signature signature = session.Sign(query.sql);
    if (!signature.query) {
      session.Query(query.sql, query.params);
      return;
    }
    for (size_t i = 0; i < signature.params.size(); ++i) {
      result.param_types[query.param_names.at(i)] = signature.params[i];
    }
    // Where a parameter's type is open, only its value tells the columns.
    if (HasName(signature.params, "")) {
      result.rows.columns = session.Query(query.sql, query.params, 0).columns;
      return;
    }
    for (const auto& [name, type] : signature.columns) result.rows.columns.push_back({name, type});
  });
}

void SqlSession::Stage(ArrowArrayStream& rows, const std::string& name) {
  const sql::Stopper::Watch watch(state_->stopper, 0);
  duck::StageArrow(state_->session, rows, name);
}

QueryResult SqlSession::ExportParquet(const QueryRequest& request, const std::string& path) {
  if (state_->confinement) throw Error(ErrorKind::kDenied, "writing a file is not allowed here");
  return state_->Run(request, [&](const sql::BoundQuery& query, QueryResult& result) {
    duck::Session& session = state_->session;
    std::optional<sql::Staged> staged;
    const std::string rows =
        query.nests ? "(" + query.sql + "\n)" : staged.emplace(session, query).name();
    // DuckDB would write a HUGEINT, which is what sum gives, as a double.
    std::vector<std::string> select;
    for (const duck::ColumnType& column : session.Describe("FROM " + rows)) {
      const std::string type =
          ReplaceAll(ReplaceAll(column.type, "UHUGEINT", "HUGEINT"), "HUGEINT", "DECIMAL(38,0)");
      select.push_back(
          fmt::format(fmt::runtime(type == column.type ? "{0}" : "CAST({0} AS {1}) AS {0}"),
                      QuoteName(column.name), type));
    }
    result.rows_inserted =
        session
            .Query(fmt::format("COPY (SELECT {} FROM {}) TO {} (FORMAT parquet, COMPRESSION zstd)",
                               Join(select, ", "), rows, QuoteText(path)))
            .Integer(0, 0);
  });
}

void SqlSession::Interrupt() { state_->stopper.Stop(); }

}  // namespace cupel
