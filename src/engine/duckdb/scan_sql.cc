// A scan becomes one read_parquet for each group of files that read alike, which is nearly always
// one group. Its `schema` option finds and widens the columns without opening a footer early, and
// leaves DuckDB free to push projections and filters down. What differs from file to file is looked
// up in a list by the virtual column file_index, and deletes are anti-joins.
//
// Rows are numbered by the virtual column file_row_number, never by the option of that name: with
// the option, DuckDB 1.5.1 fails on an unfiltered min or max.
#include "engine/duckdb/scan_sql.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/error.h"
#include "base/json.h"
#include "base/quote.h"
#include "base/text.h"
#include "engine/duckdb/file_layout.h"
#include "engine/duckdb/types.h"
#include "storage/location.h"

namespace cupel::duck {
namespace {

constexpr int kRowBits = 40;  // A row's address is its file's place, then this many bits of row.
constexpr int64_t kLargeFileRows = 100'000;
constexpr int kGuessedFilterRatio = 5;  // DuckDB's planner expects a filter to keep a fifth.

// What the files of one read_parquet share.
struct Shape {
  FileLayout layout;
  std::set<int> constants;
  bool position_deletes = false;
  std::map<std::vector<int>, std::vector<std::string>> equality_deletes;  // Files, by their key.

  auto operator<=>(const Shape&) const = default;
};

using Tasks = std::vector<const ScanTask*>;

Shape ShapeOf(const ScanTask& task, FileLayout layout) {
  Shape shape{.layout = std::move(layout), .position_deletes = !task.deleted_rows.empty()};
  for (const auto& [id, value] : task.constants) shape.constants.insert(id);
  for (const auto& file : task.deletes) {
    if (file->content == FileContent::kPositionDeletes) {
      shape.position_deletes = true;
    } else {
      shape.equality_deletes[file->equality_ids].push_back(file->location);
    }
  }
  return shape;
}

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

// The addresses of the rows that position delete files remove. They name a data file as its writer
// did, perhaps before the table moved, so its name alone is matched wherever that is unambiguous.
std::string PositionDeletesSql(const Tasks& tasks) {
  std::map<std::string, int> name_uses;
  for (const ScanTask* task : tasks) ++name_uses[NameOf(task->file.location)];
  std::vector<std::string> files;
  std::map<std::string, size_t> places;
  Json links = Json::array();
  for (size_t i = 0; i < tasks.size(); ++i) {
    const std::string& location = tasks[i]->file.location;
    const std::string name = NameOf(location);
    const std::string path = location.substr(location.find('/'));
    for (const auto& file : tasks[i]->deletes) {
      if (file->content != FileContent::kPositionDeletes) continue;
      const auto [place, added] = places.try_emplace(file->location, files.size());
      if (added) files.push_back(file->location);
      links.push_back({{"source", place->second},
                       {"target", i},
                       {"name", name},
                       {"path", name_uses[name] > 1 ? path : ""}});
    }
  }
  if (files.empty()) return {};
  const std::vector<Field> fields = {{.id = 1, .name = "file_path"},
                                     {.id = 2, .name = "pos", .type = {.id = TypeId::kLong}}};
  return fmt::format(
      "SELECT (l.target << {}) + d.c2 FROM {} d JOIN (SELECT unnest(from_json({}, "
      R"('[{{"source": "UBIGINT", "target": "BIGINT", "name": "VARCHAR", "path": "VARCHAR"}}]'), )"
      "recursive := true)) l ON l.source = d.file_index "
      "AND l.name = parse_filename(d.c1, 'forward_slash') AND ends_with(d.c1, l.path)",
      kRowBits, ReadParquet(files, fields, {.by_id = false}), QuoteText(DumpJson(links)));
}

std::string DeletionVectorsSql(const Tasks& tasks) {
  std::string addresses;
  for (size_t i = 0; i < tasks.size(); ++i) {
    for (const int64_t row : tasks[i]->deleted_rows) {
      if (!addresses.empty()) addresses += ',';
      addresses += std::to_string(static_cast<int64_t>(i << kRowBits) + row);
    }
  }
  if (addresses.empty()) return {};
  return fmt::format("SELECT unnest(string_split('{}', ','))::BIGINT", addresses);
}

std::string WithoutDeletedPositions(const Tasks& tasks) {
  std::vector<std::string> sources = {PositionDeletesSql(tasks), DeletionVectorsSql(tasks)};
  std::erase(sources, "");
  return fmt::format(
      "\nANTI JOIN ({}) gone(address) "
      "ON gone.address = (t.file_index::BIGINT << {}) + t.file_row_number",
      Join(sources, " UNION ALL "), kRowBits);
}

// The query for the files of one shape.
class GroupQuery {
 public:
  GroupQuery(const Scan& scan, const Shape& shape, const Tasks& tasks)
      : scan_(scan), shape_(shape), tasks_(tasks) {}

  std::string Sql(const ScanColumns& columns) {
    std::vector<std::string> select;
    for (const Field& field : scan_.schema.fields) {
      select.push_back(Column(field) + " AS " + QuoteName(field.name));
    }
    if (!columns.row.empty()) select.push_back("t.file_row_number AS " + QuoteName(columns.row));
    if (!columns.file.empty()) select.push_back(FilePlace() + " AS " + QuoteName(columns.file));
    std::string joins = shape_.position_deletes ? WithoutDeletedPositions(tasks_) : "";
    int count = 0;
    for (const auto& [ids, files] : shape_.equality_deletes) {
      joins += WithoutEqualRows(ids, files, fmt::format("e{}", count++));
    }
    return fmt::format("SELECT {}\nFROM {} t{}{}", Join(select, ", "), Source(), joins,
                       ListedTwice() ? "\nWHERE t.file_index = 0" : "");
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

}  // namespace

std::string ScanSql(Session& session, const Scan& scan, const ScanColumns& columns) {
  if (scan.tasks.empty()) return NoRowsSql(scan.schema, columns);
  for (const ScanTask& task : scan.tasks) {
    if (!IsLocal(task.file.location)) session.instance().Reach(task.file.location);
  }
  std::vector<FileLayout> layouts = FindLayouts(session, scan);
  std::map<Shape, Tasks> groups;
  for (size_t i = 0; i < scan.tasks.size(); ++i) {
    groups[ShapeOf(scan.tasks[i], std::move(layouts[i]))].push_back(&scan.tasks[i]);
  }
  std::vector<std::string> queries;
  queries.reserve(groups.size());
  for (const auto& [shape, tasks] : groups) {
    queries.push_back(GroupQuery(scan, shape, tasks).Sql(columns));
  }
  return "(" + Join(queries, "\nUNION ALL\n") + ")";
}

}  // namespace cupel::duck
