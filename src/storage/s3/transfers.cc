#include "storage/s3/transfers.h"

#include <aws/s3/model/AbortMultipartUploadRequest.h>
#include <aws/s3/model/CompleteMultipartUploadRequest.h>
#include <aws/s3/model/CopyObjectRequest.h>
#include <aws/s3/model/CreateMultipartUploadRequest.h>
#include <aws/s3/model/UploadPartCopyRequest.h>
#include <aws/s3/model/UploadPartRequest.h>

#include <algorithm>
#include <future>

namespace cupel::s3 {
namespace {

constexpr size_t kPartBytes = size_t{8} << 20;
constexpr size_t kPartsPerDoubling = 1000;  // An upload has at most 10,000 parts.
constexpr int64_t kCopyPartBytes = int64_t{1} << 30;

// An upload in parts, which is abandoned unless it is completed.
class Multipart {
 public:
  Multipart(Service& service, Object object) : service_(service), object_(std::move(object)) {
    const auto request = object_.Ask<model::CreateMultipartUploadRequest>();
    id_ = Write([&](const Client& client) {
            return client.CreateMultipartUpload(request);
          }).GetUploadId();
  }
  ~Multipart() {
    if (!id_.empty())
      service_.ClientFor(object_.bucket)
          .AbortMultipartUpload(Ask<model::AbortMultipartUploadRequest>());
  }
  Multipart(const Multipart&) = delete;
  Multipart& operator=(const Multipart&) = delete;

  void Upload(std::string_view bytes) {
    auto request = Ask<model::UploadPartRequest>();
    request.SetPartNumber(NextNumber());
    const auto result = Write([&](const Client& client) {
      request.SetBody(std::make_shared<Body>(bytes));
      return client.UploadPart(request);
    });
    Added(result.GetETag(), std::ssize(bytes));
  }

  void CopyPart(const Object& from, const std::string& etag, int64_t size) {
    auto request = Ask<model::UploadPartCopyRequest>();
    request.SetPartNumber(NextNumber());
    request.SetCopySource(from.bucket + "/" + from.key);
    request.SetCopySourceIfMatch('"' + etag + '"');
    request.SetCopySourceRange(Range(size_, size));
    const auto result = Write([&](const Client& client) { return client.UploadPartCopy(request); });
    Added(result.GetCopyPartResult().GetETag(), size);
  }

  void Complete() {
    auto request = Ask<model::CompleteMultipartUploadRequest>();
    request.SetMultipartUpload(parts_);
    auto outcome = service_.Retry(
        object_, [&](const Client& client) { return client.CompleteMultipartUpload(request); });
    // The upload is unknown to a second try when the first lost only its answer.
    const bool done = outcome.IsSuccess() || (StatusOf(outcome.GetError()) == 404 &&
                                              service_.Existing(object_).size == size_);
    if (!done) Fail("write", object_, outcome.GetError());
    id_.clear();
  }

 private:
  int NextNumber() const { return static_cast<int>(parts_.GetParts().size()) + 1; }

  template <typename Send>
  auto Write(const Send& send)
      -> std::decay_t<decltype(send(std::declval<const Client&>()).GetResult())> {
    return Require("write", object_, service_.Retry(object_, send));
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

}  // namespace

std::unique_ptr<Output> Upload(Service& service, Object object) {
  return std::make_unique<S3Output>(service, std::move(object));
}

std::unique_ptr<Input> Download(Service& service, Object object) {
  return std::make_unique<S3Input>(service, std::move(object));
}

void CopyObject(Service& service, const Object& source, const Object& target) {
  const FileInfo file = service.Existing(source);
  if (file.size > kCopyPartBytes) {
    Multipart upload(service, target);
    for (int64_t left = file.size; left > 0; left -= kCopyPartBytes) {
      upload.CopyPart(source, file.version, std::min(left, kCopyPartBytes));
    }
    upload.Complete();
    return;
  }
  auto request = target.Ask<model::CopyObjectRequest>();
  request.SetCopySource(source.bucket + "/" + source.key);
  Require("write", target,
          service.Retry(target, [&](const Client& client) { return client.CopyObject(request); }));
}

}  // namespace cupel::s3
