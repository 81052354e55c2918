#include "eventlog/events.h"

#include <fmt/format.h>
#include <simdjson.h>

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "base/time.h"
#include "eventlog/bytes.h"
#include "table/value.h"

namespace cupel::stream {
namespace {

namespace json = simdjson::ondemand;

constexpr size_t kDeepestValue = 128;
constexpr size_t kLongestQuote = 60;

std::string_view Wanted(FieldType type) {
  switch (type) {
    case FieldType::kString:
      return "a string";
    case FieldType::kInteger:
      return "an integer of up to 64 bits";
    case FieldType::kNumber:
      return "a number";
    case FieldType::kBoolean:
      return "true or false";
    case FieldType::kTimestamp:
      return R"(a timestamp such as "2026-01-31T05:00:00Z")";
    case FieldType::kJson:
      break;
  }
  return "valid JSON";
}

std::string Shortened(std::string_view text) {
  const std::string_view start = FirstCharacters(text, kLongestQuote);
  return std::string(start) + (start.size() < text.size() ? "..." : "");
}

// Encodes one body. Its methods return false once `violation_` is set.
class Encoder {
 public:
  Encoder(const std::vector<Stream::Field>& fields, std::string_view body)
      : fields_(fields), body_(body), seen_(fields.size()) {
    for (const Stream::Field& field : fields) types_.push_back(TypeOf(field));
    events_.bytes.reserve(body.size());
    if (checker_.allocate(0, kDeepestValue) != simdjson::SUCCESS) throw std::bad_alloc();
    checker_.number_as_string(true);
  }

  std::variant<Events, Violation> Encode() && {
    std::string_view text = Trim(std::string_view(body_));
    if (text.starts_with("\xEF\xBB\xBF")) text = Trim(text.substr(3));
    if (!(text.starts_with('[') ? Array(text) : Lines(text))) return std::move(violation_);
    if (events_.count == 0) {
      return Violation{.message = "the batch holds no events",
                       .hint = "send a JSON array of objects, or one object on each line"};
    }
    return std::move(events_);
  }

 private:
  // REQUIRES: `text` lies within `body_`, whose padding simdjson may read.
  simdjson::simdjson_result<json::document> Parse(std::string_view text) {
    return parser_.iterate(text.data(), text.size(), text.size() + simdjson::SIMDJSON_PADDING);
  }

  bool Array(std::string_view text) {
    json::document document;
    json::array array;
    simdjson::error_code error = Parse(text).get(document);
    if (!error) error = document.get_array().get(array);
    if (!error) {
      for (auto element : array) {
        if (!Event(element.get_object())) return false;
      }
      if (document.at_end()) return true;
      error = simdjson::TRAILING_CONTENT;
    }
    violation_.message = fmt::format("the body is not JSON ({})", simdjson::error_message(error));
    return false;
  }

  bool Lines(std::string_view text) {
    const bool one_object = !Trim(text.substr(0, text.find('\n'))).ends_with('}');
    while (!text.empty()) {
      const size_t end = one_object ? text.size() : std::min(text.find('\n'), text.size());
      json::document document;
      if (const auto error = Parse(text.substr(0, end)).get(document)) return Malformed(error);
      if (!Event(document.get_object())) return false;
      if (!document.at_end()) {
        --events_.count;
        return Malformed(simdjson::TRAILING_CONTENT);
      }
      text = Trim(text.substr(end));
    }
    return true;
  }

  bool Event(simdjson::simdjson_result<json::object> found) {
    json::object object;
    if (const auto error = std::move(found).get(object)) {
      return error == simdjson::INCORRECT_TYPE ? Refuse("", "is not a JSON object")
                                               : Malformed(error);
    }
    std::ranges::fill(seen_, Seen::kNo);
    size_t index = 0;
    for (auto member : object) {
      std::string_view name;
      json::value value;
      if (const auto error = member.unescaped_key().get(name)) return Malformed(error);
      if (const auto error = member.value().get(value)) return Malformed(error);
      // Senders mostly keep the written order.
      if (index >= fields_.size() || fields_[index].name != name) index = Find(name);
      if (index == fields_.size()) return Unknown(name);
      if (!Member(index++, value)) return false;
    }
    for (size_t i = 0; i < fields_.size(); ++i) {
      if (!fields_[i].required || seen_[i] == Seen::kValue) continue;
      return Refuse(fields_[i].name,
                    seen_[i] == Seen::kNo ? "is required, and missing" : "is required, and null");
    }
    Put<uint16_t>(events_.bytes, 0);
    ++events_.count;
    return true;
  }

