#include "api/open_project.h"

#include "api/convert.h"
#include "catalog/environments.h"
#include "maintain/erase/purge.h"

namespace cupel::api {

OpenProject::OpenProject(const std::string& folder, Options given)
    : options(std::move(given)),
      project(LoadProject(folder, options.vars)),
      context_(NewContext()) {
  if (!options.environment.empty()) project.environment = EnvironmentNamed(options.environment);
  if (project.environment.empty()) lakehouse();
}

cupel::Lakehouse& OpenProject::lakehouse() {
  const std::scoped_lock lock(mutex_);
  if (!lakehouse_) CatchUp(lakehouse_.emplace(project, *context_));
  return *lakehouse_;
}

std::unique_ptr<Context> OpenProject::NewContext() const {
  auto context = std::make_unique<Context>(LogOptions{.silent = !options.log});
  if (options.threads > 0) context->threads = options.threads;
  if (options.memory_bytes > 0) context->memory_bytes = options.memory_bytes;
  return context;
}

QueryResult OpenProject::Execute(const std::string& sql, const Params& params,
                                 const TablePtr& base) {
  return InSession([&](SqlSession& session) {
    return session.Execute({.sql = sql, .params = ToParams(params), .base = base});
  });
}

}  // namespace cupel::api
