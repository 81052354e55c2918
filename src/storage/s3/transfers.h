// Whole objects of any size, moved in parts.
#pragma once

#include <memory>

#include "storage/s3/service.h"

namespace cupel::s3 {

std::unique_ptr<Output> Upload(Service& service, Object object);
std::unique_ptr<Input> Download(Service& service, Object object);
// On the server.
void CopyObject(Service& service, const Object& source, const Object& target);

}  // namespace cupel::s3
