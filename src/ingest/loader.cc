#include "ingest/loader.h"

#include <fmt/format.h>

#include <algorithm>
#include <list>
#include <ranges>
#include <set>
#include <tuple>

#include "base/ids.h"
#include "base/json.h"
#include "base/parallel.h"
#include "base/text.h"
#include "catalog/superseded.h"
#include "ingest/erase/cut_file.h"
#include "ingest/file_search.h"
#include "ingest/ingest.h"
#include "ingest/notices.h"
#include "storage/location.h"
#include "table/iceberg/name_mapping.h"

namespace cupel::bronze {
namespace {

// Files of this size get all the threads, one file after another.
constexpr int64_t kLargeFileBytes = int64_t{8} << 20;

struct Entry {
  Load load;
  Original original;
  std::string only_with;
  bool left_out = false;  // For want of that.
  bool earlier = false;   // The table has it already.
  std::unique_ptr<SourceFile> file;
  bool decode = false;  // Nobody else will, so it must be decoded here.
  std::optional<Error> error;
  bool ambiguous = false;  // That is the error.
  Target target;
  bool adopted = false;
  std::optional<Target> written_for;
  Written written;

  bool stale() const { return !written_for || written_for->columns != target.columns; }
  bool lacks_problem_columns() const {
    return written.problems > 0 && written_for->problem_fields.empty();
  }
};

Json DetailOf(const Load& load) {
  return load.detail.empty() ? Json::object() : ParseJson(load.detail, "a load's detail");
}

// A notice's topic: what is left of it without its counts and line numbers.
std::string WithoutDigits(std::string notice) {
  std::erase_if(notice, [](char c) { return c >= '0' && c <= '9'; });
  return notice;
}

bool Widened(const Field& before, const Field& now) {
  if (!before.type.nested()) return !SameType(before.type, now.type);
  return std::ranges::any_of(before.type.fields, [&](const Field& member) {
    const auto same = std::ranges::find(now.type.fields, member.id, &Field::id);
    return same != now.type.fields.end() && Widened(member, *same);
  });
}

class Loader {
 public:
  Loader(LoadJob job, Originals& originals, Lakehouse& lakehouse, Draft& draft)
      : job_(std::move(job)),
        originals_(originals),
        lakehouse_(lakehouse),
        draft_(draft),
        context_(ReadContextOf(
            job_.table, [&]() -> auto& { return lakehouse.duckdb(); }, lakehouse.storage(),
            lakehouse.context())),
        before_(draft.Find(job_.table.name)) {}

  LoadOutcome Run() {
    for (Arrival& arrival : job_.arrivals) {
      Entry& entry = entries_.emplace_back();
      entry.load = std::move(arrival.load);
      entry.original = std::move(arrival.original);
      entry.only_with = std::move(arrival.only_with);
    }
    ChooseWhatToDecode();
    if (job_.read_again) AddEarlierLoads([](const Load&) { return true; });
    do {
      ForEach([](const Entry& entry) { return !entry.file; }, &Loader::Open);
    } while (Round());
    return Commit();
  }

 private:
  // The caller's pass will not read an arrival that a later one supersedes.
  void ChooseWhatToDecode() {
    std::set<std::string_view> later;
    for (Entry& entry : std::views::reverse(entries_)) {
      const bool superseded = job_.table.supersede && !later.insert(entry.load.source).second;
      entry.decode = job_.decode || superseded;
    }
  }

  // Returns whether another round is needed.
  bool Round() {
    LeaveOutCopies();
    if (AgreeOnLayout()) return true;
    if (Live().empty() && !table_) return false;
    NumberLoads();
    Define();
    if (AddRetypedLoads()) return true;
    for (Entry* entry : Live()) Aim(*entry);
    if (ForEach(&Entry::stale, &Loader::Write)) return true;
    // Only now is a problem known not to come from a type that was too narrow.
    if (layout_.has_problem_columns()) {
      return ForEach(&Entry::lacks_problem_columns, &Loader::Write);
    }
    problems_ = std::ranges::any_of(Live(), &Entry::lacks_problem_columns);
    return problems_;
  }

