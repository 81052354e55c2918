#include "cli/init/survey.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <set>

#include "base/encoding.h"
#include "base/text.h"
#include "cli/init/names.h"
#include "formats/column_names.h"
#include "ingest/file_search.h"
#include "ingest/originals.h"
#include "storage/location.h"

namespace cupel::cli {
namespace {

struct Member {
  std::string source;
  bronze::FileProfile profile;
};

struct Group {
  std::set<std::string> columns;
  std::vector<Member> members;

  // They share more than half of the columns of the narrower, and a third of the wider's.
  bool Fits(const std::set<std::string>& others) const {
    const auto shared = static_cast<size_t>(
        std::ranges::count_if(others, [&](const auto& name) { return columns.contains(name); }));
    const auto [fewer, more] = std::minmax({columns.size(), others.size()});
    return fewer == 0 || (shared * 2 > fewer && shared * 3 >= more);
  }
};

bool HasJson(const Member& member) {
  return std::ranges::any_of(member.profile.columns, [](const auto& c) { return c.shape.json; });
}

// What the sources all start with.
std::string CommonStart(const Group& group) {
  std::string start = group.members.front().source;
  for (const Member& member : group.members) {
    start.erase(std::ranges::mismatch(start, member.source).in1, start.end());
  }
  while (!IsUtf8(start)) start.pop_back();
  return start;
}

// Up to the first digit of the file's name, which is where a date or a counter begins.
std::string Stem(const std::string& path) {
  const size_t equals = path.find('=');
  if (equals != std::string::npos) return path.substr(0, path.rfind('/', equals) + 1);
  return path.substr(0, path.find_first_of("0123456789", path.rfind('/') + 1));
}

std::string TableNameOf(const Group& group) {
  std::vector<std::string> parts = Split(Stem(CommonStart(group)), '/');
  parts.back().erase(std::min(parts.back().find_first_of(".?"), parts.back().size()));
  for (const std::string& part : std::views::reverse(parts)) {
    std::string name = TableNameFrom(part);
    if (name.size() > 2) return name;
  }
  return "data";
}

class Survey {
 public:
  explicit Survey(Lakehouse& scratch)
      : scratch_(scratch),
        originals_({"bronze", "survey"}, scratch),
        context_(bronze::ReadContextOf(
            table_, [&]() -> auto& { return scratch.duckdb(); }, scratch.storage(),
            scratch.context())) {}

  std::vector<FileGroup> Run(const std::vector<std::string>& patterns) {
    for (const std::string& pattern : patterns) {
      const std::vector<bronze::Found> files = Find(pattern);
      if (files.empty()) {
        throw Error(ErrorKind::kUsage, "no file matches " + WithoutSecrets(pattern),
                    "give a file, a folder or a pattern, as in --from 'exports/*.csv'");
      }
      for (const bronze::Found& found : files) Look(found);
    }
    if (groups_.empty()) throw Error(ErrorKind::kData, "none of the files can be read");
    const bool as_given = groups_.size() == 1 && !left_out_ &&
                          (patterns.size() == 1 || !std::ranges::all_of(patterns, IsLocal));
    std::vector<FileGroup> result;
    std::vector<std::string> names;
    for (const Group& group : groups_) {
      names.push_back(Unused(TableNameOf(group), names));
      result.push_back({names.back(), as_given ? patterns : PatternsOf(group), DoubtsOf(group),
                        std::ranges::any_of(group.members, HasJson)});
    }
    return result;
  }

 private:
  std::vector<bronze::Found> Find(const std::string& pattern) {
    return bronze::FindFiles(scratch_.storage(), scratch_.project().root, pattern,
                             scratch_.project().warehouse);
  }

  void Look(const bronze::Found& found) {
    if (!seen_.insert(found.source).second) return;
    try {
      Add({found.source, Profile(found)});
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kData) throw;
      left_out_ = true;
      scratch_.context().log.Warn(fmt::format("{} was left out: {}", found.source, error.what()),
                                  error.hint());
    }
  }

  bronze::FileProfile Profile(const bronze::Found& found) {
    const std::string name = bronze::FileNameOf(found.source);
    const std::string& location = found.info.location;
    const auto file =
        bronze::OpenSourceFile(IsLocal(location) ? location : originals_.Land(location, name).path,
                               name, bronze::FolderColumns(found.source, table_.read), context_);
    file->Examine();
    return file->profile();
  }

  void Add(Member member) {
    std::set<std::string> columns;
    for (const bronze::FileColumn& column : member.profile.columns) {
      columns.insert(bronze::Folded(column.name));
    }
    if (columns.empty()) return;
    auto group = std::ranges::find_if(groups_, [&](const Group& g) { return g.Fits(columns); });
    if (group == groups_.end()) group = groups_.emplace(group);
    group->columns.merge(columns);
    group->members.push_back(std::move(member));
  }

  // One that will match next month's file too, if there is one that matches no stranger today.
  std::vector<std::string> PatternsOf(const Group& group) {
    std::set<std::string> sources;
    for (const Member& member : group.members) sources.insert(member.source);
    const std::string name = bronze::FileNameOf(*sources.begin());
    const std::string ending = name.substr(std::min(name.rfind('.'), name.size()));
    const std::string stem = Stem(CommonStart(group));
    if (!IsHttp(stem) && !stem.empty() && !sources.contains(stem)) {
      for (const std::string& rest : {"*" + EscapeGlob(ending), std::string("*")}) {
        std::set<std::string> matched;
        for (const bronze::Found& found : Find(EscapeGlob(stem) + rest)) {
          matched.insert(found.source);
        }
        if (matched == sources) return {EscapeGlob(stem) + rest};
      }
    }
    std::vector<std::string> patterns;
    for (const std::string& source : sources) {
      patterns.push_back(IsHttp(source) ? source : EscapeGlob(source));
    }
    return patterns;
  }

  static std::vector<bronze::Doubt> DoubtsOf(const Group& group) {
    bronze::Layout layout;
    for (const Member& member : group.members) layout.Learn(member.profile);
    std::vector<bronze::Doubt> doubts;
    std::set<std::string> columns;
    for (const Member& member : group.members) {
      for (bronze::Doubt& doubt : layout.Doubts(member.profile)) {
        if (columns.insert(bronze::Folded(doubt.column)).second) doubts.push_back(std::move(doubt));
      }
    }
    return doubts;
  }

  Lakehouse& scratch_;
  BronzeTable table_;
  bronze::Originals originals_;
  bronze::ReadContext context_;
  std::set<std::string> seen_;
  std::vector<Group> groups_;
  bool left_out_ = false;
};

}  // namespace

std::vector<FileGroup> SurveyFiles(const std::vector<std::string>& patterns, Lakehouse& scratch) {
  return Survey(scratch).Run(patterns);
}

std::string EscapeGlob(const std::string& path) {
  std::string pattern;
  for (const char c : path) {
    if (c == '*' || c == '?' || c == '[' || c == '\\') pattern += '\\';
    pattern += c;
  }
  return pattern;
}

}  // namespace cupel::cli
