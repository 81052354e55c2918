#include "formats/parquet_file.h"

#include <fmt/format.h>

#include <filesystem>

#include "base/quote.h"
#include "base/scratch_folder.h"
#include "base/text.h"
#include "engine/duckdb/duckdb_engine.h"
#include "engine/duckdb/errors.h"
#include "engine/duckdb/file_layout.h"
#include "engine/duckdb/types.h"
#include "formats/bytes.h"
#include "formats/column_names.h"
#include "formats/convert_sql.h"
#include "formats/parquet_footer.h"
#include "formats/parquet_nanoseconds.h"
#include "formats/parquet_relabel.h"
#include "formats/tally.h"
#include "storage/location.h"

namespace cupel::bronze {
namespace {

constexpr int64_t kLargestExactDouble = int64_t{1} << 53;

constexpr const char* kGeometryAsBytes = "SET SESSION enable_geoparquet_conversion = false";

bool HasIntegerBounds(TypeId id) {
  return id == TypeId::kInt || id == TypeId::kLong || id == TypeId::kDate ||
         id == TypeId::kTimestamp || id == TypeId::kTimestampTz;
}

class ParquetFile final : public SourceFile {
 public:
  ParquetFile(std::string path, const std::vector<FolderColumn>& folder_columns,
              const ReadContext& context, std::shared_ptr<void> owner)
      : path_(std::move(path)), context_(context), owner_(std::move(owner)) {
    profile_.format = "parquet";
    Decoding([&] { Inspect(folder_columns); });
  }

  const FileProfile& profile() const override { return profile_; }

  void Examine() override {
    if (profile_.complete) return;
    duck::Session session(context_.duckdb());
    session.Execute(kGeometryAsBytes);
    Decoding([&] {
      const Rows decoded = session.Query(
          fmt::format("SELECT count(*), bit_xor(hash(*COLUMNS(*))) FROM {}", relation_));
      if (decoded.Integer(0, 0) != footer_.rows) {
        throw Error(ErrorKind::kData, "it does not hold as many rows as its footer says");
      }
    });
    profile_.complete = true;
  }

  std::optional<DataFile> AsDataFile(const Schema& schema) const override {
    if (!adoptable_ || footer_.rows == 0) return std::nullopt;
    DataFile file;
    file.rows = footer_.rows;
    file.bytes = static_cast<int64_t>(std::filesystem::file_size(path_));
    for (size_t i = 0; i < columns_.size(); ++i) {
      const Field& field = schema.fields[i];
      const Type& type = columns_[i].type;
      // Delta readers match names by their exact spelling.
      if (field.name != footer_.names[i]) return std::nullopt;
      // Nor does Delta let a file's type be narrower than its table's.
      if (!SameType(type, field.type)) return std::nullopt;

      if (type.nested()) continue;
      const ParquetFooter::Leaf& leaf = footer_.leaves.at(footer_.first_leaves.at(i));
      ColumnStats& stats = file.stats[field.id];
      stats.values = footer_.rows;
      stats.nulls = leaf.nulls;
      if (HasIntegerBounds(type.id) && leaf.lower && leaf.upper) {
        stats.lower = *leaf.lower;
        stats.upper = *leaf.upper;
      }
    }
    return file;
  }

  Written Write(const Target& target) override {
    std::vector<std::string> select;
    for (size_t i = 0; i < columns_.size(); ++i) {
      const Field& field = target.columns[i].field;
      select.push_back(fmt::format("{} AS {}",
                                   ConvertSql(columns_[i].sql, columns_[i].type, field.type),
                                   QuoteName(field.name)));
    }
    WriteSpec spec;
    spec.folder = target.folder;
    spec.schema = target.schema();
    spec.single_file = true;
    duck::Session session(context_.duckdb());
    session.Execute(kGeometryAsBytes);
    const std::vector<DataFile> files = duck::WriteFiles(
        session, context_.storage,
        fmt::format("SELECT {} FROM {}", cupel::Join(select, ", "), relation_), spec);
    Written written;
    if (!files.empty()) written.file = files.front();
    return written;
  }

