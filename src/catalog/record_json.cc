#include "catalog/record_json.h"

#include <array>

#include "base/error.h"
#include "base/json.h"

namespace cupel {
namespace {

template <typename Enum, size_t Count>
using Words = std::array<std::pair<Enum, std::string_view>, Count>;

constexpr Words<StepAction, 4> WordsOf(StepAction /*kind*/) {
  return {{{StepAction::kLoad, "load"},
           {StepAction::kUpdate, "update"},
           {StepAction::kRebuild, "rebuild"},
           {StepAction::kRestore, "restore"}}};
}

constexpr Words<RunKind, 5> WordsOf(RunKind /*kind*/) {
  return {{{RunKind::kRun, "run"},
           {RunKind::kRollback, "rollback"},
           {RunKind::kUnload, "unload"},
           {RunKind::kErase, "erase"},
           {RunKind::kRetain, "retain"}}};
}

constexpr Words<RunStatus, 3> WordsOf(RunStatus /*kind*/) {
  return {
      {{RunStatus::kOk, "ok"}, {RunStatus::kPartial, "partial"}, {RunStatus::kFailed, "failed"}}};
}

template <typename T>
concept Worded = std::is_enum_v<T>;

template <Worded Enum>
std::string Spell(Enum value) {
  const auto words = WordsOf(value);
  return std::string(
      std::ranges::find(words, value, &std::pair<Enum, std::string_view>::first)->second);
}

// Each record's fields are listed once, for both directions.
template <typename Fields>
void List(Fields& fields, Load& load) {
  fields("id", load.id);
  fields("table", load.table);
  fields("run", load.run);
  fields("source", load.source);
  fields("sha256", load.sha256);
  fields("bytes", load.bytes);
  fields("rows", load.rows);
  fields.Instant("ingested_at", load.ingested_at);
  fields("original", load.original);
  fields("detail", load.detail);
  fields("undone", load.undone);
}

template <typename Fields>
void List(Fields& fields, Ledger& ledger) {
  fields("rows_in", ledger.rows_in);
  fields("kept", ledger.kept);
  fields("quarantined", ledger.quarantined);
  fields("dropped", ledger.dropped);
  fields("duplicates", ledger.duplicates);
  fields("superseded", ledger.superseded);
  fields("rules", ledger.rules);
}

template <typename Fields>
void List(Fields& fields, RunStep& step) {
  fields("table", step.table);
  fields("snapshot", step.snapshot);
  fields("action", step.action);
  fields("reason", step.reason);
  fields.Instant("started_at", step.started_at);
  fields.Instant("ended_at", step.ended_at);
  fields("bytes_read", step.bytes_read);
  fields("bytes_written", step.bytes_written);
  fields("ledger", step.ledger);
  fields("total", step.total);
  fields("moved_to_silver", step.moved_to_silver);
  fields("moved_to_quarantine", step.moved_to_quarantine);
  fields("state", step.state);
  fields("renamed_from", step.renamed_from);
  fields("erased", step.erased);
  fields("erased_in_all", step.erased_in_all);
}

template <typename Fields>
void List(Fields& fields, RunRecord& run) {
  fields("id", run.id);
  fields("kind", run.kind);
  fields("status", run.status);
  fields("engine", run.engine);
  fields("error", run.error);
  fields("notices", run.notices);
  fields.Instant("started_at", run.started_at);
  fields.Instant("ended_at", run.ended_at);
  fields("cpu_time", run.cpu_time);
  fields("peak_memory", run.peak_memory);
  fields("steps", run.steps);
}

using RuleCounts = decltype(Ledger::rules);

class Writer {
 public:
  template <typename Record>
  static Json Write(Record record) {
    Writer writer;
    List(writer, record);
    return std::move(writer.json_);
  }

  template <typename T>
  void operator()(const char* key, const T& value) {
    json_[key] = Encode(value);
  }
  void Instant(const char* key, Micros time) { json_[key] = FormatIso(time); }

