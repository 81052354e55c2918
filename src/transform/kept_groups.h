// What a step records of the groups that it keeps beside a model's table.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/json_fwd.h"

namespace cupel {

struct GroupFile {
  std::string name;      // Of a Parquet file, relative to its table's location.
  size_t aggregate = 0;  // Its place among those at which the query is split.
  int64_t rows = 0;
  int64_t bytes = 0;
  // Its groups stand in place of those with the same keys in the files that are no patches.
  bool patch = false;
};

struct KeptGroups {
  std::string layout;  // Of their states. Empty if none are kept; an empty input only has no files.
  std::vector<GroupFile> files;
  // They were too many, or could not be computed. That holds until the model starts over.
  bool declined = false;
};

Json ToJson(const KeptGroups& groups);
KeptGroups KeptGroupsOf(const Json& json);

}  // namespace cupel
