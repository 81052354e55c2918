// A YAML file as a tree in which every node knows its place. Each accessor either returns what is
// asked for or throws kProject with the file, the line and what was expected.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.h"
#include "project/origin.h"

namespace cupel {

class Variables;

// Throws kProject: "file:line: message".
[[noreturn]] void FailAt(const Origin& origin, std::string_view message, std::string hint = {});

struct YamlNode {
  enum class Kind { kNull, kScalar, kList, kMap };

  Kind kind = Kind::kNull;
  std::string key;      // Its key in a map; for an item of a list, the list's.
  std::string text;     // Of a scalar. Of a null, its spelling: "", "~", "null" or "NULL".
  std::string written;  // The text before variables were put in: free of secrets, for messages.
  bool quoted = false;  // In quotes or a block, so text even if it looks like a number.
  std::vector<YamlNode> children;  // A list's items or a map's values, in written order.
  Origin origin;                   // Of its key, when it has one of its own.
  int text_line = 0;               // Where a scalar's text starts.

  bool is_null() const { return kind == Kind::kNull; }
  bool is_scalar() const { return kind == Kind::kScalar; }
  bool is_list() const { return kind == Kind::kList; }
  bool is_map() const { return kind == Kind::kMap; }

  // Maps. A null reads as an empty map.
  const std::vector<YamlNode>& Entries() const;
  void AllowKeys(const std::vector<std::string>& keys) const;
  const YamlNode* Find(std::string_view name) const;  // Null when absent or left empty.
  const YamlNode& Get(std::string_view name) const;
  std::string TextOr(std::string_view name, std::string_view fallback = {}) const;

  // Lists. A null reads as no items, and any other node as one.
  std::vector<YamlNode> Items() const;
  std::vector<YamlNode> ItemsOf(std::string_view name) const;  // None when the key is absent.
  std::vector<std::string> Texts() const;

  // Scalars.
  const std::string& Text() const;
  std::string OneOf(const std::vector<std::string>& choices) const;  // Whatever its case.
  bool Boolean() const;
  int64_t Integer(int64_t least = 0, int64_t most = INT64_MAX) const;
  double Number() const;    // Not negative.
  double Fraction() const;  // 0.05 or 5%.
  Micros Duration() const;  // With its unit, and more than zero.
  int64_t Size() const;

  [[noreturn]] void Fail(std::string_view message, std::string hint = {}) const;
  // Fails with: "key" must be `what`, not ….
  [[noreturn]] void Expected(std::string_view what, std::string hint = {}) const;
};

// A text file of the project, in UTF-8 with LF line ends whatever it was saved in.
std::string ReadProjectFile(const std::string& root, const std::string& file);

// One document, with anchors and merge keys resolved. A key given twice is an error.
YamlNode ParseYaml(std::string_view text, const std::string& file);

// Puts variables into keys and scalars. It follows parsing, so a value can never add structure.
void ExpandVariables(YamlNode& node, Variables& variables);

// The three above in one.
YamlNode ReadYaml(const std::string& root, const std::string& file, Variables& variables);

}  // namespace cupel
