// Who is asking, for the length of one request, and what the grants let them do.
//
// The May… questions leave no trace, and are for filtering a list. The Require… calls write the
// audit log either way, and throw kDenied. Ask before looking for the table, so that a refusal does
// not tell whether it exists.
#pragma once

#include <string>

#include "catalog/audit.h"
#include "project/grants.h"
#include "table/table_name.h"

namespace cupel::server {

struct Identity {
  std::string name;  // The token's.
  std::string role;
  bool owner = false;  // Started the process: reads everything, and writes nothing.
  Attributes attributes;
};

class Caller {
 public:
  // `audit` may be null. `route` and `address` go into its entries.
  Caller(Identity identity, const Grants& grants, AuditLog* audit = nullptr, std::string route = {},
         std::string address = {});

  const Identity& identity() const { return identity_; }

  bool MayUseCatalog() const;
  bool MayQuery() const;
  bool MaySeeSchema(const std::string& schema) const;  // It has a grant on it, or on a table in it.
  // Reading a part is for what goes through confined SQL, or else heeds the restriction.
  bool MayRead(const TableName& table) const;
  bool MayReadPart(const TableName& table) const;
  Restriction RestrictionOn(const TableName& table) const;
  bool MayModify(const TableName& table) const;
  bool MayModifySchema(const std::string& schema) const;
  bool MayInsert(const std::string& stream) const;

  void RequireCatalog();  // Of these two, only a refusal is written down.
  void RequireQuery();
  void RequireRead(const TableName& table, const std::string& detail = {});
  void RequireReadPart(const TableName& table, const std::string& detail = {});
  void RequireModify(const TableName& table, const std::string& detail = {});
  void RequireModifySchema(const std::string& schema, const std::string& detail = {});
  void RequireInsert(const std::string& stream);

  // Writes down a refusal that no grant decided, such as SQL that names a file.
  void RecordRefusal(const std::string& action, const std::string& object,
                     const std::string& detail);

 private:
  void Decide(bool allowed, const std::string& action, const std::string& object,
              const std::string& detail, const std::string& grant);
  void Record(bool allowed, const std::string& action, const std::string& object,
              const std::string& detail);

  Identity identity_;
  const Grants& grants_;
  AuditLog* audit_;
  std::string route_;
  std::string address_;
};

}  // namespace cupel::server
