#include "query/write/work.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/hash.h"
#include "base/ids.h"
#include "base/quote.h"
#include "base/text.h"

namespace cupel::sql {
namespace {

constexpr const char* kRetriesProperty = "commit.retry.num-retries";
constexpr int64_t kRetries = 20;

int64_t RetriesOf(const TablePtr& table) {
  if (!table) return kRetries;
  return ParseInteger(PropertyOf(*table, kRetriesProperty, "")).value_or(kRetries);
}

void CheckBase(const Table& base, const TableName& name, const TablePtr& current) {
  const std::string expected = base.name().ToString();
  if (!SameName(name.ToString(), expected)) {
    throw Error(ErrorKind::kUsage,
                fmt::format("the statement changes {}, not {}", name.ToString(), expected));
  }
  if (current && current->metadata_location() == base.metadata_location()) return;
  throw Error(ErrorKind::kConflict, expected + " has changed since this version of it was read",
              "nothing was changed: read it again, and redo the work");
}

}  // namespace

Staged::Staged(duck::Session& session, const std::string& definition,
               const std::vector<Rows::Cell>& params)
    : session_(session), name_("temp.main.cupel_staged_" + Hex(RandomBytes(6))) {
  session_.Query(fmt::format("CREATE TEMP TABLE {} {}", name_, definition), params);
}

Staged::~Staged() {
  try {
    session_.Execute("DROP TABLE " + name_);
  } catch (const Error& error) {
    session_.instance().context().log.Debug(error.what());  // It goes with the connection.
  }
}

TableName Work::NameOf(const Name& name) const {
  if (name.size() > 3 || (name.size() == 3 && !IsOwnCatalog(lakehouse.project(), name[0]))) {
    throw Error(ErrorKind::kSql, fmt::format("{} is not a table's name", Join(name, ".")),
                "write schema.table");
  }
  TableName table = {name.size() > 1 ? name.end()[-2] : binder.default_schema(), name.back()};
  if (HasName({"cupel", "information_schema"}, table.schema)) {
    throw Error(ErrorKind::kDenied, fmt::format("the schema {} is read-only", table.schema));
  }
  if (table.name.find('$') != std::string::npos) {
    throw Error(ErrorKind::kDenied, fmt::format("{} cannot be written", table.ToString()),
                "a name with $ in it is a metadata table's");
  }
  return table;
}

// A statement first runs beside any other. One that has lost a race takes a lock, which newcomers
// wait for too, so that none loses every time.
void Work::Retry(const TableName& name,
                 const std::function<void(Draft&, const TablePtr&)>& attempt) {
  Warehouse& warehouse = lakehouse.warehouse();
  if (base) {
    Draft draft = warehouse.Begin();
    CheckBase(*base, name, draft.Find(name));
    return attempt(draft, base);
  }
  const std::string lock = "retry-" + Sha256::Of(Lower(name.ToString())).substr(0, 16);
  std::unique_ptr<Lock> turn;
  if (!lakehouse.catalog().TryLock(lock, Database::LockMode::kShared)) {
    turn = warehouse.WaitForLock(lock);
  }
  for (int64_t retries = 0;; ++retries) {
    try {
      scope.result = {};
      Draft draft = warehouse.Begin();
      scope.pinned = draft.Find(name);
      return attempt(draft, TablePtr(scope.pinned));
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kConflict) throw;
      if (retries >= RetriesOf(scope.pinned)) {
        throw Error(ErrorKind::kConflict, error.what(),
                    fmt::format("nothing was changed: try again, or raise the table's {} from {}",
                                kRetriesProperty, retries));
      }
      lakehouse.context().log.Debug(fmt::format("{}: trying again", error.what()));
    }
    if (!turn) turn = warehouse.WaitForLock(lock);
  }
}

void Work::Write(const Name& name, const std::function<void(Draft&, const Table&)>& attempt) {
  const TableName resolved = NameOf(name);
  Retry(resolved, [&](Draft& draft, const TablePtr& table) {
    if (!table) {
      lakehouse.warehouse().Get(resolved);
      throw Error(ErrorKind::kConflict, resolved.ToString() + " was created in the meantime");
    }
    RefusePipelineTable(*table);
    attempt(draft, *table);
  });
}

void Work::Commit(Draft& draft, const Change& change, const std::optional<Predicate>& read) {
  check_interrupt();
  Warehouse& warehouse = lakehouse.warehouse();
  if (base) {
    scope.result.written = draft.Apply(base->name(), change);
    warehouse.Publish(std::move(draft));
  } else {
    scope.result.written = warehouse.Commit(std::move(draft), scope.pinned->name(), change, read);
  }
}

bool Work::ReadsItself() const {
  return std::ranges::count(scope.result.tables, scope.pinned->name()) > 0;
}

void RefusePipelineTable(const Table& table) {
  if (!table.pipeline_owned()) return;
  throw Error(ErrorKind::kDenied,
              fmt::format("{} belongs to the pipeline, and cannot be changed by hand",
                          table.name().ToString()),
              "change its definition and `cupel run`, or copy it with CREATE TABLE … AS");
}

size_t ColumnPlace(const Table& table, const std::string& name) {
  const Schema& schema = table.schema();
  if (const Field* field = schema.Find(name)) return field - schema.fields.data();
  throw Error(ErrorKind::kSql,
              fmt::format("{} has no column {}", table.name().ToString(), QuoteName(name)),
              DidYouMean(name, schema.Names()));
}

std::string PropertyOf(const Table& table, const std::string& key, const std::string& otherwise) {
  const auto found = table.properties().find(key);
  return found == table.properties().end() ? otherwise : found->second;
}

}  // namespace cupel::sql