 private:
  struct Column {
    std::string sql;
    Type type;
    Shape shape;
    std::string nanos;  // SQL for what is past the microsecond, if a value has any.
  };

  // DuckDB reports a damaged file in many ways, and names our copy of it.
  template <typename Work>
  void Decoding(const Work& work) const {
    try {
      work();
    } catch (const std::out_of_range&) {
      throw Error(ErrorKind::kData, "it cannot be read as Parquet: its footer contradicts itself");
    } catch (const Error& error) {
      // A failing disk or a want of memory is no fault of the file's, so it is not set aside.
      if (error.kind() == ErrorKind::kInterrupted || error.kind() == ErrorKind::kOutOfMemory) throw;
      RequireReadable(path_);
      if (error.kind() == ErrorKind::kIo && DecodesNow()) throw;
      throw Error(ErrorKind::kData,
                  "it cannot be read as Parquet: " + ReplaceAll(error.what(), path_, "…"),
                  error.hint());
    }
  }

  // A damaged file fails every time, and a read that failed once was the disk's fault.
  bool DecodesNow() const {
    try {
      duck::Session(context_.duckdb())
          .Execute(fmt::format("SELECT max(hash(COLUMNS(*))) FROM read_parquet({})",
                               duck::FileListSql({path_})));
      return true;
    } catch (const Error&) {
      return false;
    }
  }

  void ReadFooter(duck::Session& session) {
    try {
      footer_ = ReadParquetFooter(session, path_);
    } catch (const Error&) {
      // DuckDB will not even show the schema of a map without values.
      if (!HasMapWithoutValues(path_)) throw;
      Relabel({}, "lists.parquet");
      footer_ = ReadParquetFooter(session, path_);
      profile_.notices.emplace_back("a map without values is read as a list of its keys");
    }
    if (!footer_.to_relabel.empty()) Relabel(footer_.to_relabel, "raw.parquet");
    if (footer_.geometry) {
      profile_.notices.emplace_back("its geometry is read as WKB, without the coordinate system");
    }
  }

  void Relabel(const std::set<size_t>& elements, const std::string& name) {
    const std::string copy = JoinLocation((scratch_ ? *scratch_ : scratch_.emplace()).path(), name);
    CopyRelabelled(path_, elements, copy);
    path_ = copy;
  }

  void Inspect(const std::vector<FolderColumn>& folder_columns) {
    duck::Session session(context_.duckdb());
    session.Execute(kGeometryAsBytes);
    ReadFooter(session);
    std::vector<std::string> names = DistinctNames(footer_.names);
    // Columns go by their places, since DuckDB has its own way with names that repeat.
    std::vector<std::string> aliases;
    for (size_t i = 0; i < names.size(); ++i) aliases.push_back(fmt::format("c{}", i));
    relation_ = fmt::format("read_parquet({}, hive_partitioning = false) AS landed({})",
                            duck::FileListSql({path_}), cupel::Join(aliases, ", "));
    size_t leaf = 0;
    for (const duck::ColumnType& raw : session.Describe("SELECT * FROM " + relation_)) {
      columns_.push_back(OwnColumn(session, raw, names.at(columns_.size()), leaf));
    }
    AddColumnsOfOurOwn(folder_columns, names);
    names = DistinctNames(names);
    for (size_t i = 0; i < names.size(); ++i) {
      profile_.columns.push_back({names[i], columns_[i].shape});
    }
    adoptable_ = footer_.portable && names == footer_.names && owner_ == nullptr && !scratch_ &&
                 std::ranges::all_of(footer_.leaves, &ParquetFooter::Leaf::standard);
  }

