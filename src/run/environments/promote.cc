#include "run/environments/promote.h"

#include <fmt/format.h>

#include "run/environments/baseline.h"

namespace cupel {

RunReport Promote(Lakehouse& production, const std::string& environment) {
  Project project = production.project();
  project.environment = environment;
  {
    Lakehouse other(std::move(project), production.context(), production.shared_storage());
    RequireSameFolder(other.project(), other.catalog());
    RedefinedTables(other.project(), other.catalog());  // Before any work; the run asks again.
    if (const std::optional<Error> failure = Run(other, {}).failure) {
      throw Error(failure->kind(),
                  fmt::format("environment {} cannot catch up with production: {}", environment,
                              failure->what()),
                  failure->hint());
    }
  }
  return Run(production, {.promoted = environment});
}

}  // namespace cupel
