#include "formats/shredder.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "formats/cell_value.h"
#include "formats/json_text.h"

namespace cupel::bronze {

size_t CountLeaves(const Type& type) {
  size_t count = type.nested() ? 0 : 1;
  for (const Field& field : type.fields) count += CountLeaves(field.type);
  return count;
}

Shredder::Shredder(const Target::Column& aim, const CellReader& reader,
                   std::span<const parquet::Leaf> leaves, std::span<LeafValues> out)
    : aim_(aim), reader_(reader), leaves_(leaves), out_(out.first(CountLeaves(aim.field.type))) {
  for (LeafValues& leaf : out_) {
    leaf.present.clear();
    leaf.repetitions.clear();
  }
}

std::optional<Field> Shredder::Add(const Cell& cell) {
  Put(aim_.field, cell, {});
  return std::exchange(misfit_, std::nullopt);
}

void Shredder::Put(const Field& field, const Cell& cell, Place place) {
  const Type& type = field.type;
  Reading reading;
  if (type.id != TypeId::kString) reader_.Read(cell, reading);
  if (type.id == TypeId::kString ? reader_.IsNull(cell) : reading.kind == Reading::Kind::kNull) {
    return PutLevels(type, place);
  }
  const bool fitted = !misfit_;
  const char opening = cell.form == Cell::Form::kNested ? cell.text().front() : '\0';
  Place inner = place;
  ++inner.defined;
  if (type.id == TypeId::kStruct && opening == '{') {
    PutMembers(type, cell, inner);
  } else if (type.id == TypeId::kList && opening == '[') {
    PutElements(type, cell, inner);
  } else if (type.nested() || !PutLeaf(reading, cell, inner)) {
    PutLevels(type, place);
    if (fitted) misfit_ = field;
    return;
  }
  if (fitted && misfit_) misfit_->name = field.name + "." + misfit_->name;
}

void Shredder::PutMembers(const Type& type, const Cell& cell, Place place) {
  const JsonParts members(cell.text());
  const std::vector<JsonParts::Part>& parts = members.parts();
  auto next = parts.begin();  // Members mostly come in the type's order.
  for (const Field& field : type.fields) {
    const auto named = [&](const JsonParts::Part& part) { return SameName(part.key, field.name); };
    const auto found =
        next != parts.end() && named(*next) ? next : std::ranges::find_if(parts, named);
    if (found != parts.end()) next = found + 1;
    Put(field, found == parts.end() ? Cell{} : found->cell, place);
    place.leaf += CountLeaves(field.type);
  }
}

void Shredder::PutElements(const Type& type, const Cell& cell, Place place) {
  const JsonParts elements(cell.text());
  if (elements.parts().empty()) return PutLevels(type, place);
  ++place.defined;
  ++place.lists;
  for (const JsonParts::Part& part : elements.parts()) {
    Put(type.fields[0], part.cell, place);
    place.repeated = place.lists;
  }
}

bool Shredder::PutLeaf(const Reading& reading, const Cell& cell, Place place) {
  const parquet::Leaf& leaf = leaves_[place.leaf];
  LeafValues& out = out_[place.leaf];
  if (leaf.physical == parquet::Physical::kBytes) {
    out.data.Put(cell.size);
    out.data.Append(cell.text());
  } else if (!PutValue(reading, cell, aim_, leaf, out.data)) {
    return false;
  }
  ++out.values;
  PutLevels(leaf.type, place);
  return true;
}

void Shredder::PutLevels(const Type& type, Place place) {
  const size_t end = place.leaf + CountLeaves(type);
  for (size_t leaf = place.leaf; leaf < end; ++leaf) {
    out_[leaf].present.push_back(place.defined);
    if (leaves_[leaf].max_repetition > 0) out_[leaf].repetitions.push_back(place.repeated);
  }
}

}  // namespace cupel::bronze
