// What a server sends in version 3 of PostgreSQL's protocol. Each function gives whole messages.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "pgwire/requests.h"

namespace cupel::pgwire {

enum class Signal : char {
  kParsed = '1',
  kBound = '2',
  kClosed = '3',
  kNoData = 'n',
  kEmptyQuery = 'I',
  kSuspended = 's',
};
std::string Answer(Signal signal);

std::string PasswordWanted();
std::string Admitted(int32_t process, int32_t secret);
// For a client that asked for a later minor version, or for these extensions.
std::string OnlyVersionThree(const std::vector<std::string>& refused);
std::string ParameterStatus(std::string_view name, std::string_view value);

enum class Transaction : char { kNone = 'I', kOpen = 'T', kFailed = 'E' };
std::string Ready(Transaction transaction);

struct Column {
  std::string name;
  WireType type;
};
std::string RowDescription(const std::vector<Column>& columns, const Formats& formats);
std::string ParameterDescription(const std::vector<Oid>& types);
std::string TextRow(const std::vector<std::string>& values);
std::string Completed(std::string_view tag);

enum class Severity { kError, kFatal };
std::string ErrorAnswer(const Error& error, Severity severity);

}  // namespace cupel::pgwire
