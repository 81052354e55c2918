// Members of the JSON in another writer's table. One that is missing, of another type or out of
// range throws kData with its name, to which the caller adds the file.
#pragma once

#include <string>
#include <utility>

#include "base/json.h"

namespace cupel {

// Null when the member is missing or null.
const Json* FindMember(const Json& object, const std::string& key);
const Json& MemberOf(const Json& object, const std::string& key);
[[noreturn]] void RefuseMember(const std::string& key, const Json& value,
                               const std::string& wanted);

// `value` is the member `key`, or an item of it.
template <typename T>
T Converted(const Json& value, const std::string& key) {
  if constexpr (std::is_same_v<T, bool>) {
    if (!value.is_boolean()) RefuseMember(key, value, "true or false");
  } else if constexpr (std::is_integral_v<T>) {
    const bool fits = value.is_number_unsigned()
                          ? std::in_range<T>(value.get<uint64_t>())
                          : value.is_number_integer() && std::in_range<T>(value.get<int64_t>());
    if (!fits) {
      RefuseMember(key, value, "a whole number of " + std::to_string(sizeof(T) * 8) + " bits");
    }
  } else if constexpr (std::is_same_v<T, std::string>) {
    if (!value.is_string()) RefuseMember(key, value, "text");
  } else {
    if (!value.is_array()) RefuseMember(key, value, "a list");
    for (const Json& item : value) Converted<typename T::value_type>(item, key);
  }
  return value.get<T>();
}

template <typename T>
T Member(const Json& object, const std::string& key) {
  return Converted<T>(MemberOf(object, key), key);
}

template <typename T>
T MemberOr(const Json& object, const std::string& key, T otherwise = {}) {
  const Json* member = FindMember(object, key);
  return member == nullptr ? std::move(otherwise) : Converted<T>(*member, key);
}

// These are empty when the member is missing or null.
const Json& ListMember(const Json& object, const std::string& key);
const Json& ObjectMember(const Json& object, const std::string& key);

}  // namespace cupel
