#include "pgwire/requests.h"

#include <fmt/format.h>

#include "pgwire/bytes.h"

namespace cupel::pgwire {
namespace {

constexpr int kSpecialVersion = 1234;
constexpr int kCancel = 5678;
constexpr int kTls = 5679;
constexpr int kGss = 5680;

std::string TakeText(Reader& message) { return std::string(message.Text()); }

Formats TakeFormats(Reader& message) {
  Formats formats;
  for (int left = message.Take<uint16_t>(); left > 0; --left) {
    const auto code = message.Take<uint16_t>();
    if (code > 1) Malformed("a format is neither text nor binary");
    formats.binary.push_back(code == 1);
  }
  return formats;
}

bool TakeIsPortal(Reader& message) {
  const char what = message.Take<char>();
  if (what != 'P' && what != 'S') Malformed("it names neither a portal nor a statement");
  return what == 'P';
}

Parse TakeParse(Reader& message) {
  Parse parse = {.statement = TakeText(message), .sql = TakeText(message)};
  for (int left = message.Take<uint16_t>(); left > 0; --left) {
    parse.types.push_back(message.Take<Oid>());
  }
  return parse;
}

Bind TakeBind(Reader& message) {
  Bind bind = {.portal = TakeText(message),
               .statement = TakeText(message),
               .value_formats = TakeFormats(message)};
  for (int left = message.Take<uint16_t>(); left > 0; --left) {
    const auto size = message.Take<int32_t>();
    bind.values.emplace_back();
    if (size != -1) bind.values.back() = message.Bytes(static_cast<uint32_t>(size));
  }
  if (!bind.value_formats.Fit(bind.values.size())) Malformed("its formats do not fit its values");
  bind.result_formats = TakeFormats(message);
  return bind;
}

Request TakeRequest(char kind, Reader& message) {
  switch (kind) {
    case 'p':
      return Password{TakeText(message)};
    case 'Q':
      return SimpleQuery{TakeText(message)};
    case 'P':
      return TakeParse(message);
    case 'B':
      return TakeBind(message);
    case 'D':
      return Describe{TakeIsPortal(message), TakeText(message)};
    case 'E':
      return Execute{TakeText(message), std::max(message.Take<int32_t>(), 0)};
    case 'C':
      return Close{TakeIsPortal(message), TakeText(message)};
    case 'S':
      return Sync{};
    case 'H':
      return Flush{};
    case 'X':
      return Terminate{};
    default:
      Malformed(fmt::format("its kind is {}", static_cast<uint8_t>(kind)));
  }
}

}  // namespace

Opening ParseOpening(std::string_view body) {
  Reader message(body);
  const int major = message.Take<uint16_t>();
  const int minor = message.Take<uint16_t>();
  if (major == kSpecialVersion && minor == kTls) return TlsRequest{};
  if (major == kSpecialVersion && minor == kGss) return GssRequest{};
  if (major == kSpecialVersion && minor == kCancel) {
    return CancelRequest{message.Take<int32_t>(), message.Take<int32_t>()};
  }
  if (major != 3) throw Failure("0A000", "only version 3 of PostgreSQL's protocol is spoken here");
  Startup startup = {.minor_version = minor};
  for (std::string name; !(name = TakeText(message)).empty();) {
    startup.parameters[name] = TakeText(message);
  }
  return startup;
}

Request ParseRequest(char kind, std::string_view body) {
  Reader message(body);
  Request request = TakeRequest(kind, message);
  message.ExpectEnd();
  return request;
}

}  // namespace cupel::pgwire
