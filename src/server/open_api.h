#pragma once

#include <string>
#include <vector>

#include "base/json_fwd.h"
#include "project/project.h"

namespace cupel::server {

// The OpenAPI 3.1 document: the routes that every server has, and a typed path for each of these
// streams and endpoints.
Json OpenApi(const std::vector<const Stream*>& streams,
             const std::vector<const Endpoint*>& endpoints);

}  // namespace cupel::server
