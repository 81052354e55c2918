#include "cli/command.h"

#include <fmt/format.h>

#include "base/text.h"
#include "catalog/environments.h"
#include "maintain/erase/purge.h"
#include "run/environments/fork.h"

namespace cupel::cli {

Invocation::Invocation(std::map<std::string, std::vector<std::string>> given, Context& context)
    : given_(std::move(given)), context_(context) {}

bool Invocation::Flag(const std::string& name) const { return given_.contains(name); }

std::optional<std::string> Invocation::Value(const std::string& name) const {
  const std::vector<std::string> values = Values(name);
  if (values.empty()) return std::nullopt;
  return values.back();
}

std::vector<std::string> Invocation::Values(const std::string& name) const {
  const auto found = given_.find(name);
  return found == given_.end() ? std::vector<std::string>() : found->second;
}

std::optional<int64_t> Invocation::Integer(const std::string& name) const {
  const std::optional<std::string> text = Value(name);
  if (!text) return std::nullopt;
  if (const std::optional<int64_t> value = ParseInteger(*text)) return value;
  throw Error(ErrorKind::kUsage, fmt::format("{} is \"{}\", not a whole number", name, *text));
}

std::optional<Micros> Invocation::Duration(const std::string& name) const {
  const std::optional<std::string> text = Value(name);
  if (!text) return std::nullopt;
  if (const std::optional<Micros> value = ParseDuration(*text)) return value;
  throw Error(ErrorKind::kUsage, fmt::format("{} is \"{}\", not a length of time", name, *text),
              "write a number and a unit, such as 30s, 10m, 12h or 7d");
}

std::string Invocation::folder() const { return Value("-C").value_or("."); }

std::map<std::string, std::string> Invocation::vars() const {
  std::map<std::string, std::string> vars;
  for (const std::string& setting : Values("--var")) {
    const size_t equals = setting.find('=');
    if (equals == std::string::npos || equals == 0) {
      throw Error(ErrorKind::kUsage, fmt::format("--var \"{}\" is not name=value", setting),
                  "for example: --var service=green");
    }
    vars[setting.substr(0, equals)] = setting.substr(equals + 1);
  }
  return vars;
}

std::string Invocation::environment() const {
  return EnvironmentNamed(Value("--env").value_or(kProductionName));
}

void Invocation::EnsureEnvironment() const {
  const std::optional<Micros> lifetime = Duration("--expires-in");
  if (environment().empty()) {
    if (lifetime)
      throw Error(ErrorKind::kUsage, "--expires-in is for an environment", "add --env NAME");
    return;
  }
  Lakehouse production(LoadProject(folder(), vars()), context_);
  cupel::EnsureEnvironment(production, environment(), lifetime);
}

std::map<std::string, std::string> Invocation::attributes() const {
  std::map<std::string, std::string> attributes;
  for (const std::string& given : Values("--set")) {
    const size_t sign = given.find('=');
    if (sign == 0 || sign == std::string::npos) {
      throw Error(ErrorKind::kUsage, "--set takes NAME=VALUE", "such as --set region=eu");
    }
    attributes[Lower(given.substr(0, sign))] = given.substr(sign + 1);
  }
  return attributes;
}

Project Invocation::ReadProject() const {
  Project project = LoadProject(folder(), vars());
  project.environment = environment();
  for (const std::string& warning : project.warnings) context_.log.Warn(warning);
  return project;
}

Lakehouse& Invocation::lakehouse() {
  if (!lakehouse_) {
    lakehouse_ = std::make_unique<Lakehouse>(ReadProject(), context_);
    CatchUp(*lakehouse_);
  }
  return *lakehouse_;
}

}  // namespace cupel::cli
