// Single requests to S3, each tried again for as long as its failure may pass. Safe across threads.
#pragma once

#include <aws/core/utils/stream/PreallocatedStreamBuf.h>
#include <aws/s3/S3Client.h>

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "base/context.h"
#include "base/text.h"
#include "storage/backoff.h"
#include "storage/storage.h"

namespace cupel::s3 {

namespace model = Aws::S3::Model;
using Client = Aws::S3::S3Client;

struct Object {
  explicit Object(const std::string& text);  // s3://bucket/key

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

std::string Range(int64_t offset, int64_t size);
int StatusOf(const Aws::S3::S3Error& error);
[[noreturn]] void Fail(std::string_view verb, const Object& object, const Aws::S3::S3Error& error);

auto Require(std::string_view verb, const Object& object, auto outcome) {
  if (!outcome.IsSuccess()) Fail(verb, object, outcome.GetError());
  return outcome.GetResultWithOwnership();
}

// Listings and HEAD must agree, and they differ in quotes and in the precision of times.
FileInfo Describe(std::string location, int64_t size, const auto& object) {
  return {.location = std::move(location),
          .size = size,
          .modified = object.GetLastModified().Millis() * kMillisecond,
          .version = ReplaceAll(object.GetETag(), "\"", "")};
}

class Service {
 public:
  explicit Service(Context& context);

  // For the region in which the bucket has turned out to be.
  const Client& ClientFor(const std::string& bucket);

  // `send` makes one request with the client that it is given.
  auto Retry(const Object& object, const auto& send) {
    int redirects = 0;
    for (Backoff backoff(context_.cancellation, kAttempts);;) {
      const Client& client = ClientFor(object.bucket);
      auto outcome = send(client);
      if (outcome.IsSuccess()) return outcome;
      if (Follow(object.bucket, outcome.GetError(), client) && ++redirects < kAttempts) continue;
      if (!WaitAfter(outcome.GetError(), backoff)) return outcome;
    }
  }

  std::optional<FileInfo> Head(const Object& object);
  FileInfo Existing(const Object& object);
  // An empty range is the whole object, and an empty ETag any version of it.
  std::string Get(const Object& object, const std::string& range, const std::string& etag);
  // False when `only_if_new` and another writer's object is there.
  bool Put(const Object& object, std::string_view bytes, bool only_if_new);

 private:
  static constexpr int kAttempts = 8;

  // False when it is no use trying again.
  bool WaitAfter(const Aws::S3::S3Error& error, Backoff& backoff);
  // Notes the bucket's region if the error names one, and says whether `used` is for another.
  bool Follow(const std::string& bucket, const Aws::S3::S3Error& error, const Client& used);

  Context& context_;
  std::string default_region_;
  std::mutex mutex_;                                        // Guards what follows.
  std::map<std::string, std::string> regions_;              // By bucket.
  std::map<std::string, std::unique_ptr<Client>> clients_;  // By region.
};

}  // namespace cupel::s3
