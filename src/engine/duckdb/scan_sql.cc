// A scan becomes one read_parquet for each group of files that read alike, which is nearly always
// one group. Its `schema` option finds and widens the columns without opening a footer early, and
// leaves DuckDB free to push projections and filters down. What differs from file to file is looked
// up in a list by the virtual column file_index, and deletes are anti-joins, or
// tests against the bitmaps of a ScanCache.
//
// Rows are numbered by the virtual column file_row_number, never by the option of that name: with
// the option, DuckDB 1.5.1 fails on an unfiltered min or max.
#include "engine/duckdb/scan_sql.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/error.h"
#include "base/json.h"
#include "base/quote.h"
#include "base/text.h"
#include "engine/duckdb/file_layout.h"
#include "engine/duckdb/position_joins.h"
#include "engine/duckdb/row_search.h"
#include "engine/duckdb/scan_cache.h"
#include "engine/duckdb/types.h"
#include "sql/compose.h"
#include "storage/location.h"
#include "table/live_rows.h"

namespace cupel::duck {
namespace {

constexpr int64_t kLargeFileRows = 100'000;
constexpr int64_t kFewestInPiece = 60'000;
constexpr size_t kMostListedRows = 1000;
constexpr int kGuessedFilterRatio = 5;  // DuckDB's planner expects a filter to keep a fifth.

// What the files of one read_parquet share.
struct Shape {
  FileLayout layout;
  std::set<int> constants;
  bool selects = false;
  bool cached = false;  // The cache tells which rows they give, so they need no join.
  std::string row_filter;
  bool piece = false;  // The filter gives one of the pieces into which a file is divided.
  bool position_deletes = false;
  std::map<std::vector<int>, std::vector<std::string>> equality_deletes;  // Files, by their key.

  auto operator<=>(const Shape&) const = default;
};

using Tasks = std::vector<const ScanTask*>;

// One literal, however long the list: DuckDB parses and binds it far faster than a literal each.
std::string ListSql(const Json& items, const std::string& type) {
  return fmt::format(R"(CAST(from_json({}, '["VARCHAR"]') AS {}[]))", QuoteText(DumpJson(items)),
                     type);
}

// An expression that is values[i] on the rows of the i-th file.
std::string PerFile(const std::vector<Value>& values, const Type& type) {
  Json texts = Json::array();
  for (const Value& value : values) {
    texts.push_back(IsNull(value) ? Json() : Json(CastableText(value, type)));
  }
  if (std::ranges::all_of(texts, [&](const Json& text) { return text == texts.front(); })) {
    return SqlLiteral(values.front(), type);
  }
  return fmt::format("list_extract({}, t.file_index::BIGINT + 1)", ListSql(texts, SqlType(type)));
}

Type TypeInFile(Type type, const FileLayout& layout) {
  for (Field& field : type.fields) {
    field.name = layout.NameOf(field);
    field.type = TypeInFile(std::move(field.type), layout);
  }
  return type;
}

// Calls each field c<id>, so that none can hide a virtual column.
std::string ReadParquet(const std::vector<std::string>& locations, const std::vector<Field>& fields,
                        const FileLayout& layout, const std::string& options = {}) {
  std::vector<std::string> entries;
  entries.reserve(fields.size());
  for (const Field& field : fields) {
    entries.push_back(
        fmt::format("{}: {{name: 'c{}', type: {}, default_value: NULL}}",
                    layout.by_id ? std::to_string(field.id) : QuoteText(layout.NameOf(field)),
                    field.id, QuoteText(SqlType(TypeInFile(field.type, layout)))));
  }
  return fmt::format("read_parquet({}, schema = MAP {{{}}}, hive_partitioning = false{})",
                     FileListSql(locations), Join(entries, ", "), options);
}

// A footer's bounds leave out NaN, which is greater than every number in SQL.
bool MayHoldNan(const ScanTask& task, const std::vector<Field>& fields) {
  return std::ranges::any_of(fields, [&](const Field& field) {
    if (field.type.id != TypeId::kFloat && field.type.id != TypeId::kDouble) {
      return MayHoldNan(task, field.type.fields);
    }
    const auto stats = task.file.stats.find(field.id);
    return stats == task.file.stats.end() || stats->second.nans != 0;
  });
}

// A condition on row numbers by which DuckDB skips the row groups that hold none of `rows`. Empty
// when they are in most of the file.
std::string RowGroupFilter(const std::vector<int64_t>& rows, int64_t file_rows) {
  std::set<int64_t> stretches;
  for (const int64_t row : rows) stretches.insert(row / kLargeFileRows);
  if (rows.empty() || std::ssize(stretches) > file_rows / kLargeFileRows / 2) return {};
  if (rows.size() <= kMostListedRows) {
    return fmt::format("t.file_row_number IN ({})", fmt::join(rows, ", "));
  }
  return fmt::format("t.file_row_number BETWEEN {} AND {}", rows.front(), rows.back());
}

Shape ShapeOf(const ScanTask& task, FileLayout layout, const ScanCache* cache) {
  Shape shape{.layout = std::move(layout), .selects = !task.selected_by.empty()};
  for (const auto& [id, value] : task.constants) shape.constants.insert(id);
  if (cache != nullptr && !task.whole() && HasOnlyOwnPositions(task)) {
    shape.cached = true;
    if (shape.selects) shape.row_filter = RowGroupFilter(cache->Selected(task), task.file.rows);
    return shape;
  }
  shape.position_deletes = !task.deleted_rows.empty();
  for (const auto& file : task.deletes) {
    if (file->content == FileContent::kPositionDeletes) {
      shape.position_deletes = true;
    } else {
      shape.equality_deletes[file->equality_ids].push_back(file->location);
    }
  }
  return shape;
}

// The query for the files of one shape.
class GroupQuery {
 public:
  GroupQuery(const Scan& scan, const Shape& shape, const Tasks& tasks)
      : scan_(scan), shape_(shape), tasks_(tasks) {}

