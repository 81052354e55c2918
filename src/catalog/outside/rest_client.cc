#include "catalog/outside/rest_client.h"

#include <fmt/format.h>

#include "base/text.h"
#include "storage/s3/access.h"

namespace cupel {
namespace {

constexpr size_t kLongestQuote = 300;
constexpr int kMostPages = 10'000;

Json ObjectIn(const std::string& text) {
  try {
    if (Json json = ParseJson(text, "the answer"); json.is_object()) return json;
  } catch (const Error&) {  // A proxy's page of HTML says nothing that its status does not.
    return Json::object();
  }
  return Json::object();
}

std::string WithoutSlash(std::string url) {
  while (url.ends_with('/')) url.pop_back();
  return url;
}

std::string TextAt(const Json& json, const char* pointer) {
  const Json::json_pointer path(pointer);
  return json.contains(path) && json.at(path).is_string() ? json.at(path).get<std::string>() : "";
}

}  // namespace

Json RestClient::Require(Answer answer, const std::string& doing) {
  if (answer.ok()) return std::move(answer.body);
  const bool denied = answer.status == 401 || answer.status == 403;
  const bool passing = HttpResponse{.status = answer.status}.transient();
  const std::string said = TextAt(answer.body, "/error/message") + TextAt(answer.body, "/error");
  throw Error(passing ? ErrorKind::kIo : (denied ? ErrorKind::kDenied : ErrorKind::kData),
              fmt::format("{} was answered with {}{}{}", doing, answer.status,
                          said.empty() ? "" : ": ", said.substr(0, kLongestQuote)),
              denied ? "check `credential` or `token`, and what it may do there" : "");
}

std::string RestClient::FetchToken() {
  const size_t colon = target_.credential.find(':');
  std::string form = fmt::format("grant_type=client_credentials&scope={}&client_secret={}",
                                 PercentEncode(target_.scope),
                                 PercentEncode(target_.credential.substr(colon + 1)));
  if (colon != std::string::npos)
    form += "&client_id=" + PercentEncode(target_.credential.substr(0, colon));
  const HttpResponse response =
      http_.Send({.method = "POST",
                  .url = target_.oauth_url.empty() ? WithoutSlash(target_.url) + "/v1/oauth/tokens"
                                                   : target_.oauth_url,
                  .headers = {{"Content-Type", "application/x-www-form-urlencoded"}},
                  .body = form});
  return TextAt(Require({response.status, ObjectIn(response.body)}, "signing in"), "/access_token");
}

RestClient::Answer RestClient::Exchange(const std::string& method, const std::string& url,
                                        const Json& body) {
  const bool oauth = target_.token.empty() && !target_.credential.empty();
  for (bool fresh = false;;) {
    if (token_.empty()) {
      token_ = oauth ? FetchToken() : target_.token;
      fresh = true;
    }
    HttpRequest request = {
        .method = method, .url = url, .body = body.is_null() ? "" : DumpJson(body)};
    if (!body.is_null()) request.headers.emplace_back("Content-Type", "application/json");
    if (!target_.signing_name.empty()) {
      SignForAws(target_.signing_name, target_.signing_region, request);
    } else if (!token_.empty()) {
      request.headers.emplace_back("Authorization", "Bearer " + token_);
    }
    const HttpResponse response = http_.Send(request);
    const bool expired = response.status == 401 || response.status == 419;
    if (!expired || !oauth || fresh) return {response.status, ObjectIn(response.body)};
    token_.clear();
  }
}

const std::string& RestClient::Base() {
  if (base_) return *base_;
  const std::string query =
      target_.warehouse.empty() ? "" : "?warehouse=" + PercentEncode(target_.warehouse);
  const Json config = Require(Exchange("GET", WithoutSlash(target_.url) + "/v1/config" + query, {}),
                              "asking for its configuration");
  std::string prefix = TextAt(config, "/overrides/prefix");
  if (prefix.empty()) prefix = PercentEncode(target_.prefix, "/");
  if (prefix.empty()) prefix = TextAt(config, "/defaults/prefix");
  const std::string url = TextAt(config, "/overrides/uri");
  return base_.emplace(
      WithoutSlash(WithoutSlash(url.empty() ? target_.url : url) + "/v1/" + prefix));
}

RestClient::Answer RestClient::Send(const std::string& method, const std::string& path,
                                    const Json& body) {
  return Exchange(method, Base() + path, body);
}

std::vector<Json> RestClient::List(const std::string& path, const std::string& key) {
  std::vector<Json> items;
  std::string next;
  for (int page = 0; page < kMostPages; ++page) {
    const Json answer =
        Require(Send("GET", path + "?pageToken=" + PercentEncode(next)), "listing " + key);
    for (const Json& item : answer.value(key, Json())) items.push_back(item);
    next = TextAt(answer, "/next-page-token");
    if (next.empty()) return items;
  }
  throw Error(ErrorKind::kData, "its list of " + key + " does not end");
}

}  // namespace cupel
