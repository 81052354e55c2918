#include "ingest/read_fingerprint.h"

#include "base/json.h"

namespace cupel::bronze {

std::string Fingerprint(const ReadSettings& read) {
  const auto optional = [](const auto& value) { return value ? Json(*value) : Json(); };
  const Json all = {{"format", read.format},
                    {"encoding", read.encoding},
                    {"delimiter", read.delimiter},
                    {"quote", read.quote},
                    {"header", optional(read.header)},
                    {"skip", optional(read.skip)},
                    {"total_row", optional(read.total_row)},
                    {"sheet", read.sheet},
                    {"member", read.member},
                    {"decimal", read.decimal},
                    {"thousands", read.thousands},
                    {"date_order", read.date_order},
                    {"date_format", read.date_format},
                    {"timestamp_format", read.timestamp_format},
                    {"nulls", read.nulls},
                    {"types", read.types},
                    {"records", read.records},
                    {"nested", read.typed ? "typed" : ""},
                    {"hive_partitioning", optional(read.hive_partitioning)}};
  Json given = Json::object();
  for (const auto& [key, value] : all.items()) {
    if (value.is_string() ? !value.get<std::string>().empty() : !value.empty()) given[key] = value;
  }
  return DumpJson(given);
}

}  // namespace cupel::bronze
