#include "table/json_members.h"

#include <fmt/format.h>

#include "base/error.h"

namespace cupel {
namespace {

constexpr size_t kShownBytes = 60;

const Json& MemberLike(const Json& empty, const Json& object, const std::string& key) {
  const Json* member = FindMember(object, key);
  if (member == nullptr) return empty;
  if (member->type() == empty.type()) return *member;
  RefuseMember(key, *member, empty.is_array() ? "a list" : "an object");
}

}  // namespace

const Json* FindMember(const Json& object, const std::string& key) {
  const auto found = object.find(key);
  return found == object.end() || found->is_null() ? nullptr : &*found;
}

const Json& MemberOf(const Json& object, const std::string& key) {
  if (const Json* member = FindMember(object, key)) return *member;
  throw Error(ErrorKind::kData, fmt::format("the field \"{}\" is missing", key));
}

void RefuseMember(const std::string& key, const Json& value, const std::string& wanted) {
  std::string shown = value.dump(-1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
  if (shown.size() > kShownBytes) shown = shown.substr(0, kShownBytes) + "…";
  throw Error(ErrorKind::kData,
              fmt::format("the field \"{}\" has {}, which is not {}", key, shown, wanted));
}

const Json& ListMember(const Json& object, const std::string& key) {
  static const Json kEmpty = Json::array();
  return MemberLike(kEmpty, object, key);
}

const Json& ObjectMember(const Json& object, const std::string& key) {
  static const Json kEmpty = Json::object();
  return MemberLike(kEmpty, object, key);
}

}  // namespace cupel
