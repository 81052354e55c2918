// What a column's values need of a type. Joining shapes is commutative and associative, so a
// table's types depend on which files it has taken, and never on the order in which they came.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/json_fwd.h"
#include "table/schema.h"

namespace cupel::bronze {

struct Member;

struct NumberShape {
  int digits = 0;  // Before the decimal mark.
  int scale = 0;
  int integer_bits = 0;  // Of the widest integer type; 0 when there is none.
  int float_bits = 0;
  bool decimal = false;
  bool inferred = false;    // From text: a decimal gets room for larger values to come.
  bool fits_double = true;  // Every value comes back from a double as it went in.
};

struct Shape {
  enum class Kind {
    kNull,   // Parquet's null type.
    kEmpty,  // A column of text with no value in it.
    kBoolean,
    kNumber,
    kDate,
    kTimestamp,
    kTimestampTz,
    kText,
    kBinary,
    kStruct,
    kList,
    kMap,
  };
  Kind kind = Kind::kNull;
  NumberShape number;
  // Too many of the values were of another kind. It stays text until a clean file bears it out.
  bool doubtful = false;
  bool json = false;            // Every value was a JSON object or array.
  std::vector<Member> members;  // As Type::fields.
};

struct Member {
  std::string name;
  Shape shape;
};

bool IsTemporal(Shape::Kind kind);
Shape ShapeOfKind(Shape::Kind kind);
// The shape of any values of a type.
Shape ShapeOf(const Type& type);
// What holds the values of both. Text holds anything.
Shape Join(const Shape& a, const Shape& b);
NumberShape JoinNumbers(const NumberShape& a, const NumberShape& b);
// The narrowest type that loses none of the values.
Type TypeOf(const Shape& shape);

Json ToJson(const Shape& shape);
Shape ShapeFromJson(const Json& json);

}  // namespace cupel::bronze
