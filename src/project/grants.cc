#include "project/grants.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "project/project.h"

namespace cupel {

Grants::Grants(std::vector<Grant> grants, const Project& project, std::vector<RoleMask> masks)
    : grants_(std::move(grants)), masks_(std::move(masks)) {
  for (const BronzeTable& table : project.bronze) defined_.insert(table.name);
  for (const DerivedTable& table : project.derived) defined_.insert(table.name);
}

std::vector<std::string> Grants::Roles() const {
  std::set<std::string> roles;
  for (const Grant& grant : grants_) roles.insert(grant.role);
  return {roles.begin(), roles.end()};
}

bool Grants::MayUseCatalog(std::string_view role) const {
  return Has(Privilege::kUseCatalog, "", "", role);
}

bool Grants::MayQuery(std::string_view role) const {
  return MayUseCatalog(role) || std::ranges::any_of(grants_, [&](const Grant& grant) {
           return grant.privilege == Privilege::kSelect && SameName(grant.role, role);
         });
}

bool Grants::MaySeeSchema(std::string_view role, std::string_view schema) const {
  return !schema.empty() && std::ranges::any_of(grants_, [&](const Grant& grant) {
    return SameName(grant.role, role) && SameName(grant.schema, schema);
  });
}

bool Grants::MayRead(std::string_view role, const TableName& table) const {
  return Has(Privilege::kSelect, table.schema, table.name, role) ||
         (!IsQuarantine(table) && Has(Privilege::kSelect, table.schema, "", role));
}

Restriction Grants::RestrictionOn(std::string_view role, const TableName& table) const {
  const auto is_it = [&](const TableName& name) {
    return SameName(name.schema, table.schema) && SameName(name.name, table.name);
  };
  Restriction restriction;
  for (const Grant& grant : grants_) {
    if (grant.share == Restriction::Share() || !SameName(grant.role, role)) continue;
    if (is_it({grant.schema, grant.name})) restriction.shares.push_back(grant.share);
  }
  for (const RoleMask& each : masks_) {
    if (!SameName(each.role, role)) continue;
    if (is_it(each.table)) restriction.masks.insert(restriction.masks.begin(), each.mask);
    if (is_it({each.table.schema, each.table.name + "_quarantine"}) ||
        is_it({each.table.schema, each.table.name + "_deleted"})) {
      restriction.masks.push_back({each.mask.column, each.mask.sql, /*inherited=*/true});
    }
  }
  return restriction;
}

bool Grants::MayModify(std::string_view role, const TableName& table) const {
  return !IsManaged(table) && (Has(Privilege::kModify, table.schema, table.name, role) ||
                               MayModifySchema(role, table.schema));
}

bool Grants::MayModifySchema(std::string_view role, std::string_view schema) const {
  return !IsManagedSchema(schema) && Has(Privilege::kModify, schema, "", role);
}

bool Grants::MayInsert(std::string_view role, std::string_view stream) const {
  return Has(Privilege::kInsert, "", stream, role);
}

bool Grants::IsManaged(const TableName& table) const {
  return SameName(table.schema, "cupel") || IsQuarantine(table) ||
         defined_.contains({Lower(table.schema), Lower(table.name)});
}

bool Grants::IsManagedSchema(std::string_view schema) {
  return HasName({"bronze", "silver", "gold", "cupel"}, schema);
}

bool Grants::Has(Privilege privilege, std::string_view schema, std::string_view name,
                 std::string_view role) const {
  return std::ranges::any_of(grants_, [&](const Grant& grant) {
    return grant.privilege == privilege && SameName(grant.role, role) &&
           SameName(grant.schema, schema) && SameName(grant.name, name);
  });
}

// By name, so that one stays closed when the file that defined its table is deleted.
bool Grants::IsQuarantine(const TableName& table) const {
  const TableName lower{Lower(table.schema), Lower(table.name)};
  return IsManagedSchema(lower.schema) && lower.name.ends_with("_quarantine") &&
         !defined_.contains(lower);
}

}  // namespace cupel
