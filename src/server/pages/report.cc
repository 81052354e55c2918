#include "server/pages/report.h"

#include <fmt/format.h>

#include "base/json.h"
#include "base/text.h"
#include "server/pages/document.h"
#include "server/routes.h"

namespace cupel::server::pages {
namespace {

constexpr size_t kRunsWithRows = 12;  // The last ones, whose bars lead to their own rows.

// Visits the routes as the pages would, and keeps each answer under its address.
class Crawler {
 public:
  Crawler(const Router& router, Context& context) : router_(router), context_(context) {}

  Json Crawl() && {
    const Json session = Get("session");
    Get("overview");
    Get("health");
    if (!session.value("environment", "").empty()) Get("diff");
    if (session.value("reads_runs", false)) Get("cost");
    for (const Json& run : Get("runs").value("runs", Json::array()))
      Get("runs/" + run["id"].dump());
    for (const Json& table : session.value("tables", Json::array())) VisitTable(table);
    return std::move(answers_);
  }

 private:
  void VisitTable(const std::string& name) {
    context_.log.Working(name);
    const std::string path = "tables/" + PercentEncode(name);
    const Json table = Get(path);
    if (table.value("has_charts", false)) Get(path + "/charts");
    if (!table.value("storage", Json()).is_null()) {
      Get(path + "/sample");
      Get(path + "/profile");
    }
    if (table.value("has_quality", false)) VisitQuality(path);
  }

  void VisitQuality(const std::string& path) {
    const Json quality = Get(path + "/quality");
    Get(path + "/caught");
    const Json bars = quality.value("bars", Json::array());
    for (const Json& rule : quality.value("rules", Json::array())) {
      if (rule["outcome"] != "quarantine" && rule["outcome"] != "flag") continue;
      const std::string name = rule["name"];
      Get(path + "/caught", {{"rule", name}});
      if (rule["rows"] == 0) continue;
      for (size_t i = bars.size() - std::min(bars.size(), kRunsWithRows); i < bars.size(); ++i) {
        Get(path + "/caught", {{"rule", name}, {"run", bars[i]["last"].dump()}});
      }
    }
  }

  // A refusal is kept too, so that the page shows its message.
  Json Get(const std::string& path, const std::map<std::string, std::string>& query = {}) {
    context_.cancellation.Check();
    const Response response =
        router_.Handle({.method = "GET", .path = "/ui/" + path, .query = query}).response;
    Json body = ParseJson(response.body, path);
    if (response.status >= 400 && response.status != 403) {
      context_.log.Warn(fmt::format("the report lacks {}: {}", PercentDecode(path),
                                    body["error"].value("message", "")));
    }
    std::string address = path;
    for (const auto& [name, value] : query) {
      address += fmt::format("{}{}={}", address == path ? '?' : '&', name, PercentEncode(value));
    }
    answers_[address] = body;
    return body;
  }

  const Router& router_;
  Context& context_;
  Json answers_ = Json::object();
};

}  // namespace

std::string RenderReport(Lakehouse& lakehouse, const std::optional<std::string>& role,
                         const Attributes& attributes) {
  PageFile("pages.js");  // Fails now, and not after the work, in a build that has no pages.
  const Grants grants = role ? LoadGrants(lakehouse.project()) : Grants();
  if (role && !grants.MayUseCatalog(*role)) {
    throw Error(ErrorKind::kUsage, fmt::format("grants.sql gives \"{}\" no USE CATALOG", *role),
                DidYouMean(*role, grants.Roles()));
  }
  const Identity identity{
      .name = "report", .role = role.value_or(""), .owner = !role, .attributes = attributes};
  QueryPool queries(lakehouse,
                    {.timeout = kHour, .memory_bytes = lakehouse.context().memory_bytes});
  Services services{.lakehouse = lakehouse,
                    .queries = queries,
                    .definitions = ReadDefinitions(lakehouse.project()),
                    .refused_edit = [] { return std::nullopt; }};
  Router router([&](const Request&) { return Caller(identity, grants); });
  AddPageRoutes(router, services);
  return OfflineDocument(
      {{"made_at", FormatIso(Now())}, {"answers", Crawler(router, lakehouse.context()).Crawl()}});
}

}  // namespace cupel::server::pages
