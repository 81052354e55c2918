#include "transform/kept_groups.h"

#include "base/json.h"

namespace cupel {

Json ToJson(const KeptGroups& groups) {
  Json json = Json::object();
  if (!groups.layout.empty()) json["layout"] = groups.layout;
  if (groups.declined) json["declined"] = true;
  for (const GroupFile& file : groups.files) {
    json["files"].push_back({{"name", file.name},
                             {"aggregate", file.aggregate},
                             {"rows", file.rows},
                             {"bytes", file.bytes},
                             {"patch", file.patch}});
  }
  return json;
}

KeptGroups KeptGroupsOf(const Json& json) {
  KeptGroups groups{.layout = json.value("layout", ""), .declined = json.value("declined", false)};
  for (const Json& file : json.value("files", Json::array())) {
    groups.files.push_back({file.at("name"), file.value("aggregate", size_t{0}), file.at("rows"),
                            file.at("bytes"), file.at("patch")});
  }
  return groups;
}

}  // namespace cupel
