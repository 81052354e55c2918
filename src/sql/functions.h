// The one table of what DuckDB's functions are like. DuckDB takes a fifth of a second to list them,
// so the table is our own, and a test holds it against DuckDB's.
#pragma once

#include <string_view>

namespace cupel::sql {

enum class Trait {
  kAggregate,
  kUnnests,    // It gives several rows for one.
  kVolatile,   // The same arguments may give another result on another run.
  kClockWord,  // Volatile, and written with no brackets, so that it parses as a column.
  kClock,      // Volatile, but it only tells when its statement began.
  kPerRow,     // DuckDB calls it anew for each row, and TRY refuses it.
  kInspects,   // It shows or changes the engine's own state, or calls its parser.
  // Table functions.
  kGenerates,   // Its rows follow from its arguments alone.
  kReadsFiles,  // Its rows follow from the files that its first argument names.
};

// `function` is in lower case.
bool Has(std::string_view function, Trait trait);
// Also knows the functions that are volatile only with so many arguments.
bool IsVolatile(std::string_view function, size_t arguments);
// Whether a call on constants can be computed just ahead of its query, with the same result.
bool IsSteady(std::string_view function, size_t arguments);

}  // namespace cupel::sql
