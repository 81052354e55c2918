// Tables in AWS Glue, which keeps only the location of a metadata file. That is a copy of ours, as
// later commits would remove the original from under a Glue that lags.
#include <fmt/format.h>

#include "base/json.h"
#include "base/text.h"
#include "catalog/outside/outside_catalog.h"
#include "catalog/warehouse.h"
#include "storage/environment.h"
#include "storage/http_client.h"
#include "storage/location.h"
#include "storage/s3/access.h"
#include "table/iceberg/metadata_file.h"

namespace cupel {
namespace {

constexpr int kAttempts = 4;
constexpr size_t kLongestComment = 255;

std::string HiveType(const Type& type) {
  std::vector<std::string> parts;
  for (const Field& field : type.fields) {
    parts.push_back((type.id == TypeId::kStruct ? field.name + ":" : "") + HiveType(field.type));
  }
  switch (type.id) {
    case TypeId::kLong:
      return "bigint";
    case TypeId::kDecimal:
      return fmt::format("decimal({},{})", type.precision, type.scale);
    case TypeId::kTimestampTz:
      return "timestamp";
    case TypeId::kTime:
    case TypeId::kUuid:
      return "string";
    case TypeId::kFixed:
      return "binary";
    case TypeId::kList:
      return "array<" + parts.at(0) + ">";
    case TypeId::kMap:
    case TypeId::kStruct:
      return (type.id == TypeId::kMap ? "map<" : "struct<") + Join(parts, ",") + ">";
    default:
      return TypeName(type);
  }
}

Json ColumnsOf(const Schema& schema) {
  Json columns = Json::array();
  for (const Field& field : schema.fields) {
    Json column = {{"Name", Lower(field.name)},
                   {"Type", HiveType(field.type)},
                   {"Parameters",
                    {{"iceberg.field.id", std::to_string(field.id)},
                     {"iceberg.field.optional", field.required ? "false" : "true"},
                     {"iceberg.field.current", "true"}}}};
    const std::string line = field.doc.substr(0, field.doc.find('\n'));
    if (!line.empty()) column["Comment"] = FirstCharacters(line, kLongestComment);
    columns.push_back(std::move(column));
  }
  return columns;
}

std::string MetadataLocationOf(const Json& table) {
  return table.value("Parameters", Json::object()).value("metadata_location", "");
}

class Glue final : public OutsideCatalog {
 public:
  Glue(GlueTarget target, std::string folder, Warehouse& warehouse)
      : target_(std::move(target)),
        folder_(std::move(folder)),
        warehouse_(warehouse),
        http_(warehouse.context().cancellation) {}

  std::string_view name() const override { return "Glue catalog"; }

  void CatchUp(const Table& table) override {
    const TableName name = NameThere(table.name());
    const std::string copy = CopyOf(table);
    for (int attempt = 1;; ++attempt) {
      const std::optional<Json> theirs = LoadOurs(table.name());
      const std::string previous = theirs ? MetadataLocationOf(*theirs) : "";
      if (previous == copy && storage().Stat(copy)) return;
      storage().Replace(copy, iceberg::FormatMetadata(table.metadata()));
      Json request = {{"DatabaseName", name.schema}, {"TableInput", InputOf(table, theirs)}};
      if (theirs)
        request.update({{"VersionId", theirs->value("VersionId", "")}, {"SkipArchive", true}});
      const Answer answer = Call(theirs ? "UpdateTable" : "CreateTable", std::move(request));
      if (answer.failure.empty()) return RemoveCopies(table.name(), {copy, previous});
      const bool raced =
          HasName({"ConcurrentModificationException", "AlreadyExistsException"}, answer.failure);
      if (attempt == kAttempts || (!raced && !answer.missing())) Require(answer);
      if (!answer.missing()) continue;
      const Answer made = Call("CreateDatabase", {{"DatabaseInput", {{"Name", name.schema}}}});
      if (made.failure != "AlreadyExistsException") Require(made);
    }
  }

  std::optional<std::string> Difference(const Table& table) override {
    const std::optional<Json> theirs = LoadOurs(table.name());
    if (!theirs) return "it does not have the table";
    const std::string location = MetadataLocationOf(*theirs);
    if (location != CopyOf(table)) return "it is at " + NameOf(location);
    if (storage().Stat(location)) return std::nullopt;
    return "its metadata file is gone";
  }

