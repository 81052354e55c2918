#include "project/yaml.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "base/error.h"
#include "base/text.h"
#include "project/variables.h"

namespace cupel {
namespace {

std::optional<double> ParseAmount(std::string_view text) {
  double value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() || end != text.end() || !std::isfinite(value) || value < 0) return {};
  return value;
}

std::string Describe(const YamlNode& node) {
  if (node.is_list()) return "a list";
  if (node.is_map()) return "a map of keys";
  return node.written.empty() ? "empty" : fmt::format("\"{}\"", node.written);
}

std::string UnknownKeyHint(const YamlNode& entry, const std::vector<std::string>& keys) {
  if (std::string nearest = DidYouMean(entry.key, keys); !nearest.empty()) return nearest;
  if (entry.is_null() && entry.key.find_first_of("()'") != std::string::npos) {
    return "a comma ends a value inside { }: put SQL that holds commas in double quotes";
  }
  return "the keys here are " + Join(keys, ", ");
}

}  // namespace

void FailAt(const Origin& origin, std::string_view message, std::string hint) {
  throw Error(ErrorKind::kProject, fmt::format("{}: {}", origin.ToString(), message),
              std::move(hint));
}

void YamlNode::Fail(std::string_view message, std::string hint) const {
  FailAt(origin, message, std::move(hint));
}

void YamlNode::Expected(std::string_view what, std::string hint) const {
  Fail(fmt::format("{} must be {}, not {}", key.empty() ? "the file" : '"' + key + '"', what,
                   Describe(*this)),
       std::move(hint));
}

const std::vector<YamlNode>& YamlNode::Entries() const {
  if (!is_map() && !is_null()) Expected("a map of keys", "write each as `key: value`");
  return children;
}

void YamlNode::AllowKeys(const std::vector<std::string>& keys) const {
  if (!is_map() && !is_null()) Expected("a map of keys", "the keys here are " + Join(keys, ", "));
  for (const YamlNode& entry : children) {
    if (std::ranges::find(keys, entry.key) != keys.end()) continue;
    entry.Fail(fmt::format("unknown key \"{}\"", entry.key), UnknownKeyHint(entry, keys));
  }
}

const YamlNode* YamlNode::Find(std::string_view name) const {
  const auto found = std::ranges::find(Entries(), name, &YamlNode::key);
  return found == children.end() || found->is_null() ? nullptr : &*found;
}

const YamlNode& YamlNode::Get(std::string_view name) const {
  if (const YamlNode* found = Find(name)) return *found;
  Fail(fmt::format("\"{}\" is missing{}", name, key.empty() ? "" : " under \"" + key + '"'),
       fmt::format("add `{}: …`", name));
}

std::string YamlNode::TextOr(std::string_view name, std::string_view fallback) const {
  const YamlNode* found = Find(name);
  return found != nullptr ? found->Text() : std::string(fallback);
}

std::vector<YamlNode> YamlNode::Items() const {
  if (is_list() || is_null()) return children;
  return {*this};
}

std::vector<YamlNode> YamlNode::ItemsOf(std::string_view name) const {
  const YamlNode* found = Find(name);
  return found != nullptr ? found->Items() : std::vector<YamlNode>();
}

std::vector<std::string> YamlNode::Texts() const {
  std::vector<std::string> texts;
  for (const YamlNode& item : Items()) texts.push_back(item.Text());
  return texts;
}

const std::string& YamlNode::Text() const {
  if (is_map()) Expected("text", R"(text that holds ": " needs quotes around it)");
  if (is_list()) Expected("text");
  return text;
}

std::string YamlNode::OneOf(const std::vector<std::string>& choices) const {
  if (is_scalar() && HasName(choices, text)) return Lower(text);
  Expected("one of " + Join(choices, ", "), DidYouMean(text, choices));
}

bool YamlNode::Boolean() const {
  if (HasName({"true", "yes", "on"}, text)) return true;
  if (HasName({"false", "no", "off"}, text)) return false;
  Expected("true or false");
}

int64_t YamlNode::Integer(int64_t least, int64_t most) const {
  const std::optional<int64_t> value = ParseInteger(ReplaceAll(text, "_", ""));
  if (value && *value >= least && *value <= most) return *value;
  Expected(value && *value > most ? fmt::format("at most {}", most)
                                  : fmt::format("a whole number, {} or more", least));
}

double YamlNode::Number() const {
  if (const std::optional<double> value = ParseAmount(text)) return *value;
  Expected("a number, 0 or more");
}

double YamlNode::Fraction() const {
  const bool percent = text.ends_with('%');
  const std::string_view digits = std::string_view(text).substr(0, text.size() - (percent ? 1 : 0));
  if (const auto value = ParseAmount(Trim(digits))) return percent ? *value / 100 : *value;
  Expected("a fraction such as 0.05 or 5%");
}

Micros YamlNode::Duration() const {
  const std::optional<Micros> value = ParseDuration(text);
  if (value && *value > 0) return *value;
  Expected("a length of time such as 30s, 10m, 12h or 7d");
}

int64_t YamlNode::Size() const {
  const std::optional<int64_t> value = ParseSize(text);
  if (value && *value > 0) return *value;
  Expected("a size such as 512MB or 2GB");
}

void ExpandVariables(YamlNode& node, Variables& variables) {
  if (node.is_scalar()) node.text = variables.Expand(node.written, node.origin);
  for (YamlNode& child : node.children) {
    child.key = node.is_map() ? variables.Expand(child.key, child.origin) : node.key;
    ExpandVariables(child, variables);
  }
}

YamlNode ReadYaml(const std::string& root, const std::string& file, Variables& variables) {
  YamlNode document = ParseYaml(ReadProjectFile(root, file), file);
  ExpandVariables(document, variables);
  return document;
}

}  // namespace cupel
