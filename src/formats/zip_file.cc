#include "formats/zip_file.h"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>
#include <fstream>

#include "base/scratch_folder.h"
#include "base/text.h"
#include "formats/file_names.h"
#include "formats/joined_file.h"
#include "formats/zip_archive.h"
#include "storage/location.h"

namespace cupel::bronze {
namespace {

using Members = std::vector<ZipArchive::Member>;

constexpr unsigned kStepBytes = 256 << 10;

std::string BaseName(const std::string& name) { return name.substr(name.rfind('/') + 1); }

std::string Listed(const Members& members) {
  constexpr size_t kShown = 8;
  std::vector<std::string> names;
  for (size_t i = 0; i < std::min(kShown, members.size()); ++i) names.push_back(members[i].name);
  if (members.size() > kShown) names.push_back(FormatCount(std::ssize(members) - kShown) + " more");
  return cupel::Join(names, ", ");
}

bool Matches(const std::string& pattern, const std::string& name) {
  return std::ranges::any_of(std::vector{name, BaseName(name)}, [&](const std::string& text) {
    return SameName(pattern, text) || fnmatch(pattern.c_str(), text.c_str(), FNM_CASEFOLD) == 0;
  });
}

bool IsNamedAsData(const std::string& name) {
  return HasName({"csv", "tsv", "json", "jsonl", "ndjson", "xlsx", "xlsm", "parquet"},
                 ExtensionOf(name));
}

bool IsNamedAsNote(const std::string& name) {
  const std::string base = Lower(BaseName(name));
  return HasName({"readme", "read_me", "license", "licence", "notice"},
                 base.substr(0, base.find('.'))) ||
         HasName({"md", "pdf", "doc", "docx", "htm", "html", "png", "jpg"}, ExtensionOf(name));
}

// In natural order, 9 before 10.
Members Choose(Members all, const std::string& pattern, std::vector<std::string>& notices) {
  std::erase_if(all, [&](const auto& member) {
    return IsIncidental("/" + member.name) && member.name != pattern;
  });
  std::ranges::stable_sort(all, NaturallyBefore, &ZipArchive::Member::name);
  const bool named = std::ranges::any_of(all, IsNamedAsData, &ZipArchive::Member::name);
  Members chosen;
  Members left;
  for (const ZipArchive::Member& member : all) {
    const bool data = named ? IsNamedAsData(member.name) : !IsNamedAsNote(member.name);
    ((pattern.empty() ? data : Matches(pattern, member.name)) ? chosen : left).push_back(member);
  }
  if (all.empty()) throw Error(ErrorKind::kData, "it is a zip archive with no file in it");
  if (chosen.empty()) {
    throw Error(ErrorKind::kData,
                pattern.empty() ? "it is a zip archive with no data file in it"
                                : fmt::format("it has no member \"{}\"", pattern),
                "set `member` under `read:` to one of " + Listed(all));
  }
  if (pattern.empty() && !left.empty()) {
    notices.push_back(fmt::format(
        "not read, as not named like data: {}; `member` under `read:` picks what to read",
        Listed(left)));
  }
  return chosen;
}

// Returns whether the member is itself packed.
bool Unpack(ZipArchive& archive, const ZipArchive::Member& member, const std::string& path,
            UnpackBudget& budget, const ReadContext& context) {
  archive.Begin(member);
  std::ofstream output(path, std::ios::binary);
  std::string chunk(kStepBytes, '\0');
  std::optional<bool> zip;
  while (const size_t count = archive.Read(chunk.data(), kStepBytes)) {
    context.context.cancellation.Check();
    budget.Spend(count);
    if (!zip) zip = chunk.starts_with("PK\x03\x04");
    output.write(chunk.data(), static_cast<std::streamsize>(count));
  }
  if (!output.flush()) throw Error(ErrorKind::kIo, "cannot write " + path);
  return zip.value_or(false) || IsPacked(path);
}

// A member on disk, with the settings that it is read by.
struct Unpacked {
  Unpacked(std::shared_ptr<ScratchFolder> scratch, size_t number, const ReadContext& outer)
      : folder(std::move(scratch)),
        path(JoinLocation(folder->path(), std::to_string(number))),
        settings(outer.settings),
        context{settings, outer.declared, outer.duckdb, outer.storage, outer.context} {}

  std::shared_ptr<ScratchFolder> folder;
  std::string path;
  ReadSettings settings;
  ReadContext context;
};

}  // namespace

bool IsDocument(const std::string& path) {
  const ZipArchive archive(path);
  return archive.Find("_rels/.rels") != nullptr || archive.Find("[Content_Types].xml") != nullptr ||
         archive.Find("mimetype") != nullptr;
}

std::unique_ptr<SourceFile> OpenZipFile(const std::string& path, UnpackBudget budget,
                                        const std::vector<FolderColumn>& folder_columns,
                                        const ReadContext& context) {
  if (std::ranges::count(folder_columns, kMemberColumn, &FolderColumn::name) > 0) {
    throw Error(ErrorKind::kData, "it is an archive inside an archive", "unzip the outer one");
  }
  ZipArchive archive(path);
  FileParts file{.format = "zip", .setting = "member"};
  const auto folder = std::make_shared<ScratchFolder>();
  std::vector<std::pair<ReadSettings*, double>> packed;
  double packed_bytes = 0;
  for (const auto& member : Choose(archive.members(), context.settings.member, file.notices)) {
    const auto unpacked = std::make_shared<Unpacked>(folder, file.parts.size(), context);
    if (Unpack(archive, member, unpacked->path, budget, context)) {
      packed_bytes += packed.emplace_back(&unpacked->settings, member.bytes).second;
    }
    std::vector<FolderColumn> columns = folder_columns;
    if (context.settings.hive_partitioning.value_or(true)) AddFolderColumns(member.name, columns);
    columns.push_back({kMemberColumn, member.name});
    file.parts.push_back({member.name, [unpacked, columns, name = BaseName(member.name)] {
                            return OpenSourceFile(unpacked->path, name, columns, unpacked->context);
                          }});
  }
  for (const auto& [settings, bytes] : packed) {
    settings->max_bytes =
        static_cast<int64_t>(static_cast<double>(budget.left()) * (bytes / packed_bytes));
  }
  return OpenJoinedFile(std::move(file), context);
}

}  // namespace cupel::bronze
