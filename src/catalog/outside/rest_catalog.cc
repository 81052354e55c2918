// Tables in an Iceberg REST catalog. It keeps their metadata files, which name our manifests.
#include <fmt/format.h>

#include "base/text.h"
#include "catalog/outside/outside_catalog.h"
#include "catalog/outside/rest_client.h"
#include "catalog/outside/rest_commit.h"
#include "catalog/warehouse.h"
#include "table/iceberg/metadata_file.h"

namespace cupel {
namespace {

constexpr int kAttempts = 4;

using iceberg::TableMetadata;

std::string TablesPath(const TableName& name) {
  return "/namespaces/" + PercentEncode(name.schema) + "/tables";
}
std::string PathOf(const TableName& name) {
  return TablesPath(name) + "/" + PercentEncode(name.name);
}

class Rest final : public OutsideCatalog {
 public:
  Rest(const RestTarget& target, Warehouse& warehouse)
      : space_(target.space),
        project_(warehouse.catalog().name()),
        client_(target, warehouse.context().cancellation) {}

  std::string_view name() const override { return "REST catalog"; }

  // After a conflict, or a commit whose fate is unknown, the table itself shows what is left to do.
  void CatchUp(const Table& table) override {
    const TableName name = OutsideName(table.name(), space_);
    for (int attempt = 1;; ++attempt) {
      std::optional<TableMetadata> theirs = LoadOurs(name);
      if (theirs && !CanFollow(*theirs, table)) {
        Remove(name);
        theirs.reset();
      }
      const Json commit = CommitRequest(table, theirs ? &*theirs : nullptr, project_,
                                        theirs ? "" : Stage(name, table));
      if (theirs && commit.at("updates").empty()) return RequireSame(name, *theirs, table);
      RestClient::Answer answer;
      try {
        answer = client_.Send("POST", PathOf(name), commit);
      } catch (const ConnectionError&) {
        if (attempt > 1) throw;
        continue;
      }
      if ((answer.status == 409 || answer.status >= 500) && attempt < kAttempts) continue;
      return RequireSame(name, MetadataIn(std::move(answer), "the commit"), table);
    }
  }

  std::optional<std::string> Difference(const Table& table) override {
    const std::optional<TableMetadata> theirs = LoadOurs(OutsideName(table.name(), space_));
    return theirs ? DifferenceOf(*theirs, table) : "it does not have the table";
  }

  void Drop(const TableName& ours) override {
    const TableName name = OutsideName(ours, space_);
    const std::optional<TableMetadata> theirs = Load(name);
    if (theirs && AuthorshipOf(*theirs, project_) == Authorship::kOurs) Remove(name);
  }

 private:
  static TableMetadata MetadataIn(RestClient::Answer answer, const std::string& doing) {
    const Json body = RestClient::Require(std::move(answer), doing);
    return iceberg::ParseMetadata(DumpJson(body.value("metadata", Json())),
                                  "the answer to " + doing);
  }

  // A table that would read wrong is worse than none.
  void RequireSame(const TableName& name, const TableMetadata& theirs, const Table& table) {
    const std::optional<std::string> difference = DifferenceOf(theirs, table);
    if (!difference) return;
    Remove(name);
    throw Error(ErrorKind::kData,
                fmt::format("it took the commit, but {}, so its table was dropped", *difference));
  }

  std::optional<TableMetadata> Load(const TableName& name) {
    RestClient::Answer answer = client_.Send("GET", PathOf(name));
    if (answer.status == 404) return std::nullopt;
    return MetadataIn(std::move(answer), "loading the table");
  }

  std::optional<TableMetadata> LoadOurs(const TableName& name) {
    std::optional<TableMetadata> theirs = Load(name);
    const Authorship authorship = theirs ? AuthorshipOf(*theirs, project_) : Authorship::kOurs;
    if (authorship == Authorship::kOurs) return theirs;
    throw ForeignTableError(name, authorship == Authorship::kMadeByOther ? "made" : "committed to");
  }

  void Remove(const TableName& name) {
    RestClient::Require(client_.Send("DELETE", PathOf(name) + "?purgeRequested=false"),
                        "dropping the table");
  }

  // Returns where the catalog wants the table. Only a staged table can then keep our field ids.
  std::string Stage(const TableName& name, const Table& table) {
    const Json levels = Json::array({name.schema});
    if (std::ranges::count(client_.List("/namespaces", "namespaces"), levels) == 0) {
      RestClient::Answer made = client_.Send(
          "POST", "/namespaces", {{"namespace", levels}, {"properties", Json::object()}});
      if (made.status != 409) RestClient::Require(std::move(made), "creating the namespace");
    }
    const Json request = StageRequest(table, name.name);
    return MetadataIn(client_.Send("POST", TablesPath(name), request), "creating the table")
        .location;
  }

  std::string space_;
  std::string project_;
  RestClient client_;
};

}  // namespace

std::unique_ptr<OutsideCatalog> RestCatalog(const RestTarget& target, Warehouse& warehouse) {
  return std::make_unique<Rest>(target, warehouse);
}

}  // namespace cupel