  void Drop(const TableName& ours) override {
    const TableName name = NameThere(ours);
    if (const std::optional<Json> theirs = Load(ours); theirs && IsOurs(*theirs, ours)) {
      Require(Call("DeleteTable", {{"DatabaseName", name.schema}, {"Name", name.name}}));
    }
    RemoveCopies(ours, {});
  }

 private:
  struct Answer {
    std::string action;
    int status = 0;
    std::string failure;  // The exception's name.
    Json body;

    bool missing() const { return failure == "EntityNotFoundException"; }
  };

  Storage& storage() { return warehouse_.storage(); }

  TableName NameThere(const TableName& ours) const {
    const TableName name = OutsideName(ours, target_.database);
    return {Lower(name.schema), Lower(name.name)};
  }

  std::string FolderOf(const TableName& name) const {
    return folder_ + warehouse_.FolderOf(name).substr(warehouse_.options().location.size());
  }

  std::string CopyOf(const Table& table) const {
    return JoinLocation(FolderOf(table.name()), NameOf(table.metadata_location()));
  }

  bool IsOurs(const Json& theirs, const TableName& name) const {
    return IsInside(FolderOf(name), MetadataLocationOf(theirs));
  }

  void RemoveCopies(const TableName& name, const std::set<std::string>& kept) {
    for (const FileInfo& file : storage().List(FolderOf(name), /*recursive=*/false)) {
      if (!kept.contains(file.location)) storage().Remove(file.location);
    }
  }

  Json InputOf(const Table& table, const std::optional<Json>& theirs) const {
    Json parameters = theirs ? theirs->value("Parameters", Json::object()) : Json::object();
    if (theirs) parameters["previous_metadata_location"] = MetadataLocationOf(*theirs);
    parameters.update({{"table_type", "ICEBERG"}, {"metadata_location", CopyOf(table)}});
    return {{"Name", NameThere(table.name()).name},
            {"TableType", "EXTERNAL_TABLE"},
            {"Parameters", std::move(parameters)},
            {"StorageDescriptor",
             {{"Location", table.metadata().location}, {"Columns", ColumnsOf(table.schema())}}}};
  }

  std::optional<Json> Load(const TableName& ours) {
    const TableName name = NameThere(ours);
    const Answer answer = Call("GetTable", {{"DatabaseName", name.schema}, {"Name", name.name}});
    if (answer.missing()) return std::nullopt;
    Require(answer);
    return answer.body.at("Table");
  }

  std::optional<Json> LoadOurs(const TableName& name) {
    std::optional<Json> theirs = Load(name);
    if (theirs && !IsOurs(*theirs, name))
      throw ForeignTableError(NameThere(name), "made or committed to");
    return theirs;
  }

  Answer Call(const std::string& action, Json body) {
    if (!target_.catalog_id.empty()) body["CatalogId"] = target_.catalog_id;
    HttpRequest request = {.method = "POST",
                           .url = target_.endpoint,
                           .headers = {{"Content-Type", "application/x-amz-json-1.1"},
                                       {"X-Amz-Target", "AWSGlue." + action}},
                           .body = DumpJson(body)};
    SignForAws("glue", target_.region, request);
    if (request.url.empty())
      request.url = FirstVariable({"AWS_ENDPOINT_URL_GLUE", "AWS_ENDPOINT_URL"});
    if (request.url.empty())
      request.url = fmt::format("https://glue.{}.amazonaws.com/", request.signing.region);
    const HttpResponse response = http_.Send(request);
    const bool json = response.body.starts_with('{');
    Answer answer = {action, response.status, "",
                     json ? ParseJson(response.body, "Glue's answer") : Json::object()};
    if (response.ok()) return answer;
    const std::string type = answer.body.value("__type", "an error");
    answer.failure = type.substr(type.find('#') + 1);
    return answer;
  }

  static void Require(const Answer& answer) {
    if (answer.failure.empty()) return;
    const bool passing = answer.status >= 500 || answer.failure == "ThrottlingException";
    throw Error(
        passing ? ErrorKind::kIo : ErrorKind::kData,
        fmt::format("{} was answered with {}, {}: {}", answer.action, answer.status, answer.failure,
                    answer.body.value("Message", answer.body.value("message", ""))));
  }

  GlueTarget target_;
  std::string folder_;
  Warehouse& warehouse_;
  HttpClient http_;
};

}  // namespace

std::unique_ptr<OutsideCatalog> GlueCatalog(const GlueTarget& target, const std::string& folder,
                                            Warehouse& warehouse) {
  return std::make_unique<Glue>(target, folder, warehouse);
}

}  // namespace cupel
