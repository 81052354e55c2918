// Which of a table's files are new. A file is known first by its name and version, which costs no
// read, and then by its content.
#include <fmt/format.h>

#include <future>
#include <list>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include "base/hash.h"
#include "base/json.h"
#include "base/lists.h"
#include "base/parallel.h"
#include "base/text.h"
#include "catalog/cut_loads.h"
#include "catalog/load_search.h"
#include "catalog/superseded.h"
#include "ingest/arrival_order.h"
#include "ingest/file_search.h"
#include "ingest/foreign_table.h"
#include "ingest/growth.h"
#include "ingest/loader.h"
#include "ingest/notices.h"
#include "ingest/postgres/snapshot.h"
#include "ingest/read_fingerprint.h"
#include "ingest/source.h"
#include "ingest/versions.h"
#include "storage/location.h"

namespace cupel::bronze {
namespace {

constexpr int64_t kLargeFile = int64_t{1} << 20;

// Separates a remembered error's message from its hint.
constexpr std::string_view kHintMark = "\nhint: ";

// What follows the version of a file that was set aside, to say whether other files can help it.
// A record of release 0.1.0 has neither, and is taken as ambiguous until the file is tried again.
constexpr const char* kAmbiguousMark = " ambiguous";
constexpr const char* kUnreadableMark = " unreadable";

struct Candidate {
  Found found;
  std::optional<Original> original;
  std::optional<Error> error;
};

class Ingestion {
 public:
  Ingestion(const BronzeTable& table, const IngestRequest& request, Lakehouse& lakehouse,
            Draft& draft)
      : table_(table),
        request_(request),
        lakehouse_(lakehouse),
        draft_(draft),
        originals_(table.name, lakehouse, request.spool),
        settings_(Fingerprint(table.read)),
        job_{.table = table,
             .layout = {},
             .arrivals = {},
             .first_load = request.first_load,
             .decode = request.decode} {
    result_.state = request.state;
    for (SeenSource& seen : lakehouse.catalog().SeenSources(table.name)) {
      std::string source = seen.source;
      seen_.emplace(std::move(source), std::move(seen));
    }
    if (request.starts_anew && !Loads().empty()) first_load_ = request.first_load;
    if (request.state.empty()) return;
    removed_ = RemovedLoads(request.state);
    unloaded_ = UnloadedLoads(request.state);
    for (const Load& load : FindLoads(lakehouse.catalog(), unloaded_))
      barred_[load.sha256] = load.id;
    const Json state = ParseJson(request.state, "a bronze table's state");
    if (!state.contains("layout")) return;
    first_load_ = state.value("first_load", LoadId{0});
    job_.last_earlier = state.at("last_load");
    waiting_ = state.value("waiting", std::set<LoadId>());
    job_.read_again = state.at("read") != settings_;
    if (!job_.read_again) job_.layout = Layout::FromJson(state.at("layout"));
  }

  IngestResult Run() {
    FindCandidates();
    for (const SourceSpec& source : table_.from) {
      if (const auto* foreign = std::get_if<TableSource>(&source)) FindVersion(*foreign);
    }
    if (table_.From<PostgresSource>() != nullptr) FindSnapshot();
    NoteRemoved();
    TakeUpUndone();
    LandCandidates();
    Append(result_.notices, notices_.All());
    if (!job_.arrivals.empty() || job_.read_again) LoadAll();
    NoteInState();
    return std::move(result_);
  }

 private:
  // Those above `after`, less the loads of a table of this name that was dropped.
  std::vector<Load> Loads(LoadId after = 0) const {
    return lakehouse_.catalog().Loads(table_.name, std::max(after, first_load_ - 1));
  }

  // A file that was set aside is tried again when it changes, or when what it is read with does.
  std::string RefusedVersion(const std::string& version, const Layout& layout) const {
    const std::string limit = std::to_string(table_.read.max_bytes.value_or(0));
    return version + " " + Sha256::Of(settings_ + limit + layout.Decisions()).substr(0, 16);
  }

