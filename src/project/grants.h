// Who may do what over HTTP: the statements of grants.sql. Whatever they do not allow is denied.
// Names match whatever their case.
#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "project/restriction.h"
#include "table/table_name.h"

namespace cupel {

struct Project;

enum class Privilege { kUseCatalog, kSelect, kInsert, kModify };

struct Grant {
  Privilege privilege = Privilege::kSelect;
  std::string schema;  // Empty for the catalog and for a stream.
  std::string name;    // Of a table or a stream; empty for a whole schema.
  std::string role;
  Restriction::Share share;  // Of a table, for SELECT.

  bool operator==(const Grant&) const = default;
};

struct RoleMask {
  TableName table;
  std::string role;
  Restriction::Mask mask;
};

class Grants {
 public:
  Grants() = default;
  Grants(std::vector<Grant> grants, const Project& project, std::vector<RoleMask> masks = {});

  std::vector<std::string> Roles() const;

  bool MayUseCatalog(std::string_view role) const;
  bool MayQuery(std::string_view role) const;  // It has USE CATALOG, or SELECT on anything.
  bool MaySeeSchema(std::string_view role, std::string_view schema) const;
  // All of it, or a part. A grant on a schema leaves out its quarantine tables.
  bool MayRead(std::string_view role, const TableName& table) const;
  // Empty for the whole table. A table's masks hold on its side tables too.
  Restriction RestrictionOn(std::string_view role, const TableName& table) const;
  // Never true of a pipeline's table.
  bool MayModify(std::string_view role, const TableName& table) const;
  bool MayModifySchema(std::string_view role, std::string_view schema) const;
  bool MayInsert(std::string_view role, std::string_view stream) const;

  // Whether the pipeline, or Cupel itself, is the only writer of a table or within a schema.
  bool IsManaged(const TableName& table) const;
  static bool IsManagedSchema(std::string_view schema);

 private:
  bool Has(Privilege privilege, std::string_view schema, std::string_view name,
           std::string_view role) const;
  bool IsQuarantine(const TableName& table) const;

  std::vector<Grant> grants_;
  std::vector<RoleMask> masks_;
  std::set<TableName> defined_;  // By the project's files.
};

// Throws kProject with the line.
Grants ParseGrants(std::string_view text, const Project& project);
// Reads the project's grants.sql. Without one, nothing is granted.
Grants LoadGrants(const Project& project);

}  // namespace cupel
