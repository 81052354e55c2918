#include "server/query_routes.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "base/json.h"
#include "base/text.h"
#include "server/endpoint_params.h"
#include "sql/references.h"
#include "sql/syntax.h"

namespace cupel::server {
namespace {

constexpr size_t kMostKeptBytes = size_t{32} << 20;
constexpr int64_t kSqlRows = 10'000;
constexpr int64_t kMostSqlRows = 1'000'000;

// Whether the same tables always give the same rows.
bool IsRepeatable(const syntax::Node& tree) {
  return syntax::Find(tree, &syntax::Node::sampled) == nullptr && VolatileCall(tree).empty();
}

void CheckParams(const Endpoint& endpoint, const syntax::Node& tree) {
  std::vector<std::string> declared;
  for (const Endpoint::Param& param : endpoint.params) {
    declared.push_back(param.name);
    if (param.default_value) BindParam(param, *param.default_value);
  }
  const syntax::Node* stray = syntax::Find(tree, [&](const syntax::Node& node) {
    return node.kind == syntax::Node::Kind::kParameter && !HasName(declared, node.name.at(0));
  });
  if (stray == nullptr) return;
  const std::string& name = stray->name[0];
  const std::string nearest = DidYouMean(name, declared);
  throw Error(ErrorKind::kProject, fmt::format("the SQL uses ${}, which is not in params", name),
              nearest.empty() ? fmt::format("declare it: params: {{{}: string}}", name) : nearest);
}

RunId LastPublishedRun(Catalog& catalog) {
  for (auto runs = catalog.Runs(1); !runs.empty(); runs = catalog.Runs(64, runs.back().id)) {
    for (const RunRecord& run : runs) {
      if (run.status != RunStatus::kFailed) return run.id;
    }
  }
  return 0;
}

std::vector<std::string> FootnotesOf(const Project& project, const std::vector<TableName>& tables) {
  std::vector<std::string> footnotes;
  for (const TableName& name : tables) {
    const DerivedTable* table = project.FindDerived(name);
    if (table == nullptr) continue;
    for (const std::string& footnote : table->footnotes) {
      if (std::ranges::count(footnotes, footnote) == 0) footnotes.push_back(footnote);
    }
  }
  return footnotes;
}

QueryRequest::Param ParamOf(const std::string& name, const Json& value) {
  if (value.is_null()) return {"VARCHAR", std::nullopt};
  if (value.is_string()) return {"VARCHAR", value.get<std::string>()};
  if (value.is_boolean()) return {"BOOLEAN", DumpJson(value)};
  if (value.is_number()) return {value.is_number_float() ? "DOUBLE" : "BIGINT", DumpJson(value)};
  throw Error(ErrorKind::kUsage,
              fmt::format(R"(parameter "{}" must be a string, a number, a boolean or null)", name));
}

QueryRequest QueryOf(const Json& body) {
  QueryRequest query{.max_rows = kSqlRows};
  for (const auto& [key, value] : body.items()) {
    if (key == "sql" && value.is_string()) {
      query.sql = value;
    } else if (key == "max_rows" && value.is_number_integer() && value >= 1 &&
               value <= kMostSqlRows) {
      query.max_rows = value;
    } else if (key == "params" && value.is_object()) {
      for (const auto& [name, param] : value.items()) query.params[name] = ParamOf(name, param);
    } else {
      throw Error(
          ErrorKind::kUsage, fmt::format(R"(the body's "{}" is not valid)", key),
          fmt::format(R"(it takes "sql" (text), "params" (an object) and "max_rows" (1 to {}))",
                      FormatCount(kMostSqlRows)));
    }
  }
  if (Trim(query.sql).empty()) {
    throw Error(ErrorKind::kUsage, "the body has no query", R"(send {"sql": "SELECT …"})");
  }
  return query;
}

}  // namespace

QueryRoutes::QueryRoutes(Services& services, Catalog& catalog)
    : services_(services), catalog_(catalog) {
  for (const Endpoint& endpoint : services.lakehouse.project().endpoints) {
    duck::Session session(services.lakehouse.duckdb());
    try {
      endpoints_.push_back(Parse(endpoint, session));
    } catch (const Error& error) {
      throw Error(ErrorKind::kProject,
                  fmt::format("{}: {}", endpoint.sql.origin.ToString(), error.what()),
                  error.hint());
    }
  }
}

QueryRoutes::Parsed QueryRoutes::Parse(const Endpoint& endpoint, duck::Session& session) {
  const syntax::Node tree = syntax::ParseQuery(session, endpoint.sql.text);
  CheckParams(endpoint, tree);
  sql::References references;
  sql::AddReferences(session, tree, references);
  std::set<TableName> tables;
  for (const TableName& table : references.tables) {
    tables.insert({table.schema, table.name.substr(0, table.name.find('$'))});
  }
  return {.endpoint = &endpoint,
          .tables = {tables.begin(), tables.end()},
          .repeatable = IsRepeatable(tree)};
}

void QueryRoutes::AddTo(Router& router) {
  router.Add("GET", "/v1/query/{name}",
             [this](const Request& request, Caller& caller) { return Get(request, caller); });
  router.Add("POST", "/v1/sql",
             [this](const Request& request, Caller& caller) { return PostSql(request, caller); });
}

std::vector<const Endpoint*> QueryRoutes::OpenTo(const Caller& caller) const {
  std::vector<const Endpoint*> open;
  const auto readable = [&](const TableName& table) { return caller.MayReadPart(table); };
  for (const Parsed& parsed : endpoints_) {
    if (caller.MayQuery() && std::ranges::all_of(parsed.tables, readable)) {
      open.push_back(parsed.endpoint);
    }
  }
  return open;
}

const QueryRoutes::Parsed& QueryRoutes::Find(const std::string& name, const Caller& caller) const {
  for (const Parsed& parsed : endpoints_) {
    if (SameName(parsed.endpoint->name, name)) return parsed;
  }
  std::vector<std::string> names;
  for (const Endpoint* endpoint : OpenTo(caller)) names.push_back(endpoint->name);
  throw Error(ErrorKind::kNotFound, fmt::format(R"(there is no endpoint "{}")", name),
              DidYouMean(name, names));
}

Response QueryRoutes::Get(const Request& request, Caller& caller) {
  const Parsed& parsed = Find(request.params.at("name"), caller);
  for (const TableName& table : parsed.tables) {
    if (!caller.MayReadPart(table))
      caller.RequireReadPart(table);  // Before the parameters are judged.
  }
  caller.RequireQuery();
  const Endpoint& endpoint = *parsed.endpoint;
  const QueryRequest query{.sql = endpoint.sql.text,
                           .params = BindParams(endpoint, request.query),
                           .max_rows = endpoint.max_rows,
                           .timeout = endpoint.timeout};
  std::vector<std::string> settings;
  for (const auto& [name, value] : request.query)
    settings.push_back(name + "=" + PercentEncode(value));
  const std::string detail = Join(settings, "&");
  std::string key = endpoint.name + "?" + detail;
  for (const TableName& table : parsed.tables) {
    key += "\n" + RestrictionText(
                      WithAttributes(caller.RestrictionOn(table), caller.identity().attributes));
  }

  // Taken first, so that an answer is never kept under a version that is newer than its rows.
  const std::string version = Version(parsed.tables);
  if (const auto kept = Recall(key); kept && kept->version == version) {
    for (const TableName& table : kept->tables) caller.RequireReadPart(table, detail);
    return WithEtag(request, {.body = kept->body});
  }
  Kept answer = ExecuteEndpoint(endpoint, query, caller, detail);
  Response response{.body = answer.body};
  const auto watched = [&](const TableName& table) {
    return std::ranges::count(parsed.tables, table) > 0 && catalog_.Pointer(table);
  };
  if (parsed.repeatable && std::ranges::all_of(answer.tables, watched)) {
    answer.version = version;
    Keep(key, std::move(answer));
  }
  return WithEtag(request, std::move(response));
}

Response QueryRoutes::PostSql(const Request& request, Caller& caller) {
  caller.RequireQuery();
  const QueryRequest query = QueryOf(request.JsonBody());
  return {.body = Execute(query, caller, query.sql).body};
}

// The caller wrote none of this SQL, so what is wrong with it is the server's fault.
QueryRoutes::Kept QueryRoutes::ExecuteEndpoint(const Endpoint& endpoint, const QueryRequest& query,
                                               Caller& caller, const std::string& detail) {
  try {
    return Execute(query, caller, detail);
  } catch (const Error& error) {
    const std::string message = fmt::format("{}: {}", endpoint.sql.origin.ToString(), error.what());
    if (error.kind() == ErrorKind::kSql) throw Error(ErrorKind::kProject, message, error.hint());
    if (error.kind() != ErrorKind::kNotFound) throw;
    throw Error(ErrorKind::kIo, message, "no run has built it yet, or its name is wrong");
  }
}

QueryRoutes::Kept QueryRoutes::Execute(const QueryRequest& query, Caller& caller,
                                       const std::string& detail) {
  const RunId run = LastPublishedRun(catalog_);
  QueryResult result = services_.queries.Execute(caller, query, detail);
  Json columns = Json::array();
  for (const Rows::Column& column : result.rows.columns) {
    columns.push_back({{"name", column.name}, {"type", column.type}});
  }
  const Json rest = {{"columns", columns},
                     {"truncated", result.rows.truncated},
                     {"footnotes", FootnotesOf(services_.lakehouse.project(), result.tables)},
                     {"run", run == 0 ? Json() : Json(run)}};
  // The rows are spliced in as text, which keeps every digit of a decimal.
  return {.tables = std::move(result.tables),
          .body = R"({"rows":)" + RowsAsJsonText(result.rows) + "," + DumpJson(rest).substr(1)};
}

std::string QueryRoutes::Version(const std::vector<TableName>& tables) {
  std::string version = std::to_string(catalog_.LastRunId());
  for (const TableName& table : tables) version += "\n" + catalog_.Pointer(table).value_or("");
  return version;
}

std::shared_ptr<const QueryRoutes::Kept> QueryRoutes::Recall(const std::string& key) {
  const std::scoped_lock lock(mutex_);
  const auto found = kept_.find(key);
  return found == kept_.end() ? nullptr : found->second;
}

// When the room is used up, all of it is cleared: most answers are a few runs old by then.
void QueryRoutes::Keep(const std::string& key, Kept answer) {
  const size_t bytes = key.size() + answer.version.size() + answer.body.size() + sizeof answer;
  if (bytes > kMostKeptBytes / 8) return;
  const std::scoped_lock lock(mutex_);
  if (kept_bytes_ + bytes > kMostKeptBytes) {
    kept_.clear();
    kept_bytes_ = 0;
  }
  kept_bytes_ += bytes;
  kept_[key] = std::make_shared<const Kept>(std::move(answer));
}

}  // namespace cupel::server
