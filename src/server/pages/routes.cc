// The web pages at /, and their data under /ui/. Only the pages call these routes, and the two
// change together.
#include "server/routes.h"

#include <fmt/format.h>

#include "base/json.h"
#include "base/text.h"
#include "inspect/diff.h"
#include "server/pages/data.h"
#include "server/pages/document.h"

namespace cupel::server {
namespace {

using namespace pages;  // NOLINT(google-build-using-namespace)

constexpr int64_t kRunsOnAPage = 50;
constexpr int64_t kRowsInADiff = 5;

int64_t Count(const std::string& name, const std::string& text) {
  const std::optional<int64_t> value = ParseInteger(text);
  if (value && *value >= 0) return *value;
  throw Error(ErrorKind::kUsage, fmt::format("{} is \"{}\", not a whole number", name, text));
}

std::optional<int64_t> CountIn(const Request& request, const std::string& name) {
  const std::optional<std::string> text = request.Query(name);
  if (!text) return {};
  return Count(name, *text);
}

std::optional<Micros> StartOfRange(const Request& request) {
  const std::optional<int64_t> hours = CountIn(request, "hours");
  if (!hours) return {};
  const Micros now = Now();
  return now - (std::min(*hours, now / kHour) * kHour);
}

RowsFilter ReadFilter(const Request& request) {
  return {.rule = request.Query("rule"),
          .run = CountIn(request, "run"),
          .first_run = CountIn(request, "first"),
          .search = request.Query("search").value_or(""),
          .where = request.Query("where").value_or(""),
          .offset = CountIn(request, "offset").value_or(0)};
}

// For what tells of all of a table's rows.
TableName WholeTable(Backend& backend, Caller& caller, const Request& request) {
  TableName table = backend.RequireTable(caller, request.params.at("table"));
  if (!caller.MayRead(table)) caller.RequireRead(table);
  return table;
}

Json RunSql(Backend& backend, Caller& caller, const Request& request) {
  const Json sql = request.JsonBody()["sql"];
  if (!sql.is_string()) throw Error(ErrorKind::kUsage, R"(the body needs "sql", as text)");
  return SqlData(backend, caller,
                 {.sql = sql.get<std::string>(),
                  .whole = request.Query("whole").has_value(),
                  .abandoned = request.abandoned});
}

Json DiffData(Backend& backend, Caller& caller, const Request& /*request*/) {
  if (backend.project().environment.empty()) {
    throw Error(ErrorKind::kUsage, "this is production",
                "choose an environment to compare with it");
  }
  const auto readable = [&](const TableName& table) {
    if (!caller.MayRead(table)) return false;
    caller.RequireRead(table, "diff");
    return true;
  };
  return ToJson(DiffEnvironment(backend.lakehouse(), readable, kRowsInADiff), GridJson);
}

// Not the 408 of /v1, after which a browser sends its request again.
Response Stopped(const Error& error) {
  return ErrorResponse(
      422, Error(error.kind(), error.what(),
                 "ask for less, or allow more time with `cupel serve --query-timeout`"));
}

void AddFiles(Router& router) {
  router.AddOpen("GET", "/", [](const Request&) {
    return Response{.content_type = "text/html; charset=utf-8",
                    .body = ServedDocument(),
                    .headers = {{"X-Frame-Options", "DENY"}}};
  });
  for (const auto& [name, type] : {std::pair("pages.js", "text/javascript; charset=utf-8"),
                                   std::pair("pages.css", "text/css; charset=utf-8")}) {
    router.AddOpen("GET", std::string("/ui/") + name, [name, type](const Request& request) {
      return WithEtag(request, {.content_type = type, .body = std::string(PageFile(name))});
    });
  }
}

}  // namespace

void AddPageRoutes(Router& router, Services& services) {
  AddFiles(router);
  const auto backend = std::make_shared<Backend>(services);
  using Data = std::function<Json(Backend&, Caller&, const Request&)>;
  const auto add = [&](const char* method, const std::string& path, const Data& data) {
    router.Add(method, "/ui/" + path, [backend, data](const Request& request, Caller& caller) {
      caller.RequireCatalog();
      Response response;
      try {
        response = JsonResponse(data(*backend, caller, request));
      } catch (const Error& error) {
        if (error.kind() != ErrorKind::kInterrupted) throw;
        response = Stopped(error);
      }
      response.headers["Cache-Control"] = "no-store";
      return response;
    });
  };
  using TablePart = std::function<Json(Backend&, Caller&, const TableName&)>;
  const auto add_part = [&](const std::string& part, const TablePart& data) {
    add("GET", "tables/{table}" + part, [data](Backend& b, Caller& caller, const Request& request) {
      return data(b, caller, b.RequireTable(caller, request.params.at("table")));
    });
  };

  add("GET", "session",
      [](Backend& b, Caller& caller, const Request&) { return SessionData(b, caller); });
  add("GET", "overview",
      [](Backend& b, Caller& caller, const Request&) { return OverviewData(b, caller); });
  add("GET", "health",
      [](Backend& b, Caller& caller, const Request&) { return HealthData(b, caller); });
  add("GET", "pulse",
      [](Backend& b, Caller& caller, const Request&) { return PulseData(b, caller); });
  add("GET", "cost",
      [](Backend& b, Caller& caller, const Request&) { return CostData(b, caller); });
  add_part("", TableData);
  add_part("/sample", SampleData);
  add_part("/profile", ProfileData);
  add_part("/charts", ChartsData);
  add("GET", "tables/{table}/quality", [](Backend& b, Caller& caller, const Request& request) {
    const TableName table = WholeTable(b, caller, request);
    return QualityData(b, caller, table, StartOfRange(request));
  });
  add("GET", "tables/{table}/caught", [](Backend& b, Caller& caller, const Request& request) {
    const TableName table = WholeTable(b, caller, request);
    return CaughtRowsData(b, caller, table, ReadFilter(request));
  });
  add("GET", "tables/{table}/line", [](Backend& b, Caller& caller, const Request& request) {
    const TableName table = WholeTable(b, caller, request);
    return LineData(b, table, CountIn(request, "load").value_or(0),
                    CountIn(request, "row").value_or(0));
  });
  add("GET", "runs", [](Backend& b, Caller& caller, const Request& request) {
    return RunsData(b, caller, CountIn(request, "before"), kRunsOnAPage);
  });
  add("GET", "runs/{id}", [](Backend& b, Caller& caller, const Request& request) {
    return RunData(b, caller, Count("the run", request.params.at("id")));
  });
  add("GET", "columns",
      [](Backend& b, Caller& caller, const Request&) { return ColumnsData(b, caller); });
  add("GET", "diff", DiffData);
  add("POST", "sql", RunSql);
}

}  // namespace cupel::server
