// Where S3 is and who we are to it, from the standard AWS variables, profile and credential chain.
#pragma once

#include <memory>
#include <string>

namespace Aws::S3 {
class S3Client;
}

namespace cupel {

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

struct HttpRequest;
// Has a request to another of AWS's services signed with them. An empty region is that of S3.
void SignForAws(const std::string& service, const std::string& region, HttpRequest& request);

// It makes each request once: trying again is the caller's.
std::unique_ptr<Aws::S3::S3Client> MakeS3Client(const std::string& region);

}  // namespace cupel
