#include <fnmatch.h>

#include <algorithm>
#include <filesystem>
#include <iterator>
#include <set>
#include <span>

#include "base/error.h"
#include "base/text.h"
#include "storage/location.h"

namespace cupel {
namespace {

using Parts = std::span<const std::string>;

constexpr size_t kMostAlternatives = 10000;

bool HasWildcard(std::string_view part) {
  return part.find_first_of("*?[\\") != std::string_view::npos;
}

bool IsHidden(std::string_view name) { return name.starts_with('.'); }

// A name such as "sales [2025].csv" matches itself, whatever it would mean as a pattern.
bool NameMatches(const std::string& part, const std::string& name) {
  return part == name || fnmatch(part.c_str(), name.c_str(), FNM_PERIOD) == 0;
}

// The positions of the first "{…,…}": its opening brace, its commas and its closing brace.
std::vector<size_t> FindAlternatives(const std::string& pattern) {
  for (size_t open = pattern.find('{'); open != std::string::npos;
       open = pattern.find('{', open + 1)) {
    std::vector<size_t> marks = {open};
    int depth = 1;
    for (size_t i = open + 1; i < pattern.size() && depth > 0; ++i) {
      if (pattern[i] == '{') ++depth;
      if (pattern[i] == '}') --depth;
      if (depth == 0 || (depth == 1 && pattern[i] == ',')) marks.push_back(i);
    }
    if (depth == 0 && marks.size() > 2) return marks;
  }
  return {};
}

void ExpandBraces(const std::string& pattern, std::vector<std::string>& expanded) {
  const std::vector<size_t> marks = FindAlternatives(pattern);
  if (marks.empty()) expanded.push_back(pattern);
  if (expanded.size() > kMostAlternatives) {
    throw Error(ErrorKind::kUsage, "a file pattern has too many {…} alternatives", "use * instead");
  }
  for (size_t i = 0; i + 1 < marks.size(); ++i) {
    ExpandBraces(pattern.substr(0, marks.front()) +
                     pattern.substr(marks[i] + 1, marks[i + 1] - marks[i] - 1) +
                     pattern.substr(marks.back() + 1),
                 expanded);
  }
}

// Whether a pattern names the path, or one of the folders above it.
bool PathMatches(Parts pattern, Parts path) {
  if (pattern.empty()) return std::ranges::none_of(path, IsHidden);
  if (path.empty()) return false;
  if (pattern.front() == "**") {
    return PathMatches(pattern.subspan(1), path) ||
           (!IsHidden(path.front()) && PathMatches(pattern, path.subspan(1)));
  }
  return NameMatches(pattern.front(), path.front()) &&
         PathMatches(pattern.subspan(1), path.subspan(1));
}

// An object store has no folders to walk: one listing of the fixed prefix is cheapest.
void MatchObjects(Storage& storage, const std::string& folder, Parts pattern,
                  std::vector<FileInfo>& found) {
  for (FileInfo& file : storage.List(folder, /*recursive=*/true)) {
    auto path = Split(std::string_view(file.location).substr(folder.size() + 1), '/');
    std::erase(path, "");  // The key a//b is matched as a/b.
    if (PathMatches(pattern, path)) found.push_back(std::move(file));
  }
}

// Enters only the folders that can match. Unlike a recursive listing, it follows links.
class FolderWalk {
 public:
  FolderWalk(Storage& storage, std::vector<FileInfo>& found) : storage_(storage), found_(found) {}

  void Match(const std::string& folder, Parts pattern) {
    std::error_code error;
    const std::string real = std::filesystem::canonical(folder, error).string();
    if (error || !visited_.emplace(real, pattern.size()).second) return;
    const bool any_depth = pattern.empty() || pattern.front() == "**";
    if (any_depth && !pattern.empty()) Match(folder, pattern.subspan(1));
    if (pattern.empty() || (pattern.size() == 1 && !any_depth)) {
      for (FileInfo& file : storage_.List(folder, /*recursive=*/false)) {
        if (NameMatches(pattern.empty() ? "*" : pattern.front(), NameOf(file.location))) {
          found_.push_back(std::move(file));
        }
      }
    }
    for (const std::string& name : Subfolders(folder)) {
      if (!NameMatches(any_depth ? "*" : pattern.front(), name)) continue;
      Match(JoinLocation(folder, name), any_depth ? pattern : pattern.subspan(1));
    }
  }

 private:
  static std::set<std::string> Subfolders(const std::string& folder) {
    std::set<std::string> names;
    std::error_code error;
    const std::filesystem::directory_iterator entries(folder, error);
    if (error == std::errc::permission_denied) {
      throw Error(ErrorKind::kIo, "cannot list " + folder + ": " + error.message());
    }
    for (const auto& entry : entries) {
      if (entry.is_directory(error)) names.insert(entry.path().filename().string());
    }
    return names;
  }

  Storage& storage_;
  std::vector<FileInfo>& found_;
  std::set<std::pair<std::string, size_t>> visited_;  // Ends a cycle of links.
};

void MatchOne(Storage& storage, std::string_view base, const std::string& text,
              std::vector<FileInfo>& found) {
  const std::string whole = ResolveLocation(base, text);
  const std::string normal_base = NormalLocation(base);
  // Keys are listed by their exact start, which ends where the normal spelling departs from it.
  const size_t exact = NormalLocation(text.substr(0, DoubledSlash(text))).size();
  const auto is_literal = [&](const std::string& folder) {
    if (IsS3(text) && folder.size() > exact) return false;
    return !HasWildcard(folder) || folder == normal_base || IsInside(folder, normal_base) ||
           folder == ParentOf(folder);
  };
  std::string folder = whole;
  std::vector<std::string> pattern;
  for (; !is_literal(folder); folder = ParentOf(folder)) {
    pattern.insert(pattern.begin(), NameOf(folder));
  }
  if (pattern.empty() && whole != ParentOf(whole)) {
    if (std::optional<FileInfo> file = storage.Stat(whole)) {
      found.push_back(std::move(*file));
      return;
    }
  }
  if (IsLocal(folder)) {
    FolderWalk(storage, found).Match(folder, pattern);
  } else {
    MatchObjects(storage, folder, pattern, found);
  }
}

}  // namespace

std::vector<FileInfo> Glob(Storage& storage, std::string_view base, std::string_view pattern) {
  std::vector<FileInfo> found;
  if (IsHttp(pattern)) {
    if (std::optional<FileInfo> file = storage.Stat(std::string(pattern))) found.push_back(*file);
    return found;
  }
  std::vector<std::string> alternatives;
  ExpandBraces(std::string(pattern), alternatives);
  if (alternatives.size() > 1) alternatives.emplace_back(pattern);  // The braces may be in a name.
  for (const std::string& alternative : alternatives) MatchOne(storage, base, alternative, found);
  std::ranges::sort(found, {}, &FileInfo::location);
  const auto repeats = std::ranges::unique(found, {}, &FileInfo::location);
  found.erase(repeats.begin(), repeats.end());
  return found;
}

}  // namespace cupel
