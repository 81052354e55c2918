// Storage on S3 and its look-alikes, with the standard AWS credentials and AWS_ENDPOINT_URL. An
// object is durable once it is written, so Sync has nothing to do.
#pragma once

#include <memory>

#include "storage/storage.h"

namespace cupel {

// Its locations are s3://bucket/key.
std::unique_ptr<Storage> MakeS3Storage(Context& context);

}  // namespace cupel
