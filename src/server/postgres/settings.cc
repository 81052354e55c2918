#include "server/postgres/settings.h"

#include <fmt/format.h>

#include "base/text.h"
#include "pgwire/bytes.h"
#include "sql/tokens.h"

namespace cupel::server::postgres {
namespace {

constexpr size_t kMostSettings = 200;
constexpr size_t kLongestSetting = 10'000;

// What clients rely on, and so cannot be changed.
const std::map<std::string, std::string>& Fixed() {
  static const std::map<std::string, std::string> kFixed = {
      {"client_encoding", "UTF8"},
      {"datestyle", "ISO, MDY"},
      {"default_table_access_method", "iceberg"},
      {"default_transaction_read_only", "on"},
      {"in_hot_standby", "off"},
      {"integer_datetimes", "on"},
      {"intervalstyle", "postgres"},
      {"is_superuser", "off"},
      {"max_identifier_length", "63"},
      {"max_index_keys", "32"},
      {"server_encoding", "UTF8"},
      {"server_version", kServerVersion},
      {"server_version_num", "140000"},
      {"standard_conforming_strings", "on"},
      {"transaction_isolation", "repeatable read"},
      {"transaction_read_only", "on"}};
  return kFixed;
}

std::optional<Micros> ReadTimeout(const std::string& text) {
  if (const std::optional<int64_t> millis = ParseInteger(text)) {
    return std::clamp<int64_t>(*millis, 0, INT32_MAX) * kMillisecond;
  }
  return ParseDuration(ReplaceAll(text, "min", "m"));
}

// Whether a client that asks for this would misread what it is sent.
bool WouldMislead(const std::string& name, const std::string& value) {
  if (name == "client_encoding") return !HasName({"utf8", "utf-8", "unicode", "sql_ascii"}, value);
  if (name == "standard_conforming_strings") return !HasName({"on", "true"}, value);
  if (name == "intervalstyle") return !SameName(value, "postgres");
  if (name == "statement_timeout") return !ReadTimeout(value);
  return name == "role" || name == "session_authorization";
}

}  // namespace

Settings::Settings()
    : defaults_{{"application_name", ""},
                {"default_transaction_isolation", "repeatable read"},
                {"extra_float_digits", "1"},
                {"statement_timeout", "0"},
                {"timezone", "UTC"}} {}

void Settings::Set(const std::string& name, const std::optional<std::string>& value,
                   Lasting lasting) {
  const std::string key = Lower(name);
  auto& values =
      lasting == Lasting::kSession ? session_ : (lasting == Lasting::kDefault ? defaults_ : local_);
  local_.erase(key);
  if (!value) {
    values.erase(key);
    return;
  }
  if (WouldMislead(key, *value)) {
    throw pgwire::Failure("22023", fmt::format(R"({} cannot be "{}" here)", key, *value));
  }
  if (values.size() >= kMostSettings || key.size() + value->size() > kLongestSetting) {
    throw pgwire::Failure("54000", "the session's settings are too many or too long");
  }
  values[key] = *value;
}

std::map<std::string, std::string> Settings::All() const {
  std::map<std::string, std::string> all = Fixed();
  for (const auto* values : {&local_, &session_, &defaults_})
    all.insert(values->begin(), values->end());
  return all;
}

std::optional<std::string> Settings::Find(const std::string& name) const {
  for (const auto* values : {&Fixed(), &local_, &session_, &defaults_}) {
    if (const auto found = values->find(Lower(name)); found != values->end()) return found->second;
  }
  return std::nullopt;
}

std::map<std::string, std::string> Settings::Reported() const {
  std::map<std::string, std::string> reported;
  for (const char* name :
       {"application_name", "client_encoding", "DateStyle", "default_transaction_read_only",
        "in_hot_standby", "integer_datetimes", "IntervalStyle", "is_superuser", "server_encoding",
        "server_version", "standard_conforming_strings", "TimeZone"}) {
    reported[name] = Find(name).value_or("");
  }
  return reported;
}

std::string Settings::TimeZone() const {
  const std::string zone = Find("timezone").value_or("");
  if (HasName({"UTC", "Etc/UTC", "GMT"}, zone)) return {};
  // GMT+02:00 is two hours behind, both to PostgreSQL and under Etc/.
  const bool offset =
      zone.size() > 4 && HasName({"GMT+", "GMT-", "UTC+", "UTC-"}, zone.substr(0, 4));
  if (!offset) return zone;
  const std::string hours = zone.substr(4, zone.ends_with(":00") ? zone.size() - 7 : zone.size());
  return fmt::format("Etc/GMT{}{}", zone[3],
                     hours.starts_with('0') && hours.size() > 1 ? hours.substr(1) : hours);
}

std::vector<std::string> Settings::SearchPath() const {
  std::vector<std::string> schemas;
  for (const sql::Token& token : sql::Tokenize(Find("search_path").value_or(""))) {
    if (token.IsName()) schemas.push_back(token.text);
  }
  return schemas;
}

Micros Settings::Timeout() const {
  return ReadTimeout(Find("statement_timeout").value_or("")).value_or(0);
}

}  // namespace cupel::server::postgres
