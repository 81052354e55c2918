#include "formats/cell_value.h"

#include <cmath>

#include "base/text.h"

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

}  // namespace

void PutInteger(Int128 value, const Leaf& leaf, Buffer& out) {
  if (leaf.physical == Physical::kInt32) return out.Put(static_cast<int32_t>(value));
  if (leaf.physical == Physical::kInt64) return out.Put(static_cast<int64_t>(value));
  for (int byte = leaf.width - 1; byte >= 0; --byte) {
    out.Put(static_cast<uint8_t>(value >> (8 * byte)));
  }
}

bool PutValue(const Reading& reading, const Cell& cell, const Target::Column& aim, const Leaf& leaf,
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
    case TypeId::kStruct:
      return "an object";
    case TypeId::kList:
      return "an array";
    default:
      return "a " + TypeName(type);
  }
}

}  // namespace cupel::bronze
