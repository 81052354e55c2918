#include "lakehouse/lakehouse.h"

#include <mutex>

#include "catalog/environments.h"
#include "catalog/home.h"
#include "catalog/reserve.h"
#include "engine/duckdb/parquet_access.h"

namespace cupel {

struct Lakehouse::State {
  State(Project opened, Context& shared, std::shared_ptr<Storage> files,
        std::unique_ptr<Database> database)
      : project(std::move(opened)),
        context(shared),
        storage(files ? std::move(files) : OpenStorage(context)),
        catalog(Catalog(database ? std::move(database) : OpenDatabase(project.catalog, context),
                        project.name)
                    .OfEnvironment(project.environment)),
        parquet(
            duck::MakeParquetAccess([this]() -> duck::Instance& { return DuckDb(); }, *storage)),
        warehouse({.location = Enter(),
                   .delta = project.delta,
                   .publish = project.publish,
                   .accept_files_from = project.accept_files_from},
                  catalog, storage, *parquet, context) {}

  std::string Enter() {
    project.warehouse = EnterHome({.warehouse = project.warehouse, .catalog = project.catalog},
                                  catalog.production(), *storage);
    if (!project.environment.empty()) {
      RequireEnvironment(catalog, project.environment);
      project.delta = false;
    }
    return project.warehouse;
  }

  duck::Instance& DuckDb() {
    const std::scoped_lock lock(mutex);
    if (!duckdb) {
      auto started = std::make_unique<duck::Instance>(context);
      started->Reach(project.warehouse);
      duckdb = std::move(started);
    }
    return *duckdb;
  }

  Project project;
  Context& context;
  std::shared_ptr<Storage> storage;
  Catalog catalog;
  std::mutex mutex;
  std::unique_ptr<duck::Instance> duckdb;
  std::unique_ptr<delta::ParquetAccess> parquet;
  Warehouse warehouse;
};

Lakehouse::Lakehouse(Project project, Context& context, std::shared_ptr<Storage> storage,
                     std::unique_ptr<Database> database)
    : state_(std::make_unique<State>(std::move(project), context, std::move(storage),
                                     std::move(database))) {
  KeepReserve(state_->project.catalog);
}

Lakehouse::~Lakehouse() = default;

const Project& Lakehouse::project() const { return state_->project; }
Context& Lakehouse::context() { return state_->context; }
Storage& Lakehouse::storage() { return *state_->storage; }
const std::shared_ptr<Storage>& Lakehouse::shared_storage() { return state_->storage; }
Catalog& Lakehouse::catalog() { return state_->catalog; }
Warehouse& Lakehouse::warehouse() { return state_->warehouse; }
delta::ParquetAccess& Lakehouse::parquet() { return *state_->parquet; }
duck::Instance& Lakehouse::duckdb() { return state_->DuckDb(); }

}  // namespace cupel
