#include "storage/s3/service.h"

#include <aws/s3/model/GetObjectRequest.h>
#include <aws/s3/model/HeadObjectRequest.h>
#include <aws/s3/model/PutObjectRequest.h>
#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "storage/location.h"
#include "storage/s3/access.h"

namespace cupel::s3 {
namespace {

constexpr int kPreconditionFailed = 412;
constexpr int kRangeNotSatisfiable = 416;

bool MayPass(const Aws::S3::S3Error& error) {
  const int status = StatusOf(error);
  return error.ShouldRetry() || status < 300 || status == 408 || status == 429 ||
         (status >= 500 && status != 501) ||
         error.GetExceptionName() == "ConditionalRequestConflict";
}

// S3 reports so a failure that comes after it began to answer. The SDK gives that no status.
bool IsInBody(const Aws::S3::S3Error& error) {
  using Errors = Aws::S3::S3Errors;
  const Errors type = error.GetErrorType();
  return type == Errors::INTERNAL_FAILURE || type == Errors::INVALID_PARAMETER_VALUE ||
         type == Errors::VALIDATION;
}

}  // namespace

Object::Object(const std::string& text) : location(text) {
  const std::string path = text.substr(std::string_view("s3://").size());
  bucket = path.substr(0, path.find('/'));
  key = path.substr(std::min(path.size(), bucket.size() + 1));
  if (bucket.empty() || bucket.find_first_of(":@") != std::string::npos ||
      (WithoutSecrets(text) != text)) {
    throw Error(ErrorKind::kUsage, "an s3:// location starts with the bucket's name alone",
                "credentials go in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, and the "
                "server in AWS_ENDPOINT_URL");
  }
}

std::string Range(int64_t offset, int64_t size) {
  return fmt::format("bytes={}-{}", offset, offset + std::min(size, INT64_MAX - offset) - 1);
}

int StatusOf(const Aws::S3::S3Error& error) { return static_cast<int>(error.GetResponseCode()); }

// The server's own message may quote a key or a token, so only its code is shown.
[[noreturn]] void Fail(std::string_view verb, const Object& object, const Aws::S3::S3Error& error) {
  const int status = StatusOf(error);
  const std::string& code = error.GetExceptionName();
  std::string cause = fmt::format("{}{}HTTP {}", code, code.empty() ? "" : ", ", status);
  std::string hint;
  ErrorKind kind = ErrorKind::kIo;
  if (status < 300 && !IsInBody(error)) {
    cause = "no answer (" + error.GetMessage() + ")";
    hint = "check the network, and AWS_ENDPOINT_URL";
  } else if (MayPass(error)) {
    if (status < 300) cause = "it answered HTTP 200, with an error for its body";
    hint = "the store is busy or failing; try again later";
  } else if (code == "ExpiredToken") {
    hint = "renew the temporary keys, or name a profile or role that renews them";
  } else if (code == "NoSuchBucket") {
    hint = "create the bucket " + object.bucket + " first";
  } else if (status == 404) {
    cause = "no such object";
    kind = ErrorKind::kNotFound;
  } else if (status == kPreconditionFailed) {
    cause = "it changed while it was read";
  } else if (status == 401 || status == 403) {
    cause = "access denied (" + cause + ")";
    hint =
        "check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE, and the bucket's "
        "policy";
  } else if (status == 301 || status == 400) {
    hint = "check AWS_REGION and AWS_ENDPOINT_URL";
  }
  throw Error(kind, fmt::format("cannot {} {}: {}", verb, object.location, cause), hint);
}

Service::Service(Context& context) : context_(context), default_region_(FindS3Endpoint().region) {}

const Client& Service::ClientFor(const std::string& bucket) {
  const std::scoped_lock lock(mutex_);
  const std::string& region = regions_.try_emplace(bucket, default_region_).first->second;
  std::unique_ptr<Client>& client = clients_[region];
  if (!client) client = MakeS3Client(region);
  return *client;
}

bool Service::Follow(const std::string& bucket, const Aws::S3::S3Error& error, const Client& used) {
  const auto& headers = error.GetResponseHeaders();
  const auto named = headers.find("x-amz-bucket-region");
  const int status = StatusOf(error);
  if (named == headers.end() || (status != 301 && status != 307 && status != 400)) return false;
  // It becomes part of a host's name.
  const std::string& region = named->second;
  const auto plain = [](unsigned char c) { return std::isalnum(c) != 0 || c == '-'; };
  if (region.empty() || !std::ranges::all_of(region, plain)) return false;
  {
    const std::scoped_lock lock(mutex_);
    regions_[bucket] = region;
  }
  return &ClientFor(bucket) != &used;
}

bool Service::WaitAfter(const Aws::S3::S3Error& error, Backoff& backoff) {
  if (!MayPass(error) || !backoff.Wait()) return false;
  context_.log.Debug(fmt::format("S3 status {}: trying again", StatusOf(error)));
  return true;
}

std::optional<FileInfo> Service::Head(const Object& object) {
  if (object.key.empty()) return std::nullopt;
  const auto request = object.Ask<model::HeadObjectRequest>();
  auto outcome = Retry(object, [&](const Client& client) { return client.HeadObject(request); });
  if (!outcome.IsSuccess() && StatusOf(outcome.GetError()) == 404) return std::nullopt;
  const auto result = Require("read", object, std::move(outcome));
  return Describe(object.location, result.GetContentLength(), result);
}

FileInfo Service::Existing(const Object& object) {
  if (std::optional<FileInfo> file = Head(object)) return *file;
  throw Error(ErrorKind::kNotFound, "cannot read " + object.location + ": no such object");
}

std::string Service::Get(const Object& object, const std::string& range, const std::string& etag) {
  auto request = object.Ask<model::GetObjectRequest>();
  if (!range.empty()) request.SetRange(range);
  if (!etag.empty()) request.SetIfMatch('"' + etag + '"');
  auto outcome = Retry(object, [&](const Client& client) { return client.GetObject(request); });
  if (!outcome.IsSuccess() && StatusOf(outcome.GetError()) == kRangeNotSatisfiable) return "";
  const auto result = Require("read", object, std::move(outcome));
  std::string bytes(result.GetContentLength(), '\0');
  if (!result.GetBody().read(bytes.data(), std::ssize(bytes))) {
    throw Error(ErrorKind::kIo, "cannot read " + object.location + ": the download was cut off");
  }
  return bytes;
}

bool Service::Put(const Object& object, std::string_view bytes, bool only_if_new) {
  auto request = object.Ask<model::PutObjectRequest>();
  request.SetContentType("application/octet-stream");
  if (only_if_new) request.SetIfNoneMatch("*");
  int tries = 0;
  auto outcome = Retry(object, [&](const Client& client) {
    ++tries;
    request.SetBody(std::make_shared<Body>(bytes));
    return client.PutObject(request);
  });
  if (!outcome.IsSuccess() && StatusOf(outcome.GetError()) == kPreconditionFailed) {
    return tries > 1 && Get(object, "", "") == bytes;  // An earlier try lost only its answer.
  }
  Require("write", object, std::move(outcome));
  return true;
}

}  // namespace cupel::s3
