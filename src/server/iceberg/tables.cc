// Loading, creating, changing and dropping tables. Each change is a draft like any other, so the
// Delta mirror follows it.
#include <fmt/format.h>

#include <map>

#include "base/json.h"
#include "base/text.h"
#include "catalog/table_lock.h"
#include "server/iceberg/admission.h"
#include "server/iceberg/protocol.h"
#include "storage/location.h"
#include "table/iceberg/metadata_file.h"
#include "table/iceberg/updates.h"

namespace cupel::server::rest {
namespace {

constexpr int kAttempts = 10;

// Requirements and updates, by table.
using Commits = std::map<TableName, Json>;

TableName NameIn(const Request& request) {
  return {.schema = request.params.at("namespace"), .name = request.params.at("table")};
}

Refusal NoSuchTable(const TableName& name) {
  return {404, "NoSuchTableException", fmt::format("there is no table {}", name.ToString())};
}

Refusal AlreadyExists(const TableName& name) {
  return {409, "AlreadyExistsException",
          fmt::format("there is a table {} already", name.ToString())};
}

// The metadata goes out as text, since a long history is costly to build as JSON.
Response Loaded(const Table& table, Warehouse& warehouse, bool staged = false) {
  const std::string metadata = table.metadata().format_version == 2
                                   ? iceberg::FormatMetadata(table.metadata())
                                   : warehouse.storage().Read(table.metadata_location());
  const std::string location =
      staged ? "" : fmt::format(R"("metadata-location":{},)", DumpJson(table.metadata_location()));
  return {.body = fmt::format(R"({{{}"metadata":{},"config":{{}}}})", location, metadata)};
}

// Grants know the project's tables. This also covers one whose file has since been removed.
void RefuseManaged(const Table& table, Caller& caller) {
  if (!table.pipeline_owned()) return;
  caller.RecordRefusal("modify", table.name().ToString(), "the pipeline's table");
  throw Error(ErrorKind::kDenied,
              fmt::format("only the pipeline writes {}", table.name().ToString()));
}

bool Creates(const Json& commit) {
  return std::ranges::any_of(commit.at("requirements"), [](const Json& requirement) {
    return requirement.at("type") == "assert-create";
  });
}

TablePtr Stage(const TableName& name, const Json& commit, Draft& draft, Caller& caller,
               Warehouse& warehouse) {
  const TablePtr before = draft.Find(name);
  if (before) {
    RefuseManaged(*before, caller);
  } else if (Creates(commit)) {
    ExistingNamespace(name.schema, warehouse);
  } else {
    throw NoSuchTable(name);
  }
  iceberg::CheckRequirements(commit.at("requirements"), before ? &before->metadata() : nullptr);
  if (before && commit.at("updates").empty()) return before;
  TablePtr after = draft.Edit(
      name, [&](auto& metadata) { iceberg::ApplyUpdates(commit.at("updates"), metadata); });
  try {
    AdmitFiles(before.get(), *after, warehouse);
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kDenied)
      caller.RecordRefusal("modify", name.ToString(), error.what());
    throw;
  }
  return after;
}

// The requirements decide what conflicts, so losing the race for a pointer is a reason to look
// again. Returns the last of the tables.
TablePtr Publish(const Commits& commits, Caller& caller, Warehouse& warehouse) {
  for (const auto& [name, commit] : commits) {
    caller.RequireModify(name, Creates(commit) ? "create" : "commit");
  }
  // In one order whatever their case, so that two transactions never wait for each other.
  std::map<std::string, TableName> order;
  for (const auto& [name, commit] : commits) order[Lower(name.ToString())] = name;
  std::vector<std::unique_ptr<Lock>> locks;
  locks.reserve(order.size());
  for (const auto& [key, name] : order)
    locks.push_back(LockTable(warehouse, name, TableLock::kSweep));
  for (int attempt = 1;; ++attempt) {
    Draft draft = warehouse.Begin();
    TablePtr last;
    for (const auto& [name, commit] : commits) last = Stage(name, commit, draft, caller, warehouse);
    try {
      warehouse.Publish(std::move(draft));
      return last;
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kConflict || attempt == kAttempts) throw;
    }
  }
}

}  // namespace

Response LoadTable(const Request& request, Caller& caller, Warehouse& warehouse) {
  const TableName name = NameIn(request);
  // A writer must see the metadata that it is to change.
  if (caller.MayModify(name) && !caller.MayRead(name)) {
    caller.RequireModify(name, "load");
  } else {
    caller.RequireRead(name, "load");
  }
  const TablePtr table = warehouse.Find(name);
  if (!table) throw NoSuchTable(name);
  if (!caller.MayRead(name)) RefuseManaged(*table, caller);
  return Loaded(*table, warehouse);
}

Response CreateTable(const Request& request, Caller& caller, Warehouse& warehouse) {
  const Json body = request.JsonBody();
  TableName name = {.schema = request.params.at("namespace"),
                    .name = body.at("name").get<std::string>()};
  caller.RequireModify(name, "create");
  name.schema = ExistingNamespace(name.schema, warehouse);
  // Engines propose a folder in the namespace's, and then use the one that they are given.
  const Json location = body.value("location", Json());
  if (!location.is_null() && !IsInside(NamespaceLocation(name.schema, warehouse),
                                       NormalLocation(location.get<std::string>()))) {
    throw Error(ErrorKind::kUsage, "a table's location follows from its name",
                "leave the location out");
  }

  Draft draft = warehouse.Begin();
  if (draft.Find(name)) throw AlreadyExists(name);
  const TablePtr table =
      draft.Edit(name, [&](auto& metadata) { iceberg::ApplyCreation(body, metadata); });
  const bool staged = body.value("stage-create", Json()) == true;
  try {
    if (!staged) warehouse.Publish(std::move(draft));
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kConflict) throw AlreadyExists(name);
    throw;
  }
  return Loaded(*table, warehouse, staged);
}

Response CommitTable(const Request& request, Caller& caller, Warehouse& warehouse) {
  const TableName name = NameIn(request);
  if (!caller.MayModify(name)) caller.RequireModify(name, "commit");
  return Loaded(*Publish({{name, request.JsonBody()}}, caller, warehouse), warehouse);
}

Response CommitTransaction(const Request& request, Caller& caller, Warehouse& warehouse) {
  const Json body = request.JsonBody();
  Commits commits;
  std::vector<std::string> names;
  for (const Json& commit : body.at("table-changes")) {
    const Json& identifier = commit.at("identifier");
    const TableName name = {.schema = NamespaceIn(identifier.at("namespace")),
                            .name = identifier.at("name").get<std::string>()};
    if (HasName(names, name.ToString())) {
      throw Error(ErrorKind::kUsage,
                  fmt::format("the transaction names {} twice", name.ToString()));
    }
    names.push_back(name.ToString());
    commits[name] = commit;
  }
  Publish(commits, caller, warehouse);
  return NoContent();
}

Response DropTable(const Request& request, Caller& caller, Warehouse& warehouse) {
  const TableName name = NameIn(request);
  caller.RequireModify(name, "drop");
  Draft draft = warehouse.Begin();
  const TablePtr table = draft.Find(name);
  if (!table) throw NoSuchTable(name);
  RefuseManaged(*table, caller);
  draft.Drop(name);
  warehouse.Publish(std::move(draft));
  return NoContent();
}

}  // namespace cupel::server::rest
