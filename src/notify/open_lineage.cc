#include "notify/open_lineage.h"

#include <fmt/format.h>

#include <filesystem>
#include <fstream>

#include "base/hash.h"
#include "base/json.h"
#include "base/text.h"
#include "base/version.h"
#include "notify/notify.h"
#include "run/lineage.h"
#include "storage/location.h"

namespace cupel {
namespace {

constexpr std::string_view kSpec = "https://openlineage.io/spec";

std::string Producer() { return fmt::format("pkg:generic/cupel@{}", Version()); }

Json Facet(std::string_view name, std::string_view version, Json members) {
  members["_producer"] = Producer();
  members["_schemaURL"] = fmt::format("{0}/facets/{1}/{2}.json#/$defs/{2}", kSpec, version, name);
  return members;
}

// OpenLineage's naming: a namespace for the store, and a name within it.
Json DatasetAt(const std::string& location) {
  if (IsLocal(location)) return {{"namespace", "file"}, {"name", NormalLocation(location)}};
  const std::string url = WithoutSecrets(location);
  const size_t path = std::min(url.find('/', url.find("://") + 3), url.size() - 1);
  return {{"namespace", url.substr(0, path)}, {"name", url.substr(path + 1)}};
}

class Events {
 public:
  Events(Lakehouse& lakehouse, const RunReport& report)
      : lakehouse_(lakehouse),
        project_(lakehouse.project()),
        report_(report),
        run_(report.record),
        lineage_(ReadLineage(lakehouse)),
        namespace_(project_.lineage_namespace.empty() ? "cupel" : project_.lineage_namespace) {}

  std::vector<Json> All() {
    std::vector<Json> events = {Event("START", run_.started_at, project_.name)};
    for (const RunStep& step : run_.steps) {
      if (report_.failure) break;  // Nothing was published.
      const Json complete = StepEvent(step);
      Json& start = events.emplace_back(complete);
      start["eventType"] = "START";
      start["eventTime"] = FormatIso(step.started_at);
      start["outputs"][0].erase("outputFacets");
      events.push_back(complete);
    }
    Json& last = events.emplace_back(
        Event(report_.failure ? "FAIL" : "COMPLETE", run_.ended_at, project_.name));
    if (report_.failure) {
      last["run"]["facets"]["errorMessage"] =
          Facet("ErrorMessageRunFacet", "1-0-1",
                {{"message", report_.failure->what()}, {"programmingLanguage", "SQL"}});
    }
    return events;
  }

 private:
  // A version 7 UUID, the same whenever it is made for this run of this job.
  std::string RunUuid(const std::string& job) const {
    const std::string time = fmt::format("{:012x}", run_.started_at / kMillisecond);
    const std::string hash = Sha256::Of(fmt::format("{} {} {}", job, run_.id, run_.started_at));
    return fmt::format("{}-{}-7{}-8{}-{}", time.substr(0, 8), time.substr(8), hash.substr(0, 3),
                       hash.substr(3, 3), hash.substr(6, 12));
  }

  Json Event(const char* type, Micros time, const std::string& job) const {
    return {{"eventType", type},
            {"eventTime", FormatIso(time)},
            {"producer", Producer()},
            {"schemaURL", fmt::format("{}/2-0-2/OpenLineage.json#/$defs/RunEvent", kSpec)},
            {"run", {{"runId", RunUuid(job)}}},
            {"job", {{"namespace", namespace_}, {"name", job}}},
            {"inputs", Json::array()},
            {"outputs", Json::array()}};
  }

