#include "storage/location.h"

#include <algorithm>
#include <cctype>

#include "base/text.h"

namespace cupel {
namespace {

constexpr size_t kNone = std::string_view::npos;

// In lower case; empty for a path.
std::string SchemeOf(std::string_view location) {
  if (location.starts_with('/')) return "";
  if (Lower(location.substr(0, 6)) == "file:/") return "file";
  const size_t end = location.find("://");
  if (end == kNone) return "";
  const std::string_view scheme = location.substr(0, end);
  const bool valid =
      std::ranges::all_of(scheme, [](unsigned char c) { return std::isalnum(c) != 0 || c == '+'; });
  return valid ? Lower(scheme) : "";
}

// Where the path starts: after a URL's host, or at 0.
size_t PathStart(std::string_view location) {
  const std::string scheme = SchemeOf(location);
  if (scheme.empty() || scheme == "file") return 0;
  return std::min(location.find_first_of("/?#", scheme.size() + 3), location.size());
}

std::string_view WithoutQuery(std::string_view location) {
  return IsHttp(location) ? location.substr(0, location.find_first_of("?#")) : location;
}

std::string_view PathOfFileUrl(std::string_view url) {
  url.remove_prefix(std::string_view("file:").size());
  if (url.starts_with("//localhost/")) url.remove_prefix(std::string_view("//localhost").size());
  return url;
}

std::string NormalPath(std::string_view path) {
  const bool absolute = path.starts_with('/');
  if (absolute && path.find("//") == kNone && path.find("/.") == kNone && !path.ends_with('/')) {
    return std::string(path);
  }
  std::vector<std::string> kept;
  for (std::string& part : Split(path, '/')) {
    if (part.empty() || part == ".") continue;
    if (part == ".." && !kept.empty() && kept.back() != "..") {
      kept.pop_back();
    } else if (part != ".." || !absolute) {
      kept.push_back(std::move(part));
    }
  }
  if (!absolute && kept.empty()) return ".";
  return (absolute ? "/" : "") + Join(kept, "/");
}

// Whether a query parameter grants access, or changes with each signing of the same URL.
bool IsSecretParameter(std::string_view parameter) {
  const std::string name = Lower(PercentDecode(parameter.substr(0, parameter.find('='))));
  for (const char* word : {"token", "secret", "passw", "pwd", "signature", "credential", "auth",
                           "jwt", "session", "x-amz-", "x-goog-", "keyid", "key-pair"}) {
    if (name.find(word) != kNone) return true;
  }
  return name.ends_with("key") ||
         HasName({"sig", "code", "pass", "expires", "policy", "se", "st", "hmac"}, name);
}

}  // namespace

bool IsLocal(std::string_view location) {
  const std::string scheme = SchemeOf(location);
  return scheme.empty() || scheme == "file";
}

bool IsS3(std::string_view location) {
  const std::string scheme = SchemeOf(location);
  return scheme == "s3" || scheme == "s3a" || scheme == "s3n";
}

bool IsHttp(std::string_view location) {
  const std::string scheme = SchemeOf(location);
  return scheme == "http" || scheme == "https";
}

std::string NormalLocation(std::string_view location) {
  const std::string scheme = SchemeOf(location);
  if (scheme.empty()) return NormalPath(location);
  if (scheme == "file") return NormalPath(PathOfFileUrl(location));
  if (!IsS3(location)) return std::string(location);
  const std::string_view rest = location.substr(scheme.size() + 3);
  const size_t slash = std::min(rest.find('/'), rest.size());
  const std::string key = NormalPath(slash == rest.size() ? "/" : rest.substr(slash));
  return "s3://" + std::string(rest.substr(0, slash)) + (key == "/" ? "" : key);
}

size_t DoubledSlash(std::string_view location) {
  return IsS3(location) ? location.find("//", PathStart(location)) : kNone;
}

std::string ResolveLocation(std::string_view base, std::string_view location) {
  if (location.starts_with('/') || !SchemeOf(location).empty()) return NormalLocation(location);
  return NormalLocation(JoinLocation(base, location));
}

std::string JoinLocation(std::string_view folder, std::string_view name) {
  std::string joined(folder);
  if (!folder.empty() && !name.empty() && !folder.ends_with('/')) joined += '/';
  joined += name;
  return joined;
}

std::string ParentOf(std::string_view location) {
  location = WithoutQuery(location);
  while (location.size() > 1 && location.ends_with('/')) location.remove_suffix(1);
  const size_t slash = location.rfind('/');
  if (slash == kNone) return "";
  if (slash < PathStart(location)) return std::string(location);
  return std::string(location.substr(0, std::max<size_t>(slash, 1)));
}

std::string NameOf(std::string_view location) {
  location = WithoutQuery(location);
  while (location.ends_with('/')) location.remove_suffix(1);
  return std::string(location.substr(location.rfind('/') + 1));
}

bool IsInside(std::string_view folder, std::string_view location) {
  std::string prefix = NormalLocation(folder);
  if (!prefix.ends_with('/')) prefix += '/';
  const std::string normal = NormalLocation(location);
  return normal.size() > prefix.size() && normal.starts_with(prefix);
}

std::string WithoutSecrets(std::string_view location) {
  if (IsLocal(location)) return std::string(location);
  const size_t host = location.find("://") + 3;
  std::string clean(location.substr(0, host));
  std::string_view rest = location.substr(host);

  // A password may hold an unescaped "/", "?" or "#": what follows its colon is then not a port.
  const std::string_view authority = rest.substr(0, rest.find_first_of("/?#"));
  const std::string_view port = authority.substr(std::min(authority.rfind(':'), authority.size()));
  const bool broken_off = !port.empty() && !port.ends_with(']') && !ParseInteger(port.substr(1));
  const size_t at = broken_off ? rest.find('@', authority.size()) : kNone;
  const size_t user_end = at != kNone ? at : authority.rfind('@');
  if (user_end != kNone) rest.remove_prefix(user_end + 1);
  if (IsS3(location)) return clean + std::string(rest);

  rest = rest.substr(0, rest.find('#'));
  const size_t query = rest.find('?');
  clean += rest.substr(0, query);
  if (query == kNone) return clean;
  std::vector<std::string> parameters = Split(rest.substr(query + 1), '&');
  std::erase_if(parameters, IsSecretParameter);
  return parameters.empty() ? clean : clean + "?" + Join(parameters, "&");
}

}  // namespace cupel
