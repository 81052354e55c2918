// From a file's bytes to a YamlNode. The only file that knows yaml-cpp.
#include <fmt/format.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/mark.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <fstream>
#include <map>
#include <sstream>
#include <system_error>

#include "base/encoding.h"
#include "base/text.h"
#include "project/yaml.h"

namespace cupel {
namespace {

constexpr size_t kMaxDepth = 64;
constexpr size_t kMaxAliasedNodes = 200'000;

// Braces end a plain value inside [ ] and { }, so those of ${name} pass through the parser as
// these two private-use characters.
constexpr std::string_view kOpenMask = "\uE000";
constexpr std::string_view kCloseMask = "\uE001";

std::string MaskVariables(std::string_view text) {
  std::string masked;
  for (size_t start = text.find("${"); start != std::string_view::npos; start = text.find("${")) {
    const size_t end = text.find_first_of("}\n", start);
    masked.append(text.substr(0, start + 1)).append(kOpenMask);
    if (end != std::string_view::npos && text[end] == '}') {
      masked.append(text.substr(start + 2, end - start - 2)).append(kCloseMask);
      text.remove_prefix(end + 1);
    } else {
      text.remove_prefix(start + 2);
    }
  }
  return masked.append(text);
}

std::string Unmask(std::string_view text) {
  return ReplaceAll(ReplaceAll(text, kOpenMask, "{"), kCloseMask, "}");
}

size_t CountNodes(const YamlNode& node) {
  size_t count = 1 + (node.text.size() / 256);
  for (const YamlNode& child : node.children) count += CountNodes(child);
  return count;
}

class TreeBuilder : public YAML::EventHandler {
 public:
  TreeBuilder(std::string_view source, std::string file) : source_(source), file_(std::move(file)) {
    root_.origin = {.file = file_, .line = 1};
  }

  YamlNode TakeRoot() { return std::move(root_); }

  void OnDocumentStart(const YAML::Mark& /*mark*/) override {}
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    YamlNode node = Start(YamlNode::Kind::kNull, mark, "");
    const std::string_view rest = From(mark);
    const std::string_view word = rest.substr(0, rest.find_first_of(" \t\n,]}"));
    if (word == "~" || SameName(word, "null")) node.text = node.written = word;
    Add(std::move(node), anchor);
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) FailAt(At(mark), "an alias stands inside its own anchor");
    aliased_nodes_ += CountNodes(found->second);
    if (aliased_nodes_ > kMaxAliasedNodes) FailAt(At(mark), "aliases make the file too large");
    Add(found->second, YAML::NullAnchor);
  }

  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& value) override {
    YamlNode node = Start(YamlNode::Kind::kScalar, mark, tag);
    node.text = node.written = Unmask(value);
    node.quoted = tag != "?";
    if (From(mark).starts_with('|') || From(mark).starts_with('>')) ++node.text_line;
    Add(std::move(node), anchor);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    Open(Start(YamlNode::Kind::kList, mark, tag), anchor);
  }
  void OnSequenceEnd() override { Close(); }

  void OnMapStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    Open(Start(YamlNode::Kind::kMap, mark, tag), anchor);
  }
  void OnMapEnd() override { Close(); }

 private:
  struct Frame {
    YamlNode node;
    YAML::anchor_t anchor = YAML::NullAnchor;
    std::optional<YamlNode> key;   // Read, and waiting for its value.
    std::vector<YamlNode> merged;  // The maps named by "<<".
  };

  Origin At(const YAML::Mark& mark) const { return {.file = file_, .line = mark.line + 1}; }

  std::string_view From(const YAML::Mark& mark) const {
    return source_.substr(std::min(static_cast<size_t>(mark.pos), source_.size()));
  }

  YamlNode Start(YamlNode::Kind kind, const YAML::Mark& mark, const std::string& tag) const {
    if (tag.size() > 1 && !tag.starts_with("tag:yaml.org")) {
      FailAt(At(mark), fmt::format("YAML reads \"{}\" as a tag", tag), "put the value in quotes");
    }
    YamlNode node;
    node.kind = kind;
    node.origin = At(mark);
    node.text_line = node.origin.line;
    return node;
  }

  void Open(YamlNode node, YAML::anchor_t anchor) {
    if (open_.size() == kMaxDepth) node.Fail("the file is nested too deeply");
    open_.push_back({.node = std::move(node), .anchor = anchor, .key = {}, .merged = {}});
  }

  void Close() {
    Frame frame = std::move(open_.back());
    open_.pop_back();
    std::vector<YamlNode>& entries = frame.node.children;
    for (const YamlNode& map : frame.merged) {
      for (const YamlNode& entry : map.Entries()) {
        if (std::ranges::count(entries, entry.key, &YamlNode::key) == 0) entries.push_back(entry);
      }
    }
    Add(std::move(frame.node), frame.anchor);
  }

  void Add(YamlNode node, YAML::anchor_t anchor) {
    if (anchor != YAML::NullAnchor) anchors_[anchor] = node;
    if (open_.empty()) {
      if (node.is_null()) return;
      if (!root_.is_null()) node.Fail("a second document starts here", "remove the `---` above");
      root_ = std::move(node);
      return;
    }
    Frame& frame = open_.back();
    if (frame.node.is_list()) {
      frame.node.children.push_back(std::move(node));
    } else if (frame.key) {
      node.key = frame.key->text;
      node.origin = frame.key->origin;
      frame.key.reset();
      AddEntry(frame, std::move(node));
    } else if (node.is_list() || node.is_map()) {
      node.Fail("a key must be text", "a variable is written ${name}");
    } else {
      frame.key = std::move(node);
    }
  }

  static void AddEntry(Frame& map, YamlNode entry) {
    if (entry.key == "<<") {
      map.merged = entry.Items();
      return;
    }
    const auto first = std::ranges::find(map.node.children, entry.key, &YamlNode::key);
    if (first != map.node.children.end()) {
      entry.Fail(fmt::format("duplicate key \"{}\"", entry.key),
                 fmt::format("it is also on line {}; keep one", first->origin.line));
    }
    map.node.children.push_back(std::move(entry));
  }

  std::string_view source_;
  std::string file_;
  YamlNode root_;
  std::vector<Frame> open_;
  std::map<YAML::anchor_t, YamlNode> anchors_;
  size_t aliased_nodes_ = 0;
};

