// From a topic into a bronze table. Its offsets are the table's position, so they are published
// with its rows. The messages wait in a file until it is known which columns they need.
#include <fmt/format.h>

#include "base/encoding.h"
#include "base/lists.h"
#include "base/text.h"
#include "ingest/kafka/message_columns.h"
#include "ingest/rows/message_file.h"
#include "ingest/rows/row_writer.h"
#include "ingest/source.h"
#include "pgwire/bytes.h"
#include "table/json_columns.h"
#include "table/provenance.h"

namespace cupel::kafka {
namespace {

using Format = KafkaSource::Format;

constexpr const char* kValueColumn = "value";

// In the order of OwnColumns.
enum Own : size_t { kPartition, kOffset, kKey, kTimestamp, kHeaders, kOp, kLsn, kChangedAt };

std::vector<bronze::EventColumn> OwnColumns(Format format) {
  std::vector<bronze::EventColumn> columns = {
      {"_partition", {TypeId::kInt}},
      {"_offset", {TypeId::kLong}},
      {"_key", {format == Format::kBytes ? TypeId::kBinary : TypeId::kString}},
      {"_timestamp", {TypeId::kTimestampTz}},
      {"_headers", {TypeId::kString}, true},
      {kOpColumn, {TypeId::kString}}};
  if (format == Format::kJson)
    Append(columns, {{kLsnColumn, {TypeId::kLong}}, {kChangedAtColumn, {TypeId::kTimestampTz}}});
  return columns;
}

std::string AsText(std::string_view bytes) {
  return IsUtf8(bytes) ? std::string(bytes) : "\\x" + Hex(bytes);
}

// A name that comes again gets the list of its values.
std::string HeadersJson(const Message& message) {
  Json headers = Json::object();
  for (const auto& [bytes, value] : message.headers) {
    const std::string name = AsText(bytes);
    const Json text = value ? Json(AsText(*value)) : Json();
    if (!headers.contains(name)) {
      headers[name] = text;
      continue;
    }
    if (!headers[name].is_array()) headers[name] = Json::array({headers[name]});
    headers[name].push_back(text);
  }
  return DumpJson(headers);
}

void PutBytes(Bytes bytes, std::string& to) {
  pgwire::Put(bytes ? static_cast<int32_t>(bytes->size()) : -1, to);
  if (bytes) to += *bytes;
}

Bytes TakeBytes(pgwire::Reader& from) {
  const auto size = from.Take<int32_t>();
  return size < 0 ? Bytes() : from.Bytes(size);
}

class Reading {
 public:
  Reading(const BronzeTable& table, const TablePtr& stored, Lakehouse& lakehouse)
      : table_(table),
        source_(*table.From<KafkaSource>()),
        lakehouse_(lakehouse),
        json_(source_.key),
        columns_(Reserved(), stored) {}

  bool empty() const { return !file_; }

  void Keep(const Message& message) {
    if (!file_) file_.emplace();
    record_.clear();
    pgwire::Put(message.partition, record_);
    pgwire::Put(message.offset, record_);
    pgwire::Put(message.timestamp, record_);
    PutBytes(message.key, record_);
    PutBytes(message.value, record_);
    if (!message.headers.empty()) record_ += HeadersJson(message);
    file_->Add(record_);
    if (source_.format != Format::kJson) return;
    JsonRow row = json_.Parse(message.key, message.value);
    columns_.Place(row);
  }

  void Write(bronze::EventTable& events) {
    std::vector<bronze::EventColumn> needed = columns_.Needed(table_);
    if (source_.format != Format::kJson) {
      needed = {
          {kValueColumn, {source_.format == Format::kText ? TypeId::kString : TypeId::kBinary}}};
    }
    std::vector<bronze::EventColumn> all = needed;
    Append(all, OwnColumns(source_.format));
    events.Fit(all);
    bronze::RowFiles files(lakehouse_, events.Spec(), &events.load());
    bronze::RowWriter writer(files);
    const std::vector<std::string> json = JsonColumns(*events.table());
    for (const bronze::EventColumn& column : needed)
      targets_.push_back({writer.PlaceOf(column.name), HasName(json, column.name)});
    for (const bronze::EventColumn& column : OwnColumns(source_.format))
      own_.push_back(writer.PlaceOf(column.name));
    schema_ = &files.schema();
    while (const std::optional<std::string> record = file_->Next()) {
      lakehouse_.context().cancellation.Check();
      WriteRow(*record, writer);
    }
    writer.Flush();
    events.Add(files.Finish());
  }

