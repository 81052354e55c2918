#include "server/caller.h"

#include <fmt/format.h>

#include <utility>

namespace cupel::server {

Caller::Caller(Identity identity, const Grants& grants, AuditLog* audit, std::string route,
               std::string address)
    : identity_(std::move(identity)),
      grants_(grants),
      audit_(audit),
      route_(std::move(route)),
      address_(std::move(address)) {}

bool Caller::MayUseCatalog() const {
  return identity_.owner || grants_.MayUseCatalog(identity_.role);
}

bool Caller::MayQuery() const { return identity_.owner || grants_.MayQuery(identity_.role); }

bool Caller::MaySeeSchema(const std::string& schema) const {
  return identity_.owner || grants_.MaySeeSchema(identity_.role, schema);
}

bool Caller::MayRead(const TableName& table) const {
  return MayReadPart(table) && RestrictionOn(table).empty();
}

Restriction Caller::RestrictionOn(const TableName& table) const {
  return identity_.owner ? Restriction() : grants_.RestrictionOn(identity_.role, table);
}

bool Caller::MayReadPart(const TableName& table) const {
  return identity_.owner || grants_.MayRead(identity_.role, table);
}

bool Caller::MayModify(const TableName& table) const {
  // A writer is given the files.
  return grants_.MayModify(identity_.role, table) && RestrictionOn(table).empty();
}

bool Caller::MayModifySchema(const std::string& schema) const {
  return grants_.MayModifySchema(identity_.role, schema);
}

bool Caller::MayInsert(const std::string& stream) const {
  return grants_.MayInsert(identity_.role, stream);
}

void Caller::RequireCatalog() {
  if (!MayUseCatalog()) Decide(false, "use", "the catalog", {}, "USE CATALOG");
}

void Caller::RequireQuery() {
  if (!MayQuery()) Decide(false, "use", "the catalog", {}, "USE CATALOG");
}

void Caller::RequireRead(const TableName& table, const std::string& detail) {
  if (MayRead(table) || !MayReadPart(table)) return RequireReadPart(table, detail);
  Record(false, "read", table.ToString(), detail);
  throw Error(ErrorKind::kDenied,
              fmt::format(R"(role "{}" may read only a part of {}, and this needs all of it)",
                          identity_.role, table.ToString()),
              "read it with SQL, over HTTP or the PostgreSQL protocol");
}

void Caller::RequireReadPart(const TableName& table, const std::string& detail) {
  Decide(MayReadPart(table), "read", table.ToString(), detail,
         "SELECT ON TABLE " + table.ToString());
}

void Caller::RequireModify(const TableName& table, const std::string& detail) {
  Decide(MayModify(table), "write", table.ToString(), detail,
         grants_.IsManaged(table) ? "" : "MODIFY ON TABLE " + table.ToString());
}

void Caller::RequireModifySchema(const std::string& schema, const std::string& detail) {
  Decide(MayModifySchema(schema), "write", schema, detail,
         Grants::IsManagedSchema(schema) ? "" : "MODIFY ON SCHEMA " + schema);
}

void Caller::RequireInsert(const std::string& stream) {
  Decide(MayInsert(stream), "insert", "stream." + stream, {}, "INSERT ON STREAM " + stream);
}

void Caller::RecordRefusal(const std::string& action, const std::string& object,
                           const std::string& detail) {
  Record(false, action, object, detail);
}

// `grant` is the one that would allow it; empty when none can.
void Caller::Decide(bool allowed, const std::string& action, const std::string& object,
                    const std::string& detail, const std::string& grant) {
  Record(allowed, action, object, detail);
  if (allowed) return;
  const std::string what = (action == "insert" ? "post to" : action) + " " + object;
  if (identity_.owner) {
    throw Error(ErrorKind::kDenied, "the sign-in link may not " + what,
                "it only reads; make a token with `cupel token create NAME --role ROLE`");
  }
  throw Error(ErrorKind::kDenied, fmt::format(R"(role "{}" may not {})", identity_.role, what),
              grant.empty()
                  ? "only the pipeline writes there"
                  : fmt::format("grants.sql needs: GRANT {} TO {};", grant, identity_.role));
}

void Caller::Record(bool allowed, const std::string& action, const std::string& object,
                    const std::string& detail) {
  if (audit_ == nullptr) return;
  audit_->Add({.occurred_at = Now(),
               .principal = identity_.name,
               .role = identity_.role,
               .action = action,
               .object = object,
               .outcome = allowed ? "allowed" : "denied",
               .route = route_,
               .address = address_,
               .detail = detail});
}

}  // namespace cupel::server