std::string SyntaxHint(std::string_view source, const YAML::Exception& error) {
  const std::vector<std::string> lines = Split(source, '\n');
  const auto index = static_cast<size_t>(error.mark.line);
  const std::string line = index < lines.size() ? lines[index] : "";
  if (line.find('\t') < line.find_first_not_of(" \t")) return "indent with spaces, not tabs";
  for (size_t i = 0; i <= index && i < lines.size(); ++i) {  // What comes along with a paste.
    if (lines[i].starts_with("```")) return fmt::format("remove the ``` of line {}", i + 1);
    if (lines[i].find("\u00A0") != std::string::npos) {
      return fmt::format("line {} has a no-break space: type a plain one there", i + 1);
    }
  }
  if (error.msg.find("alias") != std::string::npos ||
      error.msg.find("anchor") != std::string::npos) {
    return "a value that starts with * needs quotes around it";
  }
  if (error.msg.find("flow") != std::string::npos) {
    return "close every [ and {, and put a value that holds brackets in quotes";
  }
  return "check the indentation; a value that starts with a quote or holds \": \" is safest as a "
         "block: `key: |` with the value indented below";
}

}  // namespace

std::string ReadProjectFile(const std::string& root, const std::string& file) {
  const Origin origin{.file = file};
  const std::ifstream stream(std::filesystem::path(root) / file, std::ios::binary);
  if (!stream) FailAt(origin, "cannot be read: " + std::generic_category().message(errno));
  std::ostringstream buffer;
  buffer << stream.rdbuf();
  const std::string bytes = buffer.str();

  const ByteOrderMark mark = MarkOf(bytes);
  const std::optional<std::string> text = ToText(bytes.substr(mark.size), mark.encoding);
  if (!text || text->find('\0') != std::string::npos) {
    FailAt(origin, "is not UTF-8 text", "save it as UTF-8");
  }
  return ReplaceAll(ReplaceAll(*text, "\r\n", "\n"), "\r", "\n");
}

YamlNode ParseYaml(std::string_view text, const std::string& file) {
  const std::string source = MaskVariables(text);
  std::istringstream stream(source);
  TreeBuilder builder(source, file);
  try {
    YAML::Parser parser(stream);
    // On a stray comma the parser yields empty documents for ever, so their number is bounded.
    for (int documents = 1; parser.HandleNextDocument(builder); ++documents) {
      if (documents > 8) FailAt({.file = file}, "is not valid YAML", "look for a stray comma");
    }
  } catch (const YAML::Exception& error) {
    FailAt({.file = file, .line = error.mark.line + 1}, "invalid YAML: " + error.msg,
           SyntaxHint(source, error));
  }
  return builder.TakeRoot();
}

}  // namespace cupel
