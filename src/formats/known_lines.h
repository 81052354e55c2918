// The lines that a file had when it was last loaded, if it has only grown since. They are passed
// over, and the lines after them keep their numbers.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string_view>

#include "formats/bytes.h"

namespace cupel::bronze {

struct KnownLines {
  int64_t count = 0;
  char line_end = '\n';
  bool cut = false;  // The line after them was loaded too, while it was only half written.
};

// `decode` makes text of a file's bytes, of which the first `bytes` are known.
using Decoder = std::function<std::unique_ptr<Input>(std::unique_ptr<Input>)>;
KnownLines FindKnownLines(const InputOpener& open, const Decoder& decode, int64_t bytes);

// The rest of a text of which `read` has been read, with nothing but line ends for the known lines.
std::unique_ptr<Input> WithoutKnownLines(std::unique_ptr<Input> rest, std::string_view read,
                                         KnownLines known);

}  // namespace cupel::bronze
