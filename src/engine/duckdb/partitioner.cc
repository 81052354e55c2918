#include "engine/duckdb/partitioner.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/time.h"

namespace cupel::duck {
namespace {

using Kind = Transform::Kind;

std::vector<size_t> PlacesOf(const Schema& schema, int field_id) {
  std::vector<size_t> places;
  const std::vector<Field>* fields = &schema.fields;
  for (const std::string& name : PathOf(schema, field_id)) {
    const auto field = std::ranges::find(*fields, name, &Field::name);
    places.push_back(field - fields->begin());
    fields = &field->type.fields;
  }
  return places;
}

}  // namespace

Partitioner::Partitioner(parquet::TableWriter& writer) : writer_(writer), nodes_(1) {
  const Schema& schema = writer.spec().schema;
  for (const PartitionField& field : writer.spec().spec.fields) {
    Source& source = sources_.emplace_back(Source{.transform = field.transform});
    if (field.transform.kind == Kind::kVoid) continue;  // Its column may be gone.
    const Field* column = schema.FindById(field.source_id);
    if (column == nullptr) {
      throw Error(ErrorKind::kInternal, fmt::format("partition {} has no column", field.name));
    }
    source.path = PlacesOf(schema, field.source_id);
    source.type = column->type;
  }
  if (sources_.empty()) nodes_[0].partition = writer.PartitionOf({});
}

std::span<const uint32_t> Partitioner::Assign(const Columns& columns, Selection rows) {
  assigned_.assign(rows.size(), 0);
  for (Source& source : sources_) {
    const Kind kind = source.transform.kind;
    if (kind == Kind::kVoid) {
      Descend(source, columns.vectors[0], rows, [](uint32_t /*row*/) { return 0; });
      continue;
    }
    duckdb_vector vector = columns.vectors[source.path[0]];
    for (size_t i = 1; i < source.path.size(); ++i) {
      vector = duckdb_struct_vector_get_child(vector, source.path[i]);
    }
    const auto* narrow = DataOf<int32_t>(vector);
    const auto* wide = DataOf<int64_t>(vector);
    const TypeId id = source.type.id;
    const bool calendar = kind == Kind::kYear || kind == Kind::kMonth || kind == Kind::kDay;
    if (kind == Kind::kHour) {
      Descend(source, vector, rows, [&](uint32_t row) { return FloorDivide(wide[row], kHour); });
    } else if ((calendar || kind == Kind::kIdentity) &&
               (id == TypeId::kInt || id == TypeId::kDate)) {
      Descend(source, vector, rows, [&](uint32_t row) { return narrow[row]; });
    } else if (calendar) {
      Descend(source, vector, rows, [&](uint32_t row) { return FloorDivide(wide[row], kDay); });
    } else if (kind == Kind::kIdentity && id == TypeId::kLong) {
      Descend(source, vector, rows, [&](uint32_t row) { return wide[row]; });
    } else {
      Descend(source, vector, rows, [&](uint32_t row) {
        Value value = Apply(source.transform, source.type, ReadValue(vector, row, source.type));
        if (const auto* number = std::get_if<int64_t>(&value)) return *number;
        return source.codes.try_emplace(std::move(value), source.codes.size()).first->second;
      });
    }
  }
  uint32_t node = 0;
  uint32_t partition = nodes_[0].partition;
  for (uint32_t& assigned : assigned_) {
    if (assigned != node) partition = nodes_[node = assigned].partition;
    assigned = partition;
  }
  return assigned_;
}

template <typename Code>
void Partitioner::Descend(const Source& source, duckdb_vector vector, Selection rows,
                          Code code_of) {
  const uint64_t* validity = duckdb_vector_get_validity(vector);
  std::pair<uint32_t, int64_t> last = {UINT32_MAX, 0};
  uint32_t last_child = 0;
  for (size_t i = 0; i < rows.size(); ++i) {
    const uint32_t parent = assigned_[i];
    if (!IsValid(validity, rows[i])) {
      uint32_t& child = nodes_[parent].null_child;
      if (child == 0) child = NewChild(parent, source, {});
      assigned_[i] = child;
      continue;
    }
    if (const std::pair<uint32_t, int64_t> step = {parent, code_of(rows[i])}; step != last) {
      uint32_t& child = nodes_[parent].children[step.second];
      if (child == 0) {
        const bool reads = source.transform.kind != Kind::kVoid;
        child = NewChild(parent, source, reads ? ReadValue(vector, rows[i], source.type) : Value());
      }
      last = step;
      last_child = child;
    }
    assigned_[i] = last_child;
  }
}

uint32_t Partitioner::NewChild(uint32_t parent, const Source& source, const Value& value) {
  Node child{.values = nodes_[parent].values};
  const Value& result = child.values.emplace_back(Apply(source.transform, source.type, value));
  if (source.transform.kind == Kind::kHour && !IsNull(result) &&
      !std::in_range<int32_t>(std::get<int64_t>(result))) {
    throw Error(ErrorKind::kData, "a timestamp is too far off to be partitioned by its hour",
                "quarantine such rows with a rule, or partition by day");
  }
  if (child.values.size() == sources_.size()) child.partition = writer_.PartitionOf(child.values);
  nodes_.push_back(std::move(child));
  return nodes_.size() - 1;
}

}  // namespace cupel::duck
