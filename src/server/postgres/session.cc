#include "server/postgres/session.h"

#include <fmt/format.h>

#include "base/quote.h"
#include "base/text.h"
#include "pgwire/bytes.h"
#include "query/read/sources.h"
#include "server/postgres/dialect.h"

namespace cupel::server::postgres {
namespace {

constexpr const char* kRoute = "postgres";

// Those that the caller may read, as they stood at one moment.
std::vector<TablePtr> ReadableTables(Site& site, const Caller& caller) {
  for (int attempt = 1;; ++attempt) {
    try {
      std::vector<TablePtr> tables;
      for (const auto& [name, pointer] : site.catalog().Pointers()) {
        if (caller.MayReadPart(name))
          tables.push_back(site.lakehouse().warehouse().Open(name, pointer));
      }
      return tables;
    } catch (const Error& error) {
      // A later commit may have removed a metadata file.
      if (error.kind() != ErrorKind::kNotFound || attempt == 5) throw;
    }
  }
}

std::vector<TableName> ReadableNames(Site& site, const Caller& caller) {
  std::vector<TableName> names;
  for (const auto& [name, pointer] : site.catalog().Pointers()) {
    if (caller.MayReadPart(name)) names.push_back(name);
  }
  return names;
}

// Gold first, as that is what a bare name most likely means.
std::string DefaultPath(std::vector<TableName> names) {
  std::ranges::stable_sort(names, std::greater(), [](const TableName& name) {
    return name.layer() == Layer::kOther ? -1 : static_cast<int>(name.layer());
  });
  std::vector<std::string> schemas;
  for (const TableName& name : names) {
    const bool plain =
        std::ranges::all_of(name.schema, [](char c) { return c == '_' || (c >= 'a' && c <= 'z'); });
    const std::string schema = plain ? name.schema : QuoteName(name.schema);
    if (!HasName(schemas, schema)) schemas.push_back(schema);
  }
  return schemas.empty() ? "gold" : Join(schemas, ", ");
}

std::vector<pgwire::Column> ColumnsOf(const QueryResult& result) {
  std::vector<pgwire::Column> columns;
  for (const Rows::Column& column : result.rows.columns) {
    columns.push_back({column.name, pgwire::WireTypeOf(column.type)});
  }
  if (columns.size() > INT16_MAX) throw pgwire::Failure("54011", "the result has too many columns");
  return columns;
}

}  // namespace

Session::Session(const Host& host, const std::map<std::string, std::string>& startup,
                 std::string token, std::string address, std::function<bool()> abandoned)
    : host_(host),
      token_(std::move(token)),
      address_(std::move(address)),
      abandoned_(std::move(abandoned)) {
  for (const char* key : {"user", "database"}) {
    if (startup.contains(key)) database_ = startup.at(key);
  }
  const Entry entry = Enter();
  settings_.Set("search_path", DefaultPath(ReadableNames(*entry.site, entry.caller)),
                Settings::Lasting::kDefault);
  for (const auto& [name, value] : startup) {
    if (name == "replication") throw pgwire::Failure("0A000", "there is no replication here");
    if (name == "options") TakeOptions(value);
    if (!HasName({"user", "database", "options"}, name))
      Set(name, value, Settings::Lasting::kDefault);
  }
}

// They are written -c name=value or --name=value.
void Session::TakeOptions(const std::string& options) {
  for (const std::string& word : Split(options, ' ')) {
    const size_t equals = word.find('=');
    if (equals == std::string::npos) continue;
    const size_t start = word.starts_with('-') ? std::min<size_t>(2, equals) : 0;
    Set(word.substr(start, equals - start), word.substr(equals + 1), Settings::Lasting::kDefault);
  }
}

void Session::Set(const std::string& name, const std::optional<std::string>& value,
                  Settings::Lasting lasting) {
  const Settings before = settings_;
  settings_.Set(name, value, lasting);
  if (settings_.TimeZone() == before.TimeZone()) return;
  try {
    Describe({.sql = "SELECT 1"});
  } catch (const Error& error) {
    settings_ = before;
    if (error.kind() != ErrorKind::kSql) throw;
    throw pgwire::Failure("22023",
                          fmt::format("the time zone \"{}\" is not known", value.value_or("")),
                          "name it as in Europe/Oslo");
  }
}

Session::Entry Session::Enter() {
  std::shared_ptr<Site> site = host_.site();
  const auto admit = [&] {
    std::optional<Caller> caller =
        host_.grounds.gate.Admit(token_, kRoute, address_, site->grants());
    if (caller) return *std::move(caller);
    throw pgwire::Failure("28P01", "password authentication failed: it is not a valid token",
                          "make one with `cupel token create NAME --role ROLE`");
  };
  if (const std::string name = site->lakehouse().project().name; database_ != name) {
    admit();  // Strangers learn no names.
    site = database_.starts_with(name + "@")
               ? site->OfEnvironment(database_.substr(name.size() + 1))
               : nullptr;
    if (!site) {
      throw pgwire::Failure(
          "3D000", fmt::format("database \"{}\" does not exist", database_),
          fmt::format("connect to \"{0}\", or to \"{0}@NAME\" for an environment", name));
    }
  }
  Entry entry = {site, admit()};
  entry.caller.RequireQuery();
  return entry;
}

const Snapshots& Session::Pin() {
  if (pinned_) return *pinned_;
  const Entry entry = Enter();
  Snapshots snapshots;
  for (const TablePtr& table : ReadableTables(*entry.site, entry.caller)) {
    snapshots[table->name()] = sql::CurrentSnapshotId(*table);
  }
  return pinned_.emplace(std::move(snapshots));
}

void Session::EndTransaction() {
  pinned_.reset();
  settings_.EndTransaction();
}

QueryRequest Session::RequestOf(const BoundQuery& query, Entry& entry) {
  Site& site = *entry.site;
  const Identity& identity = entry.caller.identity();
  const SystemView view = {.project = site.lakehouse().project(),
                           .caller = entry.caller,
                           .database = database_,
                           .user = identity.owner ? identity.name : identity.role,
                           .settings = settings_,
                           .names = [&] { return ReadableNames(site, entry.caller); },
                           .tables = [&] { return ReadableTables(site, entry.caller); }};
  const Translation translation = Translate(query.sql, view);
  QueryRequest request = {
      .sql = translation.sql,
      .timeout = std::min(settings_.Timeout(), site.postgres_queries().limits().timeout),
      .snapshots = query.snapshots,
      .time_zone = settings_.TimeZone()};
  for (size_t i = 0; i < query.params.size(); ++i) {
    const std::string name = std::to_string(i + 1);
    pgwire::Parameter param = query.params[i];
    if (param.type.empty() && translation.array_params.contains(name)) {
      param = pgwire::ReadParameter(pgwire::FindType(pgwire::kText)->array, false, param.text);
    }
    request.params[name] = {param.type, param.text};
  }
  return request;
}

Description Session::Describe(const BoundQuery& query) {
  Entry entry = Enter();
  QueryResult result;
  entry.site->postgres_queries().Lend(entry.caller, RequestOf(query, entry), query.sql,
                                      [&](QueryWorker& worker, const QueryRequest& request) {
                                        result = worker.Prepare(request, abandoned_);
                                      });
  Description description = {.columns = ColumnsOf(result)};
  for (size_t i = 1; i <= query.params.size(); ++i) {
    description.params.push_back(result.param_types[std::to_string(i)]);
  }
  return description;
}

RowStream Session::Start(const BoundQuery& query, const pgwire::Formats& formats) {
  Entry entry = Enter();
  QueryResult result;
  QueryPool::Loan worker =
      entry.site->postgres_queries().Lend(entry.caller, RequestOf(query, entry), query.sql,
                                          [&](QueryWorker& lent, const QueryRequest& request) {
                                            result = lent.Start(request, formats, abandoned_);
                                          });
  if (!formats.Fit(result.rows.columns.size()))
    pgwire::Malformed("its formats do not fit the result");
  return {ColumnsOf(result), entry.site, std::move(worker), abandoned_};
}

}  // namespace cupel::server::postgres
