#include "table/iceberg/name_mapping.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "base/json.h"
#include "table/json_members.h"

namespace cupel::iceberg {
namespace {

Json StoredMapping(const Properties& properties) {
  const auto found = properties.find(kNameMappingProperty);
  return found == properties.end() ? Json::array() : ParseJson(found->second, kNameMappingProperty);
}

[[noreturn]] void Damaged(const std::exception& error) {
  throw Error(ErrorKind::kData,
              fmt::format("the property {} is not valid: {}", kNameMappingProperty, error.what()));
}

void Collect(const Json& mapping, std::map<int, std::vector<std::string>>& names) {
  for (const Json& entry : mapping) {
    if (!entry.is_object()) RefuseMember("fields", entry, "an object");
    if (FindMember(entry, "field-id") != nullptr) {
      names[Member<int>(entry, "field-id")] = Member<std::vector<std::string>>(entry, "names");
    }
    Collect(ListMember(entry, "fields"), names);
  }
}

void Extend(Json& mapping, const std::vector<Field>& fields) {
  for (const Field& field : fields) {
    const bool taken = std::ranges::any_of(mapping, [&](const Json& entry) {
      const Json& names = entry.at("names");
      return std::find(names.begin(), names.end(), field.name) != names.end();
    });
    auto entry = std::find_if(mapping.begin(), mapping.end(), [&](const Json& candidate) {
      return candidate.value("field-id", Json()) == field.id;
    });
    if (entry == mapping.end()) {
      if (taken) continue;
      entry = mapping.insert(entry, Json({{"field-id", field.id}, {"names", Json::array()}}));
    }
    if (!taken) entry->at("names").push_back(field.name);
    if (field.type.nested()) {
      Json inner = entry->value("fields", Json::array());
      Extend(inner, field.type.fields);
      (*entry)["fields"] = std::move(inner);
    }
  }
}

}  // namespace

std::map<int, std::vector<std::string>> MappedNames(const Properties& properties) {
  std::map<int, std::vector<std::string>> names;
  try {
    Collect(StoredMapping(properties), names);
  } catch (const Error& error) {
    Damaged(error);
  }
  return names;
}

std::string ExtendMapping(const Properties& properties, const Schema& schema) {
  Json mapping = StoredMapping(properties);
  try {
    Extend(mapping, schema.fields);
  } catch (const Json::exception& error) {
    Damaged(error);
  }
  return DumpJson(mapping);
}

}  // namespace cupel::iceberg
