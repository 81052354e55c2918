#include "ingest/ingest.h"

#include <utility>

#include "ingest/erase/remembered.h"
#include "ingest/source.h"

namespace cupel {

// A project never mixes streams and files in one table.
std::unique_ptr<bronze::Source> bronze::OpenSource(const BronzeTable& table, Lakehouse& lakehouse,
                                                   const LogWriters& writers) {
  if (table.From<StreamSource>() != nullptr) return OpenStreamsSource(table, lakehouse, writers);
  if (table.From<KafkaSource>() != nullptr) return OpenKafkaSource(table, lakehouse);
  if (table.OfChanges()) return OpenChangesSource(table, lakehouse);
  if (table.OfEvents()) return OpenCursorSource(table, lakehouse);
  return OpenFilesSource(table, lakehouse);
}

IngestResult Ingest(const BronzeTable& table, const IngestRequest& request, Lakehouse& lakehouse,
                    Draft& draft) {
  const LogWriters none;
  IngestRequest whole = request;
  whole.starts_anew = request.state.empty() && !draft.Find(table.name);
  const Erasures erasures = ReadErasures(lakehouse.catalog());
  const bool remembers = !erasures.Remembered(table.name).empty();
  const TablePtr before = remembers ? draft.Find(table.name) : nullptr;
  if (remembers) {  // The new files are searched at once.
    whole.decode = true;
    whole.spool = nullptr;
  }
  IngestResult result;
  try {
    result = bronze::OpenSource(table, lakehouse, none)->Read(whole, draft);
  } catch (const bronze::Unreachable& error) {
    return {.set_aside = {error}, .state = request.state};
  }
  if (remembers) bronze::ApplyErasures(table, erasures, before, whole, lakehouse, draft, result);
  if (!whole.starts_anew || !draft.Find(table.name)) return result;
  for (Load& load : lakehouse.catalog().Loads(table.name)) {
    if (!std::exchange(load.undone, true)) result.forgotten.push_back(std::move(load));
  }
  return result;
}

void ReleaseSources(Lakehouse& lakehouse, const LogWriters& writers) {
  for (const BronzeTable& table : lakehouse.project().bronze) {
    bronze::OpenSource(table, lakehouse, writers)->Release();
  }
}

}  // namespace cupel