  Json StepEvent(const RunStep& step) {
    Json event = Event("COMPLETE", step.ended_at, project_.name + "." + step.table.ToString());
    event["run"]["facets"]["parent"] =
        Facet("ParentRunFacet", "1-0-1",
              {{"run", {{"runId", RunUuid(project_.name)}}},
               {"job", {{"namespace", namespace_}, {"name", project_.name}}}});
    std::optional<int64_t> rows;
    if (step.ledger) rows = step.ledger->kept;
    Json output = Dataset(step.table);
    if (const auto lineage = lineage_.find(step.table); lineage != lineage_.end()) {
      for (const TableName& input : lineage->second.reads)
        event["inputs"].push_back(Dataset(input));
      output["facets"]["columnLineage"] = ColumnLineage(lineage->second);
    } else if (project_.FindBronze(step.table) != nullptr) {
      rows = AddSources(step.table, event["inputs"]);
    }
    if (const DerivedTable* table = project_.FindDerived(step.table);
        table != nullptr && table->sql) {
      event["job"]["facets"]["sql"] = Facet("SQLJobFacet", "1-0-1", {{"query", table->sql->text}});
    }
    if (step.snapshot) {
      output["facets"]["version"] = Facet("DatasetVersionDatasetFacet", "1-0-1",
                                          {{"datasetVersion", std::to_string(*step.snapshot)}});
    }
    Json statistics = {{"size", step.bytes_written}};
    if (rows) statistics["rowCount"] = *rows;
    output["outputFacets"]["outputStatistics"] =
        Facet("OutputStatisticsOutputDatasetFacet", "1-0-2", statistics);
    event["outputs"].push_back(output);
    return event;
  }

  // Returns the rows that came from them.
  int64_t AddSources(const TableName& table, Json& inputs) const {
    int64_t rows = 0;
    for (const Load& load : report_.loads) {
      if (load.table != table || load.run != run_.id) continue;
      const BronzeTable& bronze = *project_.FindBronze(table);
      const bool from_stream = bronze.OfEvents() || bronze.From<PostgresSource>() != nullptr;
      inputs.push_back(
          from_stream ? Json{{"namespace", namespace_}, {"name", project_.name + "." + load.source}}
                      : DatasetAt(ResolveLocation(project_.root, load.source)));
      rows += load.rows;
    }
    return rows;
  }

  Json ColumnLineage(const TableLineage& lineage) {
    Json fields = Json::object();
    for (const auto& [column, sources] : lineage.columns) {
      Json inputs = Json::array();
      for (const ColumnName& source : sources) {
        inputs.push_back(DatasetAt(lakehouse_.warehouse().FolderOf(source.table)));
        inputs.back()["field"] = source.column;
      }
      fields[column] = {{"inputFields", inputs}};
    }
    return Facet("ColumnLineageDatasetFacet", "1-2-0", {{"fields", fields}});
  }

  Json Dataset(const TableName& name) {
    Json dataset = DatasetAt(lakehouse_.warehouse().FolderOf(name));
    const Json alias = {{"namespace", namespace_},
                        {"name", project_.name + "." + name.ToString()},
                        {"type", "TABLE"}};
    dataset["facets"]["symlinks"] =
        Facet("SymlinksDatasetFacet", "1-0-1", {{"identifiers", Json::array({alias})}});
    if (const TablePtr table = lakehouse_.warehouse().Find(name)) {
      Json fields = Json::array();
      for (const Field& field : table->schema().fields) {
        fields.push_back({{"name", field.name}, {"type", TypeName(field.type)}});
      }
      dataset["facets"]["schema"] = Facet("SchemaDatasetFacet", "1-1-1", {{"fields", fields}});
    }
    return dataset;
  }

  Lakehouse& lakehouse_;
  const Project& project_;
  const RunReport& report_;
  const RunRecord& run_;
  std::map<TableName, TableLineage> lineage_;
  std::string namespace_;
};

void AppendLines(const std::string& path, const std::vector<Json>& events) {
  std::string lines;
  for (const Json& event : events) lines += DumpJson(event) + "\n";
  std::error_code shown_by_the_write;
  std::filesystem::create_directories(ParentOf(path), shown_by_the_write);
  if (!(std::ofstream(path, std::ios::app) << lines << std::flush)) {
    throw Error(ErrorKind::kIo, "cannot write " + path);
  }
}

}  // namespace

void EmitLineage(Lakehouse& lakehouse, const RunReport& report) {
  std::string url = lakehouse.project().lineage_url;
  if (url.empty() || !report.recorded) return;
  const std::vector<Json> events = Events(lakehouse, report).All();
  if (!IsHttp(url)) return AppendLines(url, events);
  if (url.ends_with('/')) url.pop_back();
  if (std::ranges::count(url, '/') == 2) url += "/api/v1/lineage";
  for (const Json& event : events) {
    PostJson(url, DumpJson(event), lakehouse.project().lineage_api_key);
  }
}

}  // namespace cupel
