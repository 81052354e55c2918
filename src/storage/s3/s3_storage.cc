#include "storage/s3_storage.h"

#include <aws/core/Aws.h>
#include <aws/core/auth/AWSCredentialsProviderChain.h>
#include <aws/core/client/DefaultRetryStrategy.h>
#include <aws/core/config/ConfigAndCredentialsCacheManager.h>
#include <aws/core/utils/stream/PreallocatedStreamBuf.h>
#include <aws/s3/S3Client.h>
#include <aws/s3/model/AbortMultipartUploadRequest.h>
#include <aws/s3/model/CompleteMultipartUploadRequest.h>
#include <aws/s3/model/CopyObjectRequest.h>
#include <aws/s3/model/CreateMultipartUploadRequest.h>
#include <aws/s3/model/DeleteObjectRequest.h>
#include <aws/s3/model/GetObjectRequest.h>
#include <aws/s3/model/HeadObjectRequest.h>
#include <aws/s3/model/ListObjectsV2Request.h>
#include <aws/s3/model/PutObjectRequest.h>
#include <aws/s3/model/UploadPartCopyRequest.h>
#include <aws/s3/model/UploadPartRequest.h>
#include <fmt/format.h>

#include <algorithm>
#include <future>

#include "base/context.h"
#include "base/text.h"
#include "storage/backoff.h"
#include "storage/environment.h"
#include "storage/location.h"

