#include "storage/http_client.h"

#include <curl/curl.h>
#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "storage/authorities.h"
#include "storage/backoff.h"
#include "storage/environment.h"
#include "storage/location.h"

namespace cupel {
namespace {

constexpr size_t kBufferBytes = size_t{1} << 20;
constexpr size_t kMostBodyBytes = size_t{256} << 20;
constexpr int kPollMilliseconds = 100;
constexpr long kMostRedirects = 10;  // NOLINT(google-runtime-int): libcurl's type

bool MayPass(CURLcode code) {
  switch (code) {
    case CURLE_COULDNT_RESOLVE_HOST:
    case CURLE_COULDNT_CONNECT:
    case CURLE_PARTIAL_FILE:
    case CURLE_OPERATION_TIMEDOUT:
    case CURLE_SSL_CONNECT_ERROR:
    case CURLE_GOT_NOTHING:
    case CURLE_SEND_ERROR:
    case CURLE_RECV_ERROR:
    case CURLE_HTTP2:
    case CURLE_HTTP2_STREAM:
      return true;
    default:
      return false;
  }
}

std::string Authorities(const HttpRequest& request) {
  if (!request.ca_file.empty()) return request.ca_file;
  const std::string named = FirstVariable({"CURL_CA_BUNDLE", "SSL_CERT_FILE"});
  return named.empty() ? SystemAuthorities() : named;
}

}  // namespace

// Drives one transfer only while its reader waits, so that a slow reader holds back the server.
class HttpClient::Transfer {
 public:
  explicit Transfer(Cancellation& cancellation) : cancellation_(cancellation) {
    if (!multi_ || !easy_) throw Error(ErrorKind::kInternal, "libcurl did not start");
  }
  ~Transfer() { curl_multi_remove_handle(multi_.get(), easy_.get()); }

  HttpResponse Start(const HttpRequest& request) {
    curl_multi_remove_handle(multi_.get(), easy_.get());
    curl_easy_reset(easy_.get());
    url_ = WithoutSecrets(request.url);
    timeout_ = request.timeout;
    received_.clear();
    taken_ = 0;
    paused_ = false;
    result_.reset();
    Configure(request);
    curl_multi_add_handle(multi_.get(), easy_.get());
    AwaitBytes();

    HttpResponse response;
    long status = 0;  // NOLINT(google-runtime-int): libcurl's type
    curl_easy_getinfo(easy_.get(), CURLINFO_RESPONSE_CODE, &status);
    response.status = static_cast<int>(status);
    curl_header* header = nullptr;
    while ((header = curl_easy_nextheader(easy_.get(), CURLH_HEADER, -1, header)) != nullptr) {
      response.headers[Lower(header->name)] = header->value;
    }
    return response;
  }

  size_t Read(char* buffer, size_t size) {
    if (taken_ == received_.size()) {
      received_.clear();
      taken_ = 0;
      if (std::exchange(paused_, false)) curl_easy_pause(easy_.get(), CURLPAUSE_CONT);
      AwaitBytes();
    }
    const size_t count = received_.copy(buffer, size, taken_);
    taken_ += count;
    return count;
  }

 private:
  void Set(CURLoption option, auto value) { curl_easy_setopt(easy_.get(), option, value); }