  std::string Sql(const ScanColumns& columns, ScanCache* cache) {
    std::vector<std::string> select;
    for (const Field& field : scan_.schema.fields) {
      select.push_back(Column(field) + " AS " + QuoteName(field.name));
    }
    if (!columns.row.empty()) select.push_back("t.file_row_number AS " + QuoteName(columns.row));
    if (!columns.file.empty()) select.push_back(FilePlace() + " AS " + QuoteName(columns.file));
    std::string joins = shape_.selects && !shape_.cached ? OnlySelectedPositions(tasks_) : "";
    if (shape_.position_deletes) joins += WithoutDeletedPositions(tasks_);
    int count = 0;
    for (const auto& [ids, files] : shape_.equality_deletes) {
      joins += WithoutEqualRows(ids, files, fmt::format("e{}", count++));
    }
    std::vector<std::string> tests;
    if (ListedTwice()) tests.emplace_back("t.file_index = 0");
    if (!shape_.row_filter.empty()) tests.push_back(shape_.row_filter);
    if (shape_.cached) tests.push_back(cache->Gives(tasks_, "t.file_index", "t.file_row_number"));
    return fmt::format("SELECT {}\nFROM {} t{}{}", Join(select, ", "), Source(), joins,
                       tests.empty() ? "" : "\nWHERE " + Join(tests, " AND "));
  }

 private:
  // Given a schema and one file, DuckDB takes it for one row group and reads it on one thread. So
  // a large file is listed twice, and a filter skips the second after its footer.
  bool ListedTwice() const { return tasks_.size() == 1 && tasks_[0]->file.rows > kLargeFileRows; }

  std::string Column(const Field& field) {
    if (shape_.constants.contains(field.id)) {
      std::vector<Value> values;
      values.reserve(tasks_.size());
      for (const ScanTask* task : tasks_) values.push_back(task->constants.at(field.id));
      return PerFile(values, field.type);
    }
    if (std::ranges::find(read_, field.id, &Field::id) == read_.end()) read_.push_back(field);
    return RenameMembers(fmt::format("t.c{}", field.id), TypeInFile(field.type, shape_.layout),
                         field.type);
  }