 private:
  static Json Encode(const auto& value) { return value; }
  static Json Encode(const Worded auto& value) { return Spell(value); }
  static Json Encode(const TableName& table) { return table.ToString(); }
  static Json Encode(const Ledger& ledger) { return ToJson(ledger); }
  template <typename T>
  static Json Encode(const std::optional<T>& value) {
    return value ? Encode(*value) : Json();
  }
  static Json Encode(const RuleCounts& rules) {
    Json json = Json::object();
    for (const auto& [name, count] : rules) json[name] = count;
    return json;
  }
  static Json Encode(const std::vector<RunStep>& steps) {
    Json json = Json::array();
    for (const RunStep& step : steps) json.push_back(ToJson(step));
    return json;
  }

  Json json_ = Json::object();
};

class Reader {
 public:
  template <typename Record>
  static Record Read(const Json& json) {
    if (!json.is_object()) Fail("it is not an object");
    Record record;
    Reader reader(json);
    try {
      List(reader, record);
    } catch (const Json::exception& error) {
      Fail(error.what());
    }
    return record;
  }

  template <typename T>
  void operator()(const char* key, T& value) {
    const auto found = json_.find(key);
    if (found != json_.end() && !found->is_null()) Decode(*found, value);
  }
  void Instant(const char* key, Micros& time) {
    if (!json_.contains(key)) return;
    const std::optional<Micros> parsed = ParseTimestamp(json_[key].get<std::string>());
    if (!parsed) Fail(std::string(key) + " is not a time");
    time = *parsed;
  }

 private:
  explicit Reader(const Json& json) : json_(json) {}

  [[noreturn]] static void Fail(const std::string& cause) {
    throw Error(ErrorKind::kData, "the record of a run or load is damaged: " + cause);
  }

  static void Decode(const Json& json, auto& value) { json.get_to(value); }
  static void Decode(const Json& json, Worded auto& value) {
    for (const auto& [known, word] : WordsOf(value)) {
      if (json.get<std::string>() != word) continue;
      value = known;
      return;
    }
    Fail(DumpJson(json) + " is not a word that it uses");
  }
  static void Decode(const Json& json, Ledger& ledger) { ledger = LedgerFromJson(json); }
  static void Decode(const Json& json, TableName& table) {
    const auto text = json.get<std::string>();
    const size_t dot = text.find('.');
    if (dot == std::string::npos) Fail(text + " is not a table's name");
    table = {.schema = text.substr(0, dot), .name = text.substr(dot + 1)};
  }
  template <typename T>
  static void Decode(const Json& json, std::optional<T>& value) {
    Decode(json, value.emplace());
  }
  static void Decode(const Json& json, RuleCounts& rules) {
    for (const auto& [name, count] : json.items()) rules.emplace_back(name, count.get<int64_t>());
  }
  static void Decode(const Json& json, std::vector<RunStep>& steps) {
    for (const Json& step : json) steps.push_back(RunStepFromJson(step));
  }

  const Json& json_;
};

}  // namespace

std::string WordFor(StepAction action) { return Spell(action); }
std::string WordFor(RunKind kind) { return Spell(kind); }
std::string WordFor(RunStatus status) { return Spell(status); }

Json ToJson(const Load& load) { return Writer::Write(load); }
Json ToJson(const Ledger& ledger) { return Writer::Write(ledger); }
Json ToJson(const RunStep& step) { return Writer::Write(step); }
Json ToJson(const RunRecord& run) { return Writer::Write(run); }

Load LoadFromJson(const Json& json) { return Reader::Read<Load>(json); }
Ledger LedgerFromJson(const Json& json) { return Reader::Read<Ledger>(json); }
RunStep RunStepFromJson(const Json& json) { return Reader::Read<RunStep>(json); }
RunRecord RunRecordFromJson(const Json& json) { return Reader::Read<RunRecord>(json); }

}  // namespace cupel
