#include "formats/batch_builder.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/json.h"
#include "base/text.h"
#include "formats/encoding.h"

namespace cupel::bronze {
namespace {

using parquet::Buffer;
using parquet::Leaf;
using parquet::Physical;

bool PutBoolean(const Reading& reading, const Cell& cell, Buffer& out) {
  bool value = reading.boolean;
  if (reading.kind != Reading::Kind::kBoolean) {
    value = HasName({"yes", "y", "t", "1"}, Trim(cell.text()));
    if (!value && !HasName({"no", "n", "f", "0"}, Trim(cell.text()))) return false;
  }
  out.Put(static_cast<uint8_t>(value));
  return true;
}

void PutInteger(Int128 value, const Leaf& leaf, Buffer& out) {
  if (leaf.physical == Physical::kInt32) return out.Put(static_cast<int32_t>(value));
  if (leaf.physical == Physical::kInt64) return out.Put(static_cast<int64_t>(value));
  for (int byte = leaf.width - 1; byte >= 0; --byte) {
    out.Put(static_cast<uint8_t>(value >> (8 * byte)));
  }
}

bool PutExact(const Number& number, const Leaf& leaf, Buffer& out) {
  std::optional<Int128> value;
  if (leaf.type.id == TypeId::kDecimal) {
    value = Rescale(number, leaf.type.precision, leaf.type.scale);
  } else {
    value = AsInteger(number);
  }
  if (!value || (leaf.type.id == TypeId::kInt && (*value < INT32_MIN || *value > INT32_MAX))) {
    return false;
  }
  PutInteger(*value, leaf, out);
  return true;
}

bool PutFloating(const Reading& reading, const Number* number, const Leaf& leaf, Buffer& out) {
  if (number == nullptr && reading.kind != Reading::Kind::kNotFinite) return false;
  const double value = number != nullptr ? AsDouble(*number) : reading.not_finite;
  const bool narrow = leaf.type.id == TypeId::kFloat;
  const double stored = narrow ? static_cast<float>(value) : value;
  if (number != nullptr && (std::isinf(stored) || (stored == 0 && number->unscaled != 0))) {
    return false;
  }
  narrow ? out.Put(static_cast<float>(value)) : out.Put(value);
  return true;
}

bool PutMoment(const Moment& moment, const std::string& order, const Leaf& leaf, Buffer& out) {
  if (moment.too_fine || (order.empty() && moment.day_first != moment.month_first)) return false;
  const std::optional<Micros>& time =
      order.starts_with('m') ? moment.month_first : moment.day_first;
  const bool date = leaf.type.id == TypeId::kDate;
  if (!time || (date && *time % kDay != 0)) return false;
  PutInteger(date ? *time / kDay : *time, leaf, out);
  return true;
}

bool Put(const Reading& reading, const Cell& cell, const Target::Column& aim, const Leaf& leaf,
         Buffer& out) {
  if (reading.kind == Reading::Kind::kAmount && !aim.amounts) return false;
  const Number* number = reading.NumberWith(aim.decimal);
  switch (leaf.type.id) {
    case TypeId::kBoolean:
      return PutBoolean(reading, cell, out);
    case TypeId::kInt:
    case TypeId::kLong:
    case TypeId::kDecimal:
      return number != nullptr && PutExact(*number, leaf, out);
    case TypeId::kFloat:
    case TypeId::kDouble:
      return PutFloating(reading, number, leaf, out);
    default:
      return reading.kind == Reading::Kind::kMoment &&
             PutMoment(reading.moment, aim.date_order, leaf, out);
  }
}

std::string Noun(const Type& type) {
  switch (type.id) {
    case TypeId::kBoolean:
      return "true or false";
    case TypeId::kInt:
    case TypeId::kLong:
      return "an integer";
    case TypeId::kFloat:
    case TypeId::kDouble:
      return "a number";
    default:
      return "a " + TypeName(type);
  }
}

}  // namespace

BatchBuilder::BatchBuilder(const Target& target, const parquet::Layout& layout,
                           const CellReader& reader)
    : target_(target), layout_(layout), reader_(reader), columns_(layout.leaves.size()) {}

void BatchBuilder::Column::PutText(size_t row, std::string_view text) {
  data.Put(static_cast<uint32_t>(text.size()));
  data.Append(text);
  present[row] = 1;
  ++values;
}

void BatchBuilder::Begin(const Records& records) {
  records_ = &records;
  for (Column& column : columns_) {
    column.present.assign(records.lines.size(), 0);
    column.data.Clear();
    column.values = 0;
  }
  problems_.clear();
  for (const BadLine& bad : records.bad_lines) problems_[bad.row] = {bad.reason, bad.text};
}

void BatchBuilder::Fill(size_t column, std::span<const Cell> cells, Tally* tally) {
  const Leaf& leaf = layout_.leaves[column];
  Column& out = columns_[column];
  if (leaf.physical == Physical::kBytes) return FillText(out, cells, tally);
  const Target::Column& aim = target_.columns[column];
  Reading reading;
  for (size_t row = 0; row < cells.size(); ++row) {
    reader_.Read(cells[row], reading);
    if (tally != nullptr) tally->Add(reading, cells[row], records_->lines[row]);
    if (reading.kind == Reading::Kind::kNull) continue;
    if (Put(reading, cells[row], aim, leaf, out.data)) {
      out.present[row] = 1;
      ++out.values;
    } else {
      AddMisfit(row, aim.field, cells[row].text(), reading.kind);
    }
  }
}

void BatchBuilder::FillText(Column& column, std::span<const Cell> cells, Tally* tally) {
  if (tally != nullptr) tally->AddAll(reader_, cells, records_->lines);
  for (size_t row = 0; row < cells.size(); ++row) {
    if (!reader_.IsNull(cells[row])) column.PutText(row, cells[row].text());
  }
}

void BatchBuilder::AddMisfit(size_t row, const Field& field, std::string_view text,
                             Reading::Kind kind) {
  Problem& problem = problems_[row];
  if (problem.reason.empty()) {
    problem.reason = fmt::format("\"{}\" is not {}", field.name, Noun(field.type));
    if (kind == Reading::Kind::kPlaceholder) {
      problem.advice =
          fmt::format("; if {} means no value, list it in `nulls` under `read:`", text);
    } else if (kind == Reading::Kind::kAmount) {
      problem.advice = fmt::format("; {} is a number if `types` under `read:` asks for one", text);
    }
  }
  problem.values.emplace_back(field.name, text);
}

void BatchBuilder::FillProblems() {
  for (const auto& [row, problem] : problems_) {
    Json rescued = {{"line", records_->lines[row]}};
    if (problem.values.empty()) {
      rescued["text"] = Utf8OrWestern(problem.line).value_or(std::string(problem.line));
    }
    for (const auto& [name, text] : problem.values) rescued["values"][std::string(name)] = text;
    columns_[columns_.size() - 2].PutText(row, problem.reason);
    columns_.back().PutText(row, DumpJson(rescued));
  }
}

parquet::Batch BatchBuilder::Finish() {
  if (!target_.problem_fields.empty()) FillProblems();
  const size_t rows = records_->lines.size();
  std::vector<parquet::Batch::Shape> shapes;
  shapes.reserve(columns_.size());
  for (const Column& column : columns_) {
    shapes.push_back({static_cast<uint32_t>(rows), column.values, column.data.size()});
  }
  parquet::Batch batch(rows, shapes);
  for (size_t i = 0; i < columns_.size(); ++i) {
    const parquet::Slice slice = batch.slice(i);
    if (slice.definitions != nullptr) std::ranges::copy(columns_[i].present, slice.definitions);
    std::ranges::copy(columns_[i].data.view(), slice.data);
  }
  return batch;
}

std::string BatchBuilder::FirstProblem() const {
  const auto& [row, problem] = *problems_.begin();
  return fmt::format("line {}: {}{}", records_->lines[row], problem.reason, problem.advice);
}

}  // namespace cupel::bronze
