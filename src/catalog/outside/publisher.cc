#include "catalog/outside/publisher.h"

#include <fmt/format.h>
#include <fnmatch.h>

#include "base/hash.h"
#include "base/json.h"
#include "base/text.h"
#include "catalog/outside/outside_catalog.h"
#include "catalog/own_table.h"
#include "catalog/warehouse.h"
#include "storage/location.h"

namespace cupel {
namespace {

constexpr int kPauseFactor = 10;

// How far one table has got.
struct Progress {
  std::string pointer;             // The version that the catalog is known to have.
  std::set<SnapshotId> snapshots;  // That version's, and those of commits whose fate is unknown.
  std::string problem;
  std::string remedy;
  bool outage = false;
  Micros failed_at = 0;
  Micros took = 0;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Progress, pointer, snapshots, problem, remedy, outage, failed_at,
                                   took)

std::string Describe(const PublishTarget& target) {
  if (const auto* glue = std::get_if<GlueTarget>(&target.catalog)) {
    std::vector<std::string> words = {"Glue", glue->catalog_id, glue->region, glue->database};
    std::erase(words, "");
    return Join(words, " ");
  }
  const auto& rest = std::get<RestTarget>(target.catalog);
  std::vector<std::string> words = {WithoutSecrets(rest.url), rest.warehouse, rest.prefix,
                                    rest.space};
  std::erase(words, "");
  return Join(words, " ");
}

}  // namespace

class Publisher::Target {
 public:
  Target(const PublishTarget& target, Warehouse& warehouse)
      : target_(target),
        words_(Describe(target)),
        id_(Sha256::Of(words_).substr(0, 16)),
        warehouse_(warehouse) {}

  // As with a grant, a pattern leaves out quarantine tables.
  bool Wants(const TableName& name) const {
    const std::string text = Lower(name.ToString());
    if (name.layer() != Layer::kOther && text.ends_with("_quarantine"))
      return HasName(target_.tables, text);
    return target_.tables.empty() ||
           std::ranges::any_of(target_.tables, [&](const std::string& glob) {
             return fnmatch(glob.c_str(), text.c_str(), 0) == 0;
           });
  }

  std::map<TableName, Progress> Read() {
    std::call_once(laid_out_, [&] {
      CreateIfMissing(
          database(), "cupel_published",
          "catalog_name TEXT NOT NULL, target TEXT NOT NULL, schema_name TEXT NOT NULL, "
          "table_name TEXT NOT NULL, progress TEXT NOT NULL, "
          "PRIMARY KEY (catalog_name, target, schema_name, table_name)");
    });
    std::map<TableName, Progress> all;
    for (const DbRow& row :
         database().Query("SELECT schema_name, table_name, progress FROM cupel_published "
                          "WHERE catalog_name = ? AND target = ?",
                          {warehouse_.catalog().name(), id_})) {
      all[{row.Text(0), row.Text(1)}] = nlohmann::json::parse(row.Text(2)).get<Progress>();
    }
    return all;
  }

  void CatchUp(const PublishRetry& retry) {
    if (Due(retry).empty()) return;
    const std::unique_ptr<Lock> lock = warehouse_.WaitForLock("publish-" + id_);
    std::optional<Progress> outage;
    for (auto& [name, progress] : Due(retry)) {
      if (!outage) {
        Follow(name, progress);
        if (progress.outage) outage = progress;
        continue;
      }
      Progress waiting = *outage;
      waiting.pointer = progress.pointer;
      waiting.snapshots = progress.snapshots;
      Write(name, waiting);
    }
  }

  std::optional<PublishTrouble> Check(const TableName& name) {
    const std::unique_ptr<Lock> lock = warehouse_.WaitForLock("publish-" + id_);
    Progress progress = Read()[name];
    Follow(name, progress);
    if (!progress.problem.empty()) return TroubleOf(name, progress);
    const TablePtr table = warehouse_.Open(name, progress.pointer);
    const std::optional<std::string> difference = catalog().Difference(*table);
    if (!difference) return std::nullopt;
    return PublishTrouble{words_, name, *difference};
  }

  PublishTrouble TroubleOf(const TableName& name, const Progress& progress) const {
    return {words_, name, progress.problem, progress.remedy, progress.outage};
  }

 private:
  Database& database() { return warehouse_.catalog().database(); }

  OutsideCatalog& catalog() {
    if (catalog_) return *catalog_;
    const auto* glue = std::get_if<GlueTarget>(&target_.catalog);
    const std::string folder = JoinLocation(warehouse_.options().location, "_published/" + id_);
    catalog_ = glue != nullptr ? GlueCatalog(*glue, folder, warehouse_)
                               : RestCatalog(std::get<RestTarget>(target_.catalog), warehouse_);
    return *catalog_;
  }

