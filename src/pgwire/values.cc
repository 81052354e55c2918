#include "pgwire/values.h"

#include <fmt/format.h>

#include <charconv>

#include "base/text.h"
#include "pgwire/bytes.h"

namespace cupel::pgwire {
namespace {

// A numeric is groups of four digits, after their count, the first one's power, a sign and a scale.
constexpr uint16_t kNegative = 0x4000;
constexpr uint16_t kNan = 0xc000;
constexpr uint16_t kInfinity = 0xd000;
constexpr uint16_t kMinusInfinity = 0xf000;
constexpr int kMostScale = 16'383;

// Takes one element from the start of `rest`. False if it is not one.
bool TakeElement(std::string_view& rest, Elements& elements) {
  const bool quoted = rest.starts_with('"');
  std::string text;
  size_t at = quoted ? 1 : 0;
  for (; at < rest.size() && rest[at] != (quoted ? '"' : ','); ++at) {
    if (!quoted && rest[at] == '{') return false;
    if (rest[at] == '\\' && ++at == rest.size()) return false;
    text += rest[at];
  }
  if (quoted && at++ == rest.size()) return false;
  rest.remove_prefix(at);
  if (!quoted) text = std::string(Trim(text));
  elements.push_back(!quoted && SameName(text, "NULL") ? std::nullopt : std::optional(text));
  return true;
}

std::string BlobText(std::string_view bytes) {
  std::string text;
  for (const char byte : bytes) text += "\\x" + Hex({&byte, 1});
  return text;
}

std::string BlobOfHex(std::string_view hex) {
  std::string text;
  for (size_t i = 0; i < hex.size(); i += 2) text.append("\\x").append(hex.substr(i, 2));
  return text;
}

template <typename Number>
std::string MomentText(Number moment, Number epoch, std::string (*format)(int64_t)) {
  using Limits = std::numeric_limits<Number>;
  if (moment == Limits::max()) return "infinity";
  if (moment == Limits::min()) return "-infinity";
  if (moment > Limits::max() / 2 || moment < Limits::min() / 2) {
    throw Failure("22008", "a parameter's date is out of range");
  }
  return format(moment + epoch);
}

std::string BinaryText(Oid type, Reader& value) {
  switch (type) {
    case kBool:
      return value.Take<char>() != 0 ? "true" : "false";
    case kInt2:
      return std::to_string(value.Take<int16_t>());
    case kInt4:
      return std::to_string(value.Take<int32_t>());
    case kObjectId:
      return std::to_string(value.Take<uint32_t>());
    case kInt8:
      return std::to_string(value.Take<int64_t>());
    case kFloat4:
      return fmt::to_string(value.Take<float>());
    case kFloat8:
      return fmt::to_string(value.Take<double>());
    case kNumeric:
      return NumericText(value.Rest());
    case kBytea:
      return BlobText(value.Rest());
    case kUuid:
      return Hex(value.Bytes(16));
    case kDate:
      return MomentText(value.Take<int32_t>(), kEpochDays, FormatDate);
    case kTime:
      return FormatTimestamp(std::clamp<Micros>(value.Take<int64_t>(), 0, kDay - 1)).substr(11);
    case kTimestamp:
      return MomentText(value.Take<int64_t>(), kEpoch, FormatTimestamp);
    case kTimestampTz:
      return MomentText(value.Take<int64_t>(), kEpoch, FormatIso);
    case kInterval: {
      const auto time = value.Take<int64_t>();
      const auto days = value.Take<int32_t>();
      return fmt::format("{} months {} days {} microseconds", value.Take<int32_t>(), days, time);
    }
    case kJsonb:
      value.Take<char>();  // Its version.
      [[fallthrough]];
    default:
      return std::string(value.Rest());
  }
}

std::string PlainText(Oid type, bool binary, std::string_view value) {
  if (!binary) {
    if (type == kBytea && value.starts_with("\\x")) return BlobOfHex(value.substr(2));
    return std::string(value);
  }
  Reader reader(value);
  std::string text = BinaryText(type, reader);
  reader.ExpectEnd();
  return text;
}

std::optional<Elements> BinaryElements(std::string_view bytes) {
  Reader array(bytes);
  const auto dimensions = array.Take<int32_t>();
  array.Bytes(8);  // Whether it has NULLs, and its type.
  Elements elements;
  if (dimensions == 0) return elements;
  if (dimensions != 1) return std::nullopt;
  const auto count = array.Take<int32_t>();
  array.Take<int32_t>();
  for (int32_t i = 0; i < count; ++i) {
    const auto size = array.Take<int32_t>();
    elements.emplace_back();
    if (size >= 0) elements.back() = array.Bytes(size);
  }
  return elements;
}

Parameter ReadArray(const TypeInfo& type, bool binary, const std::string& value) {
  std::optional<Elements> elements = binary ? BinaryElements(value) : ParseArray(value);
  if (!elements) throw Failure("22P02", "a parameter is not an array of one dimension");
  for (std::optional<std::string>& element : *elements) {
    if (element) element = PlainText(type.oid, binary, *element);
  }
  return {fmt::format("{}[]", type.duckdb), ListText(*elements)};
}

}  // namespace

std::optional<Elements> ParseArray(std::string_view text) {
  if (!text.starts_with('{') || !text.ends_with('}')) return std::nullopt;
  std::string_view rest = text.substr(1, text.size() - 2);
  Elements elements;
  while (!rest.empty()) {
    if (!elements.empty()) {
      if (!rest.starts_with(',')) return std::nullopt;
      rest = Trim(rest.substr(1));
    }
    if (!TakeElement(rest, elements)) return std::nullopt;
  }
  return elements;
}

std::string ListText(const Elements& elements) {
  std::vector<std::string> parts;
  parts.reserve(elements.size());
  for (const std::optional<std::string>& element : elements) {
    parts.push_back(element
                        ? '"' + ReplaceAll(ReplaceAll(*element, "\\", "\\\\"), "\"", "\\\"") + '"'
                        : "NULL");
  }
  return "[" + Join(parts, ",") + "]";
}

std::string NumericText(std::string_view bytes) {
  Reader numeric(bytes);
  const int count = numeric.Take<uint16_t>();
  const int weight = numeric.Take<int16_t>();
  const auto sign = numeric.Take<uint16_t>();
  const int scale = numeric.Take<uint16_t>();
  if (sign == kNan) return "NaN";
  if (sign == kInfinity || sign == kMinusInfinity)
    return sign == kInfinity ? "Infinity" : "-Infinity";
  if (scale > kMostScale) Malformed("a numeric's scale is too large");
  const std::string_view groups = numeric.Bytes(size_t{2} * count);
  const auto group = [&](int i) {
    return i < 0 || i >= count ? 0 : Reader(groups.substr(size_t{2} * i)).Take<uint16_t>() % 10'000;
  };
  std::string text = fmt::format("{}{}", sign == kNegative ? "-" : "", weight < 0 ? 0 : group(0));
  for (int i = 1; i <= weight; ++i) text += fmt::format("{:04}", group(i));
  if (scale == 0) return text;
  const size_t end = text.size() + 1 + scale;
  text += '.';
  for (int i = weight + 1; text.size() < end; ++i) text += fmt::format("{:04}", group(i));
  text.resize(end);
  return text;
}

void PutNumeric(std::string_view digits, std::string& to) {
  const bool negative = digits.starts_with('-');
  if (negative) digits.remove_prefix(1);
  const auto point = static_cast<int>(std::min(digits.find('.'), digits.size()));
  const int scale = std::max(static_cast<int>(digits.size()) - point - 1, 0);
  // The group of the digits from 10^(4 * power) up.
  const auto group = [&](int power) {
    int value = 0;
    for (int place = (4 * power) + 3; place >= 4 * power; --place) {
      const int at = place >= 0 ? point - 1 - place : point - place;
      value = (value * 10) + (at >= 0 && at < std::ssize(digits) ? digits[at] - '0' : 0);
    }
    return static_cast<int16_t>(value);
  };
  int first = (point - 1) / 4;
  int last = -((scale + 3) / 4);
  while (first >= last && group(first) == 0) --first;
  while (last <= first && group(last) == 0) ++last;
  Put(static_cast<int16_t>(first - last + 1), to);
  Put(static_cast<int16_t>(first < last ? 0 : first), to);
  Put(negative ? kNegative : uint16_t{0}, to);
  Put(static_cast<int16_t>(scale), to);
  for (int power = first; power >= last; --power) Put(group(power), to);
}

std::string NumberType(std::string_view digits) {
  const auto count = std::ranges::count_if(digits, [](char c) { return c >= '0' && c <= '9'; });
  if (count == 0 || count > 38 || digits.find_first_not_of("+-.0123456789") != std::string::npos) {
    return "DOUBLE";
  }
  const size_t point = digits.find('.');
  return fmt::format("DECIMAL({},{})", count,
                     point == std::string::npos ? 0 : digits.size() - point - 1);
}

Parameter ReadParameter(Oid type, bool binary, const std::optional<std::string>& value) {
  if (const TypeInfo* element = FindElement(type)) {
    return value ? ReadArray(*element, binary, *value)
                 : Parameter{fmt::format("{}[]", element->duckdb)};
  }
  const TypeInfo* known = FindType(type);
  if (known == nullptr && binary && type != 0 && value) {
    throw Failure("0A000", fmt::format("a binary parameter of the type {} cannot be read", type));
  }
  // Drivers send dates and numbers as varchar too, so text takes the type that the query needs.
  Parameter parameter = {known == nullptr || known->category == 'S' ? ""
                                                                    : std::string(known->duckdb)};
  if (value) parameter.text = PlainText(type, binary, *value);
  if (value && type == kNumeric) parameter.type = NumberType(*parameter.text);
  return parameter;
}

}  // namespace cupel::pgwire
