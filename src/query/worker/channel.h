// Messages between a server and its query worker, over a socket. Both ends are the same program, so
// numbers travel as they lie in memory.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "query/sql_session.h"
#include "storage/descriptor.h"

namespace cupel::sql {

// Parts are taken in the order in which they were put.
class Message {
 public:
  enum class Kind : int64_t {
    kSettings,
    kQuery,
    kPrepare,
    kStream,
    kAuthorize,
    kAllowed,
    kColumns,
    kRows,
    kResult,
    kFailure
  };

  explicit Message(Kind kind) : kind_(kind) {}
  Message(Kind kind, std::string bytes) : kind_(kind), bytes_(std::move(bytes)) {}

  Kind kind() const { return kind_; }
  std::string TakeAll() { return std::move(bytes_); }

  Message& Put(int64_t number);
  Message& Put(std::string_view text);
  Message& Put(const TableName& table);
  Message& Put(const Error& error);
  Message& Put(const QueryRequest& request);
  Message& Put(const QueryResult& result);

  int64_t TakeNumber();
  std::string TakeText();
  TableName TakeTable();
  Error TakeError();
  QueryRequest TakeRequest();
  QueryResult TakeResult();

 private:
  friend class Channel;
  void PutCell(const Rows::Cell& cell);
  Rows::Cell TakeCell();

  Kind kind_;
  std::string bytes_;
  size_t taken_ = 0;
};

// Throws kInternal once the other end is gone.
class Channel {
 public:
  explicit Channel(Descriptor socket) : socket_(std::move(socket)) {}

  void Send(const Message& message);
  // While it waits it calls `check`, if given, every few milliseconds. That may throw.
  Message Receive(const std::function<void()>& check = {});
  // Whether the other end is gone, or goes within the time. -1 waits for it.
  bool Closed(int milliseconds) const;

 private:
  void Write(std::string_view bytes);
  void Read(char* bytes, size_t size, const std::function<void()>& check);

  Descriptor socket_;
};

}  // namespace cupel::sql
