#include "ingest/postgres/slot.h"

#include <fmt/format.h>

#include "base/text.h"
#include "cli/command.h"
#include "cli/print.h"
#include "ingest/postgres/source_table.h"
#include "run/draft_run.h"
#include "run/selection.h"

namespace cupel::cli {
namespace {

// A table of each database that is meant.
std::vector<const BronzeTable*> Owners(Invocation& invocation) {
  const Project& project = invocation.lakehouse().project();
  const std::optional<std::string> name = invocation.Value("TABLE");
  if (!name) return postgres::SlotOwners(project);
  std::vector<TableName> known;
  for (const BronzeTable& table : project.bronze) {
    if (table.From<PostgresSource>() != nullptr) known.push_back(table.name);
  }
  return {project.FindBronze(ChooseTable(*name, known, "table from PostgreSQL"))};
}

int List(Invocation& invocation) {
  Json listed = Json::array();
  std::vector<std::vector<std::string>> rows;
  for (const BronzeTable* owner : Owners(invocation)) {
    bronze::AboutSource(*owner, [&] {
      postgres::Slot slot(owner->From<PostgresSource>()->dsn, invocation.lakehouse());
      const std::optional<postgres::Slot::State> state = slot.Look();
      if (!state) return;
      const postgres::SlotNote& note = slot.note();
      const std::string lsn = pgwire::FormatLsn(state->confirmed);
      listed.push_back({{"name", note.name},
                        {"database", note.database},
                        {"confirmed_lsn", lsn},
                        {"lag_bytes", state->lag_bytes},
                        {"lost", state->lost}});
      rows.push_back(
          {note.name, note.database, lsn, state->lost ? "lost" : FormatSize(state->lag_bytes)});
    });
  }
  if (invocation.json()) {
    PrintJson({{"slots", listed}});
  } else if (rows.empty()) {
    PrintLine("There are no slots. A run makes one for sources with `changes: true`.");
  } else {
    Print(FormatTable({"slot", "database", "at", "holds back"}, rows));
  }
  return 0;
}

int Drop(Invocation& invocation) {
  Lakehouse& lakehouse = invocation.lakehouse();
  const std::vector<const BronzeTable*> owners = Owners(invocation);
  if (owners.size() > 1) {
    throw Error(ErrorKind::kUsage, "the project follows several databases",
                "name a table of the one that is meant, as in: cupel slot drop " +
                    owners[0]->name.ToString());
  }
  const std::unique_ptr<Lock> lock = lakehouse.warehouse().WaitForLock(kPipelineLock);
  Json dropped;
  for (const BronzeTable* owner : owners) {
    bronze::AboutSource(*owner, [&] {
      postgres::Slot slot(owner->From<PostgresSource>()->dsn, lakehouse);
      if (slot.Drop()) dropped = slot.note().name;
    });
  }
  if (invocation.json()) {
    PrintJson({{"dropped", dropped}});
  } else if (dropped.is_null()) {
    PrintLine("There is no slot to drop.");
  } else {
    PrintLine(
        fmt::format("Dropped the slot and the publication {}. A run that follows their tables "
                    "copies them again.",
                    dropped.get<std::string>()));
  }
  return 0;
}

}  // namespace

Command SlotCommand() {
  const Option table = {"TABLE", "A bronze table of the database that is meant",
                        Option::Kind::kValue};
  return {.name = "slot",
          .summary = "Lists and drops the replication slots that `changes: true` makes",
          .examples = {"cupel slot list", "cupel slot drop bronze.orders"},
          .subcommands = {{.name = "list",
                           .summary = "Shows how much log each holds back",
                           .examples = {"cupel slot list"},
                           .options = {table},
                           .run = List},
                          {.name = "drop",
                           .summary = "Drops one with its publication, and keeps what bronze has",
                           .examples = {"cupel slot drop bronze.orders"},
                           .options = {table},
                           .run = Drop}}};
}

}  // namespace cupel::cli
