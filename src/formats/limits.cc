#include "formats/limits.h"

#include <fmt/format.h>

#include "base/error.h"
#include "base/text.h"

namespace cupel::bronze {

void RefuseLongLine() {
  throw Error(ErrorKind::kData,
              fmt::format("it has a line longer than the limit of {} MiB", kMaxLineBytes >> 20));
}

void RefuseManyColumns() {
  throw Error(ErrorKind::kData,
              fmt::format("it has more columns than the limit of {}", FormatCount(kMaxColumns)));
}

void RefuseDeepNesting() {
  throw Error(ErrorKind::kData,
              fmt::format("it is nested deeper than the limit of {} levels", kMaxNesting));
}

}  // namespace cupel::bronze
