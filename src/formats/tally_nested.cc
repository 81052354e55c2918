// The part of Tally that `nested: typed` uses: objects become structs and arrays lists, and each
// member is tallied as a column is. What cannot be typed without a loss stays JSON text.
#include <algorithm>
#include <utility>

#include "base/text.h"
#include "formats/json_text.h"
#include "formats/shredder.h"
#include "formats/tally.h"

namespace cupel::bronze {
namespace {

// More are the keys of a map, such as ids, and would not stop coming.
constexpr size_t kMaxStructMembers = 1000;
constexpr int kMaxTypedDepth = 16;

}  // namespace

// Null once there are too many.
Tally* Tally::MemberNamed(std::string_view name, size_t likely) {
  const auto named = [&](const Part& part) { return SameName(part.name, name); };
  if (likely < members_.size() && named(members_[likely])) return &members_[likely].tally;
  const auto found = std::ranges::find_if(members_, named);
  if (found != members_.end()) return &found->tally;
  if (name.empty() || members_.size() == kMaxStructMembers) return nullptr;
  return &members_.emplace_back(std::string(name)).tally;
}

void Tally::AddParts(const CellReader& reader, const Cell& cell, int64_t line, int depth) {
  unruly_ = unruly_ || depth > kMaxTypedDepth;
  if (unruly_) return;
  const bool object = cell.text().front() == '{';
  ++(object ? objects_ : arrays_);
  if (!object) elements_.resize(1);
  const JsonParts parts(cell.text());
  Reading reading;
  size_t place = 0;
  for (const auto& [key, value] : parts.parts()) {
    Tally* tally = object ? MemberNamed(key, place++) : elements_.data();
    if (object && tally != nullptr && std::exchange(tally->last_object_, objects_) == objects_) {
      tally = nullptr;  // The object has this key twice, perhaps in two cases.
    }
    unruly_ = tally == nullptr;
    if (unruly_) return;
    reader.Read(value, reading);
    tally->Add(reading, value, line);
    if (value.form == Cell::Form::kNested) tally->AddParts(reader, value, line, depth + 1);
  }
}

void Tally::AddNested(const Tally& later) {
  objects_ += later.objects_;
  arrays_ += later.arrays_;
  unruly_ = unruly_ || later.unruly_;
  for (size_t i = 0; i < later.members_.size() && !unruly_; ++i) {
    Tally* member = MemberNamed(later.members_[i].name, i);
    unruly_ = member == nullptr;
    if (member != nullptr) member->Add(later.members_[i].tally);
  }
  for (const Tally& elements : later.elements_) {
    elements_.resize(1);
    elements_[0].Add(elements);
  }
}

// Members get no date order or decimal mark of their own, so one that would need it stays text.
Shape Tally::ShapeAsPart(const ReadSettings& settings, FileColumn& whole) const {
  const bool ordered = day_first_.count + month_first_.count + either_order_.count > 0;
  if ((ordered && settings.date_order.empty()) || with_comma_.count > 0) {
    return ShapeOfKind(Shape::Kind::kText);
  }
  FileColumn part = Decide(whole.name, settings, '.', nullptr);
  if (part.date_order.set) whole.date_order = part.date_order;
  return part.shape;
}

bool Tally::DecideNested(const ReadSettings& settings, FileColumn& column) const {
  const int64_t fitting = std::max(objects_, arrays_);
  if (unruly_ || fitting == 0 || (fitting < values_ && !IsStray(values_ - fitting))) return false;
  Shape shape = ShapeOfKind(fitting == objects_ ? Shape::Kind::kStruct : Shape::Kind::kList);
  shape.json = nested_ == values_ && !has_blank_;
  if (fitting == objects_) {
    for (const auto& [name, tally] : members_) {
      shape.members.push_back({name, tally.ShapeAsPart(settings, column)});
    }
  } else {
    shape.members.push_back({"element", elements_.at(0).ShapeAsPart(settings, column)});
  }
  if (CountLeaves(TypeOf(shape)) > kMaxStructMembers) return false;
  column.shape = std::move(shape);
  return true;
}

}  // namespace cupel::bronze
