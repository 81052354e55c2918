// Messages for the person or program watching stderr. Safe across threads.
#pragma once

#include <mutex>
#include <string>
#include <string_view>

#include "base/error.h"
#include "base/time.h"

namespace cupel {

struct LogOptions {
  bool silent = false;
  bool verbose = false;
  bool json = false;      // One JSON object a line.
  bool terminal = false;  // Draws the progress bar.
  bool color = false;
};

class Log {
 public:
  explicit Log(LogOptions options = {}) : options_(options) {}

  void Debug(std::string_view message);  // Shown with --verbose.
  void Info(std::string_view message);
  void Warn(std::string_view message, std::string_view hint = {});
  void Report(const Error& error);

  // Names the work under way; an empty label clears the bar.
  void Working(std::string_view label);
  // How much of that work is done, from 0 to 1.
  void Progress(double fraction);

  const LogOptions& options() const { return options_; }

 private:
  void Write(std::string_view level, std::string_view message, std::string_view hint);
  void DrawBar(double fraction);

  LogOptions options_;
  std::mutex mutex_;
  std::string label_;
  Micros drawn_at_ = 0;
};

}  // namespace cupel
