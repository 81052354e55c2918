#include "project/variables.h"

#include <fmt/format.h>

#include <cstdlib>
#include <vector>

#include "base/text.h"
#include "project/yaml.h"

namespace cupel {
namespace {

constexpr size_t kMostBytes = 64'000'000;  // Put in by all the references of a project.
constexpr size_t kMostDepth = 100;

}  // namespace

void Variables::Declare(const std::string& name, std::string_view text, const Origin& origin) {
  defaults_[name] = {.text = std::string(text), .origin = origin};
}

std::string Variables::Expand(std::string_view text, const Origin& origin) {
  std::string result;
  for (size_t start = text.find("${"); start != std::string_view::npos; start = text.find("${")) {
    if (start > 0 && text[start - 1] == '$') {
      result.append(text.substr(0, start)).push_back('{');
      text.remove_prefix(start + 2);
      continue;
    }
    const size_t end = text.find_first_of("}\n", start);
    if (end == std::string_view::npos || text[end] != '}') {
      FailAt(origin, R"("${" is never closed)", R"(write ${name}, or "$${" for a plain "${")");
    }
    result.append(text.substr(0, start));
    const std::string value = Reference(text.substr(start + 2, end - start - 2), origin);
    bytes_put_in_ += value.size();
    if (bytes_put_in_ > kMostBytes) {
      FailAt(origin, "variables make the project too large",
             fmt::format("together they may put in {}: look for ones that repeat one another",
                         FormatSize(kMostBytes)));
    }
    result.append(value);
    text.remove_prefix(end + 1);
  }
  return result.append(text);
}

std::map<std::string, std::string> Variables::Resolve() {
  for (const auto& entry : defaults_) Find(entry.first);
  return values_;
}

bool Variables::IsKnown(const std::string& name) const {
  return defaults_.contains(name) || used_.contains(name);
}

std::string Variables::Reference(std::string_view reference, const Origin& origin) {
  const size_t split = reference.find(":-");
  const bool has_fallback = split != std::string_view::npos;
  const std::string name(Trim(reference.substr(0, split)));
  const std::string fallback(has_fallback ? reference.substr(split + 2) : "");

  if (name.starts_with("env.")) {
    const std::string key = name.substr(4);
    const char* value = std::getenv(key.c_str());
    if (value != nullptr && (*value != '\0' || !has_fallback)) return value;
    if (has_fallback) return fallback;
    FailAt(origin, fmt::format("the environment variable {} is not set", key),
           fmt::format("export {0}=…, or give a fallback: ${{env.{0}:-value}}", key));
  }
  if (const auto local = local_.find(name); local != local_.end()) return local->second;
  used_.insert(name);
  if (const std::string* value = Find(name)) return *value;
  if (has_fallback) return fallback;

  std::vector<std::string> names;
  for (const auto& entry : defaults_) names.push_back(entry.first);
  for (const auto& entry : values_) names.push_back(entry.first);
  const std::string nearest = DidYouMean(name, names);
  FailAt(origin, fmt::format("the variable \"{}\" has no value", name),
         nearest.empty() ? fmt::format("add it to vars: in cupel.yml, or pass --var {}=…", name)
                         : nearest);
}

const std::string* Variables::Find(const std::string& name) {
  if (const auto known = values_.find(name); known != values_.end()) return &known->second;
  const auto declared = defaults_.find(name);
  if (declared == defaults_.end()) return nullptr;
  const auto& [text, origin] = declared->second;
  if (!expanding_.insert(name).second) {
    FailAt(origin, fmt::format("the variable \"{}\" is defined by itself", name));
  }
  if (expanding_.size() > kMostDepth) {
    FailAt(origin, fmt::format("variables name one another more than {} deep", kMostDepth));
  }
  std::string value = Expand(text, origin);
  expanding_.erase(name);
  return &values_.emplace(name, std::move(value)).first->second;
}

}  // namespace cupel
