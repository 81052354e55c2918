#include "server/site.h"

#include <utility>

#include "base/json.h"
#include "catalog/alerts.h"
#include "catalog/environments.h"
#include "ingest/postgres/slot.h"
#include "maintain/erase/purge.h"
#include "server/open_api.h"

namespace cupel::server {

Site::Site(Project project, Definitions definitions, Grants grants, Grounds& grounds,
           std::string base)
    : grounds_(grounds),
      lakehouse_(std::move(project), grounds.context),
      catalog_(grounds.gate.catalog().OfEnvironment(lakehouse_.project().environment)),
      grants_(std::move(grants)),
      queries_(lakehouse_, grounds.query_limits),
      postgres_queries_(lakehouse_, grounds.query_limits),
      services_{lakehouse_, queries_, std::move(definitions),
                [this] { return grounds_.refused_edit.Get(); }},
      query_routes_(services_, catalog_),
      router_([this](const Request& request) { return grounds_.gate.Admit(request, grants_); },
              std::move(base)) {
  CatchUp(lakehouse_);
  if (catalog_.environment().empty()) {
    grounds.streams.Open(lakehouse_);
    grounds.streams.AddRoutes(router_, lakehouse_.project());
  } else {
    router_.Add("POST", "/v1/streams/{name}", [](const Request&, Caller&) -> Response {
      throw Error(ErrorKind::kUsage, "an environment takes no events",
                  "post them to production, which it follows");
    });
  }
  query_routes_.AddTo(router_);
  AddIcebergRoutes(router_, services_);
  AddPageRoutes(router_, services_);
  router_.AddOpen("GET", "/healthz", [this](const Request&) { return Health(); });
  router_.AddOpen("GET", "/metrics",
                  [this](const Request& request) { return Measurements(request); });
  router_.AddOpen("GET", "/openapi.json",
                  [this](const Request& request) { return Description(request); });
}

std::shared_ptr<Site> Site::OfEnvironment(const std::string& name) {
  std::map<std::string, Micros> made;
  for (const Environment& each : Environments(catalog_)) made[each.name] = each.created_at;
  const std::scoped_lock lock(mutex_);
  std::erase_if(environments_, [&](const auto& entry) {
    return !made.contains(entry.first) || made.at(entry.first) != entry.second.first;
  });
  if (!made.contains(name)) return nullptr;
  if (!environments_.contains(name)) {
    Project project = lakehouse_.project();
    project.environment = name;
    environments_[name] = {
        made.at(name), std::make_shared<Site>(std::move(project), services_.definitions, grants_,
                                              grounds_, "/env/" + name)};
  }
  return environments_.at(name).second;
}

Response Site::Health() {
  try {
    grounds_.gate.catalog().LastRunId();
  } catch (const Error& error) {  // Its text names the catalog, which is not for strangers.
    grounds_.context.log.Report(error);
    throw Error(ErrorKind::kIo, "the catalog cannot be reached");
  }
  return JsonResponse({{"status", "ok"}});
}

Response Site::Measurements(const Request& request) {
  const Caller caller = grounds_.gate.AdmitAnyone(request, grants_);
  Catalog& catalog = grounds_.gate.catalog();
  Metrics::Levels levels{.last_run = catalog.LastRunId(),
                         .alerts_open = std::ssize(AlertStore(catalog).Open()),
                         .project_valid = !grounds_.refused_edit.Get()};
  for (const auto& [name, status] : grounds_.streams.Status()) {
    stream::LogStatus& sum =
        levels.streams[caller.MayUseCatalog() || caller.MayInsert(name) ? name : ""];
    sum.last += status.last;
    sum.read += status.read;
    sum.backlog_bytes += status.backlog_bytes;
    sum.bytes += status.bytes;
  }
  for (const cupel::postgres::SlotNote& slot : cupel::postgres::SlotNotes(lakehouse_)) {
    levels.slot_lags[caller.MayUseCatalog() ? slot.name : ""] += slot.lag_bytes;
  }
  return {.content_type = "text/plain; version=0.0.4; charset=utf-8",
          .body = grounds_.metrics.Text(levels)};
}

Response Site::Description(const Request& request) {
  const Caller caller = grounds_.gate.AdmitAnyone(request, grants_);
  std::vector<const Stream*> streams;
  for (const Stream& stream : lakehouse_.project().streams) {
    if (caller.identity().owner || caller.MayInsert(stream.name)) streams.push_back(&stream);
  }
  return JsonResponse(OpenApi(streams, query_routes_.OpenTo(caller)));
}

}  // namespace cupel::server