  void FindCandidates() {
    std::unordered_set<std::string> matched;
    std::vector<std::pair<Found, const SeenSource*>> refused;
    for (const SourceSpec& source : table_.from) {
      const auto* files = std::get_if<FileSource>(&source);
      if (files == nullptr) continue;
      std::vector<Found> listed = Match(files->pattern);
      listing_is_whole_ = listing_is_whole_ && !listed.empty();
      for (Found& found : listed) {
        if (table_.follows_removals) present_.insert(found.source);
        if (table_.from.size() > 1 && !matched.insert(found.source).second) continue;
        if (request_.settle > 0 && found.info.modified > request_.now - request_.settle) {
          listing_is_whole_ = false;
          continue;
        }
        const std::string& version = found.info.version;
        const auto seen = version.empty() ? seen_.end() : seen_.find(found.source);
        if (seen != seen_.end() && seen->second.version == version && !request_.starts_anew) {
          unchanged_.push_back(std::move(found));
        } else if (seen != seen_.end() &&
                   seen->second.version.starts_with(RefusedVersion(version, job_.layout))) {
          refused.emplace_back(std::move(found), &seen->second);
        } else {
          candidates_.push_back({std::move(found), {}, {}});
        }
      }
    }
    // A new file may settle what was unclear in one that was set aside.
    const bool news = !candidates_.empty();
    for (auto& [found, seen] : refused) {
      const size_t mark = seen->error.find(kHintMark);
      if (news && !seen->version.ends_with(kUnreadableMark)) {
        candidates_.push_back({std::move(found), {}, {}});
      } else {
        SetAside(
            found.source,
            Error(ErrorKind::kData, seen->error.substr(0, mark),
                  mark == std::string::npos ? "" : seen->error.substr(mark + kHintMark.size())));
      }
    }
    if (!table_.by_modified) return;
    std::ranges::stable_sort(candidates_, {}, [](const auto& c) { return c.found.info.modified; });
  }

  std::vector<Found> Match(const std::string& pattern) {
    try {
      std::vector<Found> found =
          FindFiles(lakehouse_.storage(), lakehouse_.project().root, pattern,
                    NormalLocation(lakehouse_.warehouse().options().location));
      if (found.empty() && IsHttp(pattern)) {
        throw Error(ErrorKind::kNotFound, "the server has no such file",
                    "check the URL in `from:`");
      }
      if (found.empty()) {
        result_.notices.push_back(
            fmt::format("{}: no file matches {}", table_.name.ToString(), WithoutSecrets(pattern)));
      }
      return found;
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::kInterrupted) throw;
      SetAside(WithoutSecrets(pattern), error);
      return {};
    }
  }

  void FindVersion(const TableSource& source) {
    const std::string name = WithoutSecrets(source.location);
    const auto seen = seen_.find(name);
    const bool known = seen != seen_.end() && !request_.starts_anew;
    const std::string last = known ? seen->second.version : "";
    try {
      const ForeignTable table(source, lakehouse_);
      if (table.version() == last) return;
      std::vector<Load> loads = Loads();
      std::erase_if(loads, [&](const Load& load) { return load.source != name; });
      const std::string folder = exports_.emplace_back().path();
      const std::optional<std::string> file =
          table_.supersede || loads.empty()
              ? table.ExportAll(folder)
              : table.ExportNew(folder, last, [&] { return OriginalsOf(loads); });
      if (file) {
        candidates_.push_back({{name, {.location = *file, .version = table.version()}, true}});
      } else {
        result_.seen.push_back({table_.name, name, table.version(), loads.back().sha256, ""});
      }
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::kInterrupted) throw;
      SetAside(name, error);
    }
  }