  std::string FilePlace() const {
    if (tasks_.size() == scan_.tasks.size()) return "t.file_index::BIGINT";
    std::vector<Value> places;
    places.reserve(tasks_.size());
    for (const ScanTask* task : tasks_) places.emplace_back(int64_t{task - scan_.tasks.data()});
    return PerFile(places, {.id = TypeId::kLong});
  }

  std::string WithoutEqualRows(const std::vector<int>& ids, const std::vector<std::string>& files,
                               const std::string& alias) {
    std::vector<Field> key;
    std::vector<std::string> matches;
    for (const int id : ids) {
      const auto column = std::ranges::find(scan_.schema.fields, id, &Field::id);
      if (column != scan_.schema.fields.end()) {
        key.push_back(*column);
      } else if (scan_.schema.FindById(id) == nullptr && shape_.layout.by_id &&
                 !shape_.constants.contains(id)) {
        key.push_back({.id = id});  // A dropped column still deletes; it is compared as text.
      } else {
        throw Error(ErrorKind::kUnsupported,
                    fmt::format("{} is an equality delete on field {}, which is not a top-level "
                                "column",
                                WithoutSecrets(files.front()), id),
                    "compact the table with the engine that wrote it");
      }
      matches.push_back(
          fmt::format("{}.c{} IS NOT DISTINCT FROM {}", alias, id, Column(key.back())));
    }
    return fmt::format("\nANTI JOIN {} {} ON {}", ReadParquet(files, key, {}), alias,
                       Join(matches, " AND "));
  }

  std::string Source() {
    if (read_.empty()) read_.push_back({.id = INT32_MAX / 2, .name = "cupel_absent_field"});
    std::vector<std::string> locations;
    int64_t rows = 0;
    bool nan = false;
    for (const ScanTask* task : tasks_) {
      locations.push_back(task->file.location);
      rows += std::max<int64_t>(task->file.rows, 0);
      nan = nan || MayHoldNan(*task, read_);
    }
    if (ListedTwice()) {
      locations.push_back(locations[0]);
      rows *= kGuessedFilterRatio;
    }
    if (shape_.cached && !shape_.selects) rows *= kGuessedFilterRatio;
    // DuckDB runs the parts of a union side by side only if it takes them to be small.
    if (shape_.piece) rows = kFewestInPiece / 2;
    return ReadParquet(locations, read_, shape_.layout,
                       fmt::format(", explicit_cardinality = {}, can_have_nan = {}", rows, nan));
  }

