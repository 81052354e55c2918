// The public calls that move many rows in or out.
#include <fmt/format.h>

#include "api/arrow_stream.h"
#include "api/convert.h"
#include "base/text.h"
#include "table/table_sql.h"

namespace cupel::api {
namespace {

constexpr const char* kStaged = "cupel_rows";

std::string WriteSql(const TableName& name, WriteMode mode, const std::vector<std::string>& on) {
  if (mode != WriteMode::kMerge) {
    return fmt::format("INSERT {} {} BY NAME FROM temp.{}",
                       mode == WriteMode::kAppend ? "INTO" : "OVERWRITE", TableSql(name), kStaged);
  }
  std::vector<std::string> equal;
  equal.reserve(on.size());
  for (const std::string& key : on) equal.push_back(fmt::format("t.{0} = s.{0}", QuoteName(key)));
  return fmt::format(
      "MERGE INTO {} t USING temp.{} s ON {} WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN "
      "INSERT *",
      TableSql(name), kStaged, Join(equal, " AND "));
}

// MERGE would add both of two new rows with one key, and a row with a NULL key every time.
void RequireKeys(SqlSession& session, const std::vector<std::string>& on) {
  std::string sql = fmt::format("SELECT {0} FROM temp.{1} GROUP BY {0} HAVING count(*) > 1",
                                QuoteNames(on), kStaged);
  for (const std::string& key : on) sql += fmt::format(" OR {} IS NULL", QuoteName(key));
  const Rows rows = session.Execute({.sql = sql + " LIMIT 1"}).rows;
  if (rows.empty()) return;
  throw cupel::Error(ErrorKind::kData,
                     "a key of the rows to merge is NULL or repeats: " + RowsAsJsonText(rows),
                     "give each row a key of its own");
}

}  // namespace

struct Query::State {
  std::shared_ptr<OpenProject> project;
  QueryRequest request;
  Result summary;
  std::mutex mutex;
  std::exception_ptr failure;
};

Query Lakehouse::Prepare(const std::string& sql, const Arguments& arguments) const {
  auto state = std::make_shared<Query::State>();
  state->project = project_;
  Guarded([&] {
    state->request = {.sql = sql, .params = ToParams(arguments)};
    QueryResult result =
        project_->InSession([&](SqlSession& session) { return session.Prepare(state->request); });
    state->request.snapshots = std::move(result.snapshots);
    state->summary = ToResult(result);
  });
  return Query(std::move(state));
}

const Result& Query::summary() const { return state_->summary; }

Result Query::Fetch(int64_t max_rows) const {
  if (summary().columns.empty()) return summary();
  QueryRequest request = state_->request;
  request.max_rows = max_rows;
  return Guarded([&] {
    return ToResult(
        state_->project->InSession([&](SqlSession& session) { return session.Execute(request); }));
  });
}

void Query::Export(ArrowArrayStream* out) const {
  if (summary().columns.empty())
    throw Error(Error::Kind::kUsage, "the statement gives no rows", "");
  const auto note = [state = state_](std::exception_ptr failure) {
    const std::scoped_lock lock(state->mutex);
    state->failure = std::move(failure);
  };
  note(nullptr);
  Guarded([&] { ExportArrow(state_->project, state_->request, note, *out); });
}

void Query::CheckExport() const {
  const std::scoped_lock lock(state_->mutex);
  if (state_->failure) Guarded([&] { std::rethrow_exception(state_->failure); });
}

Result Lakehouse::Write(const std::string& table, ArrowArrayStream* rows, WriteMode mode,
                        const std::vector<std::string>& on) const {
  if ((mode == WriteMode::kMerge) == on.empty()) {
    throw Error(Error::Kind::kUsage,
                "a merge needs the columns to merge on, and no other mode takes any", "");
  }
  return Guarded([&] {
    const TableName name = ReadName(table);
    return ToResult(project_->InSession([&](SqlSession& session) {
      session.Stage(*rows, kStaged);
      if (!on.empty()) RequireKeys(session, on);
      if (!project_->lakehouse().warehouse().Find(name)) {
        return session.Execute(
            {.sql = fmt::format("CREATE TABLE {} AS FROM temp.{}", TableSql(name), kStaged)});
      }
      return session.Execute({.sql = WriteSql(name, mode, on)});
    }));
  });
}

}  // namespace cupel::api
