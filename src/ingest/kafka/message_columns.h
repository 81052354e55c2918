// The columns that a run's JSON messages need.
#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "ingest/kafka/json_message.h"
#include "ingest/rows/event_table.h"

namespace cupel::kafka {

class MessageColumns {
 public:
  // `reserved` are names that a member cannot have. `table` is null if it is new.
  MessageColumns(std::vector<std::string> reserved, TablePtr table);

  // The column of each member, as its place in Needed(). Empty, with the row's problem set, if two
  // members would share one or the table would be too wide.
  std::vector<size_t> Place(JsonRow& row);
  std::vector<bronze::EventColumn> Needed(const BronzeTable& table) const;

 private:
  struct Column {
    std::string name;
    unsigned kinds = 0;  // A bit for each Member::Kind that it has had.
    int64_t last_row = -1;
  };

  std::optional<size_t> Find(const std::string& member);

  std::vector<std::string> reserved_;
  TablePtr table_;
  size_t width_;
  std::vector<Column> columns_;
  std::unordered_map<std::string, size_t> places_;  // By a member's own spelling.
  int64_t rows_ = 0;
};

}  // namespace cupel::kafka
