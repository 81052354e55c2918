#include "ingest/ingest.h"

#include "ingest/source.h"

namespace cupel {

// A project never mixes streams and files in one table.
std::unique_ptr<bronze::Source> bronze::OpenSource(const BronzeTable& table, Lakehouse& lakehouse,
                                                   const LogWriters& writers) {
  if (std::holds_alternative<StreamSource>(table.from.at(0))) {
    return OpenStreamsSource(table, lakehouse, writers);
  }
  return OpenFilesSource(table, lakehouse);
}

IngestResult Ingest(const BronzeTable& table, const IngestRequest& request, Lakehouse& lakehouse,
                    Draft& draft) {
  const LogWriters none;
  return bronze::OpenSource(table, lakehouse, none)->Read(request, draft);
}

void ReleaseSources(Lakehouse& lakehouse, const LogWriters& writers) {
  for (const BronzeTable& table : lakehouse.project().bronze) {
    bronze::OpenSource(table, lakehouse, writers)->Release();
  }
}

}  // namespace cupel