  void LeaveOutCopies() {
    std::set<std::string_view> refused;
    for (const Entry& entry : entries_) {
      if (entry.error) refused.insert(entry.load.source);
    }
    for (Entry* entry : Live()) entry->left_out = refused.contains(entry->only_with);
  }

  std::vector<Entry*> Live() {
    std::vector<Entry*> live;
    for (Entry& entry : entries_) {
      if (!entry.error && !entry.left_out) live.push_back(&entry);
    }
    return live;
  }

  // Does `work` on the live entries that are `wanted`, and returns whether there were any.
  bool ForEach(const std::function<bool(const Entry&)>& wanted, void (Loader::*work)(Entry&)) {
    std::vector<Entry*> small;
    std::vector<Entry*> large;
    for (Entry* entry : Live()) {
      if (wanted(*entry)) (entry->load.bytes < kLargeFileBytes ? small : large).push_back(entry);
    }
    const auto attempt = [&](Entry& entry, int threads) {
      lakehouse_.context().cancellation.Check();
      entry.target.threads = threads;
      try {
        (this->*work)(entry);
      } catch (const Error& error) {
        Refuse(entry, error);
      }
    };
    const int threads = lakehouse_.context().threads;
    ParallelFor(small.size(), threads, [&](size_t i) { attempt(*small[i], 1); });
    for (Entry* entry : large) attempt(*entry, threads);
    return !small.empty() || !large.empty();
  }

  static void Refuse(Entry& entry, const Error& error) {
    if (error.kind() != ErrorKind::kData) throw error;
    if (entry.earlier) {
      throw Error(ErrorKind::kData,
                  fmt::format("{} must be read again for {}, but {}", entry.load.source,
                              entry.load.table.ToString(), error.what()),
                  error.hint());
    }
    entry.error = error;
  }

  void Open(Entry& entry) {
    entry.file = OpenOriginal(entry.load, entry.original.path, context_);
    // A damaged file must have no say in the table's types.
    if (entry.decode && entry.file->profile().format == "parquet") Examine(entry);
  }

  void Examine(Entry& entry) { entry.file->Examine(); }

  // Returns true when files were refused or examined, so that it must be done again.
  bool AgreeOnLayout() {
    layout_ = job_.layout;
    for (const Entry* entry : Live()) layout_.Learn(entry->file->profile());
    std::vector<std::tuple<Entry*, Error, bool>> unclear;
    for (Entry* entry : Live()) {
      const std::string mark = job_.read_again ? "" : DetailOf(entry->load).value("decimal", "");
      try {
        entry->target = layout_.Take(entry->file->profile(), context_, mark[0]);
      } catch (const AmbiguityError& error) {
        unclear.emplace_back(entry, error, true);
      } catch (const Error& error) {
        unclear.emplace_back(entry, error, false);
      }
    }
    if (problems_) layout_.AddProblemColumns();
    if (unclear.empty()) return false;
    // What settles it may lie deep in any of the files.
    const auto sampled = [](const Entry& entry) { return !entry.file->profile().complete; };
    if (ForEach(sampled, &Loader::Examine)) return true;
    for (const auto& [entry, error, ambiguous] : unclear) {
      Refuse(*entry, error);
      entry->ambiguous = ambiguous;
    }
    return true;
  }

  void NumberLoads() {
    Micros arrived = 0;
    for (Entry* entry : Live()) {
      if (entry->load.id != 0) continue;
      entry->load.id = job_.first_load++;
      // Each at a time of its own, so that a history tells them apart.
      entry->load.ingested_at += arrived++;
    }
  }

  void Define() {
    TableDefinition definition = layout_.Definition();
    if (!job_.table.description.empty()) definition.properties["comment"] = job_.table.description;
    table_ = draft_.Define(job_.table.name, definition);
    mapped_ = iceberg::MappedNames(table_->properties());
  }

