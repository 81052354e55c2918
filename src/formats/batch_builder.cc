#include "formats/batch_builder.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/json.h"
#include "base/text.h"
#include "formats/cell_value.h"
#include "formats/encoding.h"

namespace cupel::bronze {

BatchBuilder::BatchBuilder(const Target& target, const parquet::Layout& layout,
                           const CellReader& reader)
    : target_(target), layout_(layout), reader_(reader), columns_(layout.leaves.size()) {
  size_t leaf = 0;
  for (const Target::Column& column : target.columns) {
    first_leaves_.push_back(std::exchange(leaf, leaf + CountLeaves(column.field.type)));
  }
}

void BatchBuilder::Begin(const Records& records) {
  records_ = &records;
  for (size_t i = 0; i < columns_.size(); ++i) {
    Column& column = columns_[i];
    column.present.assign(records.lines.size(), 0);
    if (layout_.leaves[i].max_repetition > 0) column.repetitions = column.present;
    column.data.Clear();
    column.values = 0;
  }
  problems_.clear();
  for (const BadLine& bad : records.bad_lines) problems_[bad.row] = {bad.reason, bad.text};
}

void BatchBuilder::Fill(size_t column, std::span<const Cell> cells, Tally* tally) {
  const Target::Column& aim = target_.columns[column];
  if (aim.field.type.nested()) return FillNested(column, cells, tally);
  const parquet::Leaf& leaf = layout_.leaves[first_leaves_[column]];
  Column& out = columns_[first_leaves_[column]];
  if (leaf.physical == parquet::Physical::kBytes) return FillText(out, cells, tally);
  Reading reading;
  for (size_t row = 0; row < cells.size(); ++row) {
    reader_.Read(cells[row], reading);
    if (tally != nullptr) tally->Add(reading, cells[row], records_->lines[row]);
    if (reading.kind == Reading::Kind::kNull) continue;
    if (PutValue(reading, cells[row], aim, leaf, out.data)) {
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

void BatchBuilder::FillNested(size_t column, std::span<const Cell> cells, Tally* tally) {
  if (tally != nullptr) tally->AddAll(reader_, cells, records_->lines);
  const Target::Column& aim = target_.columns[column];
  Shredder shredder(aim, reader_, std::span(layout_.leaves).subspan(first_leaves_[column]),
                    std::span(columns_).subspan(first_leaves_[column]));
  for (size_t row = 0; row < cells.size(); ++row) {
    if (const std::optional<Field> misfit = shredder.Add(cells[row])) {
      AddMisfit(row, *misfit, cells[row].text(), Reading::Kind::kText);
      problems_[row].values.back().first = aim.field.name;
    }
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
    shapes.push_back({static_cast<uint32_t>(column.present.size()), column.values,
                      column.data.size(), !column.repetitions.empty()});
  }
  parquet::Batch batch(rows, shapes);
  for (size_t i = 0; i < columns_.size(); ++i) columns_[i].CopyTo(batch.slice(i));
  return batch;
}

std::string BatchBuilder::FirstProblem() const {
  const auto& [row, problem] = *problems_.begin();
  return fmt::format("line {}: {}{}", records_->lines[row], problem.reason, problem.advice);
}

}  // namespace cupel::bronze