namespace cupel {
namespace {

namespace model = Aws::S3::Model;

constexpr int kAttempts = 8;
constexpr size_t kPartBytes = size_t{8} << 20;
constexpr size_t kPartsPerDoubling = 1000;  // An upload has at most 10,000 parts.
constexpr int64_t kCopyPartBytes = int64_t{1} << 30;
constexpr int kPreconditionFailed = 412;
constexpr int kRangeNotSatisfiable = 416;

// The SDK starts once for a process. It is never shut down, since any thread may still use it.
void StartSdk() {
  [[maybe_unused]] static const bool kStarted = [] {
    Aws::InitAPI({});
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

Aws::S3::S3Client MakeClient() {
  const S3Access access = FindS3Endpoint();
  Aws::S3::S3ClientConfiguration config(
      Aws::Client::ClientConfigurationInitValues{.shouldDisableIMDS = true});
  config.region = access.region;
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
  return {Credentials(), nullptr, config};
}

struct Object {
  explicit Object(const std::string& text) : location(text) {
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

  template <typename Request>
  Request Ask() const {
    Request request;
    request.SetBucket(bucket);
    request.SetKey(key);
    return request;
  }

  std::string location;
  std::string bucket;
  std::string key;
};

// A request's body that reads the caller's bytes in place.
class Body : public Aws::IOStream {
 public:
  explicit Body(std::string_view bytes)
      : Aws::IOStream(nullptr),
        buffer_(reinterpret_cast<unsigned char*>(const_cast<char*>(bytes.data())), bytes.size()) {
    rdbuf(&buffer_);
  }

 private:
  Aws::Utils::Stream::PreallocatedStreamBuf buffer_;
};

int StatusOf(const Aws::S3::S3Error& error) { return static_cast<int>(error.GetResponseCode()); }

bool MayPass(const Aws::S3::S3Error& error) {
  const int status = StatusOf(error);
  return error.ShouldRetry() || status < 300 || status == 408 || status == 429 ||
         (status >= 500 && status != 501) ||
         error.GetExceptionName() == "ConditionalRequestConflict";
}

// The server's own message may quote a key or a token, so only its code is shown.
[[noreturn]] void Fail(std::string_view verb, const Object& object, const Aws::S3::S3Error& error) {
  const int status = StatusOf(error);
  const std::string& code = error.GetExceptionName();
  std::string cause = fmt::format("{}{}HTTP {}", code, code.empty() ? "" : ", ", status);
  std::string hint;
  ErrorKind kind = ErrorKind::kIo;
  if (status < 300) {
    cause = "no answer (" + error.GetMessage() + ")";
    hint = "check the network, and AWS_ENDPOINT_URL";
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

auto Require(std::string_view verb, const Object& object, auto outcome) {
  if (!outcome.IsSuccess()) Fail(verb, object, outcome.GetError());
  return outcome.GetResultWithOwnership();
}

// Single requests, each tried again for as long as its failure may pass.
class Service {
 public:
  explicit Service(Context& context) : context_(context), client_(MakeClient()) {}

  const Aws::S3::S3Client& client() const { return client_; }

  auto Retry(const auto& send) {
    for (Backoff backoff(context_.cancellation, kAttempts);;) {
      auto outcome = send();
      if (outcome.IsSuccess() || !MayPass(outcome.GetError()) || !backoff.Wait()) return outcome;
      context_.log.Debug(fmt::format("S3 status {}: trying again", StatusOf(outcome.GetError())));
    }
  }

  std::optional<FileInfo> Head(const Object& object) {
    if (object.key.empty()) return std::nullopt;
    const auto request = object.Ask<model::HeadObjectRequest>();
    auto outcome = Retry([&] { return client_.HeadObject(request); });
    if (!outcome.IsSuccess() && StatusOf(outcome.GetError()) == 404) return std::nullopt;
    const auto result = Require("read", object, std::move(outcome));
    return Describe(object.location, result.GetContentLength(), result);
  }

  FileInfo Existing(const Object& object) {
    if (std::optional<FileInfo> file = Head(object)) return *file;
    throw Error(ErrorKind::kNotFound, "cannot read " + object.location + ": no such object");
  }

  // An empty range is the whole object, and an empty ETag any version of it.
  std::string Get(const Object& object, const std::string& range, const std::string& etag) {
    auto request = object.Ask<model::GetObjectRequest>();
    if (!range.empty()) request.SetRange(range);
    if (!etag.empty()) request.SetIfMatch('"' + etag + '"');
    auto outcome = Retry([&] { return client_.GetObject(request); });
    if (!outcome.IsSuccess() && StatusOf(outcome.GetError()) == kRangeNotSatisfiable) return "";
    const auto result = Require("read", object, std::move(outcome));
    std::string bytes(result.GetContentLength(), '\0');
    if (!result.GetBody().read(bytes.data(), std::ssize(bytes))) {
      throw Error(ErrorKind::kIo, "cannot read " + object.location + ": the download was cut off");
    }
    return bytes;
  }

  // False when `only_if_new` and another writer's object is there.
  bool Put(const Object& object, std::string_view bytes, bool only_if_new) {
    auto request = object.Ask<model::PutObjectRequest>();
    request.SetContentType("application/octet-stream");
    if (only_if_new) request.SetIfNoneMatch("*");
    int tries = 0;
    auto outcome = Retry([&] {
      ++tries;
      request.SetBody(std::make_shared<Body>(bytes));
      return client_.PutObject(request);
    });
    if (!outcome.IsSuccess() && StatusOf(outcome.GetError()) == kPreconditionFailed) {
      return tries > 1 && Get(object, "", "") == bytes;  // An earlier try lost only its answer.
    }
    Require("write", object, std::move(outcome));
    return true;
  }

  // Listings and HEAD must agree, and they differ in quotes and in the precision of times.
  static FileInfo Describe(std::string location, int64_t size, const auto& object) {
    return {.location = std::move(location),
            .size = size,
            .modified = object.GetLastModified().Millis() * kMillisecond,
            .version = ReplaceAll(object.GetETag(), "\"", "")};
  }

 private:
  Context& context_;
  Aws::S3::S3Client client_;
};

std::string Range(int64_t offset, int64_t size) {
  return fmt::format("bytes={}-{}", offset, offset + std::min(size, INT64_MAX - offset) - 1);
}

// An upload in parts, which is abandoned unless it is completed.
class Multipart {
 public:
  Multipart(Service& service, Object object) : service_(service), object_(std::move(object)) {
    const auto request = object_.Ask<model::CreateMultipartUploadRequest>();
    id_ = Write([&] { return client().CreateMultipartUpload(request); }).GetUploadId();
  }
  ~Multipart() {
    if (!id_.empty()) client().AbortMultipartUpload(Ask<model::AbortMultipartUploadRequest>());
  }
  Multipart(const Multipart&) = delete;
  Multipart& operator=(const Multipart&) = delete;

  void Upload(std::string_view bytes) {
    auto request = Ask<model::UploadPartRequest>();
    request.SetPartNumber(NextNumber());
    const auto result = Write([&] {
      request.SetBody(std::make_shared<Body>(bytes));
      return client().UploadPart(request);
    });
    Added(result.GetETag(), std::ssize(bytes));
  }

  void CopyPart(const Object& from, const std::string& etag, int64_t size) {
    auto request = Ask<model::UploadPartCopyRequest>();
    request.SetPartNumber(NextNumber());
    request.SetCopySource(from.bucket + "/" + from.key);
    request.SetCopySourceIfMatch('"' + etag + '"');
    request.SetCopySourceRange(Range(size_, size));
    const auto result = Write([&] { return client().UploadPartCopy(request); });
    Added(result.GetCopyPartResult().GetETag(), size);
  }

  void Complete() {
    auto request = Ask<model::CompleteMultipartUploadRequest>();
    request.SetMultipartUpload(parts_);
    auto outcome = service_.Retry([&] { return client().CompleteMultipartUpload(request); });
    // The upload is unknown to a second try when the first lost only its answer.
    const bool done = outcome.IsSuccess() || (StatusOf(outcome.GetError()) == 404 &&
                                              service_.Existing(object_).size == size_);
    if (!done) Fail("write", object_, outcome.GetError());
    id_.clear();
  }

 private:
  const Aws::S3::S3Client& client() const { return service_.client(); }
  int NextNumber() const { return static_cast<int>(parts_.GetParts().size()) + 1; }

  template <typename Send>
  auto Write(const Send& send) -> std::decay_t<decltype(send().GetResult())> {
    return Require("write", object_, service_.Retry(send));
  }

  template <typename Request>
  Request Ask() const {
    auto request = object_.Ask<Request>();
    request.SetUploadId(id_);
    return request;
  }

  void Added(const std::string& etag, int64_t size) {
    parts_.AddParts(model::CompletedPart().WithPartNumber(NextNumber()).WithETag(etag));
    size_ += size;
  }

  Service& service_;
  Object object_;
  std::string id_;
  model::CompletedMultipartUpload parts_;
  int64_t size_ = 0;
};

// Sends one part while the writer fills the next. A small file is one request.
class S3Output : public Output {
 public:
  S3Output(Service& service, Object object) : service_(service), object_(std::move(object)) {}

  void Append(std::string_view bytes) override {
    while (!bytes.empty()) {
      const size_t part_bytes = kPartBytes << (parts_ / kPartsPerDoubling);
      if (buffer_.size() == part_bytes) SendPart();
      const std::string_view piece = bytes.substr(0, part_bytes - buffer_.size());
      buffer_ += piece;
      bytes.remove_prefix(piece.size());
    }
  }

  void Close() override {
    if (!upload_) {
      service_.Put(object_, buffer_, /*only_if_new=*/false);
      return;
    }
    SendPart();
    sending_.get();
    upload_->Complete();
  }

 private:
  void SendPart() {
    if (!upload_) upload_ = std::make_unique<Multipart>(service_, object_);
    if (sending_.valid()) sending_.get();
    sent_.swap(buffer_);
    buffer_.clear();
    ++parts_;
    sending_ = std::async(std::launch::async, [this] { upload_->Upload(sent_); });
  }

  Service& service_;
  Object object_;
  std::string buffer_;
  std::string sent_;
  size_t parts_ = 0;
  std::unique_ptr<Multipart> upload_;
  std::future<void> sending_;  // Last, so that it is awaited before what it uses is destroyed.
};

// Reads one version of an object, range by range, fetching the next while this one is used.
class S3Input : public Input {
 public:
  S3Input(Service& service, Object object)
      : service_(service), object_(std::move(object)), file_(service.Existing(object_)) {}

  size_t Read(char* buffer, size_t size) override {
    if (taken_ == range_.size()) {
      if (offset_ >= file_.size) return 0;
      if (!next_.valid()) Fetch();
      range_ = next_.get();
      if (range_.empty()) throw Error(ErrorKind::kIo, object_.location + " shrank as it was read");
      taken_ = 0;
      offset_ += std::ssize(range_);
      if (offset_ < file_.size) Fetch();
    }
    const size_t count = range_.copy(buffer, size, taken_);
    taken_ += count;
    return count;
  }

 private:
  void Fetch() {
    next_ = std::async(std::launch::async, [this, range = Range(offset_, kPartBytes)] {
      return service_.Get(object_, range, file_.version);
    });
  }

  Service& service_;
  Object object_;
  FileInfo file_;
  std::string range_;
  size_t taken_ = 0;
  int64_t offset_ = 0;
  std::future<std::string> next_;  // Last, as above.
};

class S3Storage : public Storage {
 public:
  explicit S3Storage(Context& context) : service_(context) {}

  std::string Read(const std::string& location) override {
    return service_.Get(Object(location), "", "");
  }
  std::string ReadRange(const std::string& location, int64_t offset, int64_t size) override {
    return size > 0 ? service_.Get(Object(location), Range(offset, size), "") : "";
  }
  std::unique_ptr<Input> Open(const std::string& location) override {
    return std::make_unique<S3Input>(service_, Object(location));
  }
  std::optional<FileInfo> Stat(const std::string& location) override {
    return service_.Head(Object(location));
  }
  std::vector<FileInfo> List(const std::string& folder, bool recursive) override {
    return ListPages(Object(folder), recursive, "");
  }
  std::vector<FileInfo> ListAfter(const std::string& folder, const std::string& name) override {
    return ListPages(Object(folder), /*recursive=*/false, name);
  }
  std::unique_ptr<Output> Create(const std::string& location) override {
    return std::make_unique<S3Output>(service_, Object(location));
  }
  void Write(const std::string& location, std::string_view bytes) override {
    S3Output output(service_, Object(location));
    output.Append(bytes);
    output.Close();
  }
  void Sync() override {}
  bool WriteNew(const std::string& location, std::string_view bytes) override {
    return service_.Put(Object(location), bytes, /*only_if_new=*/true);
  }
  void Replace(const std::string& location, std::string_view bytes) override {
    service_.Put(Object(location), bytes, /*only_if_new=*/false);
  }

  void Copy(const std::string& from, const std::string& to) override {
    const Object source(from);
    const Object target(to);
    const FileInfo file = service_.Existing(source);
    if (file.size > kCopyPartBytes) {
      Multipart upload(service_, target);
      for (int64_t left = file.size; left > 0; left -= kCopyPartBytes) {
        upload.CopyPart(source, file.version, std::min(left, kCopyPartBytes));
      }
      upload.Complete();
      return;
    }
    auto request = target.Ask<model::CopyObjectRequest>();
    request.SetCopySource(source.bucket + "/" + source.key);
    Require("write", target, service_.Retry([&] { return service_.client().CopyObject(request); }));
  }

  void Remove(const std::string& location) override {
    const Object object(location);
    const auto request = object.Ask<model::DeleteObjectRequest>();
    const auto outcome = service_.Retry([&] { return service_.client().DeleteObject(request); });
    if (!outcome.IsSuccess() && StatusOf(outcome.GetError()) != 404) {
      Fail("remove", object, outcome.GetError());
    }
  }

 private:
  std::vector<FileInfo> ListPages(const Object& folder, bool recursive, const std::string& after) {
    const std::string prefix = folder.key.empty() ? "" : folder.key + "/";
    model::ListObjectsV2Request request;
    request.SetBucket(folder.bucket);
    request.SetPrefix(prefix);
    if (!recursive) request.SetDelimiter("/");
    if (!after.empty()) request.SetStartAfter(prefix + after);
    std::vector<FileInfo> files;
    for (bool more = true; more;) {
      const auto page = Require(
          "list", folder, service_.Retry([&] { return service_.client().ListObjectsV2(request); }));
      for (const model::Object& object : page.GetContents()) {
        if (object.GetKey().ends_with('/')) continue;  // Some tools mark a folder so.
        files.push_back(Service::Describe("s3://" + folder.bucket + "/" + object.GetKey(),
                                          object.GetSize(), object));
      }
      more = page.GetIsTruncated();
      if (more && page.GetNextContinuationToken().empty()) {
        throw Error(ErrorKind::kIo, "cannot list " + folder.location + ": the listing broke off");
      }
      request.SetContinuationToken(page.GetNextContinuationToken());
    }
    std::ranges::sort(files, {}, &FileInfo::location);
    return files;
  }

  Service service_;
};

}  // namespace

std::unique_ptr<Storage> MakeS3Storage(Context& context) {
  return std::make_unique<S3Storage>(context);
}

S3Access FindS3Endpoint() {
  StartSdk();
  S3Access access;
  access.region = Configured({"AWS_REGION", "AWS_DEFAULT_REGION"}, "region");
  if (access.region.empty()) access.region = "us-east-1";
  access.ca_file = Configured({"AWS_CA_BUNDLE", "SSL_CERT_FILE"}, "ca_bundle");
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

}  // namespace cupel
