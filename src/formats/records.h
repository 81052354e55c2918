// What CSV, JSON and xlsx have in common: rows of cells that are still text. A reader cuts its file
// into blocks of whole records, one after another, and any thread can then take a block apart.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace cupel::bronze {

struct Cell {
  enum class Form : uint8_t {
    kMissing,
    kUntyped,  // Its spelling is all that there is to go by.
    kString,   // Its format says that it is text, though it may spell a date.
    kLiteral,  // A number, a boolean or a date as programs write them, whatever the settings.
    kNested,   // An object or an array, as JSON.
  };
  const char* data = nullptr;
  uint32_t size = 0;
  Form form = Form::kMissing;

  static Cell Of(std::string_view text, Form form) {
    return {text.data(), static_cast<uint32_t>(text.size()), form};
  }
  std::string_view text() const { return {data, size}; }
};

// A record that could not be taken apart. It has a row, with no values.
struct BadLine {
  size_t row = 0;
  std::string_view text;
  std::string reason;
};

// Some of a block's rows. Their text lasts until the block is next read.
struct Records {
  std::vector<std::vector<Cell>> columns;  // One for each of Block::names.
  std::vector<int64_t> lines;              // Where each row starts in the file, from 1.
  std::vector<BadLine> bad_lines;
};

class Block {
 public:
  virtual ~Block() = default;

  // Replaces `records` with the next rows. Returns false when there are none.
  virtual bool Read(Records& records) = 0;
  // As the file spells them, and empty where it has none. Read may add to them.
  virtual const std::vector<std::string>& names() const = 0;
  virtual std::vector<std::string> notices() const { return {}; }
};

// One pass over a file.
class BlockReader {
 public:
  virtual ~BlockReader() = default;
  // Of about `bytes`, or of one record if that is longer. Null at the end.
  virtual std::unique_ptr<Block> Next(size_t bytes) = 0;
};

struct RecordFile {
  std::string format;
  std::string delimiter;
  std::vector<std::string> names;  // Those that are known before any record is read.
  std::vector<std::string> notices;
  std::function<std::unique_ptr<BlockReader>()> open;
  // Those that a pass to the end has found. May be null.
  std::shared_ptr<const std::vector<std::string>> late_notices;
};

// How many rows of this width to hold at a time, so that they stay in the processor's cache.
constexpr size_t RowsAtATime(size_t width) { return 1 + ((size_t{1} << 14) / (width + 1)); }

}  // namespace cupel::bronze
