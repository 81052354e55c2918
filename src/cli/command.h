// A command as plain data, from which parsing, help and completion all come.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/context.h"
#include "base/time.h"
#include "lakehouse/lakehouse.h"

namespace cupel::cli {

struct Option {
  enum class Kind { kFlag, kValue, kValues };
  std::string name;  // "--full", or "TABLE" for a positional one.
  std::string help;
  Kind kind = Kind::kFlag;
  std::string value_name;  // In help: --out FILE.
  std::vector<std::string> choices;
  bool required = false;
};

// One command line, parsed. Options are asked for by Option::name.
class Invocation {
 public:
  Invocation(std::map<std::string, std::vector<std::string>> given, Context& context);

  bool Flag(const std::string& name) const;
  std::optional<std::string> Value(const std::string& name) const;
  std::vector<std::string> Values(const std::string& name) const;
  // These two throw kUsage for a value of another kind.
  std::optional<int64_t> Integer(const std::string& name) const;
  std::optional<Micros> Duration(const std::string& name) const;

  bool json() const { return Flag("--json"); }
  std::string folder() const;  // -C
  std::map<std::string, std::string> vars() const;
  std::map<std::string, std::string> attributes() const;  // --set
  Context& context() const { return context_; }
  std::string environment() const;  // Empty for production.
  Project ReadProject() const;
  // Makes the environment, if one is named and it is new.
  void EnsureEnvironment() const;
  // Opened on first use, with what a crash left undone caught up.
  Lakehouse& lakehouse();

 private:
  std::map<std::string, std::vector<std::string>> given_;
  Context& context_;
  std::unique_ptr<Lakehouse> lakehouse_;
};

struct Command {
  // What it makes of --env and CUPEL_ENVIRONMENT. One that ignores the variable refuses the flag.
  enum class Environments { kIgnored, kTaken, kRefused };

  std::string name;
  std::string summary;
  std::vector<std::string> examples;
  std::vector<Option> options;
  std::vector<Command> subcommands;
  std::function<int(Invocation&)> run;  // Returns the exit code. An Error that escapes is reported.
  Environments environments = Environments::kIgnored;
};

std::vector<Command> AllCommands();

}  // namespace cupel::cli
