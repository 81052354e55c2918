#include "pgwire/changes.h"

#include <fmt/format.h>

#include <charconv>

#include "pgwire/bytes.h"

namespace cupel::pgwire {
namespace {

constexpr std::string_view kCopySignature("PGCOPY\n\xff\r\n\0", 11);

Tuple TakeTuple(Reader& message) {
  Tuple tuple(message.Take<uint16_t>());
  for (Datum& datum : tuple) {
    const char kind = message.Take<char>();
    if (kind == 't') datum = {Datum::Kind::kText, message.Bytes(message.Take<uint32_t>())};
    if (kind == 'u') datum.kind = Datum::Kind::kUnchanged;
    if (kind != 't' && kind != 'u' && kind != 'n') Malformed("a value is not in text");
  }
  return tuple;
}

RowChange TakeRowChange(char kind, Reader& message) {
  RowChange change = {.table = message.Take<Oid>(), .update = kind == 'U'};
  char part = message.Take<char>();
  if (kind != 'I' && (part == 'K' || part == 'O')) {
    change.whole_before = part == 'O';
    change.before = TakeTuple(message);
    if (kind == 'D') return change;
    part = message.Take<char>();
  }
  if (kind == 'D' || part != 'N') Malformed("a change lacks its row");
  change.after = TakeTuple(message);
  return change;
}

Relation TakeRelation(Reader& message) {
  Relation relation = {.table = message.Take<Oid>()};
  message.Text();        // Its schema,
  message.Text();        // its name,
  message.Take<char>();  // and its replica identity.
  for (int left = message.Take<uint16_t>(); left > 0; --left) {
    message.Take<char>();
    relation.columns.emplace_back(message.Text());
    message.Bytes(8);  // Its type and modifier.
  }
  return relation;
}

Truncation TakeTruncation(Reader& message) {
  Truncation truncation;
  const auto count = message.Take<uint32_t>();
  message.Take<char>();
  for (uint32_t i = 0; i < count; ++i) truncation.tables.push_back(message.Take<Oid>());
  return truncation;
}

}  // namespace

std::string FormatLsn(Lsn lsn) { return fmt::format("{:X}/{:X}", lsn >> 32, lsn & UINT32_MAX); }

Lsn ParseLsn(std::string_view text) {
  const auto half = [](std::string_view hex) {
    uint32_t value = 0;
    if (std::from_chars(hex.begin(), hex.end(), value, 16).ec != std::errc())
      Malformed("an LSN is not one");
    return Lsn{value};
  };
  return (half(text) << 32) | half(text.substr(text.find('/') + 1));
}

bool ParseCopyRow(std::string_view message, bool first, std::span<CopyField> fields) {
  Reader row(message);
  if (first) {
    if (row.Bytes(kCopySignature.size()) != kCopySignature || row.Take<uint32_t>() != 0) {
      Malformed("a COPY is not in the binary form");
    }
    row.Bytes(row.Take<uint32_t>());
  }
  const auto count = row.Take<int16_t>();
  if (count == -1) return false;
  if (count != std::ssize(fields)) Malformed("a row has other columns than its table");
  for (CopyField& field : fields) {
    const auto size = row.Take<uint32_t>();
    field = size == UINT32_MAX ? CopyField() : row.Bytes(size);
  }
  row.ExpectEnd();
  return true;
}

Logical ParseLogical(std::string_view message) {
  Reader reader(message);
  switch (const char kind = reader.Take<char>()) {
    case 'B':
      return BeginTransaction{reader.Take<Lsn>(),
                              static_cast<Micros>(reader.Take<uint64_t>() + kEpoch)};
    case 'C':
      return CommitTransaction{};
    case 'R':
      return TakeRelation(reader);
    case 'I':
    case 'U':
    case 'D':
      return TakeRowChange(kind, reader);
    case 'T':
      return TakeTruncation(reader);
    case 'O':
    case 'Y':
    case 'M':
      return Remark{};
    default:
      Malformed(fmt::format("a change is of the kind {}", static_cast<uint8_t>(kind)));
  }
}

std::variant<LogData, Keepalive> ParseFrame(std::string_view frame) {
  Reader reader(frame);
  const char kind = reader.Take<char>();
  if (kind != 'w' && kind != 'k') Malformed("a frame is neither data nor a keepalive");
  const auto place = reader.Take<Lsn>();
  reader.Bytes(kind == 'w' ? 16 : 8);
  if (kind == 'w') return LogData{reader.Rest()};
  return Keepalive{place, reader.Take<char>() != 0};
}

std::string StatusFrame(bool wants_answer) {
  std::string frame = "r" + std::string(3 * sizeof(Lsn), '\0');
  Put(Now() - kEpoch, frame);
  return frame + static_cast<char>(wants_answer);
}

}  // namespace cupel::pgwire
