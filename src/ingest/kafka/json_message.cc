#include "ingest/kafka/json_message.h"

#include <fmt/format.h>
#include <simdjson.h>

#include <charconv>

#include "base/encoding.h"
#include "base/text.h"

namespace cupel::kafka {
namespace {

namespace json = simdjson::ondemand;
using Kind = Member::Kind;

constexpr int64_t kExactInDouble = int64_t{1} << 53;
constexpr size_t kSafeDigits = 15;

// Without sign, point, exponent and the zeros at either end.
std::string DigitsOf(std::string_view number) {
  std::string digits(number.substr(0, number.find_first_of("eE")));
  std::erase_if(digits, [](char c) { return c == '-' || c == '.'; });
  digits.erase(0, digits.find_first_not_of('0'));
  digits.erase(digits.find_last_not_of('0') + 1);
  return digits;
}

std::optional<Kind> KindOfNumber(std::string_view text) {
  int64_t whole = 0;
  const auto integer = std::from_chars(text.begin(), text.end(), whole);
  if (integer.ptr == text.end()) {
    if (integer.ec != std::errc()) return Kind::kText;
    return whole >= -kExactInDouble && whole <= kExactInDouble ? Kind::kInteger
                                                               : Kind::kLargeInteger;
  }
  double value = 0;
  const auto fraction = std::from_chars(text.begin(), text.end(), value);
  if (fraction.ptr != text.end() || std::isdigit(static_cast<unsigned char>(text.back())) == 0)
    return std::nullopt;
  const bool kept =
      fraction.ec == std::errc() &&
      (text.size() <= kSafeDigits || DigitsOf(text) == DigitsOf(fmt::to_string(value)));
  return kept ? Kind::kFraction : Kind::kText;
}

const Member* Find(const std::vector<Member>& members, std::string_view name) {
  const auto found = std::ranges::find(members, name, &Member::name);
  return found == members.end() ? nullptr : &*found;
}

}  // namespace

struct JsonMessages::Parser {
  json::parser parser;
  simdjson::dom::parser checker;
  std::string padded;

  // The on-demand parser passes over a nested value without looking at it.
  bool IsValid(std::string_view text) {
    const simdjson::error_code error = checker.parse(text.data(), text.size()).error();
    return error == simdjson::SUCCESS || error == simdjson::BIGINT_ERROR;
  }

  // False for what is not JSON.
  bool Add(std::string_view name, json::value value, std::vector<Member>& members) {
    Member member = {.name = std::string(name)};
    switch (value.type().value()) {
      case json::json_type::null:
        return value.is_null().value();
      case json::json_type::boolean:
        member.kind = Kind::kBoolean;
        member.text = value.get_bool().value() ? "true" : "false";
        break;
      case json::json_type::string:
        member.text = value.get_string().value();
        member.quoted = true;
        break;
      case json::json_type::number: {
        member.text = Trim(value.raw_json_token());
        const std::optional<Kind> kind = KindOfNumber(member.text);
        if (!kind) return false;
        member.kind = *kind;
        break;
      }
      default:
        member.kind = Kind::kNested;
        member.text = Trim(value.raw_json().value());
        if (!IsValid(member.text)) return false;
    }
    members.push_back(std::move(member));
    return true;
  }
};

JsonMessages::JsonMessages(std::string key_column)
    : parser_(std::make_unique<Parser>()), key_column_(std::move(key_column)) {}

JsonMessages::~JsonMessages() = default;

std::optional<std::vector<Member>> JsonMessages::Members(std::string_view text) {
  std::string& padded = parser_->padded.assign(text);
  padded.resize(text.size() + simdjson::SIMDJSON_PADDING, ' ');
  std::vector<Member> members;
  members.reserve(16);
  try {
    json::document document = parser_->parser.iterate(padded.data(), text.size(), padded.size());
    for (json::field field : document.get_object()) {
      const std::string_view name = field.unescaped_key();
      if (!parser_->Add(name, field.value(), members)) return std::nullopt;
    }
    if (!document.at_end()) return std::nullopt;
  } catch (const simdjson::simdjson_error&) {
    return std::nullopt;
  }
  return members;
}

// Kafka Connect may put {"schema": …, "payload": …} around a key or a value.
std::optional<std::vector<Member>> JsonMessages::Unwrapped(std::string_view text) {
  std::optional<std::vector<Member>> members = Members(text);
  if (!members || members->size() != 2) return members;
  const Member* schema = Find(*members, "schema");
  const Member* payload = Find(*members, "payload");
  const bool wrapped = schema != nullptr && payload != nullptr && schema->text.starts_with('{') &&
                       payload->text.starts_with('{') &&
                       schema->text.find("\"struct\"") != std::string::npos;
  return wrapped ? Members(payload->text) : members;
}

void JsonMessages::TakeKey(Bytes key, JsonRow& row) {
  if (!key) return;
  if (std::optional<std::vector<Member>> members = Unwrapped(*key)) {
    row.members = *std::move(members);
  } else if (!key_column_.empty() && IsUtf8(*key)) {
    const auto plain = Members(fmt::format("{{\"\":{}}}", *key));
    row.members = {plain && plain->size() == 1 ? plain->front()
                                               : Member{.text = std::string(*key), .quoted = true}};
    row.members[0].name = key_column_;
  }
}

void JsonMessages::TakeEnvelope(const std::vector<Member>& envelope, Bytes key, JsonRow& row) {
  const std::string& op = Find(envelope, "op")->text;
  row.op = op == "d" ? "delete" : (op == "u" ? "update" : "insert");
  const Member* image = Find(envelope, op == "d" ? "before" : "after");
  std::optional<std::vector<Member>> members =
      image == nullptr ? std::nullopt : Members(image->text);
  if (members) {
    row.members = *std::move(members);
  } else if (op == "d") {
    TakeKey(key, row);
  } else {
    row.problem = fmt::format("Debezium's \"{}\" has no row", op);
  }
  const std::vector<Member> source =
      Members(Find(envelope, "source")->text).value_or(std::vector<Member>());
  if (const Member* lsn = Find(source, "lsn")) row.lsn = ParseInteger(lsn->text);
  const Member* time = Find(source, "ts_ms");
  const int64_t millis = time == nullptr ? -1 : ParseInteger(time->text).value_or(-1);
  if (millis >= 0 && millis < INT64_MAX / kMillisecond) row.changed_at = millis * kMillisecond;
}

JsonRow JsonMessages::Parse(Bytes key, Bytes value) {
  JsonRow row;
  if (!value) {
    row.op = "delete";
    TakeKey(key, row);
    return row;
  }
  std::optional<std::vector<Member>> members = Unwrapped(*value);
  if (!members) return {.problem = "the message is not a JSON object"};
  const Member* op = Find(*members, "op");
  const Member* source = op == nullptr ? nullptr : Find(*members, "source");
  if (source != nullptr && source->kind == Kind::kNested &&
      HasName({"c", "r", "u", "d", "t", "m"}, op->text)) {
    TakeEnvelope(*members, key, row);
  } else {
    row.members = *std::move(members);
  }
  return row;
}

}  // namespace cupel::kafka
