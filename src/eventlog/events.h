// Events from JSON into the form that the log keeps, checked against their stream on the way, so
// that they are parsed once. An event is its values that are not null, each after its field's
// number (16 bits, from 1), and then a 0. Text has its size (32 bits) before it; a json field is
// the text that was sent.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "project/project.h"

namespace cupel::stream {

enum class FieldType { kString, kInteger, kNumber, kBoolean, kTimestamp, kJson };
FieldType TypeOf(const Stream::Field& field);

struct Events {
  int64_t count = 0;
  std::string bytes;
};

// Why a batch is refused.
struct Violation {
  std::optional<int64_t> index;  // Of the event, from 0. Empty when the fault is the whole body's.
  std::string field;             // Empty when it is the whole event's.
  std::string message;           // Names both.
  std::string hint;
};

// `body` is a JSON array of objects, JSON lines, or one object.
std::variant<Events, Violation> EncodeEvents(const std::vector<Stream::Field>& fields,
                                             std::string_view body);

// An integer or a timestamp is int64_t; a string or json is a view into the event's bytes.
using FieldValue = std::variant<std::monostate, bool, int64_t, double, std::string_view>;

// Takes one event off the front of `bytes`, leaving a value for each type in `values`. Throws kData
// for bytes that EncodeEvents did not write. False for a blank.
bool DecodeEvent(const std::vector<FieldType>& types, std::string_view& bytes,
                 std::vector<FieldValue>& values);

// What stands in place of an erased event of this size.
std::string BlankEvent(size_t size);

}  // namespace cupel::stream
