// What a client sends in version 3 of PostgreSQL's protocol. The parsers take a message without its
// length, and throw a Failure for one that is malformed.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "pgwire/types.h"

namespace cupel::pgwire {

struct Startup {
  int minor_version = 0;
  std::map<std::string, std::string> parameters;
};
struct TlsRequest {};
struct GssRequest {};
struct CancelRequest {
  int32_t process = 0;
  int32_t secret = 0;
};
using Opening = std::variant<Startup, TlsRequest, GssRequest, CancelRequest>;
Opening ParseOpening(std::string_view body);

struct Password {
  std::string text;
};
struct SimpleQuery {
  std::string sql;
};
struct Parse {
  std::string statement;
  std::string sql;
  std::vector<Oid> types;
};
// Whether each value is binary. None means text for all, and one stands for all.
struct Formats {
  std::vector<bool> binary;

  bool IsBinary(size_t place) const {
    return binary.size() == 1 ? binary[0] : place < binary.size() && binary[place];
  }
  bool Fit(size_t count) const { return binary.size() <= 1 || binary.size() == count; }
};
struct Bind {
  std::string portal;
  std::string statement;
  Formats value_formats;
  std::vector<std::optional<std::string>> values;
  Formats result_formats;
};
struct Describe {
  bool portal = false;  // Or else a statement.
  std::string name;
};
struct Execute {
  std::string portal;
  int64_t most_rows = 0;  // 0: all.
};
struct Close {
  bool portal = false;
  std::string name;
};
struct Sync {};
struct Flush {};
struct Terminate {};
using Request = std::variant<Password, SimpleQuery, Parse, Bind, Describe, Execute, Close, Sync,
                             Flush, Terminate>;
Request ParseRequest(char kind, std::string_view body);

}  // namespace cupel::pgwire
