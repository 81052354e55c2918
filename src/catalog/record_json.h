// The catalog's records as JSON, whole: reading what was written gives the same record. Fields are
// named as in the structs, and instants are ISO text. A missing field reads as its default.
#pragma once

#include "base/json_fwd.h"
#include "catalog/records.h"

namespace cupel {

Json ToJson(const Load& load);
Json ToJson(const Ledger& ledger);
Json ToJson(const RunStep& step);
Json ToJson(const RunRecord& run);

// These throw kData for JSON of another shape.
Load LoadFromJson(const Json& json);
Ledger LedgerFromJson(const Json& json);
RunStep RunStepFromJson(const Json& json);
RunRecord RunRecordFromJson(const Json& json);

}  // namespace cupel
