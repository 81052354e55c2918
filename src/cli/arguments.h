// From the words of a command line to the command that they name.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "cli/command.h"

namespace cupel::cli {

// The options that every command takes, before or after its name.
std::vector<Option> CommonOptions();

struct Arguments {
  const Command* command = nullptr;  // Null when `text` is all that was asked for.
  std::string text;                  // Help.
  std::map<std::string, std::vector<std::string>> given;
};

// Throws kUsage.
Arguments ParseArguments(const std::vector<Command>& commands, int argc, const char* const* argv);

}  // namespace cupel::cli
