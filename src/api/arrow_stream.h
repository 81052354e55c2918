// A query's rows as an Arrow stream. The query runs on a thread of its own, a little ahead of the
// reader.
#pragma once

#include <exception>
#include <functional>
#include <memory>

#include "api/open_project.h"

namespace cupel::api {

// `on_failure` gets what ends the stream, on the reader's thread.
void ExportArrow(std::shared_ptr<OpenProject> project, QueryRequest request,
                 std::function<void(std::exception_ptr)> on_failure, ArrowArrayStream& out);

}  // namespace cupel::api
