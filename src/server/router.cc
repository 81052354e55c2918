#include "server/router.h"

#include <fmt/format.h>

#include <utility>

#include "base/json.h"
#include "base/text.h"

namespace cupel::server {
namespace {

// Segments are decoded after the path is split, so that %2F stays within one.
std::vector<std::string> Segments(const std::string& path) {
  std::vector<std::string> segments;
  for (const std::string& segment : Split(path, '/')) {
    if (!segment.empty()) segments.push_back(PercentDecode(segment));
  }
  return segments;
}

std::optional<std::map<std::string, std::string>> Match(const std::vector<std::string>& pattern,
                                                        const std::vector<std::string>& path) {
  if (pattern.size() != path.size()) return std::nullopt;
  std::map<std::string, std::string> params;
  for (size_t i = 0; i < pattern.size(); ++i) {
    if (pattern[i].starts_with('{')) {
      params[pattern[i].substr(1, pattern[i].size() - 2)] = path[i];
    } else if (pattern[i] != path[i]) {
      return std::nullopt;
    }
  }
  return params;
}

}  // namespace

void Router::Add(const std::string& method, const std::string& pattern, Handler handler) {
  routes_.push_back({method, pattern, Segments(base_ + pattern), std::move(handler)});
}

void Router::AddOpen(const std::string& method, const std::string& pattern, OpenHandler handler) {
  routes_.push_back({method, pattern, Segments(base_ + pattern), std::move(handler)});
}

void Router::SetErrorFormat(const std::string& prefix, ErrorFormat format) {
  formats_.emplace_back(base_ + prefix, std::move(format));
}

Router::Answer Router::Handle(Request request) const {
  return Dispatch(request, true).value_or(Answer{});
}

std::optional<Router::Answer> Router::Screen(Request request) const {
  return Dispatch(request, false);
}

std::optional<Router::Answer> Router::Dispatch(Request& request, bool call) const {
  Answer answer;
  try {
    const Route* route = Find(request);
    if (route == nullptr) return Answer{.response = NoRoute(request)};
    answer.pattern = route->pattern;
    if (const auto* open = std::get_if<OpenHandler>(&route->handler)) {
      if (!call) return std::nullopt;
      answer.response = (*open)(request);
    } else if (std::optional<Caller> caller = authenticate_(request)) {
      if (!call) return std::nullopt;
      answer.response = std::get<Handler>(route->handler)(request, *caller);
    } else {
      answer.response = Refuse(request, 401,
                               Error(ErrorKind::kDenied, "the request has no valid token",
                                     "send the header `Authorization: Bearer TOKEN`"));
      answer.response.headers["WWW-Authenticate"] = "Bearer";
    }
  } catch (const Error& error) {
    answer.response = Refuse(request, StatusOf(error.kind()), error);
  } catch (const Json::exception& error) {  // A body with a member missing, or of another type.
    answer.response = Refuse(request, 400, Error(ErrorKind::kUsage, error.what()));
  } catch (const std::exception& error) {
    answer.response = Refuse(request, 500, Error(ErrorKind::kInternal, error.what()));
  }
  return answer;
}

const Router::Route* Router::Find(Request& request) const {
  const std::vector<std::string> path = Segments(request.path);
  const auto find = [&](std::string_view method) -> const Route* {
    for (const Route& route : routes_) {
      if (route.method != method) continue;
      if (auto params = Match(route.segments, path)) {
        request.params = *std::move(params);
        return &route;
      }
    }
    return nullptr;
  };
  const Route* route = find(request.method);
  return route == nullptr && request.method == "HEAD" ? find("GET") : route;
}

Response Router::NoRoute(const Request& request) const {
  const std::vector<std::string> path = Segments(request.path);
  std::vector<std::string> methods;
  for (const Route& route : routes_) {
    if (Match(route.segments, path)) methods.push_back(route.method);
  }
  if (methods.empty()) {
    return Refuse(request, 404,
                  Error(ErrorKind::kNotFound, "there is nothing at " + request.path,
                        "GET /openapi.json lists the routes"));
  }
  const std::string allowed = Join(methods, ", ");
  Response response =
      Refuse(request, 405,
             Error(ErrorKind::kUsage,
                   fmt::format("{} takes {}, not {}", request.path, allowed, request.method)));
  response.headers["Allow"] = allowed;
  return response;
}

Response Router::Refuse(const Request& request, int status, const Error& error) const {
  for (const auto& [prefix, format] : formats_) {
    if (request.path.starts_with(prefix)) return format(status, error);
  }
  return ErrorResponse(status, error);
}

}  // namespace cupel::server
