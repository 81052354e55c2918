#include "ingest/erase/cut_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "base/error.h"
#include "base/json.h"
#include "base/lists.h"
#include "base/quote.h"
#include "base/scratch_folder.h"
#include "base/text.h"
#include "catalog/superseded.h"
#include "engine/duckdb/duckdb_engine.h"
#include "engine/duckdb/scan_sql.h"
#include "engine/numbered_rows.h"
#include "formats/bytes.h"
#include "formats/file_names.h"
#include "formats/parquet_file.h"
#include "ingest/file_search.h"
#include "storage/location.h"
#include "table/provenance.h"

namespace cupel::bronze {
namespace {

std::unique_ptr<SourceFile> OpenAsLanded(const Load& load, const std::string& path,
                                         const ReadContext& context) {
  return OpenSourceFile(path, FileNameOf(load.source), FolderColumns(load.source, context.settings),
                        context, KnownBytes(load));
}

Schema WithProblems(const Target& target) {
  Schema schema = target.schema();
  Append(schema.fields, target.problem_fields);
  return schema;
}

// Text that lacks some rows.
class GappedText final : public SourceFile {
 public:
  GappedText(std::unique_ptr<SourceFile> text, LoadCut cut, const ReadContext& context)
      : text_(std::move(text)), cut_(std::move(cut)), context_(context) {}

  const FileProfile& profile() const override { return text_->profile(); }
  void Examine() override { text_->Examine(); }
  std::optional<DataFile> AsDataFile(const Schema& /*schema*/) const override { return {}; }
  std::optional<int64_t> LineOf(int64_t row) override { return text_->LineOf(cut_.PlaceOf(row)); }

  Written Write(const Target& target) override {
    const ScratchFolder scratch;
    Target apart = target;
    apart.folder = scratch.path();
    Written written = text_->Write(apart);
    if (!written.file) return written;
    std::vector<std::string> shifts = {"(0, 0)"};
    for (size_t i = 0; i < cut_.gaps.size(); ++i) {
      shifts.push_back(fmt::format("({}, {})", cut_.PlaceOf(cut_.gaps[i]), i + 1));
    }
    const Scan scan{.schema = WithProblems(target), .tasks = {{*written.file}}};
    duck::Session session(context_.duckdb());
    written.file = WriteNumbered(
        fmt::format(
            "SELECT stored.* REPLACE (stored._row + shifts.n AS _row) FROM {} AS stored ASOF "
            "JOIN (SELECT place, max(n) AS n FROM (VALUES {}) AS t(place, n) GROUP BY place) "
            "AS shifts ON stored._row >= shifts.place",
            duck::ScanSql(session, scan, {.row = kRowColumn}), cupel::Join(shifts, ", ")),
        scan.schema, target.folder, context_);
    return written;
  }

 private:
  std::unique_ptr<SourceFile> text_;
  LoadCut cut_;
  const ReadContext& context_;
};

// A numbered data file: the load's columns, perhaps the two of problems, and _row.
class NumberedRows final : public SourceFile {
 public:
  NumberedRows(const Load& load, const std::string& path, const ReadContext& context)
      : rows_(OpenParquetFile(path, {}, context)), profile_(rows_->profile()) {
    const Json detail = ParseJson(load.detail, "a load's detail");
    const auto names = detail.at("columns").get<std::vector<std::string>>();
    const std::vector<std::string> json = CutOf(load).value().json_columns;
    has_problems_ = profile_.columns.size() > names.size() + 1;
    profile_.columns.resize(names.size());
    for (size_t i = 0; i < names.size(); ++i) {
      profile_.columns[i].name = names[i];
      profile_.columns[i].shape.json = HasName(json, names[i]);
    }
    profile_.format = detail.at("format");
    profile_.complete = true;
    profile_.notices.clear();
  }

  const FileProfile& profile() const override { return profile_; }
  void Examine() override {}
  std::optional<DataFile> AsDataFile(const Schema& /*schema*/) const override { return {}; }

  Written Write(const Target& target) override {
    if (has_problems_ && target.problem_fields.empty()) return {.problems = 1};
    Target whole = target;
    for (size_t i = 0; has_problems_ && i < target.problem_fields.size(); ++i) {
      whole.columns.push_back({.field = target.problem_fields[i]});
    }
    whole.columns.push_back({.field = NumberField()});
    whole.folder = JoinLocation(target.folder, kNumberedFolder);
    Written written = rows_->Write(whole);
    if (written.file) written.file->stats.erase(NumberField().id);
    return written;
  }

 private:
  std::unique_ptr<SourceFile> rows_;
  FileProfile profile_;
  bool has_problems_ = false;
};

std::vector<std::string> NamesIn(const SourceFile& file) {
  std::vector<std::string> names;
  for (const FileColumn& column : file.profile().columns) names.push_back(column.name);
  return names;
}

}  // namespace

std::unique_ptr<SourceFile> OpenOriginal(const Load& load, const std::string& path,
                                         const ReadContext& context) {
  const std::optional<LoadCut> cut = CutOf(load);
  if (!cut) return OpenAsLanded(load, path, context);
  if (cut->numbered) return std::make_unique<NumberedRows>(load, path, context);
  return std::make_unique<GappedText>(OpenAsLanded(load, path, context), *cut, context);
}

std::optional<DataFile> WriteNumbered(const std::string& sql, Schema schema,
                                      const std::string& folder, const ReadContext& context) {
  schema.fields.push_back(NumberField());
  duck::Session session(context.duckdb());
  std::vector<DataFile> files = duck::WriteFiles(
      session, context.storage, fmt::format("SELECT {} FROM ({})", QuoteNames(schema.Names()), sql),
      {.folder = JoinLocation(folder, kNumberedFolder), .schema = schema, .single_file = true});
  if (files.empty()) return std::nullopt;
  files[0].stats.erase(NumberField().id);
  return files[0];
}

std::optional<std::string> TextWithout(const Load& load, const std::string& path,
                                       const std::vector<int64_t>& places,
                                       const ReadContext& context) {
  if (IsPacked(path)) return std::nullopt;
  try {
    const std::unique_ptr<SourceFile> before = OpenAsLanded(load, path, context);
    std::vector<int64_t> starts = before->Lines();
    if (places.empty() || places.back() >= std::ssize(starts)) return std::nullopt;
    const std::string whole = context.storage.Read(path);
    if (whole.find('\0') != std::string::npos) return std::nullopt;

    std::string text;
    auto place = places.begin();
    int64_t line = 1;
    for (const char c : whole) {
      while (place != places.end() && *place + 1 < std::ssize(starts) && starts[*place + 1] <= line)
        ++place;
      if (c == '\n' || c == '\r' || place == places.end() || line < starts[*place]) text += c;
      if (c == '\n') ++line;
    }
    for (const int64_t gone : std::views::reverse(places)) starts.erase(starts.begin() + gone);

    const ScratchFolder scratch;
    const std::string trial = JoinLocation(scratch.path(), "text");
    context.storage.Write(trial, text);
    const std::unique_ptr<SourceFile> after = OpenAsLanded(load, trial, context);
    if (after->Lines() == starts && NamesIn(*after) == NamesIn(*before)) return text;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kData) throw;
  }
  return std::nullopt;
}

}  // namespace cupel::bronze
