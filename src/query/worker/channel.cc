#include "query/worker/channel.h"

#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>

namespace cupel::sql {
namespace {

constexpr int kCheckMilliseconds = 5;
constexpr int64_t kNull = -1;  // In place of a text's length.

[[noreturn]] void Lost() {
  throw Error(ErrorKind::kInternal, "the process that ran the query ended unexpectedly");
}

}  // namespace

Message& Message::Put(int64_t number) {
  bytes_.append(reinterpret_cast<const char*>(&number), sizeof(number));
  return *this;
}

int64_t Message::TakeNumber() {
  int64_t number = 0;
  taken_ += bytes_.copy(reinterpret_cast<char*>(&number), sizeof(number), taken_);
  return number;
}

Message& Message::Put(std::string_view text) {
  Put(std::ssize(text)).bytes_ += text;
  return *this;
}

void Message::PutCell(const Rows::Cell& cell) { cell ? Put(*cell) : Put(kNull); }

Rows::Cell Message::TakeCell() {
  const int64_t size = TakeNumber();
  if (size == kNull) return std::nullopt;
  return bytes_.substr(std::exchange(taken_, taken_ + size), size);
}

std::string Message::TakeText() { return TakeCell().value_or(""); }

Message& Message::Put(const TableName& table) { return Put(table.schema).Put(table.name); }

TableName Message::TakeTable() { return {.schema = TakeText(), .name = TakeText()}; }

Message& Message::Put(const Error& error) {
  return Put(static_cast<int64_t>(error.kind())).Put(error.what()).Put(error.hint());
}

Error Message::TakeError() {
  const auto kind = static_cast<ErrorKind>(TakeNumber());
  const std::string message = TakeText();
  return {kind, message, TakeText()};
}

Message& Message::Put(const QueryRequest& request) {
  Put(request.sql).Put(request.max_rows).Put(request.max_bytes).Put(request.timeout);
  Put(std::ssize(request.params));
  for (const auto& [name, param] : request.params) Put(name).Put(param.type).PutCell(param.value);
  Put(request.time_zone).Put(request.snapshots ? std::ssize(*request.snapshots) : kNull);
  for (const auto& [table, id] : request.snapshots.value_or(Snapshots())) Put(table).Put(id);
  return *this;
}

QueryRequest Message::TakeRequest() {
  QueryRequest request = {.sql = TakeText(),
                          .max_rows = TakeNumber(),
                          .max_bytes = TakeNumber(),
                          .timeout = TakeNumber()};
  for (int64_t left = TakeNumber(); left > 0; --left) {
    Param& param = request.params[TakeText()];
    param = {.type = TakeText(), .value = TakeCell()};
  }
  request.time_zone = TakeText();
  const int64_t pinned = TakeNumber();
  if (pinned != kNull) request.snapshots.emplace();
  for (int64_t left = pinned; left > 0; --left) {
    SnapshotId& id = (*request.snapshots)[TakeTable()];
    id = TakeNumber();
  }
  return request;
}

Message& Message::Put(const QueryResult& result) {
  Put(result.files_read).Put(result.files_total).Put(std::ssize(result.tables));
  for (const TableName& table : result.tables) Put(table);
  Put(std::ssize(result.param_types));
  for (const auto& [name, type] : result.param_types) Put(name).Put(type);
  const Rows& rows = result.rows;
  Put(int64_t{rows.truncated}).Put(std::ssize(rows.columns));
  for (const Rows::Column& column : rows.columns) {
    Put(column.name).Put(column.type).Put(static_cast<int64_t>(column.kind));
  }
  Put(std::ssize(rows));
  for (const std::vector<Rows::Cell>& row : rows.cells) {
    for (const Rows::Cell& cell : row) PutCell(cell);
  }
  return *this;
}

QueryResult Message::TakeResult() {
  QueryResult result = {.files_read = TakeNumber(), .files_total = TakeNumber()};
  result.tables.resize(TakeNumber());
  for (TableName& table : result.tables) table = TakeTable();
  for (int64_t left = TakeNumber(); left > 0; --left) {
    std::string& type = result.param_types[TakeText()];
    type = TakeText();
  }
  Rows& rows = result.rows;
  rows.truncated = TakeNumber() != 0;
  rows.columns.resize(TakeNumber());
  for (Rows::Column& column : rows.columns) {
    column = {
        .name = TakeText(), .type = TakeText(), .kind = static_cast<Rows::Kind>(TakeNumber())};
  }
  rows.cells.resize(TakeNumber(), std::vector<Rows::Cell>(rows.columns.size()));
  for (std::vector<Rows::Cell>& row : rows.cells) {
    for (Rows::Cell& cell : row) cell = TakeCell();
  }
  return result;
}

void Channel::Send(const Message& message) {
  const std::array<int64_t, 2> head = {static_cast<int64_t>(message.kind()),
                                       std::ssize(message.bytes_)};
  Write({reinterpret_cast<const char*>(head.data()), sizeof(head)});
  Write(message.bytes_);
}

void Channel::Write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t sent = send(socket_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR) Lost();
    if (sent > 0) bytes.remove_prefix(sent);
  }
}

Message Channel::Receive(const std::function<void()>& check) {
  std::array<int64_t, 2> head{};  // Its kind and its size.
  Read(reinterpret_cast<char*>(head.data()), sizeof(head), check);
  Message message(static_cast<Message::Kind>(head[0]));
  message.bytes_.resize(head[1]);
  Read(message.bytes_.data(), message.bytes_.size(), check);
  return message;
}

void Channel::Read(char* bytes, size_t size, const std::function<void()>& check) {
  for (size_t done = 0; done < size;) {
    pollfd input = {.fd = socket_.get(), .events = POLLIN};
    if (check && poll(&input, 1, kCheckMilliseconds) <= 0) {
      check();
      continue;
    }
    const ssize_t got = recv(socket_.get(), bytes + done, size - done, 0);
    if (got == 0 || (got < 0 && errno != EINTR)) Lost();
    if (got > 0) done += got;
  }
}

bool Channel::Closed(int milliseconds) const {
  pollfd end = {.fd = socket_.get(), .events = POLLRDHUP};
  return poll(&end, 1, milliseconds) > 0;
}

}  // namespace cupel::sql
