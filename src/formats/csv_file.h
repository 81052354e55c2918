#pragma once

#include "formats/encoding.h"
#include "formats/records.h"
#include "project/project.h"

namespace cupel::bronze {

RecordFile OpenCsv(const TextSource& source, const ReadSettings& settings);
// For a sheet that has been written out with commas, and with quotes around its text cells only.
RecordFile OpenSheetText(InputOpener open, const ReadSettings& settings);

}  // namespace cupel::bronze