  const Scan& scan_;
  const Shape& shape_;
  const Tasks& tasks_;
  std::vector<Field> read_;  // The columns that come from the files.
};

std::string NoRowsSql(const Schema& schema, const ScanColumns& columns) {
  std::vector<std::string> select;
  select.reserve(schema.fields.size() + 2);
  for (const Field& field : schema.fields) {
    select.push_back(SqlLiteral({}, field.type) + " AS " + QuoteName(field.name));
  }
  for (const std::string& name : {columns.row, columns.file}) {
    if (!name.empty()) select.push_back("NULL::BIGINT AS " + QuoteName(name));
  }
  return fmt::format("(SELECT {} WHERE false)", Join(select, ", "));
}

// A row group is read by one thread. So a lone file is divided among them, lest its last row group,
// or its only one, leave the others idle.
std::vector<Shape> Pieces(const Shape& shape, const Scan& scan, int threads) {
  if (!scan.divisible || scan.tasks.size() != 1 || !scan.tasks[0].whole()) return {shape};
  const int64_t rows = scan.tasks[0].file.rows;
  const int64_t count = std::min<int64_t>(threads, rows / kFewestInPiece);
  if (count < 2) return {shape};
  std::vector<Shape> pieces(count, shape);
  for (int64_t i = 0; i < count; ++i) {
    pieces[i].piece = true;
    // The last is open, so that no row is lost to a wrong count.
    pieces[i].row_filter = fmt::format("t.file_row_number BETWEEN {} AND {}", rows * i / count,
                                       i + 1 == count ? INT64_MAX : (rows * (i + 1) / count) - 1);
  }
  return pieces;
}

// A query for each shape among some of the scan's tasks.
std::vector<std::string> GroupQueries(Session& session, const Scan& scan, const Tasks& tasks,
                                      const ScanColumns& columns, ScanCache* cache) {
  if (tasks.empty()) return {};
  Tasks cached;
  for (const ScanTask* task : tasks) {
    if (!task->whole() && HasOnlyOwnPositions(*task)) cached.push_back(task);
  }
  if (cache != nullptr) cache->Load(cached);
  std::vector<FileLayout> layouts = FindLayouts(session, scan);
  std::map<Shape, Tasks> groups;
  for (const ScanTask* task : tasks) {
    groups[ShapeOf(*task, std::move(layouts[task - scan.tasks.data()]), cache)].push_back(task);
  }
  std::vector<std::string> queries;
  queries.reserve(groups.size());
  for (const auto& [shape, alike] : groups) {
    for (const Shape& piece : Pieces(shape, scan, session.instance().context().threads)) {
      queries.push_back(GroupQuery(scan, piece, alike).Sql(columns, cache));
    }
  }
  return queries;
}

Tasks AllOf(const Scan& scan) {
  Tasks all;
  all.reserve(scan.tasks.size());
  for (const ScanTask& task : scan.tasks) all.push_back(&task);
  return all;
}

// The rows that tasks select are few, and may lie in every row group, so the cache keeps them.
std::string KeptRowsSql(Session& session, const Scan& scan, const Tasks& tasks,
                        const ScanColumns& columns, ScanCache& cache) {
  const ScanColumns kept = {.row = "cupel$kept_row", .file = "cupel$kept_file"};
  Scan part{.schema = scan.schema, .lookup = scan.lookup, .names = scan.names};
  Json places = Json::array();
  for (const ScanTask* task : tasks) {
    part.tasks.push_back(*task);
    places.push_back(std::to_string(task - scan.tasks.data()));
  }
  const std::string table = cache.Keep(part, [&] {
    std::string picked =
        PickedRowsSql(session, part, kept, {.columns = part.schema.Names()}, cache);
    if (!picked.empty()) return picked;
    return Join(GroupQueries(session, part, AllOf(part), kept, &cache), "\nUNION ALL\n");
  });
  std::string select = QuoteNames(scan.schema.Names());
  if (!columns.row.empty()) {
    select += fmt::format(", t.{} AS {}", QuoteName(kept.row), QuoteName(columns.row));
  }
  if (!columns.file.empty()) {
    select += fmt::format(", list_extract({}, t.{} + 1) AS {}", ListSql(places, "BIGINT"),
                          QuoteName(kept.file), QuoteName(columns.file));
  }
  return fmt::format("SELECT {}\nFROM {} t", select, table);
}

}  // namespace

std::string ScanSql(Session& session, const Scan& scan, const ScanColumns& columns,
                    ScanCache* cache) {
  if (scan.tasks.empty()) return NoRowsSql(scan.schema, columns);
  Tasks read;
  Tasks kept;
  for (const ScanTask& task : scan.tasks) {
    if (!IsLocal(task.file.location)) session.instance().Reach(task.file.location);
    (cache != nullptr && !task.selected_by.empty() ? kept : read).push_back(&task);
  }
  std::vector<std::string> queries = GroupQueries(session, scan, read, columns, cache);
  if (cache != nullptr && !kept.empty()) {
    queries.push_back(KeptRowsSql(session, scan, kept, columns, *cache));
  }
  return "(" + Join(queries, "\nUNION ALL\n") + ")";
}

std::string PickedRowsSql(Session& session, const Scan& scan, const ScanColumns& columns,
                          const RowSearch& search, ScanCache& cache) {
  const auto is_local = [](const ScanTask& task) { return IsLocal(task.file.location); };
  if (!std::ranges::all_of(scan.tasks, is_local)) return {};
  Tasks rest = AllOf(scan);
  const std::optional<Scan> picked = PickRows(session, scan, rest, columns, search, cache);
  if (!picked) return {};
  std::vector<std::string> queries = {ScanSql(session, *picked)};
  for (const std::string& query : GroupQueries(session, scan, rest, columns, &cache)) {
    queries.push_back(Select(Quoted(picked->schema.Names()), Named(query, "rest")));
  }
  return "(" + Join(queries, "\nUNION ALL\n") + ")";
}

}  // namespace cupel::duck
