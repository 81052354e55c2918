#include "base/log.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>

#include "base/json.h"

namespace cupel {
namespace {

constexpr std::string_view kClearLine = "\r\x1b[2K";

void Emit(std::string_view text) { std::fwrite(text.data(), 1, text.size(), stderr); }

// File names and values reach messages, and must not steer the terminal.
std::string WithoutControls(std::string_view text) {
  std::string result;
  for (const unsigned char c : text) {
    if ((c < 0x20 && c != '\n' && c != '\t') || c == 0x7f) {
      result += fmt::format("\\x{:02x}", c);
    } else {
      result += static_cast<char>(c);
    }
  }
  return result;
}

}  // namespace

void Log::Debug(std::string_view message) {
  if (options_.verbose) Write("debug", message, {});
}

void Log::Info(std::string_view message) { Write("info", message, {}); }

void Log::Warn(std::string_view message, std::string_view hint) { Write("warning", message, hint); }

void Log::Report(const Error& error) { Write("error", error.what(), error.hint()); }

void Log::Working(std::string_view label) {
  if (!options_.terminal) return;
  const std::scoped_lock lock(mutex_);
  label_ = WithoutControls(label);
  DrawBar(0);
}

void Log::Progress(double fraction) {
  if (!options_.terminal) return;
  const std::scoped_lock lock(mutex_);
  if (!label_.empty() && SteadyNow() - drawn_at_ > 50 * kMillisecond) DrawBar(fraction);
}

void Log::Write(std::string_view level, std::string_view message, std::string_view hint) {
  if (options_.silent) return;
  std::string line;
  if (options_.json) {
    Json entry = {{"time", FormatIso(Now())}, {"level", level}, {"message", message}};
    if (!hint.empty()) entry["hint"] = hint;
    line = DumpJson(entry) + "\n";
  } else {
    if (level == "error" || level == "warning") {
      line = options_.color
                 ? fmt::format("\x1b[1;{}m{}:\x1b[0m ", level == "error" ? 31 : 33, level)
                 : fmt::format("{}: ", level);
    }
    line += WithoutControls(message) + "\n";
    if (!hint.empty()) line += fmt::format("  hint: {}\n", WithoutControls(hint));
  }
  const std::scoped_lock lock(mutex_);
  if (!label_.empty()) Emit(kClearLine);
  Emit(line);
}

void Log::DrawBar(double fraction) {
  constexpr int kWidth = 24;
  drawn_at_ = SteadyNow();
  std::string line(kClearLine);
  if (!label_.empty()) {
    fraction = std::clamp(fraction, 0.0, 1.0);
    for (int i = 0; i < kWidth; ++i) line += i < fraction * kWidth ? "█" : "░";
    line += fmt::format(" {:3.0f}% {:.48}", fraction * 100, label_);
  }
  Emit(line);
}

}  // namespace cupel
