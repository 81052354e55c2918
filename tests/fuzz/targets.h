// The parsers that we wrote, each behind a function that takes any bytes. A target may throw Error.
// Anything else that it throws is a finding, as is whatever a sanitizer reports.
#pragma once

#include <string_view>

namespace cupel::fuzz {

// The targets are named by the folders of tests/fuzz/seeds. Returns whether the bytes were
// accepted.
bool Run(std::string_view target, std::string_view bytes);

}  // namespace cupel::fuzz
