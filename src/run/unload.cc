#include "run/unload.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "base/json.h"
#include "base/text.h"
#include "catalog/superseded.h"
#include "run/amend.h"
#include "run/draft_run.h"
#include "storage/location.h"

namespace cupel {
namespace {

// Those that the request names, ascending.
std::vector<Load> NamedLoads(const UnloadRequest& request, Lakehouse& lakehouse) {
  std::vector<Load> loads = lakehouse.catalog().Loads(request.table);
  std::vector<std::string> sources;
  for (const Load& load : loads) sources.push_back(load.source);
  const auto place = [&](const std::string& source) {
    return NormalLocation(ResolveLocation(lakehouse.project().root, source));
  };
  std::erase_if(loads, [&](const Load& load) {
    return request.load ? load.id != *request.load : place(load.source) != place(request.file);
  });
  if (!loads.empty()) return loads;
  const std::string nearest = DidYouMean(request.file, sources);
  throw Error(
      ErrorKind::kNotFound,
      fmt::format("{} has no load {}", request.table.ToString(),
                  request.load ? std::to_string(*request.load) : "of " + request.file),
      request.load || nearest.empty() ? "`cupel sql 'FROM cupel.loads'` lists them" : nearest);
}

}  // namespace

Unloaded Unload(Lakehouse& lakehouse, const UnloadRequest& request) {
  if (lakehouse.project().FindBronze(request.table)->OfEvents()) {
    throw Error(
        ErrorKind::kUnsupported,
        fmt::format("{} holds events, and only files and copies can be unloaded",
                    request.table.ToString()),
        "leave the rows out with a rule, or remove them with `cupel erase --where \"_load_id "
        "= N\"`");
  }
  const std::unique_ptr<Lock> lock = lakehouse.warehouse().WaitForLock(kPipelineLock);
  const std::string before = LastState(lakehouse.catalog(), request.table);
  std::set<LoadId> unloaded = UnloadedLoads(before);
  std::vector<Load> loads = NamedLoads(request, lakehouse);
  const Load last = loads.back();
  // Given again, it does not go on to the file's earlier loads.
  if (!request.undo && unloaded.contains(last.id)) return {last};
  std::erase_if(loads,
                [&](const Load& load) { return unloaded.contains(load.id) != request.undo; });
  if (loads.empty()) return {last};
  const Load load = loads.back();
  if (unloaded.erase(load.id) == 0) unloaded.insert(load.id);
  Json state = before.empty() ? Json::object() : ParseJson(before, "a bronze table's state");
  state[kUnloadedKey] = unloaded;

  std::vector<RunStep> steps;
  for (const auto& [name, step] : lakehouse.catalog().StepsAsOf()) steps.push_back(step);
  const std::string reason = fmt::format("load {}, of {}, {}", load.id, load.source,
                                         request.undo ? "is in force again" : "is out of force");
  const auto edit = [&](DraftTables& /*tables*/, RunId /*run*/) {
    return Amendment::Edit{.reason = reason, .state = DumpJson(state)};
  };
  const auto finish = [&](DraftTables& /*tables*/, RunRecord& run) {
    if (request.undo || loads.size() == 1) return;
    run.notices.push_back(
        fmt::format("{} has {} before that one, which this leaves alone; --load names each",
                    load.source, Counted(std::ssize(loads) - 1, "load")));
  };
  return {load, Amend(lakehouse, {.table = request.table,
                                  .followers = FollowersOf(request.table, steps),
                                  .edit = edit,
                                  .finish = finish})};
}

}  // namespace cupel
