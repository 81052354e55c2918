#include "transform/workbench.h"

#include "base/lists.h"
#include "engine/duckdb/duckdb_engine.h"
#include "engine/trino/trino_engine.h"
#include "ingest/ingest.h"
#include "storage/location.h"
#include "storage/spool.h"
#include "transform/side_tables.h"

namespace cupel {

namespace {

// Gives every query the inputs that have been bound.
class BoundEngine final : public Engine {
 public:
  BoundEngine(std::unique_ptr<Engine> engine, const Relations& inputs)
      : engine_(std::move(engine)), inputs_(inputs) {}
  std::string Relation(const Scan& scan, const ScanColumns& columns) override {
    return engine_->Relation(scan, columns);
  }
  Rows Fetch(const Query& query) override { return engine_->Fetch({query.sql, inputs_}); }
  std::string Stage(const Query& query) override { return engine_->Stage({query.sql, inputs_}); }
  std::vector<DataFile> Write(const Query& query, const WriteSpec& spec) override {
    return engine_->Write({query.sql, inputs_}, spec);
  }
  RouteResult Route(const RouteJob& job) override {
    RouteJob bound = job;
    bound.query.inputs = inputs_;
    return engine_->Route(bound);
  }
  RepeatedKeys FindRepeatedKeys(const Query& fresh, const std::string& stored,
                                const std::vector<std::string>& key) override {
    return engine_->FindRepeatedKeys({fresh.sql, inputs_}, stored, key);
  }

 private:
  std::unique_ptr<Engine> engine_;
  const Relations& inputs_;
};

}  // namespace

void Workbench::Bind(const TableName& name, const std::string& relation) {
  inputs_[name] = relation;
  engine().Fetch({"SELECT 1"});
}

Workbench::Workbench(Lakehouse& lakehouse, bool use_trino, Lakehouse* source)
    : lakehouse_(lakehouse),
      source_(source != nullptr ? *source : lakehouse),
      use_trino_(use_trino),
      draft_(lakehouse.warehouse().Begin()),
      last_steps_(lakehouse.catalog().StepsAsOf()) {}

Workbench::~Workbench() = default;

duck::Session& Workbench::session() {
  if (session_) return *session_;
  session_ = std::make_unique<duck::Session>(source_.duckdb());
  if (use_trino_) engine();  // It teaches the session cupel_native.
  return *session_;
}

Engine& Workbench::engine() {
  session();
  if (engine_) return *engine_;
  if (use_trino_) {
    const TrinoSettings& trino = project().trino.value();
    engine_ = trino::MakeEngine(
        {trino.url, trino.user, trino.password, trino.token, trino.catalog, trino.ca_file},
        session(), lakehouse_.warehouse());
  } else if (spool_) {
    engine_ = duck::MakeEngine(session(), *spool_);
  } else {
    engine_ = duck::MakeEngine(session(), lakehouse_.storage());
  }
  engine_ = std::make_unique<BoundEngine>(std::move(engine_), inputs_);
  return *engine_;
}

Spool* Workbench::StartSpool() {
  if (use_trino_ || IsLocal(project().warehouse)) return nullptr;
  // The temporary folder may be in memory.
  spool_ = std::make_unique<Spool>(lakehouse_.storage(), lakehouse_.context().memory_bytes / 5);
  return spool_.get();
}

TablePtr Workbench::Find(const TableName& name) {
  if (&source_ != &lakehouse_ && ProducerOf(project(), name) == nullptr) return Before(name);
  return draft_.Find(name);
}

TablePtr Workbench::Before(const TableName& name) {
  const auto [entry, added] = before_.try_emplace(name);
  if (added) entry->second = HolderOf(name).warehouse().Find(name);
  return entry->second;
}

bool Workbench::Existed(const TableName& name) {
  return (!before_.contains(name) && HolderOf(name).catalog().Pointer(name)) || Before(name);
}

Lakehouse& Workbench::HolderOf(const TableName& name) {
  return ProducerOf(project(), name) == nullptr ? source_ : lakehouse_;
}

const RunStep* Workbench::LastStep(const TableName& name) {
  const auto step = last_steps_.find(name);
  return step == last_steps_.end() || !Existed(name) ? nullptr : &step->second;
}

void Workbench::AddLoads(const std::vector<Load>& loads) {
  Append(new_loads_, loads);
  superseded_.clear();
}

std::vector<Load> Workbench::Loads(const TableName& bronze) {
  std::map<LoadId, Load> by_id;
  for (Load& load : source_.catalog().Loads(bronze)) by_id[load.id] = std::move(load);
  for (const Load& load : new_loads_) {
    if (load.table == bronze) by_id[load.id] = load;
  }
  std::vector<Load> loads;
  for (auto& [id, load] : by_id) {
    if (!load.undone) loads.push_back(std::move(load));
  }
  return loads;
}

const std::set<LoadId>& Workbench::Superseded(const TableName& table) {
  const auto [entry, added] = superseded_.try_emplace(table);
  const BronzeTable* bronze = project().FindBronze(table);
  if (added && bronze != nullptr && bronze->supersede) {
    std::map<std::string, LoadId> latest;
    for (const Load& load : Loads(table)) {
      const auto [last, first] = latest.try_emplace(load.source, load.id);
      if (!first) entry->second.insert(std::exchange(last->second, load.id));
    }
  }
  return entry->second;
}

std::string Workbench::Relation(const Table& table, const Scan& scan) {
  return engine().Relation(scan, {.row = NumbersRowsByPlace(table) ? kRowColumn : ""});
}

void Workbench::Bind(const TableName& name, bool without_superseded) {
  const TablePtr table = Find(name);
  Scan scan = table->PlanScan();
  if (without_superseded) LeaveOutLoads(scan, Superseded(name));
  Bind(name, Relation(*table, scan));
}

std::vector<Field> ColumnsOf(const Table& table) {
  std::vector<Field> columns = table.schema().fields;
  if (NumbersRowsByPlace(table)) {
    columns.push_back({.name = kRowColumn, .type = {.id = TypeId::kLong}});
  }
  return columns;
}

int64_t LeaveOutLoads(Scan& scan, const std::set<LoadId>& loads) {
  if (loads.empty()) return 0;
  const int64_t before = RowsOf(scan);
  const int column = scan.schema.Find(kLoadIdColumn)->id;
  std::erase_if(scan.tasks, [&](const ScanTask& task) {
    const auto load = task.constants.find(column);
    return load != task.constants.end() && loads.contains(std::get<int64_t>(load->second));
  });
  return before - RowsOf(scan);
}

int64_t RowsOf(const Scan& scan) {
  int64_t rows = 0;
  for (const ScanTask& task : scan.tasks) rows += task.file.rows;
  return rows;
}

int64_t BytesOf(const Scan& scan) {
  int64_t bytes = 0;
  for (const ScanTask& task : scan.tasks) bytes += task.file.bytes;
  return bytes;
}

int64_t BytesOf(const std::vector<DataFile>& files) {
  int64_t bytes = 0;
  for (const DataFile& file : files) bytes += file.bytes;
  return bytes;
}

WriteSpec WriteSpecOf(const Table& table) {
  return {.folder = table.data_location(),
          .schema = table.schema(),
          .spec = table.spec(),
          .sort_by = table.sort_by()};
}

}  // namespace cupel
