#include "storage/http_storage.h"

#include <curl/curl.h>
#include <fmt/format.h>
#include <zlib.h>

#include <algorithm>

#include "base/context.h"
#include "base/text.h"
#include "storage/backoff.h"
#include "storage/http_client.h"
#include "storage/location.h"

namespace cupel {
namespace {

constexpr int kAttempts = 6;
constexpr int kPartialContent = 206;

bool IsGone(const HttpResponse& response) {
  return response.status == 404 || response.status == 410;
}

void CheckStatus(const std::string& url, const HttpResponse& response) {
  if (response.status == 200 || response.status == kPartialContent) return;
  const bool denied = response.status == 401 || response.status == 403;
  throw Error(IsGone(response) ? ErrorKind::kNotFound : ErrorKind::kIo,
              fmt::format("cannot read {}: the server answered HTTP {}", WithoutSecrets(url),
                          response.status),
              denied ? "check the URL, and the credentials or signature in it" : "");
}

// Starts a download, trying again after any failure that may pass.
HttpResponse Start(HttpClient& client, const HttpRequest& request, Backoff& backoff) {
  while (true) {
    try {
      HttpResponse response = client.Start(request);
      if (!response.transient() || !backoff.Wait(response.RetryAfter())) return response;
    } catch (const ConnectionError&) {
      if (!backoff.Wait()) throw;
    }
  }
}

class Download : public Input {
 public:
  Download(std::string url, Cancellation& cancellation)
      : url_(std::move(url)), client_(cancellation), backoff_(cancellation, kAttempts) {
    const HttpResponse response = Start(client_, {.url = url_, .follow_redirects = true}, backoff_);
    CheckStatus(url_, response);
    if (response.status == kPartialContent) Fail("the server sent only a part of it");
    etag_ = response.Header("etag");
  }

  size_t Read(char* buffer, size_t size) override {
    while (true) {
      try {
        const size_t count = client_.Read(buffer, size);
        given_.Add({buffer, count});
        offset_ += count;
        return count;
      } catch (const ConnectionError&) {
        if (!Resume()) throw;
      }
    }
  }

 private:
  // Tells whether two streams held the same bytes, however they were cut into reads.
  struct Checksum {
    void Add(std::string_view bytes) {
      value = crc32_z(value, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
    }
    uLong value = 0;
  };

  [[noreturn]] void Fail(std::string_view cause) const {
    throw Error(ErrorKind::kIo, fmt::format("cannot read {}: {}", WithoutSecrets(url_), cause));
  }

  // Brings a new transfer to where the last one broke off. False when no tries are left.
  bool Resume() {
    HttpRequest request = {.url = url_, .follow_redirects = true};
    if (!etag_.empty() && !etag_.starts_with("W/")) {
      request.headers = {{"Range", fmt::format("bytes={}-", offset_)}, {"If-Range", etag_}};
    }
    while (backoff_.Wait()) {
      const HttpResponse response = Start(client_, request, backoff_);
      CheckStatus(url_, response);
      if (response.Header("etag") != etag_) Fail("it changed during the download");
      if (response.status == kPartialContent) {
        return response.Header("content-range").starts_with(fmt::format("bytes {}-", offset_));
      }
      try {
        SkipGiven();
        return true;
      } catch (const ConnectionError&) {
        continue;
      }
    }
    return false;
  }

  // For a server that starts again from the top.
  void SkipGiven() {
    Checksum again;
    std::string buffer(size_t{64} << 10, '\0');
    for (size_t left = offset_; left > 0;) {
      const size_t count = client_.Read(buffer.data(), std::min(left, buffer.size()));
      if (count == 0) break;
      again.Add({buffer.data(), count});
      left -= count;
    }
    if (again.value != given_.value) Fail("it changed during the download");
  }

  std::string url_;
  HttpClient client_;
  Backoff backoff_;
  std::string etag_;
  size_t offset_ = 0;
  Checksum given_;
};

class HttpStorage : public Storage {
 public:
  explicit HttpStorage(Cancellation& cancellation) : cancellation_(cancellation) {}

  std::string Read(const std::string& url) override { return ReadRange(url, 0, INT64_MAX); }

  std::string ReadRange(const std::string& url, int64_t offset, int64_t size) override {
    if (size <= 0) return "";
    HttpRequest request = {.url = url, .follow_redirects = true, .attempts = kAttempts};
    if (size != INT64_MAX) {
      request.headers = {{"Range", fmt::format("bytes={}-{}", offset, offset + size - 1)}};
    }
    const HttpResponse response = HttpClient(cancellation_).Send(request);
    CheckStatus(url, response);
    if (response.status == kPartialContent) return response.body;
    return response.body.substr(std::min<size_t>(offset, response.body.size()), size);
  }

  std::unique_ptr<Input> Open(const std::string& url) override {
    return std::make_unique<Download>(url, cancellation_);
  }

  std::optional<FileInfo> Stat(const std::string& url) override {
    HttpClient client(cancellation_);
    Backoff backoff(cancellation_, kAttempts);
    HttpResponse response;
    try {
      response = client.Start({.method = "HEAD", .url = url, .follow_redirects = true});
    } catch (const ConnectionError&) {
      response = {};
    }
    // Servers refuse HEAD in every way, and a signed URL is good for GET alone.
    if (!response.ok()) response = Start(client, {.url = url, .follow_redirects = true}, backoff);
    if (IsGone(response)) return std::nullopt;
    CheckStatus(url, response);

    const std::string length = response.Header("content-length");
    const std::string date = response.Header("last-modified");
    std::string version = response.Header("etag");
    if (version.empty() && !date.empty()) version = date + " " + length;
    return FileInfo{.location = url,
                    .size = ParseInteger(length).value_or(0),
                    .modified = std::max<Micros>(0, curl_getdate(date.c_str(), nullptr)) * kSecond,
                    .version = version};
  }

  std::vector<FileInfo> List(const std::string& url, bool /*recursive*/) override {
    throw Error(ErrorKind::kUnsupported, "cannot list " + WithoutSecrets(url),
                "a web server has no folders to list: name each file");
  }

  std::unique_ptr<Output> Create(const std::string& url) override { Refuse(url); }
  void Write(const std::string& url, std::string_view /*bytes*/) override { Refuse(url); }
  void Copy(const std::string& /*from*/, const std::string& to) override { Refuse(to); }
  void Sync() override {}
  bool WriteNew(const std::string& url, std::string_view /*bytes*/) override { Refuse(url); }
  void Replace(const std::string& url, std::string_view /*bytes*/) override { Refuse(url); }
  void Remove(const std::string& url) override { Refuse(url); }

 private:
  [[noreturn]] static void Refuse(const std::string& url) {
    throw Error(ErrorKind::kUnsupported, "cannot write to " + WithoutSecrets(url),
                "write to a local folder or to s3://");
  }

  Cancellation& cancellation_;
};

}  // namespace

std::unique_ptr<Storage> MakeHttpStorage(Context& context) {
  return std::make_unique<HttpStorage>(context.cancellation);
}

}  // namespace cupel
