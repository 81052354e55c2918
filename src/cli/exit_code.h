#pragma once

#include "base/error.h"

namespace cupel::cli {

// 1: the run, the data or a check failed. 2: the command line or the project is wrong.
inline int ExitCode(const Error& error) {
  switch (error.kind()) {
    case ErrorKind::kUsage:
    case ErrorKind::kProject:
      return 2;
    default:
      return 1;
  }
}

}  // namespace cupel::cli
