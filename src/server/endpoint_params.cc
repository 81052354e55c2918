#include "server/endpoint_params.h"

#include <fmt/format.h>
#include <simdjson.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "base/text.h"

namespace cupel::server {
namespace {

using Text = std::optional<std::string>;

// Each gives the text that SQL casts to the value, or none.
Text AsString(const std::string& text) {
  return simdjson::validate_utf8(text) && text.find('\0') == std::string::npos ? Text(text)
                                                                               : Text();
}

Text AsInteger(const std::string& text) { return ParseInteger(text) ? Text(text) : Text(); }

Text AsNumber(const std::string& text) {
  if (text.empty() || text.find_first_not_of("0123456789+-.eE") != std::string::npos) return {};
  char* end = nullptr;
  const double number = std::strtod(text.c_str(), &end);
  return *end == '\0' && std::isfinite(number) ? Text(text) : Text();
}

Text AsBoolean(const std::string& text) {
  return HasName({"true", "false", "1", "0"}, text) ? Text(Lower(text)) : Text();
}

Text AsDate(const std::string& text) {
  const std::optional<Micros> time = ParseTimestamp(text);
  return time && FormatDate(FloorDivide(*time, kDay)) == text ? Text(text) : Text();
}

Text AsTimestamp(const std::string& text) {
  const std::optional<Micros> time = ParseTimestamp(text);
  return time ? Text(FormatTimestamp(*time)) : Text();
}

struct ParamType {
  std::string_view name;
  const char* sql;
  Text (*read)(const std::string&);
  std::string_view wanted;
};

constexpr std::array<ParamType, 6> kTypes = {{
    {"string", "VARCHAR", AsString, "UTF-8 text"},
    {"integer", "BIGINT", AsInteger, "an integer"},
    {"number", "DOUBLE", AsNumber, "a number"},
    {"boolean", "BOOLEAN", AsBoolean, "true or false"},
    {"date", "DATE", AsDate, "a date such as 2026-01-31"},
    {"timestamp", "TIMESTAMP", AsTimestamp, "a timestamp such as 2026-01-31T05:00:00Z"},
}};

const ParamType& TypeOf(const Endpoint::Param& param) {
  return *std::ranges::find(kTypes, param.type, &ParamType::name);
}

void RefuseUnknown(const Endpoint& endpoint, const std::map<std::string, std::string>& given) {
  std::vector<std::string> names;
  for (const Endpoint::Param& param : endpoint.params) names.push_back(param.name);
  for (const auto& [name, value] : given) {
    if (std::ranges::count(names, name) > 0) continue;
    std::string hint = DidYouMean(name, names);
    if (hint.empty()) hint = names.empty() ? "it takes none" : "it takes " + Join(names, ", ");
    throw Error(ErrorKind::kUsage,
                fmt::format(R"(endpoint "{}" has no parameter "{}")", endpoint.name, name), hint);
  }
}

}  // namespace

QueryRequest::Param BindParam(const Endpoint::Param& param, const std::string& text) {
  const ParamType& type = TypeOf(param);
  if (Text value = type.read(text)) return {.type = type.sql, .value = std::move(value)};
  throw Error(ErrorKind::kUsage,
              fmt::format(R"(parameter "{}" must be {}, not "{}")", param.name, type.wanted, text),
              text.find(' ') != std::string::npos ? "in a URL, a + is written %2B" : "");
}

std::map<std::string, QueryRequest::Param> BindParams(
    const Endpoint& endpoint, const std::map<std::string, std::string>& given) {
  RefuseUnknown(endpoint, given);
  std::map<std::string, QueryRequest::Param> params;
  for (const Endpoint::Param& param : endpoint.params) {
    const auto found = given.find(param.name);
    const Text text = found != given.end() ? found->second : param.default_value;
    if (!text && param.required) {
      throw Error(ErrorKind::kUsage, fmt::format(R"(parameter "{}" is missing)", param.name),
                  fmt::format("it must be {}", TypeOf(param).wanted));
    }
    params[param.name] =
        text ? BindParam(param, *text) : QueryRequest::Param{TypeOf(param).sql, {}};
  }
  return params;
}

}  // namespace cupel::server
