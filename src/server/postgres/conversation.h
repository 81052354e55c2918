// The simple and the extended query protocol, from a client's first query to its last.
#pragma once

#include <atomic>

#include "server/postgres/session.h"
#include "server/postgres/socket.h"

namespace cupel::server::postgres {

struct Terms {
  int64_t most_bytes = 0;        // Of one message.
  std::atomic<bool>& cancelled;  // Set by a request to cancel, and cleared here.
  const Host& host;
};

// Returns when the client says that it leaves. An Error that escapes ends the connection.
void Converse(Socket& socket, Session& session, const Terms& terms);

}  // namespace cupel::server::postgres