  void AddColumnsOfOurOwn(const std::vector<FolderColumn>& folder_columns,
                          std::vector<std::string>& names) {
    for (size_t i = 0; i < footer_.names.size(); ++i) {
      if (columns_[i].nanos.empty()) continue;
      columns_.push_back({columns_[i].nanos, {TypeId::kInt}, ShapeOf({TypeId::kInt})});
      names.push_back(names[i] + "_nanos");
      profile_.notices.push_back(
          fmt::format("column \"{}\" is finer than a microsecond; the rest is in \"{}\"", names[i],
                      names.back()));
    }
    for (const FolderColumn& column : folder_columns) {
      if (HasName(names, column.name)) continue;
      columns_.push_back({column.value ? QuoteText(*column.value) : "NULL::VARCHAR",
                          {TypeId::kString},
                          ShapeOfFolderValue(column.value)});
      names.push_back(column.name);
    }
  }

  // Its leaves start at `next`, which is moved past them.
  Column OwnColumn(duck::Session& session, const duck::ColumnType& raw, const std::string& name,
                   size_t& next) const {
    const ParquetFooter::Leaf& leaf = footer_.leaves.at(next);
    Column column;
    if (leaf.int96 || raw.type == "TIMESTAMP_NS") {
      const TimestampParts parts =
          leaf.int96 ? PartsOfInt96(raw.name) : PartsOfNanoseconds(raw.name);
      column = {fmt::format("make_timestamp({})", parts.micros), {TypeId::kTimestamp}};
      if (Any(session, parts.nanos + " <> 0")) column.nanos = parts.nanos;
    } else {
      column.type = duck::StorableType(WithoutNanoseconds(session, raw), name);
      const std::string stored = duck::SqlType(column.type);
      column.sql = stored == raw.type ? raw.name : fmt::format("CAST({} AS {})", raw.name, stored);
    }
    column.shape = ShapeOf(column.type);
    Refine(column.shape, next);
    if (column.type.id == TypeId::kLong && !leaf.lower) {
      column.shape.number.fits_double = !Any(
          session, fmt::format("{0} NOT BETWEEN -{1} AND {1}", column.sql, kLargestExactDouble));
    }
    return column;
  }

  // Inside a nested type they become microseconds if that cuts no digit, and else text.
  std::string WithoutNanoseconds(duck::Session& session, const duck::ColumnType& raw) const {
    const std::string micros = ReplaceAll(raw.type, "TIMESTAMP_NS", "TIMESTAMP");
    const bool cuts =
        micros != raw.type &&
        Any(session, fmt::format("{0}::{1}::{2} IS DISTINCT FROM {0}", raw.name, micros, raw.type));
    return cuts ? ReplaceAll(raw.type, "TIMESTAMP_NS", "VARCHAR") : micros;
  }

  // Adds what the footer knows of the leaves from `next` on, and moves that past them.
  void Refine(Shape& shape, size_t& next) const {
    for (Member& member : shape.members) Refine(member.shape, next);
    if (!shape.members.empty()) return;
    const ParquetFooter::Leaf& leaf = footer_.leaves.at(next++);
    if (leaf.null_type) shape = Shape{};
    if (leaf.zoned && shape.kind == Shape::Kind::kTimestamp) shape.kind = Shape::Kind::kTimestampTz;
    if (shape.number.integer_bits == 64 && leaf.lower && leaf.upper) {
      shape.number.fits_double =
          *leaf.lower >= -kLargestExactDouble && *leaf.upper <= kLargestExactDouble;
    }
  }

  bool Any(duck::Session& session, const std::string& condition) const {
    return !session.Query(fmt::format("SELECT 1 FROM {} WHERE {} LIMIT 1", relation_, condition))
                .empty();
  }

  std::string path_;
  const ReadContext& context_;
  std::shared_ptr<void> owner_;
  std::optional<ScratchFolder> scratch_;
  ParquetFooter footer_;
  std::string relation_;
  std::vector<Column> columns_;
  bool adoptable_ = false;
  FileProfile profile_;
};

}  // namespace

std::unique_ptr<SourceFile> OpenParquetFile(const std::string& path,
                                            const std::vector<FolderColumn>& folder_columns,
                                            const ReadContext& context,
                                            std::shared_ptr<void> owner) {
  return std::make_unique<ParquetFile>(path, folder_columns, context, std::move(owner));
}

}  // namespace cupel::bronze