  bool Member(size_t index, json::value& value) {
    if (seen_[index] != Seen::kNo) return Refuse(fields_[index].name, "is given twice");
    const std::string_view token = Trim(value.raw_json_token());
    seen_[index] = token == "null" ? Seen::kNull : Seen::kValue;
    if (seen_[index] == Seen::kNull) return true;
    Put(events_.bytes, static_cast<uint16_t>(index + 1));
    if (Value(types_[index], value)) return true;
    const std::string found = token == "{"   ? "an object"
                              : token == "[" ? "an array"
                                             : Shortened(token);
    return Refuse(fields_[index].name,
                  types_[index] == FieldType::kJson
                      ? fmt::format("must be valid JSON, nested at most {} deep", kDeepestValue)
                      : fmt::format("must be {}, not {}", Wanted(types_[index]), found));
  }

  bool Value(FieldType type, json::value& value) {
    std::string_view text;
    switch (type) {
      case FieldType::kInteger:
        return Number<int64_t>(value);
      case FieldType::kNumber:
        return Number<double>(value);
      case FieldType::kBoolean:
        return Number<bool>(value);
      case FieldType::kTimestamp: {
        if (value.get_string().get(text)) return false;
        const std::optional<Micros> time = ParseTimestamp(text);
        if (time) Put(events_.bytes, *time);
        return time.has_value();
      }
      case FieldType::kString:
        if (value.get_string().get(text)) return false;
        break;
      case FieldType::kJson:
        // Taking the raw text skips over the value, so a second parser checks it.
        if (value.raw_json().get(text)) return false;
        text = Trim(text);
        // Skipping a string that a colon follows would swallow what comes after it.
        if (text.starts_with('"') && value.get_raw_json_string().error()) return false;
        if (checker_.parse(text.data(), text.size(), false).error()) return false;
        break;
    }
    Put(events_.bytes, static_cast<uint32_t>(text.size()));
    events_.bytes += text;
    return true;
  }

  template <typename T>
  bool Number(json::value& value) {
    T number{};
    if (value.get(number)) return false;
    Put(events_.bytes, number);
    return true;
  }

  size_t Find(std::string_view name) const {
    const auto named = [&](const Stream::Field& field) { return SameName(field.name, name); };
    return std::ranges::find_if(fields_, named) - fields_.begin();
  }

  bool Unknown(std::string_view name) {
    std::vector<std::string> names;
    for (const Stream::Field& field : fields_) names.push_back(field.name);
    violation_.hint = DidYouMean(Shortened(name), names);
    if (violation_.hint.empty()) violation_.hint = "its fields are " + Join(names, ", ");
    return Refuse(Shortened(name), "is not in the stream's schema");
  }

  bool Malformed(simdjson::error_code error) {
    return Refuse("", fmt::format("is not JSON ({})", simdjson::error_message(error)));
  }

  bool Refuse(const std::string& field, const std::string& problem) {
    violation_.index = events_.count;
    violation_.field = field;
    violation_.message =
        field.empty() ? fmt::format("event {} {}", events_.count, problem)
                      : fmt::format(R"(event {}: field "{}" {})", events_.count, field, problem);
    return false;
  }

  enum class Seen : char { kNo, kNull, kValue };

  const std::vector<Stream::Field>& fields_;
  std::vector<FieldType> types_;
  simdjson::padded_string body_;
  json::parser parser_;
  simdjson::dom::parser checker_;
  std::vector<Seen> seen_;
  Events events_;
  Violation violation_;
};

}  // namespace

FieldType TypeOf(const Stream::Field& field) {
  if (field.type == "integer") return FieldType::kInteger;
  if (field.type == "number") return FieldType::kNumber;
  if (field.type == "boolean") return FieldType::kBoolean;
  if (field.type == "timestamp") return FieldType::kTimestamp;
  return field.type == "json" ? FieldType::kJson : FieldType::kString;
}

std::variant<Events, Violation> EncodeEvents(const std::vector<Stream::Field>& fields,
                                             std::string_view body) {
  return Encoder(fields, body).Encode();
}

// No stream has so many fields that a number would start like this.
std::string BlankEvent(size_t size) { return std::string(size - 1, '\xff') + '\xfe'; }

bool DecodeEvent(const std::vector<FieldType>& types, std::string_view& bytes,
                 std::vector<FieldValue>& values) {
  values.assign(types.size(), {});
  if (bytes.starts_with("\xff\xff") || bytes.starts_with("\xff\xfe")) {
    TakeBytes(bytes, std::min(bytes.find('\xfe'), bytes.size()) + 1);
    return false;
  }
  while (const auto number = Take<uint16_t>(bytes)) {
    if (number > types.size()) {
      throw Error(ErrorKind::kData, "an event in a stream's log has a field that the stream lacks");
    }
    FieldValue& value = values[number - 1];
    switch (types[number - 1]) {
      case FieldType::kInteger:
      case FieldType::kTimestamp:
        value = Take<int64_t>(bytes);
        break;
      case FieldType::kNumber:
        value = Take<double>(bytes);
        break;
      case FieldType::kBoolean:
        value = Take<uint8_t>(bytes) != 0;
        break;
      case FieldType::kString:
      case FieldType::kJson:
        value = TakeBytes(bytes, Take<uint32_t>(bytes));
        break;
    }
  }
  return true;
}

}  // namespace cupel::stream