  // The tables that it should gain, lose or have in another version.
  std::map<TableName, Progress> Due(const PublishRetry& retry) {
    std::map<TableName, Progress> due = Read();
    for (const auto& [name, pointer] : warehouse_.catalog().Pointers()) {
      if (Wants(name) && due[name].pointer == pointer && due[name].problem.empty()) due.erase(name);
    }
    std::erase_if(due, [&](const auto& entry) {
      const Progress& progress = entry.second;
      return progress.failed_at >= retry.failed_before &&
             std::abs(Now() - progress.failed_at) <
                 std::max(kPauseFactor * progress.took, retry.least_pause);
    });
    return due;
  }

  void Follow(const TableName& name, Progress& progress) {
    const Micros start = SteadyNow();
    const auto fail = [&](const Error& error) {
      if (error.kind() == ErrorKind::kInterrupted) throw error;
      if (progress.problem.empty()) {
        warehouse_.context().log.Warn(fmt::format("{} is committed, but {} is behind: {}",
                                                  name.ToString(), words_, error.what()),
                                      error.hint());
      }
      progress = {progress.pointer,
                  progress.snapshots,
                  error.what(),
                  error.hint(),
                  error.kind() == ErrorKind::kIo,
                  Now(),
                  SteadyNow() - start};
    };
    try {
      const TablePtr table = Wants(name) ? warehouse_.Find(name) : nullptr;
      if (!table || table->name() != name) {
        catalog().Drop(name);
        return Erase(name);
      }
      progress = Send(*table, progress);
    } catch (const Error& error) {
      fail(error);
    } catch (const Json::exception& error) {
      fail(Error(ErrorKind::kData,
                 fmt::format("its answer is not as the protocol says: {}", error.what())));
    }
    Write(name, progress);
  }

  Progress Send(const Table& table, Progress& progress) {
    const Snapshot* head = table.current_snapshot();
    const std::set<SnapshotId> sent = head == nullptr ? std::set<SnapshotId>() : std::set{head->id};
    // Asking first keeps an outage from holding on to every snapshot that is made during it.
    if (!progress.problem.empty()) catalog().Difference(table);
    progress.snapshots.insert(sent.begin(), sent.end());
    Write(table.name(), progress);
    catalog().CatchUp(table);
    return {table.metadata_location(), sent};
  }

  void Write(const TableName& name, const Progress& progress) {
    database().Execute(
        "INSERT INTO cupel_published VALUES (?, ?, ?, ?, ?) "
        "ON CONFLICT (catalog_name, target, schema_name, table_name) DO UPDATE SET progress = "
        "excluded.progress",
        {warehouse_.catalog().name(), id_, name.schema, name.name,
         DumpJson(nlohmann::json(progress))});
  }

  void Erase(const TableName& name) {
    database().Execute(
        "DELETE FROM cupel_published WHERE catalog_name = ? AND target = ? AND schema_name = ? AND "
        "table_name = ?",
        {warehouse_.catalog().name(), id_, name.schema, name.name});
  }

  const PublishTarget& target_;
  std::string words_;
  std::string id_;
  Warehouse& warehouse_;
  std::once_flag laid_out_;
  std::unique_ptr<OutsideCatalog> catalog_;  // Used under the target's lock.
};

Publisher::Publisher(Warehouse& warehouse) {
  if (!warehouse.catalog().environment().empty()) return;
  for (const PublishTarget& target : warehouse.options().publish) {
    targets_.push_back(std::make_unique<Target>(target, warehouse));
  }
  log_ = &warehouse.context().log;
}

Publisher::~Publisher() = default;

void Publisher::CatchUp(const PublishRetry& retry) {
  for (const auto& target : targets_) {
    try {
      target->CatchUp(retry);
    } catch (const Error& error) {
      log_->Warn(fmt::format("publishing was put off: {}", error.what()),
                 "the next command finishes the work");
    }
  }
}

std::vector<PublishTrouble> Publisher::Troubles() {
  std::vector<PublishTrouble> troubles;
  for (const auto& target : targets_) {
    for (const auto& [name, progress] : target->Read()) {
      if (!progress.problem.empty()) troubles.push_back(target->TroubleOf(name, progress));
    }
  }
  return troubles;
}

bool Publisher::Publishes(const TableName& name) const {
  return std::ranges::any_of(targets_, [&](const auto& target) { return target->Wants(name); });
}

std::vector<PublishTrouble> Publisher::Check(const TableName& name) {
  std::vector<PublishTrouble> troubles;
  for (const auto& target : targets_) {
    if (!target->Wants(name)) continue;
    if (std::optional<PublishTrouble> trouble = target->Check(name))
      troubles.push_back(*std::move(trouble));
  }
  return troubles;
}

std::set<SnapshotId> Publisher::SnapshotsInUse(const TableName& name) {
  std::set<SnapshotId> snapshots;
  for (const auto& target : targets_) snapshots.merge(target->Read()[name].snapshots);
  return snapshots;
}

}  // namespace cupel