  void Configure(const HttpRequest& request) {
    const bool secure = Lower(request.url).starts_with("https:");
    Set(CURLOPT_URL, ReplaceAll(request.url, " ", "%20").c_str());
    Set(CURLOPT_PROTOCOLS_STR, "http,https");
    Set(CURLOPT_REDIR_PROTOCOLS_STR, secure ? "https" : "http,https");
    Set(CURLOPT_FOLLOWLOCATION, request.follow_redirects ? 1L : 0L);
    Set(CURLOPT_MAXREDIRS, kMostRedirects);
    Set(CURLOPT_NOSIGNAL, 1L);
    Set(CURLOPT_USERAGENT, "cupel");
    Set(CURLOPT_BUFFERSIZE, 256L * 1024);
    Set(CURLOPT_WRITEFUNCTION, &Transfer::Receive);
    Set(CURLOPT_WRITEDATA, this);
    if (request.compressed) Set(CURLOPT_ACCEPT_ENCODING, "");
    if (const std::string file = Authorities(request); !file.empty()) {
      Set(CURLOPT_CAINFO, file.c_str());
    }
    if (const AwsSigning& signing = request.signing; !signing.service.empty()) {
      Set(CURLOPT_AWS_SIGV4, fmt::format("aws:amz:{}:{}", signing.region, signing.service).c_str());
      Set(CURLOPT_USERNAME, signing.key_id.c_str());
      Set(CURLOPT_PASSWORD, signing.secret.c_str());
    }
    if (request.method == "HEAD") {
      Set(CURLOPT_NOBODY, 1L);
    } else if (request.method != "GET") {
      if (request.method != "POST") Set(CURLOPT_CUSTOMREQUEST, request.method.c_str());
      Set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request.body.size()));
      Set(CURLOPT_COPYPOSTFIELDS, request.body.c_str());
    }
    headers_.reset(curl_slist_append(nullptr, "Expect:"));
    for (const auto& [name, value] : request.headers) {
      const std::string line = fmt::format("{}: {}", name, value);
      if (line.find_first_of("\r\n") != std::string::npos) {
        throw Error(ErrorKind::kUsage, "the HTTP header " + name + " holds a line break");
      }
      curl_slist_append(headers_.get(), line.c_str());
    }
    Set(CURLOPT_HTTPHEADER, headers_.get());
  }

  static size_t Receive(char* bytes, size_t /*one*/, size_t count, void* self) {
    auto& transfer = *static_cast<Transfer*>(self);
    transfer.paused_ = transfer.received_.size() >= kBufferBytes;
    if (transfer.paused_) return CURL_WRITEFUNC_PAUSE;
    transfer.received_.append(bytes, count);
    return count;
  }

  // Returns with bytes to read, or with none once the whole answer has come.
  void AwaitBytes() {
    const Micros deadline = SteadyNow() + timeout_;
    while (received_.empty() && !result_) {
      int count = 0;
      curl_multi_perform(multi_.get(), &count);
      if (const CURLMsg* done = curl_multi_info_read(multi_.get(), &count)) {
        result_ = done->data.result;
      } else if (received_.empty()) {
        cancellation_.Check();
        if (SteadyNow() > deadline) Fail(CURLE_OPERATION_TIMEDOUT);
        curl_multi_poll(multi_.get(), nullptr, 0, kPollMilliseconds, nullptr);
      }
    }
    if (received_.empty() && result_ && *result_ != CURLE_OK) Fail(*result_);
  }

  // libcurl's detailed messages may quote the URL, so only its fixed ones are used.
  [[noreturn]] void Fail(CURLcode code) const {
    if (code == CURLE_PARTIAL_FILE) throw ConnectionError(url_ + ": the download was cut off");
    if (code == CURLE_UNSUPPORTED_PROTOCOL) {
      throw Error(ErrorKind::kIo, url_ + ": it leads to a protocol that is unsafe or unknown",
                  "only http and https are read, and https may not redirect to http");
    }
    const std::string message = fmt::format("{}: {}", url_, curl_easy_strerror(code));
    if (MayPass(code)) throw ConnectionError(message);
    throw Error(ErrorKind::kIo, message,
                code == CURLE_PEER_FAILED_VERIFICATION
                    ? "to trust a private certificate authority, name its file in SSL_CERT_FILE"
                    : "");
  }

  Cancellation& cancellation_;
  std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers_{nullptr, curl_slist_free_all};
  std::unique_ptr<CURL, void (*)(CURL*)> easy_{curl_easy_init(), curl_easy_cleanup};
  std::unique_ptr<CURLM, CURLMcode (*)(CURLM*)> multi_{curl_multi_init(), curl_multi_cleanup};
  std::string url_;
  Micros timeout_ = 0;
  std::string received_;
  size_t taken_ = 0;
  bool paused_ = false;
  std::optional<CURLcode> result_;
};

bool HttpResponse::transient() const {
  return status == 408 || status == 429 || status == 500 || (status >= 502 && status <= 504);
}

std::string HttpResponse::Header(const std::string& name) const {
  const auto found = headers.find(name);
  return found == headers.end() ? "" : found->second;
}

Micros HttpResponse::RetryAfter() const {
  return std::clamp<int64_t>(ParseInteger(Header("retry-after")).value_or(0), 0, 3600) * kSecond;
}

HttpClient::HttpClient(Cancellation& cancellation)
    : transfer_(std::make_unique<Transfer>(cancellation)), cancellation_(cancellation) {}

HttpClient::~HttpClient() = default;

HttpResponse HttpClient::Start(const HttpRequest& request) { return transfer_->Start(request); }

size_t HttpClient::Read(char* buffer, size_t size) { return transfer_->Read(buffer, size); }

HttpResponse HttpClient::Send(const HttpRequest& request) {
  std::string buffer(size_t{64} << 10, '\0');
  for (Backoff backoff(cancellation_, request.attempts);;) {
    try {
      HttpResponse response = Start(request);
      while (const size_t count = Read(buffer.data(), buffer.size())) {
        response.body.append(buffer, 0, count);
        if (response.body.size() > kMostBodyBytes) {
          throw Error(ErrorKind::kIo, WithoutSecrets(request.url) + ": the answer is too long");
        }
      }
      if (!response.transient() || !backoff.Wait(response.RetryAfter())) return response;
    } catch (const ConnectionError&) {
      if (!backoff.Wait()) throw;
    }
  }
}

}  // namespace cupel
