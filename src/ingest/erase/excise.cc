#include "ingest/erase/excise.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/hash.h"
#include "base/ids.h"
#include "base/json.h"
#include "base/quote.h"
#include "base/text.h"
#include "catalog/superseded.h"
#include "engine/duckdb/duckdb_engine.h"
#include "engine/numbered_rows.h"
#include "engine/parquet/file_writer.h"
#include "ingest/erase/cut_file.h"
#include "ingest/file_search.h"
#include "ingest/originals.h"
#include "storage/location.h"
#include "table/json_columns.h"
#include "table/provenance.h"

namespace cupel::bronze {
namespace {

// A text that is larger, or would have more gaps, gives way to its remaining rows.
constexpr int64_t kMostTextBytes = int64_t{256} << 20;
constexpr size_t kMostGaps = 1000;

std::string Remaining(const std::string& rows, const std::string& condition) {
  return fmt::format("FROM {} AS stored WHERE ({}) IS NOT TRUE", rows, condition);
}

ReadContext ContextOf(const TableName& name, Lakehouse& lakehouse) {
  return ReadContextOf(
      *lakehouse.project().FindBronze(name), [&]() -> auto& { return lakehouse.duckdb(); },
      lakehouse.storage(), lakehouse.context());
}

}  // namespace

int64_t Excision::total() const {
  int64_t total = 0;
  for (const auto& [load, count] : rows) total += count;
  return total;
}

Exciser::Exciser(Lakehouse& lakehouse, Draft& owner, RunId run)
    : lakehouse_(lakehouse),
      owner_(owner),
      run_(run),
      session_(lakehouse.duckdb()),
      engine_(duck::MakeEngine(session_, lakehouse.storage())) {}

std::string Exciser::Relation(Engine& engine, const Table& table, const Scan& scan) {
  return NumbersRowsByPlace(table) ? NumberedRelation(engine, scan, kFileColumn)
                                   : engine.Relation(scan, {.file = kFileColumn});
}

Excision Exciser::Excise(const Table& table, const Scan& scan, const std::string& condition,
                         LoadsById& loads) {
  Excision excision;
  const Rows found = engine_->Fetch(fmt::format(
      "SELECT {}, {}, count(*) FROM {} AS stored WHERE {} GROUP BY ALL", QuoteName(kFileColumn),
      table.pipeline_owned() ? kLoadIdColumn : "0", Relation(*engine_, table, scan), condition));
  std::set<int64_t> files;
  for (size_t i = 0; i < found.size(); ++i) {
    files.insert(found.Integer(i, 0));
    excision.rows[found.Integer(i, 1)] += found.Integer(i, 2);
  }

  if (!NumbersRowsByPlace(table)) {
    if (files.empty()) return excision;
    Scan touched = scan;
    touched.tasks.clear();
    for (const int64_t file : files) {
      excision.change.removed.push_back(touched.tasks.emplace_back(scan.tasks.at(file)).file);
    }
    excision.change.added = engine_->Write(Remaining(engine_->Relation(touched, {}), condition),
                                           {.folder = table.data_location(),
                                            .schema = table.schema(),
                                            .spec = table.spec(),
                                            .sort_by = table.sort_by()});
    for (const DataFile& file : excision.change.added) owner_.Own(file.location);
    return excision;
  }

  // The original of a file that grew holds the lines of its earlier loads too.
  std::set<std::string> cut_sources;
  Scan rest = scan;
  for (auto& [id, load] : loads) {
    const std::optional<LoadCut> cut = CutOf(load);
    const bool repeats = KnownBytes(load) > 0 && cut_sources.contains(load.source) && !cut;
    if (excision.rows.contains(id) || repeats) {
      Scan own = scan;
      own.tasks = TakeLoads(rest, {id});
      if (!own.tasks.empty() || load.rows == 0)
        CutLoad(table, own, condition, load, excision.change);
    }
    if (CutOf(load)) cut_sources.insert(load.source);
  }
  return excision;
}

void Exciser::CutLoad(const Table& table, const Scan& own, const std::string& condition, Load& load,
                      Change& change) {
  const Json detail = ParseJson(load.detail, "a load's detail");
  Schema schema;
  for (const std::string& name : detail.at("columns").get<std::vector<std::string>>()) {
    schema.fields.push_back(*table.schema().Find(name));
  }
  for (const char* name : {kProblemColumn, kRescuedColumn}) {
    if (const Field* field = table.schema().Find(name)) schema.fields.push_back(*field);
  }
  const std::vector<Value> partition = {load.id, load.source, load.ingested_at};
  const std::string folder =
      JoinLocation(table.data_location(), PartitionPath(table.spec(), table.schema(), partition));
  const std::string rows = NumberedRelation(*engine_, own);
  std::optional<DataFile> file = WriteNumbered(Remaining(rows, condition), schema, folder,
                                               ContextOf(table.name(), lakehouse_));
  for (const ScanTask& task : own.tasks) change.removed.push_back(task.file);
  load.rows = file ? file->rows : 0;
  if (file) {
    owner_.Own(file->location);
    file->spec_id = table.spec().id;
    file->partition = partition;
    change.added.push_back(*file);
  }

  LoadCut cut = CutOf(load).value_or(LoadCut());
  cut.run = run_;
  if (!KeepText(rows, condition, load, cut)) {
    if (!file) {
      schema.fields.push_back(NumberField());
      const parquet::Layout layout(schema);
      const std::string location = JoinLocation(folder, NewUuid() + ".parquet");
      owner_.Own(location);
      file = parquet::FileWriter(lakehouse_.storage(), location, layout).Close();
    }
    const Originals originals(table.name(), lakehouse_);
    load.original = originals.Relative(file->location);
    cut = {run_, HashOfFile(file->location, lakehouse_), file->bytes, true, {}, JsonColumns(table)};
  }
  SetCut(cut, load);
}

bool Exciser::KeepText(const std::string& rows, const std::string& condition, Load& load,
                       LoadCut& cut) {
  const std::string format = ParseJson(load.detail, "a load's detail").value("format", "");
  if (cut.numbered || !HasName({"csv", "tsv", "json", "jsonl"}, format) || KnownBytes(load) > 0 ||
      load.bytes > kMostTextBytes) {
    return false;
  }
  // A total row is known by its sums, which would no longer hold.
  const bool problems = ParseJson(load.detail, "a load's detail").contains("problems");
  const Rows gone = engine_->Fetch(fmt::format(
      "SELECT _row, {0} AS total FROM {1} AS stored WHERE {2} OR {0} ORDER BY 1 LIMIT {3}",
      problems ? fmt::format("coalesce({} ILIKE '%total%', false)", kProblemColumn) : "false", rows,
      condition, kMostGaps + 1));
  std::vector<int64_t> places;
  std::vector<int64_t> gaps = cut.gaps;
  for (size_t i = 0; i < gone.size(); ++i) {
    if (gone.Text(i, 1) == "true") return false;
    places.push_back(cut.PlaceOf(gaps.emplace_back(gone.Integer(i, 0))));
  }
  Originals originals(load.table, lakehouse_);
  const std::optional<Original> before = originals.Reopen(load);
  if (gaps.size() > kMostGaps || !before) return false;
  const std::optional<std::string> text =
      TextWithout(load, before->path, places, ContextOf(load.table, lakehouse_));
  if (!text) return false;

  const std::string location = originals.NewLocation(FileNameOf(load.source));
  owner_.Own(location);
  lakehouse_.storage().Write(location, *text);
  load.original = originals.Relative(location);
  std::ranges::sort(gaps);
  cut = {run_, Sha256::Of(*text), std::ssize(*text), false, std::move(gaps)};
  return true;
}

void CountOut(const std::map<LoadId, int64_t>& rows, RunId run, LoadsById& loads) {
  for (const auto& [id, count] : rows) {
    const auto found = loads.find(id);
    if (found == loads.end()) continue;
    found->second.rows -= count;
    SetCut(LoadCut{.run = run}, found->second);
  }
}

}  // namespace cupel::bronze
