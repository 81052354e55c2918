// A table's life through the public API: writes, a conflict, time travel, pruning and upkeep.
//
//   mkdir lab && echo 'name: lab' > lab/cupel.yml && cupel_embed lab
#include <cupel/cupel.h>

#include <iostream>

namespace api = cupel::api;

namespace {

void Tour(const api::Lakehouse& lakehouse) {
  lakehouse.Sql(
      "CREATE OR REPLACE TABLE lab.readings (day DATE, sensor VARCHAR, celsius DOUBLE) "
      "PARTITIONED BY (day)");

  // A write returns the next version, and the one before stays as it was.
  const api::Table first = lakehouse.Open("lab.readings")
                               .Append({{"2026-01-01", "roof", -2.5},
                                        {"2026-01-01", "cellar", 9.0},
                                        {"2026-01-02", "roof", 999.0}});
  api::Table table = first.DeleteWhere("celsius > $limit", {{"limit", 60.0}});
  std::cout << "rows now: " << table.Scan().rows.size()
            << ", before the delete: " << table.ScanAt(*first.snapshot()).rows.size() << '\n';

  // `first` is stale, so a write on top of it is refused. Read again, and redo it.
  const std::vector<api::Row> late = {{"2026-01-01", "hall", 19.5}, {"2026-01-03", "roof", 0.5}};
  try {
    table = first.Append(late);
  } catch (const api::Conflict& conflict) {
    std::cout << "conflict: " << conflict.what() << '\n';
    table = first.Latest().Append(late);
  }

  const api::Result day = table.Scan("day = $day", {{"day", "2026-01-03"}});
  std::cout << "one day reads " << day.files_read << " of " << day.files_total << " files\n";

  const api::MaintainResult upkeep = lakehouse.Maintain("lab.readings", {.keep_snapshots = 1});
  std::cout << "compacted " << upkeep.files_compacted << " files into " << upkeep.files_written
            << '\n';

  const api::Result warmest =
      lakehouse.Sql("SELECT sensor, celsius FROM delta.lab.readings ORDER BY 2 DESC LIMIT 1");
  std::cout << "warmest, read through Delta: " << std::get<std::string>(warmest.rows[0][0])
            << " at " << std::get<double>(warmest.rows[0][1]) << '\n';
}

}  // namespace

int main(int argc, char** argv) {
  try {
    Tour(api::Lakehouse(argc > 1 ? argv[1] : "."));
    return 0;
  } catch (const api::Error& error) {
    std::cerr << "error: " << error.what() << '\n' << error.hint() << '\n';
    return 1;
  }
}