  // A column that could not be promoted has a new field id, which its earlier files lack. One that
  // was promoted is narrower in them than Delta allows.
  bool AddRetypedLoads() {
    if (!before_) return false;
    std::vector<std::string> retyped;
    for (const Field& field : before_->schema().fields) {
      const Field* now = table_->schema().FindById(field.id);
      if (now == nullptr || Widened(field, *now)) retyped.push_back(field.name);
    }
    return !retyped.empty() && AddEarlierLoads([&](const Load& load) {
      const auto columns = DetailOf(load).value("columns", retyped);
      return std::ranges::any_of(retyped, [&](const auto& name) { return HasName(columns, name); });
    });
  }

  bool AddEarlierLoads(const std::function<bool(const Load&)>& wanted) {
    const size_t count = entries_.size();
    const auto first = entries_.begin();
    for (Load& load : lakehouse_.catalog().Loads(job_.table.name)) {
      if (load.id > job_.last_earlier || load.undone || earlier_.contains(load.id)) continue;
      if (load.original.empty() || !wanted(load)) continue;
      std::optional<Original> original = originals_.Reopen(load);
      if (!original) {
        throw Error(ErrorKind::kNotFound,
                    fmt::format("{} must be read again for {}, but its original {} is gone",
                                load.source, job_.table.name.ToString(), load.original),
                    "put the file back from a backup of the warehouse");
      }
      earlier_.insert(load.id);
      Entry& entry = *entries_.emplace(first);
      entry.load = std::move(load);
      entry.original = std::move(*original);
      entry.earlier = true;
    }
    return entries_.size() > count;
  }

  static std::vector<Value> PartitionOf(const Load& load) {
    return {load.id, load.source, load.ingested_at};
  }

  void Aim(Entry& entry) const {
    const Schema& schema = table_->schema();
    entry.target.folder = JoinLocation(
        table_->data_location(), PartitionPath(table_->spec(), schema, PartitionOf(entry.load)));
    for (Target::Column& column : entry.target.columns) {
      column.field = *schema.Find(column.field.name);
    }
    if (layout_.has_problem_columns()) {
      entry.target.problem_fields = {*schema.Find(kProblemColumn), *schema.Find(kRescuedColumn)};
    }
  }

  bool AreMapped(const std::vector<Field>& fields) const {
    return std::ranges::all_of(fields, [&](const Field& field) {
      return mapped_.contains(field.id) && AreMapped(field.type.fields);
    });
  }

  void Write(Entry& entry) {
    const Schema schema = entry.target.schema();
    entry.written = {};
    if (AreMapped(schema.fields)) entry.written.file = entry.file->AsDataFile(schema);
    entry.adopted = entry.written.file.has_value();
    if (!entry.adopted) {
      if (entry.file->profile().format == "parquet" && !entry.earlier) Examine(entry);
      entry.written = entry.file->Write(entry.target);
      if (entry.written.file) originals_.Track(entry.written.file->location);
    }
    entry.written_for = entry.target;
  }

  // Puts the entry's bytes where they stay, and completes its load.
  void Settle(Entry& entry) {
    if (entry.adopted) {
      entry.written.file->location = JoinLocation(entry.target.folder, NewUuid() + ".parquet");
      originals_.Place(entry.original, entry.written.file->location);
    } else {
      originals_.Keep(entry.original, FileNameOf(entry.load.source));
    }
    const FileProfile& profile = entry.file->profile();
    Json detail = {{"format", profile.format}, {"adopted", entry.adopted}};
    for (size_t i = 0; i < profile.columns.size(); ++i) {
      const Target::Column& column = entry.target.columns[i];
      detail["columns"].push_back(column.field.name);
      if (profile.columns[i].decimal == 0 && !profile.columns[i].unclear_number.empty()) {
        detail["decimal"] = std::string(1, column.decimal);
      }
    }
    if (const int64_t known = KnownBytes(entry.load); known > 0) detail[kKnownBytesKey] = known;
    if (entry.written.problems > 0) detail["problems"] = entry.written.problems;
    const std::optional<LoadCut> cut = CutOf(entry.load);
    entry.load.detail = DumpJson(detail);
    if (cut) SetCut(cut, entry.load);
    entry.load.original = originals_.Relative(entry.original.location);
    entry.load.rows = entry.written.file ? entry.written.file->rows : 0;
  }

