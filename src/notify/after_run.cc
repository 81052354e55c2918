#include "notify/after_run.h"

#include <fmt/format.h>

#include "catalog/outside/publisher.h"
#include "notify/alerts.h"
#include "notify/open_lineage.h"

namespace cupel {

void AfterRun(Lakehouse& lakehouse, const RunReport& report, Retry retry) {
  if (!lakehouse.project().environment.empty()) return;
  const auto attempt = [&](std::string_view failure, const auto& work) {
    try {
      work();
    } catch (const std::exception& error) {
      lakehouse.context().log.Warn(fmt::format("{}: {}", failure, error.what()));
    }
  };
  constexpr Micros kServersPause = 5 * kSecond;
  lakehouse.warehouse().publisher().CatchUp(
      retry == Retry::kEagerly ? PublishRetry{.failed_before = report.record.started_at}
                               : PublishRetry{.least_pause = kServersPause});
  attempt("alerts were not checked", [&] { ReviewAlerts(lakehouse, report); });
  attempt("alerts were not sent", [&] { DeliverAlerts(lakehouse, retry); });
  attempt("lineage events were not sent", [&] { EmitLineage(lakehouse, report); });
}

}  // namespace cupel
