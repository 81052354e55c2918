#include "ingest/rows/row_writer.h"

#include <fmt/format.h>

#include "base/encoding.h"
#include "base/json.h"
#include "base/text.h"
#include "ingest/rows/exact_values.h"
#include "pgwire/values.h"
#include "table/provenance.h"

namespace cupel::bronze {
namespace {

constexpr size_t kBatchRows = 4096;
constexpr size_t kBatchBytes = size_t{4} << 20;
constexpr int64_t kMostWriterBytes = int64_t{256} << 20;

// The definition levels within a list.
constexpr char kEmptyList = 1;
constexpr char kNullElement = 2;
constexpr char kElement = 3;

}  // namespace

RowFiles::RowFiles(Lakehouse& lakehouse, WriteSpec spec, Load* load)
    : writer_(lakehouse.context(), lakehouse.storage(), std::move(spec),
              std::min(lakehouse.context().memory_bytes / 4, kMostWriterBytes)),
      partition_(writer_.PartitionOf({})),
      load_(load) {}

RowWriter::RowWriter(RowFiles& files)
    : files_(files),
      leaves_(files.writer_.layout().leaves),
      lane_(files.lanes_++),
      columns_(leaves_.size()),
      filled_(leaves_.size()) {}

size_t RowWriter::PlaceOf(std::string_view column) const {
  return files_.schema().Find(column) - files_.schema().fields.data();
}

void RowWriter::PadTo(size_t column, size_t rows) {
  LeafValues& out = columns_[column];
  const bool list = leaves_[column].max_repetition > 0;
  // A run of plain values gets its marks only when it ends.
  if (!list) out.present.resize(filled_[column], 1);
  out.present.resize(out.present.size() + rows - std::exchange(filled_[column], rows));
  if (list) out.repetitions.resize(out.present.size());
}

void RowWriter::Present(size_t column) {
  if (filled_[column] != rows_) PadTo(column, rows_);
  ++filled_[column];
  ++columns_[column].values;
}

void RowWriter::PutText(size_t column, std::string_view text) {
  bytes_ += text.size();
  if (leaves_[column].max_repetition > 0) {
    if (!PutList(column, text)) Refuse(column, text);
  } else if (bronze::PutText(text, leaves_[column], columns_[column].data)) {
    Present(column);
  } else {
    Refuse(column, text);
  }
}

void RowWriter::PutBinary(size_t column, pgwire::Oid source, std::string_view bytes) {
  bytes_ += bytes.size();
  if (bronze::PutBinary(source, bytes, leaves_[column], columns_[column].data)) {
    Present(column);
  } else {
    Refuse(column, MisfitText(source, bytes));
  }
}

bool RowWriter::PutList(size_t column, std::string_view text) {
  const std::optional<pgwire::Elements> elements = pgwire::ParseArray(text);
  if (!elements) return false;
  parquet::Buffer values;
  for (const std::optional<std::string>& element : *elements) {
    if (element && !bronze::PutText(*element, leaves_[column], values)) return false;
  }
  PadTo(column, rows_);
  ++filled_[column];
  LeafValues& out = columns_[column];
  out.data.Append(values.view());
  out.repetitions.push_back(0);
  if (elements->empty()) out.present.push_back(kEmptyList);
  for (const std::optional<std::string>& element : *elements) {
    out.present.push_back(element ? kElement : kNullElement);
    out.values += element ? 1 : 0;
  }
  out.repetitions.resize(out.present.size(), 1);
  return true;
}

void RowWriter::Refuse(size_t column, std::string_view text) {
  const Field& field = files_.schema().fields[column];
  if (files_.schema().Find(kProblemColumn) == nullptr) throw Misfit(field.name);
  Rescue(fmt::format("\"{}\" does not fit {}", field.name, TypeName(field.type)), field.name, text);
}

void RowWriter::Rescue(const std::string& problem, const std::string& name, std::string_view text) {
  if (problem_.empty()) problem_ = problem;
  rescued_[name] = IsUtf8(text) ? std::string(text) : "\\x" + Hex(text);
}

void RowWriter::EndRow() {
  if (!problem_.empty()) {
    Json rescued = Json::object();
    for (const auto& [name, text] : std::exchange(rescued_, {})) {
      (name.empty() ? rescued["text"] : rescued["values"][name]) = text;
    }
    PutText(PlaceOf(kProblemColumn), std::exchange(problem_, {}));
    PutText(PlaceOf(kRescuedColumn), DumpJson(rescued));
  }
  if (++rows_ == kBatchRows || bytes_ > kBatchBytes) Flush();
}

void RowWriter::PutProvenance(Load& load) {
  const auto rows = static_cast<int64_t>(rows_);
  const int64_t first = std::atomic_ref(load.rows).fetch_add(rows);
  std::atomic_ref(load.bytes).fetch_add(static_cast<int64_t>(bytes_));
  const auto fill = [&](const char* name, const auto& put) {
    const size_t column = PlaceOf(name);
    LeafValues& out = columns_[column];
    for (int64_t row = 0; row < rows; ++row) put(out.data, row);
    out.present.assign(rows_, 1);
    out.values = filled_[column] = rows_;
  };
  fill(kSourceFileColumn, [&](parquet::Buffer& out, int64_t /*row*/) {
    out.Put(static_cast<uint32_t>(load.source.size()));
    out.Append(load.source);
  });
  fill(kIngestedAtColumn,
       [&](parquet::Buffer& out, int64_t /*row*/) { out.Put(load.ingested_at); });
  fill(kLoadIdColumn, [&](parquet::Buffer& out, int64_t /*row*/) { out.Put(load.id); });
  fill(kRowColumn, [&](parquet::Buffer& out, int64_t row) { out.Put(first + row); });
}

void RowWriter::Flush() {
  if (rows_ == 0) return;
  if (files_.load_ != nullptr) PutProvenance(*files_.load_);
  std::vector<parquet::Batch::Shape> shapes;
  for (size_t i = 0; i < columns_.size(); ++i) {
    PadTo(i, rows_);
    const LeafValues& column = columns_[i];
    shapes.push_back({static_cast<uint32_t>(column.present.size()), column.values,
                      column.data.size(), !column.repetitions.empty()});
  }
  parquet::Batch batch(rows_, shapes);
  for (size_t i = 0; i < columns_.size(); ++i) {
    LeafValues& column = columns_[i];
    column.CopyTo(batch.slice(i));
    column.present.clear();
    column.repetitions.clear();
    column.data.Clear();
    column.values = filled_[i] = 0;
  }
  rows_ = bytes_ = 0;
  files_.writer_.Add(files_.partition_, lane_, std::move(batch));
}

}  // namespace cupel::bronze