 private:
  struct Target {
    size_t place = 0;
    bool json = false;
  };

  std::vector<std::string> Reserved() const {
    std::vector<std::string> names = {kLoadIdColumn,     kRowColumn,     kSourceFileColumn,
                                      kIngestedAtColumn, kProblemColumn, kRescuedColumn};
    for (const bronze::EventColumn& column : OwnColumns(source_.format))
      names.push_back(column.name);
    return names;
  }

  void WriteRow(std::string_view record, bronze::RowWriter& writer) {
    pgwire::Reader message(record);
    writer.PutNumber(own_[kPartition], message.Take<int32_t>());
    writer.PutNumber(own_[kOffset], message.Take<int64_t>());
    const auto millis = message.Take<int64_t>();
    if (millis >= 0 && millis < INT64_MAX / kMillisecond)
      writer.PutNumber(own_[kTimestamp], millis * kMillisecond);
    const Bytes key = TakeBytes(message);
    const Bytes value = TakeBytes(message);
    if (key)
      writer.PutBinary(own_[kKey], pgwire::kBytea, IsBinary(own_[kKey]) ? *key : AsText(*key));
    if (!message.empty()) writer.PutText(own_[kHeaders], message.Rest());
    if (source_.format == Format::kJson) {
      WriteJson(key, value, writer);
    } else {
      writer.PutText(own_[kOp], value ? "insert" : "delete");
      const size_t place = targets_[0].place;
      if (value)
        IsBinary(place) ? writer.PutBinary(place, pgwire::kBytea, *value)
                        : writer.PutText(place, *value);
    }
    writer.EndRow();
  }

  bool IsBinary(size_t place) const { return schema_->fields[place].type.id == TypeId::kBinary; }

  void WriteJson(Bytes key, Bytes value, bronze::RowWriter& writer) {
    JsonRow row = json_.Parse(key, value);
    const std::vector<size_t> places = columns_.Place(row);
    if (!row.problem.empty()) return writer.Rescue(row.problem, "", value.value_or(""));
    for (size_t i = 0; i < places.size(); ++i) {
      const Member& member = row.members[i];
      const Target& target = targets_[places[i]];
      writer.PutText(target.place, target.json && member.quoted
                                       ? std::string_view(DumpJson(member.text))
                                       : member.text);
    }
    writer.PutBinary(own_[kOp], pgwire::kText, row.op);
    if (row.lsn) writer.PutNumber(own_[kLsn], *row.lsn);
    if (row.changed_at) writer.PutNumber(own_[kChangedAt], *row.changed_at);
  }

  const BronzeTable& table_;
  const KafkaSource& source_;
  Lakehouse& lakehouse_;
  JsonMessages json_;
  MessageColumns columns_;
  std::optional<bronze::MessageFile> file_;
  std::string record_;
  const Schema* schema_ = nullptr;
  std::vector<Target> targets_;
  std::vector<size_t> own_;
};

class TopicSource final : public bronze::Source {
 public:
  TopicSource(const BronzeTable& table, Lakehouse& lakehouse)
      : table_(table), lakehouse_(lakehouse) {}

  IngestResult Read(const IngestRequest& request, Draft& draft) override {
    const KafkaSource& source = *table_.From<KafkaSource>();
    bronze::EventTable events(table_, request, lakehouse_, draft, "kafka:" + source.topic);
    Json position = events.position();
    const auto from = position.value(source.topic, Offsets());
    Reading reading(table_, events.table(), lakehouse_);
    Offsets to;
    try {
      to = bronze::AboutSource(table_, [&] {
        return Consume(source, from, lakehouse_.context().cancellation,
                       [&](const Message& message) { reading.Keep(message); });
      });
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kIo) throw;
      IngestResult replayed = events.Finish(position);
      replayed.set_aside.push_back(error);
      return replayed;
    }
    if (!reading.empty()) reading.Write(events);
    if (events.table()) position[source.topic] = to;
    return events.Finish(position);
  }

  // The brokers' retention does that.
  void Release() override {}

 private:
  const BronzeTable& table_;
  Lakehouse& lakehouse_;
};

}  // namespace
}  // namespace cupel::kafka

namespace cupel::bronze {

std::unique_ptr<Source> OpenKafkaSource(const BronzeTable& table, Lakehouse& lakehouse) {
  return std::make_unique<kafka::TopicSource>(table, lakehouse);
}

}  // namespace cupel::bronze
