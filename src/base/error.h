// The one exception type. Its message says what went wrong and where; its hint says what to do.
#pragma once

#include <stdexcept>
#include <string>

namespace cupel {

enum class ErrorKind {
  kUsage,     // The command line or a request is wrong.
  kProject,   // A project file is wrong.
  kSql,       // A query does not parse or bind.
  kData,      // The data, a rule or a check failed.
  kConflict,  // Another writer came first.
  kNotFound,
  kDenied,
  kUnsupported,  // Valid input that uses a feature we do not read.
  kIo,
  kInterrupted,
  kOutOfMemory,
  kInternal,
};

class Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, const std::string& message, std::string hint = {})
      : std::runtime_error(message), kind_(kind), hint_(std::move(hint)) {}

  ErrorKind kind() const { return kind_; }
  const std::string& hint() const { return hint_; }

 private:
  ErrorKind kind_;
  std::string hint_;
};

}  // namespace cupel