  void FindSnapshot() {
    if (request_.polling && !request_.starts_anew && !postgres::IsExportDue(table_, lakehouse_))
      return;
    try {
      const postgres::SnapshotFile file = AboutSource(table_, [&] {
        return postgres::ExportTable(table_, exports_.emplace_back().path(), lakehouse_);
      });
      const auto seen = seen_.find(file.source);
      if (seen != seen_.end() && seen->second.version == file.version && !request_.starts_anew)
        return;
      candidates_.push_back(
          {{file.source, {.location = file.path, .version = file.version}, true}});
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kIo) throw;
      result_.set_aside.push_back(error);
    }
  }

  std::vector<DataFile> OriginalsOf(const std::vector<Load>& loads) const {
    std::vector<DataFile> files;
    for (const Load& load : loads) {
      if (load.original.empty()) continue;
      files.push_back({.location = originals_.LocationOf(load),
                       .rows = load.rows,
                       .bytes = AsKept(load).bytes});
    }
    return files;
  }

  // A listing that failed, is empty, or has a file still being written shows no file to have left.
  void NoteRemoved() {
    if (!table_.follows_removals || !listing_is_whole_) return;
    std::set<std::string> sources;
    for (const Load& load : Loads()) {
      if (!present_.contains(load.source) && removed_.insert(load.id).second)
        sources.insert(load.source);
    }
    result_.removed = std::ssize(sources);
  }

  // The loads whose files a new one may repeat.
  std::vector<Load> PresentLoads() const {
    std::vector<Load> loads = Loads();
    std::erase_if(loads, [&](const Load& load) {
      return removed_.contains(load.id) || unloaded_.contains(load.id);
    });
    return loads;
  }

  void NoteInState() {
    if (result_.state.empty()) return;
    const Json before = ParseJson(result_.state, "a bronze table's state");
    Json state = before;
    if (!removed_.empty()) state[kRemovedKey] = removed_;
    if (!unloaded_.empty()) state[kUnloadedKey] = unloaded_;
    state.erase(kSetAsideKey);
    if (table_.as_of && !set_aside_.empty()) state[kSetAsideKey] = set_aside_;
    if (state != before) result_.state = DumpJson(state);
  }

  bool MustWait(const Load& undone) const {
    return request_.hold_undone && !job_.read_again &&
           std::ranges::none_of(candidates_, [&](const Candidate& candidate) {
             return candidate.found.source == undone.source &&
                    !candidate.found.info.version.empty();
           });
  }

  void TakeUpUndone() {
    const std::set<LoadId> overtaken = std::exchange(waiting_, {});
    const LoadId after = overtaken.empty() ? job_.last_earlier : *overtaken.begin() - 1;
    for (Load& load : Loads(after)) {
      if (load.id <= job_.last_earlier && !overtaken.contains(load.id)) continue;
      if (MustWait(load)) {
        waiting_.insert(load.id);
        continue;
      }
      result_.out_of_order = result_.out_of_order || load.id <= job_.last_earlier;
      std::optional<Original> original = originals_.Reopen(load);
      if (!original) original = LandAgain(load);
      if (!original) {
        SetAside(load.source, Error(ErrorKind::kNotFound,
                                    fmt::format("load {} was undone, and neither its source nor "
                                                "its original {} is there to take it up from",
                                                load.id, load.original),
                                    "put the file back where it was"));
        continue;
      }
      load.undone = false;
      load.run = request_.run;
      job_.arrivals.push_back({std::move(load), std::move(*original)});
    }
  }

  std::optional<Original> LandAgain(Load& load) {
    const std::string location = ResolveLocation(lakehouse_.project().root, load.source);
    if (!lakehouse_.storage().Stat(location)) return std::nullopt;
    Original original = originals_.Land(location, FileNameOf(load.source));
    if (original.sha256 != load.sha256) return std::nullopt;
    SetCut(std::nullopt, load);
    return original;
  }

  // A local file can be written to while it is copied, and the copy is then no version of it.
  Original LandUnchanged(Found& found) {
    constexpr int kAttempts = 3;
    for (int attempt = 0; attempt < kAttempts; ++attempt) {
      Original original = originals_.Land(found.info.location, FileNameOf(found.source));
      if (found.table || !IsLocal(found.info.location)) return original;
      const std::optional<FileInfo> after = lakehouse_.storage().Stat(found.info.location);
      if (!after || after->version == found.info.version) return original;
      found.info = *after;
    }
    throw Error(ErrorKind::kData, "it changed while it was being read",
                "the next run takes it, once its writer has finished");
  }

  void Land(std::vector<Candidate>& candidates) {
    ParallelFor(candidates.size(), lakehouse_.context().threads, [&](size_t i) {
      Candidate& candidate = candidates[i];
      try {
        candidate.original = LandUnchanged(candidate.found);
      } catch (const Error& error) {
        if (error.kind() != ErrorKind::kData) throw;
        candidate.error = error;
      }
    });
  }

  // The files that were skipped in an earlier run, and whose rows the table would now lack.
  std::vector<Candidate> FormerCopies(const Versions& versions) {
    std::vector<Candidate> former;
    for (Found& found : unchanged_) {
      if (barred_.contains(seen_.at(found.source).sha256)) continue;
      const Versions::Kind kind = versions.Judge(found.source, seen_.at(found.source).sha256).kind;
      if (kind == Versions::Kind::kNewName || kind == Versions::Kind::kNewVersion) {
        former.push_back({std::move(found), {}, {}});
      }
    }
    return former;
  }

  void LandCandidates() {
    const bool copies_may_count = table_.supersede || table_.load_copies || first_load_ > 0;
    if (candidates_.empty() && !copies_may_count) return;
    // DuckDB takes as long to start as a few megabytes take to copy. A failure recurs on first use.
    const auto large = [](const Candidate& each) { return each.found.info.size >= kLargeFile; };
    std::future<void> starting;
    if (std::ranges::any_of(candidates_, large)) {
      starting = std::async(std::launch::async, [this] { lakehouse_.duckdb().functions(); });
    }
    Land(candidates_);
    std::map<std::string, std::string> landed;
    for (const Candidate& candidate : candidates_) {
      if (candidate.original) landed[candidate.found.source] = candidate.original->sha256;
    }
    Versions versions(table_, PresentLoads(), landed);
    std::vector<Candidate> former;
    if (copies_may_count) former = FormerCopies(versions);
    Land(former);
    for (std::vector<Candidate>* candidates : {&former, &candidates_}) {
      for (Candidate& candidate : *candidates) {
        // The next run tries again: the fault is not in the file's bytes.
        if (candidate.error) SetAside(candidate.found.source, *candidate.error);
        if (candidate.original) Admit(candidate.found, std::move(*candidate.original), versions);
      }
    }
  }

  void Admit(const Found& found, Original original, Versions& versions) {
    const std::string& source = found.source;
    const auto seen = seen_.find(source);
    const bool as_seen = seen != seen_.end() && seen->second.sha256 == original.sha256;
    if (!found.info.version.empty() || !as_seen) {
      seen_at_[source] = result_.seen.size();
      result_.seen.push_back({table_.name, source, found.info.version, original.sha256, ""});
    }
    if (const auto barred = barred_.find(original.sha256); barred != barred_.end()) {
      return notices_.Add("unloaded", source,
                          fmt::format(" was skipped: it has the bytes of load {}, which was "
                                      "unloaded; `cupel unload --undo` puts that back",
                                      barred->second));
    }
    Versions::Verdict verdict = versions.Judge(source, original.sha256);
    if (found.table && !table_.supersede) verdict = {};  // An export of only the new rows.
    if (verdict.kind == Versions::Kind::kUnchanged || verdict.kind == Versions::Kind::kCopy) {
      Skip(source, verdict.twin);
      return;
    }
    Load load{.table = table_.name,
              .run = request_.run,
              .source = source,
              .sha256 = original.sha256,
              .bytes = original.bytes,
              .ingested_at = request_.now};
    if (verdict.kind == Versions::Kind::kNewVersion && !table_.supersede && !table_.as_of) {
      AppendVersion(*versions.LatestOf(source), original, load);
    }
    versions.Add(load);
    if (!found.table) modified_[source] = found.info.modified;
    job_.arrivals.push_back({std::move(load), std::move(original), verdict.twin});
  }

  void Skip(const std::string& source, const std::string& twin) {
    if (!twin.empty()) copies_.emplace_back(source, twin);
    if (!seen_at_.contains(source)) return;
    if (twin.empty()) {
      notices_.Add("same", source, " was skipped: the same bytes are loaded already");
    } else {
      notices_.Add("copy " + source, source,
                   fmt::format(" was skipped: it has the same bytes as {}; `on_copy: load` in {} "
                               "loads copies too",
                               twin, table_.origin.file));
    }
  }

  void AppendVersion(const Load& before, const Original& original, Load& load) {
    if (OnlyGrew(before, original, lakehouse_)) {
      load.detail = DumpJson({{kKnownBytesKey, before.bytes}});
    } else if (!table_.says_on_republish) {
      republished_.insert(load.source);
    }
  }

  void NoteArrivals(const std::vector<Load>& loads) {
    FileNotices notices;
    std::vector<Micros> times;
    std::map<LoadId, Micros> modified;
    for (const Load& load : loads) {
      if (load.id < request_.first_load || !modified_.contains(load.source)) continue;
      times.push_back(modified[load.id] = modified_.at(load.source));
      if (!republished_.contains(load.source)) continue;
      notices.Add("", load.source,
                  fmt::format(" has new content, and its old rows still count too; say which is "
                              "meant in {}: `on_republish: supersede` replaces them, and "
                              "`on_republish: append` keeps them",
                              table_.origin.file));
    }
    Append(result_.notices, notices.All());
    if (!table_.says_arrival && AnyOutOfOrder(times)) result_.modified = std::move(modified);
  }

  void LoadAll() {
    const Layout before = job_.layout;
    LoadId last_load = job_.last_earlier;
    LoadOutcome outcome = LoadArrivals(std::move(job_), originals_, lakehouse_, draft_);
    for (const Refusal& refusal : outcome.refused) {
      const Layout& layout = outcome.loads.empty() ? before : outcome.layout;
      Refuse(refusal.load.source, refusal, layout);
      for (const auto& [copy, of] : copies_) {
        if (of == refusal.load.source) Refuse(copy, refusal, layout);
      }
    }
    if (outcome.loads.empty()) return;
    for (const Load& load : outcome.loads) last_load = std::max(last_load, load.id);
    NoteArrivals(outcome.loads);
    result_.loads = std::move(outcome.loads);
    result_.rewritten = outcome.rewritten;
    result_.undecoded = outcome.undecoded;
    Append(result_.notices, outcome.notices);
    Json state = {{"read", settings_},
                  {"first_load", first_load_},
                  {"last_load", last_load},
                  {"layout", outcome.layout.ToJson()}};
    waiting_.erase(waiting_.upper_bound(last_load), waiting_.end());
    if (!waiting_.empty()) state["waiting"] = waiting_;
    result_.state = DumpJson(state);
  }

  void Refuse(const std::string& source, const Refusal& refusal, const Layout& layout) {
    const auto at = seen_at_.find(source);
    SeenSource* seen = at == seen_at_.end() ? nullptr : &result_.seen[at->second];
    if (source != refusal.load.source && (seen == nullptr || seen->sha256 != refusal.load.sha256)) {
      return;
    }
    SetAside(source, refusal.error);
    if (seen == nullptr) return;
    seen->version = RefusedVersion(seen->version, layout) +
                    (refusal.ambiguous ? kAmbiguousMark : kUnreadableMark);
    seen->error = refusal.error.what();
    if (!refusal.error.hint().empty()) seen->error += std::string(kHintMark) + refusal.error.hint();
  }

  void SetAside(const std::string& source, const Error& error) {
    const char* next = error.kind() == ErrorKind::kIo
                           ? "the next run tries again"
                           : "mend or remove it; it is tried again once it changes";
    set_aside_.insert(source);
    result_.set_aside.emplace_back(ErrorKind::kData,
                                   fmt::format("{} was set aside: {}", source, error.what()),
                                   error.hint().empty() ? next : error.hint());
  }

  const BronzeTable& table_;
  const IngestRequest& request_;
  Lakehouse& lakehouse_;
  Draft& draft_;
  Originals originals_;
  std::string settings_;
  LoadJob job_;
  IngestResult result_;
  std::unordered_map<std::string, SeenSource> seen_;
  std::list<ScratchFolder> exports_;
  std::vector<Candidate> candidates_;
  std::set<LoadId> waiting_;  // Undone loads that the table lacks, though it has later ones.
  std::unordered_map<std::string, size_t> seen_at_;  // A source's place in the result's `seen`.
  std::vector<Found> unchanged_;
  LoadId first_load_ = 0;                             // Loads before it are not this table's.
  std::unordered_map<std::string, Micros> modified_;  // Of the files that arrive, by source.
  std::unordered_set<std::string> republished_;       // Those to warn of.
  std::unordered_set<std::string> present_;  // At the source, if the table follows removals.
  bool listing_is_whole_ = true;
  std::set<LoadId> removed_;
  std::set<LoadId> unloaded_;
  std::map<std::string, LoadId> barred_;  // Those, by their hashes.
  std::set<std::string> set_aside_;
  FileNotices notices_;
  std::vector<std::pair<std::string, std::string>> copies_;  // A skipped source, and its like.
};

class FilesSource final : public Source {
 public:
  FilesSource(const BronzeTable& table, Lakehouse& lakehouse)
      : table_(table), lakehouse_(lakehouse) {}

  IngestResult Read(const IngestRequest& request, Draft& draft) override {
    return Ingestion(table_, request, lakehouse_, draft).Run();
  }

  // Landed files and other tools' tables are their owners' to remove.
  void Release() override {}

 private:
  const BronzeTable& table_;
  Lakehouse& lakehouse_;
};

}  // namespace

std::unique_ptr<Source> OpenFilesSource(const BronzeTable& table, Lakehouse& lakehouse) {
  return std::make_unique<FilesSource>(table, lakehouse);
}

}  // namespace cupel::bronze