  LoadOutcome Commit() {
    LoadOutcome outcome;
    ForEach([](const Entry&) { return true; }, &Loader::Settle);
    Change change;
    FileNotices notices;
    for (Entry& entry : entries_) {
      if (entry.left_out) continue;
      if (entry.error) {
        outcome.refused.push_back({entry.load, *entry.error, entry.ambiguous});
        continue;
      }
      originals_.HandOver(entry.original.location, draft_);
      if (std::optional<DataFile>& file = entry.written.file) {
        originals_.HandOver(file->location, draft_);
        file->spec_id = table_->spec().id;
        file->partition = PartitionOf(entry.load);
        change.added.push_back(*file);
      }
      if (!entry.earlier && !entry.file->profile().complete) outcome.undecoded = true;
      if (!entry.earlier) AddNotices(entry, notices);
      if (job_.read_again && CutOf(entry.load).value_or(LoadCut()).numbered) {
        notices.Add("cut", entry.load.source,
                    " keeps its rows as they were first read, as an erasure replaced its original");
      }
      outcome.loads.push_back(entry.load);
    }
    outcome.layout = layout_;
    outcome.notices = notices.All();
    if (outcome.loads.empty()) {
      if (table_ && !before_) draft_.Drop(job_.table.name);
      return outcome;
    }
    outcome.rewritten = !earlier_.empty();
    if (outcome.rewritten) {
      change.operation = Operation::kOverwrite;
      for (ScanTask& task : before_->PlanScan().tasks) {
        if (earlier_.contains(std::get<int64_t>(task.file.partition.front()))) {
          change.removed.push_back(std::move(task.file));
        }
      }
    }
    draft_.Apply(job_.table.name, change);
    AddDriftNotices(outcome.notices);
    return outcome;
  }

  static void AddNotices(const Entry& entry, FileNotices& notices) {
    const std::string& source = entry.load.source;
    const std::vector<FileColumn>& columns = entry.file->profile().columns;
    for (size_t i = 0; i < columns.size(); ++i) {
      const Field& field = entry.target.columns[i].field;
      const std::string& notice =
          field.type.id == TypeId::kString ? columns[i].text_notice : columns[i].notice;
      if (notice.empty()) continue;
      notices.Add("column " + field.name, source,
                  fmt::format(": column \"{}\" {}", columns[i].name, notice));
    }
    for (const std::string& notice : entry.file->profile().notices) {
      notices.Add(WithoutDigits(notice), source, ": " + notice);
    }
    if (entry.written.problems == 0) return;
    notices.Add(
        WithoutDigits(entry.written.first_problem), source,
        fmt::format(": {} kept with a {}; the first is {}", Counted(entry.written.problems, "row"),
                    kProblemColumn, entry.written.first_problem));
  }

  void AddDriftNotices(std::vector<std::string>& notices) const {
    if (!before_) return;
    const std::string table = job_.table.name.ToString();
    for (const Field& field : table_->schema().fields) {
      if (field.name == kProblemColumn || field.name == kRescuedColumn) continue;
      const Field* old = before_->schema().Find(field.name);
      if (old == nullptr) {
        notices.push_back(fmt::format("{} has a new column \"{}\" ({})", table, field.name,
                                      TypeName(field.type)));
      } else if (!SameType(old->type, field.type)) {
        notices.push_back(fmt::format("{}: column \"{}\" went from {} to {}", table, field.name,
                                      TypeName(old->type), TypeName(field.type)));
      }
    }
  }

  LoadJob job_;
  Originals& originals_;
  Lakehouse& lakehouse_;
  Draft& draft_;
  ReadContext context_;
  TablePtr before_;
  TablePtr table_;
  std::map<int, std::vector<std::string>> mapped_;  // What a file without field ids can reach.
  Layout layout_;
  bool problems_ = false;
  std::list<Entry> entries_;
  std::set<LoadId> earlier_;  // Those among the entries.
};

}  // namespace

LoadOutcome LoadArrivals(LoadJob job, Originals& originals, Lakehouse& lakehouse, Draft& draft) {
  return Loader(std::move(job), originals, lakehouse, draft).Run();
}

}  // namespace cupel::bronze
