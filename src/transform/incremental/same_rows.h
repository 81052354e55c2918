// Tells whether a change only writes again what a table holds. Such a change is left out, so that
// nothing downstream has to run.
#pragma once

#include "transform/model.h"

namespace cupel {

// Whether the files of one version of a table would do for the other, given the same rows.
bool SameLayout(const Table& a, const Table& b);

// Whether the files that it adds hold just the rows of those that it removes, each as often. The
// files' counts and bounds are tried first, and then hashes, so that a "no" costs little. A file
// that cannot be read makes it false.
bool WritesSameRows(const Table& table, const Change& change, EngineKind kind, Engine& engine);

}  // namespace cupel
