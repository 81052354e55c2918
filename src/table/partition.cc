#include "table/partition.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <climits>
#include <cstring>
#include <optional>

#include "base/error.h"
#include "base/hash.h"
#include "base/quote.h"
#include "base/text.h"
#include "base/time.h"

namespace cupel {
namespace {

using Kind = Transform::Kind;

// In the order of Transform::Kind.
constexpr std::array<std::string_view, 8> kTransformNames = {
    "identity", "bucket", "truncate", "year", "month", "day", "hour", "void"};

constexpr size_t kLongestFolderName = 255;
constexpr int kEpochYear = 1970;

bool HasWidth(Kind kind) { return kind == Kind::kBucket || kind == Kind::kTruncate; }

// MurmurHash3, 32 bits, seed 0: the hash that Iceberg prescribes for buckets.
uint32_t Murmur3(std::string_view bytes) {
  const auto mix = [](uint32_t word) { return std::rotl(word * 0xcc9e2d51U, 15) * 0x1b873593U; };
  uint32_t hash = 0;
  size_t at = 0;
  for (; at + 4 <= bytes.size(); at += 4) {
    uint32_t word = 0;
    std::memcpy(&word, bytes.data() + at, 4);
    hash = (std::rotl(hash ^ mix(word), 13) * 5) + 0xe6546b64U;
  }
  uint32_t tail = 0;
  for (size_t i = bytes.size(); i > at; --i)
    tail = (tail << 8) | static_cast<uint8_t>(bytes[i - 1]);
  hash ^= mix(tail) ^ static_cast<uint32_t>(bytes.size());
  hash = (hash ^ (hash >> 16)) * 0x85ebca6bU;
  hash = (hash ^ (hash >> 13)) * 0xc2b2ae35U;
  return hash ^ (hash >> 16);
}

int64_t Bucket(const Value& value, int count) {
  static_assert(std::endian::native == std::endian::little);
  uint32_t hash = 0;
  if (const auto* number = std::get_if<int64_t>(&value)) {
    const auto bytes = std::bit_cast<std::array<char, sizeof(int64_t)>>(*number);
    hash = Murmur3({bytes.data(), bytes.size()});
  } else if (const auto* decimal = std::get_if<Int128>(&value)) {
    hash = Murmur3(DecimalBytes(*decimal));
  } else {
    hash = Murmur3(std::get<std::string>(value));
  }
  return int64_t{hash & INT32_MAX} % count;
}

Int128 RoundDown(Int128 number, int width) { return number - (((number % width) + width) % width); }

Value Truncate(const Value& value, const Type& source, int width) {
  if (const auto* number = std::get_if<int64_t>(&value)) {
    // The least values wrap round, as they do in every other implementation.
    const auto rounded = static_cast<int64_t>(RoundDown(*number, width));
    return source.id == TypeId::kInt ? int64_t{static_cast<int32_t>(rounded)} : rounded;
  }
  if (const auto* decimal = std::get_if<Int128>(&value)) return RoundDown(*decimal, width);
  const auto& bytes = std::get<std::string>(value);
  if (source.id != TypeId::kString) return bytes.substr(0, static_cast<size_t>(width));
  return std::string(FirstCharacters(bytes, static_cast<size_t>(width)));
}

int64_t TimeUnit(Kind kind, const Type& source, int64_t time) {
  if (kind == Kind::kHour) return FloorDivide(time, kHour);
  const int64_t day = source.id == TypeId::kDate ? time : FloorDivide(time, kDay);
  if (kind == Kind::kDay) return day;
  const CivilDate date = DateOfDay(day);
  const int64_t years = int64_t{date.year} - kEpochYear;
  return kind == Kind::kYear ? years : (years * 12) + date.month - 1;
}

std::string Unquoted(std::string_view name) {
  if (name.size() < 2 || name.front() != '"' || name.back() != '"') return std::string(name);
  return ReplaceAll(name.substr(1, name.size() - 2), "\"\"", "\"");
}

std::vector<std::string_view> Arguments(std::string_view text) {
  std::vector<std::string_view> arguments;
  bool quoted = false;
  size_t start = 0;
  for (size_t at = 0; at <= text.size(); ++at) {
    if (at < text.size() && text[at] == '"') quoted = !quoted;
    if (at == text.size() || (text[at] == ',' && !quoted)) {
      arguments.push_back(Trim(text.substr(start, at - start)));
      start = at + 1;
    }
  }
  return arguments;
}

// Spark's plurals are welcome too: days(ts).
std::optional<Kind> KindNamed(std::string_view word) {
  const std::string lower = Lower(word);
  for (size_t i = 0; i < kTransformNames.size(); ++i) {
    const std::string name(kTransformNames.at(i));
    if (lower == name || lower == name + "s") return static_cast<Kind>(i);
  }
  return std::nullopt;
}

std::string FolderName(std::string_view name, std::string_view value) {
  std::string folder = PercentEncode(name) + "=" + PercentEncode(value);
  // A search for **/*.parquet must not find a folder.
  if (Lower(folder).ends_with(".parquet")) folder.replace(folder.rfind('.'), 1, "%2E");
  if (folder.size() <= kLongestFolderName) return folder;
  const std::string ending = "~" + Sha256::Of(folder).substr(0, 16);
  // Cut between characters, so that readers who decode the path still get UTF-8.
  size_t cut = kLongestFolderName - ending.size();
  const auto splits_character = [&] {
    return folder[cut - 1] == '%' || folder[cut - 2] == '%' ||
           (folder[cut] == '%' &&
            std::string_view("89ABab").find(folder[cut + 1]) != std::string::npos);
  };
  while (cut > 2 && splits_character()) --cut;
  return folder.substr(0, cut) + ending;
}

}  // namespace

PartitionTerm ParsePartitionTerm(std::string_view text) {
  text = Trim(text);
  const auto refuse = [&](std::string_view why) {
    return Error(ErrorKind::kUsage, fmt::format("cannot partition by \"{}\": {}", text, why),
                 "write a column, or year(col), month(col), day(col), hour(col), "
                 "bucket(N, col) or truncate(N, col)");
  };
  if (text.empty()) throw refuse("it is empty");
  const size_t open = text.find('(');
  if (text.front() == '"' || open == std::string_view::npos) {
    return {.column = Unquoted(text), .transform = {}};
  }
  if (text.back() != ')') throw refuse("it does not end with a closing bracket");
  const std::optional<Kind> kind = KindNamed(Trim(text.substr(0, open)));
  if (!kind) throw refuse("there is no such transform");

  std::vector<std::string_view> arguments =
      Arguments(text.substr(open + 1, text.size() - open - 2));
  if (arguments.size() != (HasWidth(*kind) ? 2U : 1U) || arguments[0].empty()) {
    throw refuse(HasWidth(*kind) ? "it takes a number and a column" : "it takes one column");
  }
  if (!HasWidth(*kind)) return {.column = Unquoted(arguments[0]), .transform = {.kind = *kind}};
  if (ParseInteger(arguments[0])) std::swap(arguments[0], arguments[1]);
  const int64_t width = ParseInteger(arguments[1]).value_or(0);
  if (width < 1 || width > INT32_MAX) throw refuse("its number must be a whole one above 0");
  return {.column = Unquoted(arguments[0]),
          .transform = {.kind = *kind, .width = static_cast<int>(width)}};
}

std::string FormatPartitionTerm(const PartitionTerm& term) {
  const bool plain = term.column.find_first_of("\"(), ") == std::string::npos &&
                     !ParseInteger(term.column).has_value();
  std::string column = plain ? term.column : QuoteName(term.column);
  const auto [kind, width] = term.transform;
  if (kind == Kind::kIdentity) return column;
  const std::string_view name = kTransformNames.at(static_cast<size_t>(kind));
  if (HasWidth(kind)) return fmt::format("{}({}, {})", name, width, column);
  return fmt::format("{}({})", name, column);
}

std::string TransformName(const Transform& transform) {
  const std::string_view name = kTransformNames.at(static_cast<size_t>(transform.kind));
  return HasWidth(transform.kind) ? fmt::format("{}[{}]", name, transform.width)
                                  : std::string(name);
}

bool CanTransform(const Transform& transform, const Type& source) {
  const TypeId id = source.id;
  const bool instant = id == TypeId::kTimestamp || id == TypeId::kTimestampTz;
  switch (transform.kind) {
    case Kind::kIdentity:
    case Kind::kVoid:
      return !source.nested();
    case Kind::kBucket:
      return !source.nested() && id != TypeId::kBoolean && id != TypeId::kFloat &&
             id != TypeId::kDouble;
    case Kind::kTruncate:
      return id == TypeId::kInt || id == TypeId::kLong || id == TypeId::kDecimal ||
             id == TypeId::kString || id == TypeId::kBinary;
    case Kind::kHour:
      return instant;
    default:
      return instant || id == TypeId::kDate;
  }
}

Value Apply(const Transform& transform, const Type& source, const Value& value) {
  if (IsNull(value)) return {};
  switch (transform.kind) {
    case Kind::kIdentity:
      return value;
    case Kind::kVoid:
      return {};
    case Kind::kBucket:
      return Bucket(value, transform.width);
    case Kind::kTruncate:
      return Truncate(value, source, transform.width);
    default:
      return TimeUnit(transform.kind, source, std::get<int64_t>(value));
  }
}

Type ResultType(const Transform& transform, const Type& source) {
  switch (transform.kind) {
    case Kind::kIdentity:
    case Kind::kTruncate:
    case Kind::kVoid:
      return source;
    case Kind::kDay:
      return {.id = TypeId::kDate};
    default:
      return {.id = TypeId::kInt};
  }
}

std::string FormatPartitionValue(const Transform& transform, const Type& source,
                                 const Value& value) {
  if (const auto* count = std::get_if<int64_t>(&value)) {
    if (transform.kind == Kind::kYear) return fmt::format("{:04}", kEpochYear + *count);
    if (transform.kind == Kind::kMonth) {
      const int64_t years = FloorDivide(*count, 12);
      return fmt::format("{:04}-{:02}", kEpochYear + years, *count - (years * 12) + 1);
    }
    if (transform.kind == Kind::kHour) {
      const int64_t days = FloorDivide(*count, 24);
      return fmt::format("{}-{:02}", FormatDate(days), *count - (days * 24));
    }
  }
  return FormatValue(value, ResultType(transform, source));
}

std::string PartitionPath(const PartitionSpec& spec, const Schema& schema,
                          const std::vector<Value>& partition) {
  std::vector<std::string> folders;
  folders.reserve(spec.fields.size());
  for (size_t i = 0; i < spec.fields.size(); ++i) {
    const PartitionField& field = spec.fields[i];
    const Field* source = schema.FindById(field.source_id);
    const Value& value = partition.at(i);
    folders.push_back(
        FolderName(field.name, IsNull(value) || source == nullptr
                                   ? "__HIVE_DEFAULT_PARTITION__"
                                   : FormatPartitionValue(field.transform, source->type, value)));
  }
  return Join(folders, "/");
}

}  // namespace cupel
