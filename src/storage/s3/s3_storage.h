// Storage on S3 and its look-alikes, with the standard AWS credentials and AWS_ENDPOINT_URL. An
// object is durable once it is written, so Sync has nothing to do.
#pragma once

#include <memory>
#include <string>

#include "storage/storage.h"

namespace cupel {

// Its locations are s3://bucket/key.
std::unique_ptr<Storage> MakeS3Storage(Context& context);

// How this process reaches S3, for another client that must reach it the same way.
struct S3Access {
  std::string region;
  std::string endpoint;  // "host:port", addressed by path; empty for AWS itself.
  bool tls = true;
  std::string ca_file;
  std::string key_id;  // These three are empty for anonymous access.
  std::string secret;
  std::string session_token;

  std::string EndpointUrl() const { return (tls ? "https://" : "http://") + endpoint; }
};

// From the environment and the AWS profile alone: no credentials, and no request.
S3Access FindS3Endpoint();
// With the credentials that the chain gives now. Temporary ones expire, so ask again in a while.
S3Access FindS3Access();

}  // namespace cupel
