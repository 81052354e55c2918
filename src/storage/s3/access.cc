#include "storage/s3/access.h"

#include <aws/core/Aws.h>
#include <aws/core/auth/AWSCredentialsProviderChain.h>
#include <aws/core/client/DefaultRetryStrategy.h>
#include <aws/core/config/ConfigAndCredentialsCacheManager.h>
#include <aws/s3/S3Client.h>

#include "base/text.h"
#include "storage/authorities.h"
#include "storage/backoff.h"
#include "storage/environment.h"
#include "storage/http_client.h"
#include "storage/location.h"

namespace cupel {
namespace {

// The SDK starts once for a process. It is never shut down, since any thread may still use it.
void StartSdk() {
  [[maybe_unused]] static const bool kStarted = [] {
    Aws::SDKOptions options;
    options.httpOptions.preservePathSeparators = true;  // a//b and a/b are two keys.
    Aws::InitAPI(options);
    return true;
  }();
}

// The chain is slow to find nothing, so it is asked only once whether it has anything.
std::shared_ptr<Aws::Auth::AWSCredentialsProvider> Credentials() {
  using Provider = std::shared_ptr<Aws::Auth::AWSCredentialsProvider>;
  static const Provider* const kProvider = [] {
    StartSdk();
    Provider chain = std::make_shared<Aws::Auth::DefaultAWSCredentialsProviderChain>();
    if (!chain->GetAWSCredentials().IsEmpty()) return new Provider(chain);
    return new Provider(std::make_shared<Aws::Auth::AnonymousAWSCredentialsProvider>());
  }();
  return *kProvider;
}

std::string Configured(std::initializer_list<const char*> variables, const char* profile_key) {
  const std::string value = FirstVariable(variables);
  if (!value.empty()) return value;
  return Aws::Config::GetCachedConfigValue(Aws::Auth::GetConfigProfileName(), profile_key);
}

}  // namespace

S3Access FindS3Endpoint() {
  StartSdk();
  S3Access access;
  access.region = Configured({"AWS_REGION", "AWS_DEFAULT_REGION"}, "region");
  if (access.region.empty()) access.region = "us-east-1";
  access.ca_file = Configured({"AWS_CA_BUNDLE", "SSL_CERT_FILE"}, "ca_bundle");
  if (access.ca_file.empty()) access.ca_file = SystemAuthorities();
  std::string url =
      WithoutSecrets(Configured({"AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"}, "endpoint_url"));
  while (url.ends_with('/')) url.pop_back();
  access.tls = !Lower(url).starts_with("http://");
  access.endpoint = IsHttp(url) ? url.substr(url.find("://") + 3) : url;
  return access;
}

S3Access FindS3Access() {
  S3Access access = FindS3Endpoint();
  const Aws::Auth::AWSCredentials credentials = Credentials()->GetAWSCredentials();
  access.key_id = credentials.GetAWSAccessKeyId();
  access.secret = credentials.GetAWSSecretKey();
  access.session_token = credentials.GetSessionToken();
  return access;
}

void SignForAws(const std::string& service, const std::string& region, HttpRequest& request) {
  const S3Access access = FindS3Access();
  if (access.key_id.empty()) {
    throw Error(ErrorKind::kDenied, "there are no AWS credentials to sign with",
                "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE");
  }
  request.signing = {service, region.empty() ? access.region : region, access.key_id,
                     access.secret};
  if (!access.session_token.empty())
    request.headers.emplace_back("X-Amz-Security-Token", access.session_token);
}

std::unique_ptr<Aws::S3::S3Client> MakeS3Client(const std::string& region) {
  const S3Access access = FindS3Endpoint();
  Aws::S3::S3ClientConfiguration config(
      Aws::Client::ClientConfigurationInitValues{.shouldDisableIMDS = true});
  config.region = region;
  if (!access.endpoint.empty()) config.endpointOverride = access.EndpointUrl();
  config.useVirtualAddressing = access.endpoint.empty();
  config.caFile = access.ca_file;
  config.allowSystemProxy = true;
  config.connectTimeoutMs = config.requestTimeoutMs = NetworkTimeout() / kMillisecond;
  config.disableExpectHeader = true;
  // Our own loop tries again, so that it stops when it is cancelled.
  config.retryStrategy = std::make_shared<Aws::Client::DefaultRetryStrategy>(0);
  // Many stores do not know the newer checksums.
  config.checksumConfig.requestChecksumCalculation =
      Aws::Client::RequestChecksumCalculation::WHEN_REQUIRED;
  config.checksumConfig.responseChecksumValidation =
      Aws::Client::ResponseChecksumValidation::WHEN_REQUIRED;
  return std::make_unique<Aws::S3::S3Client>(Credentials(), nullptr, config);
}

}  // namespace cupel
