#include <fmt/format.h>

#include <filesystem>

#include "base/json.h"
#include "base/scratch_folder.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/init/database.h"
#include "cli/init/names.h"
#include "cli/init/project_text.h"
#include "cli/print.h"
#include "ingest/ingest.h"
#include "storage/location.h"

namespace cupel::cli {
namespace {

namespace fs = std::filesystem;

// Lands the files as a run would, in a draft that is then dropped.
Proposal Study(const FileGroup& group, Lakehouse& scratch) {
  BronzeTable table{.name = {"bronze", group.name}};
  for (const std::string& pattern : group.patterns) table.from.emplace_back(FileSource{pattern});
  table.read.typed = group.nested;
  std::vector<std::string> as_text;
  Log& log = scratch.context().log;
  for (const bronze::Doubt& doubt : group.doubts) {
    table.read.types[as_text.emplace_back(doubt.column)] = "TEXT";
    log.Warn(fmt::format("column \"{}\" stays text, since it can be read in two ways: {}",
                         doubt.column, doubt.example),
             fmt::format("set `{}` under `read:` in bronze/{}.yml",
                         doubt.setting.substr(0, doubt.setting.find(':')), group.name));
  }
  Draft draft = scratch.warehouse().Begin();
  const IngestResult result = Ingest(table, {.now = Now()}, scratch, draft);
  if (result.loads.empty()) throw Error(result.set_aside.at(0));
  for (const Error& error : result.set_aside) log.Warn(error.what(), error.hint());
  duck::Session session(scratch.duckdb());
  Proposal proposal = Propose(group.name, *draft.Find(table.name), as_text, session);
  if (proposal.key.conflicts > 0) {
    log.Warn(
        fmt::format("{}: the key {} comes again with other values in {}; the last is kept",
                    group.name, Join(proposal.key.columns, ", "),
                    Counted(proposal.key.conflicts, "row")),
        fmt::format("if they are no corrections, change `unique` in silver/{}.yml", group.name));
  }
  return proposal;
}

// A pattern that starts at `base`, as one that starts at the project.
std::string Rebased(const std::string& pattern, const fs::path& base, const fs::path& project) {
  if (!IsLocal(pattern) || pattern.starts_with('/') || pattern.starts_with("file:")) return pattern;
  const fs::path way = EscapeGlob(base.lexically_relative(project).string());
  const std::string joined = (way / pattern).lexically_normal().string();
  const std::string own = "../" + EscapeGlob(project.filename().string()) + "/";
  return way == ".." && joined.starts_with(own) ? joined.substr(own.size()) : joined;
}

ProjectFiles FilesFor(const std::vector<std::string>& patterns, const fs::path& base,
                      const fs::path& project, Context& context, Json& tables) {
  const ScratchFolder folder;
  Lakehouse scratch({.root = base.string(),
                     .name = "init",
                     .warehouse = folder.path(),
                     .catalog = JoinLocation(folder.path(), "catalog.db")},
                    context);
  context.log.Working("Reading the files");
  ProjectFiles files;
  std::vector<FileGroup> groups = SurveyFiles(patterns, scratch);
  std::vector<std::string> names;
  std::ranges::transform(groups, std::back_inserter(names), &FileGroup::name);
  for (FileGroup& group : groups) {
    Proposal proposal = Study(group, scratch);
    for (Proposal::Child& child : proposal.children) {
      child.name = names.emplace_back(Unused(child.name, names));
    }
    for (std::string& pattern : group.patterns) pattern = Rebased(pattern, base, project);
    files.merge(TableFiles(group, proposal));
    tables.push_back({{"name", group.name},
                      {"rows", proposal.rows},
                      {"columns", proposal.columns.size()},
                      {"key", proposal.key.columns}});
  }
  context.log.Working("");
  return files;
}

void PrintResult(const std::string& folder, const Json& written, const Json& tables) {
  for (const Json& table : tables) {
    const std::string key = Join(table["key"].get<std::vector<std::string>>(), ", ");
    PrintLine(fmt::format("{}: {}, {}, {}", table["name"].get<std::string>(),
                          Counted(table["rows"], "row"), Counted(table["columns"], "column"),
                          key.empty() ? "no key" : "key " + key));
  }
  for (const std::string path : written) {
    if (!path.starts_with('.')) {
      PrintLine("wrote " + (fs::path(folder) / path).lexically_normal().string());
    }
  }
  PrintLine(
      fmt::format("\nNext: cupel {}run", folder == "." ? "" : "-C " + ShellWord(folder) + " "));
}

// A shell turns an unquoted pattern into many words, of which --from takes just the first.
std::pair<std::string, std::vector<std::string>> FolderAndPatterns(const Invocation& invocation) {
  const fs::path base = invocation.folder();
  std::vector<std::string> patterns = invocation.Values("--from");
  std::optional<fs::path> folder;
  for (const std::string& word : invocation.Values("DIR")) {
    if (!patterns.empty() && fs::is_regular_file(base / word)) {
      patterns.push_back(word);
    } else if (std::exchange(folder, base / word)) {
      throw Error(ErrorKind::kUsage, fmt::format("\"{}\" is one folder too many", word),
                  "put --from before each folder or pattern of files");
    }
  }
  return {folder.value_or(base).lexically_normal().string(), patterns};
}

int Init(Invocation& invocation) {
  const auto [folder, patterns] = FolderAndPatterns(invocation);
  const fs::path base =
      NormalLocation(fs::weakly_canonical(fs::absolute(invocation.folder())).string());
  const fs::path project = NormalLocation(fs::weakly_canonical(fs::absolute(folder)).string());
  const bool exists = fs::exists(project / "cupel.yml");
  if (fs::exists(project) && !fs::is_directory(project)) {
    throw Error(ErrorKind::kUsage, folder + " is a file", "name a folder: cupel init DIR");
  }
  if (exists && patterns.empty()) {
    throw Error(ErrorKind::kUsage, "there is a project in " + folder + " already",
                "add tables to it with --from FILES, or name a new folder");
  }
  Json tables = Json::array();
  const bool of_database = std::ranges::any_of(patterns, IsPostgres);
  if (of_database && patterns.size() > 1) {
    throw Error(ErrorKind::kUsage, "a database is read by itself",
                "run init again to add other tables");
  }
  ProjectFiles files = patterns.empty() ? SampleFiles()
                       : of_database
                           ? DatabaseFiles(patterns[0], invocation.context(), tables)
                           : FilesFor(patterns, base, project, invocation.context(), tables);
  for (const auto& [path, text] : files) {
    if (!fs::exists(project / path)) continue;
    throw Error(ErrorKind::kUsage, (fs::path(folder) / path).string() + " exists already",
                "nothing was written; rename that file, or name a new folder");
  }
  const std::string name = TableNameFrom(project.filename().string());
  files.merge(FrameFiles(name.empty() ? "lakehouse" : name));

  const std::shared_ptr<Storage> storage = OpenStorage(invocation.context());
  Json written = Json::array();
  for (const auto& [path, text] : files) {
    if (storage->WriteNew((project / path).string(), text)) written.push_back(path);
  }
  if (invocation.json()) {
    PrintJson({{"folder", project.string()}, {"files", written}, {"tables", tables}});
  } else {
    PrintResult(folder, written, tables);
  }
  return 0;
}

}  // namespace

Command InitCommand() {
  using Kind = Option::Kind;
  return {
      .name = "init",
      .summary = "Writes a project, from a profile of your own files or as a small template",
      .examples = {"cupel init shop --from 'exports/*.csv'",
                   "cupel init shop --from postgresql://me@db/shop", "cupel init shop"},
      .options = {{"DIR", "The project's folder; this one by default", Kind::kValues},
                  {"--from",
                   "Files, folders, patterns, URLs or a database. Files with the same columns make "
                   "one table",
                   Kind::kValues, "FILES"}},
      .run = Init,
  };
}

}  // namespace cupel::cli
