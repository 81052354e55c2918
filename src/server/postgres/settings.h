// A session's run-time parameters: what SET changes and SHOW gives. The time zone, the search path
// and the statement timeout have an effect. Any other is only remembered.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/time.h"

namespace cupel::server::postgres {

inline constexpr const char* kServerVersion = "14.0";

class Settings {
 public:
  enum class Lasting { kSession, kTransaction, kDefault };

  Settings();

  // Without a value it goes back to its default. Throws for a value that cannot be honoured.
  void Set(const std::string& name, const std::optional<std::string>& value, Lasting lasting);
  void ResetAll() { session_.clear(); }
  void EndTransaction() { local_.clear(); }

  std::optional<std::string> Find(const std::string& name) const;
  std::map<std::string, std::string> All() const;  // By name in lower case.
  // Those that a client is told of whenever they change, by the names that it knows.
  std::map<std::string, std::string> Reported() const;

  std::string TimeZone() const;  // As DuckDB names it. Empty for UTC.
  std::vector<std::string> SearchPath() const;
  Micros Timeout() const;  // 0: none.

 private:
  std::map<std::string, std::string> defaults_;
  std::map<std::string, std::string> session_;
  std::map<std::string, std::string> local_;
};

}  // namespace cupel::server::postgres
