#include "pgwire/answers.h"

#include "pgwire/bytes.h"

namespace cupel::pgwire {
namespace {

class Message {
 public:
  explicit Message(char kind) : bytes_{kind, 0, 0, 0, 0} {}

  Message& Add(auto number) {
    Put(number, bytes_);
    return *this;
  }
  Message& Bytes(std::string_view bytes) {
    bytes_ += bytes;
    return *this;
  }
  // A zero byte within it would end it early, and the rest would be taken for the next field.
  Message& Text(std::string_view text) { return Bytes(text.substr(0, text.find('\0'))).Add('\0'); }

  std::string Finish() {
    Store(static_cast<int32_t>(bytes_.size() - 1), &bytes_[1]);
    return std::move(bytes_);
  }

 private:
  std::string bytes_;
};

const char* StateOf(const Error& error) {
  if (const auto* failure = dynamic_cast<const Failure*>(&error)) return failure->state();
  switch (error.kind()) {
    case ErrorKind::kUsage:
    case ErrorKind::kSql:
      return "42601";
    case ErrorKind::kData:
      return "22000";
    case ErrorKind::kConflict:
      return "40001";
    case ErrorKind::kNotFound:
      return "42P01";
    case ErrorKind::kDenied:
      return "42501";
    case ErrorKind::kUnsupported:
      return "0A000";
    case ErrorKind::kIo:
      return "58030";
    case ErrorKind::kInterrupted:
      return "57014";
    case ErrorKind::kOutOfMemory:
      return "53200";
    case ErrorKind::kProject:
    case ErrorKind::kInternal:
      break;
  }
  return "XX000";
}

}  // namespace

std::string Answer(Signal signal) { return Message(static_cast<char>(signal)).Finish(); }

std::string PasswordWanted() { return Message('R').Add(int32_t{3}).Finish(); }

std::string Admitted(int32_t process, int32_t secret) {
  return Message('R').Add(int32_t{0}).Finish() + Message('K').Add(process).Add(secret).Finish();
}

std::string OnlyVersionThree(const std::vector<std::string>& refused) {
  Message message('v');
  message.Add(int32_t{3 << 16}).Add(static_cast<int32_t>(refused.size()));
  for (const std::string& name : refused) message.Text(name);
  return message.Finish();
}

std::string ParameterStatus(std::string_view name, std::string_view value) {
  return Message('S').Text(name).Text(value).Finish();
}

std::string Ready(Transaction transaction) {
  return Message('Z').Add(static_cast<char>(transaction)).Finish();
}

std::string RowDescription(const std::vector<Column>& columns, const Formats& formats) {
  Message message('T');
  message.Add(static_cast<int16_t>(columns.size()));
  for (size_t i = 0; i < columns.size(); ++i) {
    const WireType& type = columns[i].type;
    const TypeInfo* known = FindType(type.oid);
    message.Text(columns[i].name).Add(Oid{0}).Add(int16_t{0}).Add(type.oid);
    message.Add(known == nullptr ? int16_t{-1} : known->size).Add(type.modifier);
    message.Add(static_cast<int16_t>(formats.IsBinary(i)));
  }
  return message.Finish();
}

std::string ParameterDescription(const std::vector<Oid>& types) {
  Message message('t');
  message.Add(static_cast<uint16_t>(types.size()));
  for (const Oid type : types) message.Add(type);
  return message.Finish();
}

std::string TextRow(const std::vector<std::string>& values) {
  Message message('D');
  message.Add(static_cast<int16_t>(values.size()));
  for (const std::string& value : values)
    message.Add(static_cast<int32_t>(value.size())).Bytes(value);
  return message.Finish();
}

std::string Completed(std::string_view tag) { return Message('C').Text(tag).Finish(); }

std::string ErrorAnswer(const Error& error, Severity severity) {
  const char* word = severity == Severity::kFatal ? "FATAL" : "ERROR";
  Message message('E');
  message.Add('S').Text(word).Add('V').Text(word).Add('C').Text(StateOf(error));
  message.Add('M').Text(error.what());
  if (!error.hint().empty()) message.Add('H').Text(error.hint());
  return message.Add('\0').Finish();
}

}  // namespace cupel::pgwire
