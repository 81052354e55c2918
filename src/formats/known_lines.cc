#include "formats/known_lines.h"

#include <algorithm>
#include <span>

#include "formats/csv_splitter.h"

namespace cupel::bronze {
namespace {

constexpr size_t kChunkBytes = size_t{1} << 20;

class StartOfInput final : public Input {
 public:
  StartOfInput(std::unique_ptr<Input> input, size_t bytes)
      : input_(std::move(input)), left_(bytes) {}

  size_t Read(char* buffer, size_t size) override {
    const size_t count = left_ == 0 ? 0 : input_->Read(buffer, std::min(size, left_));
    left_ -= count;
    return count;
  }

 private:
  std::unique_ptr<Input> input_;
  size_t left_;
};

class EmptiedLines final : public Input {
 public:
  EmptiedLines(std::unique_ptr<Input> input, KnownLines lines)
      : input_(std::move(input)), lines_(lines) {}

  size_t Read(char* buffer, size_t size) override {
    while (true) {
      const size_t count = input_->Read(buffer, size);
      if (count == 0 || lines_.count == 0) return count;
      size_t kept = 0;
      for (const char c : std::span(buffer, count)) {
        if (lines_.count > 0 && c != lines_.line_end) continue;
        lines_.count -= static_cast<int64_t>(lines_.count > 0);
        buffer[kept++] = c;
      }
      if (kept > 0) return kept;
    }
  }

 private:
  std::unique_ptr<Input> input_;
  KnownLines lines_;
};

}  // namespace

KnownLines FindKnownLines(const InputOpener& open, const Decoder& decode, int64_t bytes) {
  const std::unique_ptr<Input> known = decode(std::make_unique<StartOfInput>(open(), bytes));
  const std::unique_ptr<Input> whole = decode(open());
  int64_t feeds = 0;
  int64_t returns = 0;
  char last = '\n';
  std::string chunk;
  for (bool more = true; more;) {
    chunk.clear();
    more = ReadMore(*known, kChunkBytes, chunk);
    feeds += CountOf(chunk, '\n');
    returns += CountOf(chunk, '\r');
    if (!chunk.empty()) last = chunk.back();
    const size_t size = chunk.size();
    chunk.clear();
    ReadMore(*whole, size + (more ? 0 : 1), chunk);
  }
  KnownLines lines = returns > 4 * feeds ? KnownLines{returns, '\r'} : KnownLines{feeds, '\n'};
  if (last == lines.line_end) return lines;
  lines.cut = !IsLineEnd(last) && !chunk.empty() && !IsLineEnd(chunk.back());
  lines.count += static_cast<int64_t>(!lines.cut);
  return lines;
}

std::unique_ptr<Input> WithoutKnownLines(std::unique_ptr<Input> rest, std::string_view read,
                                         KnownLines known) {
  if (known.count > 0) known.count -= CountOf(read, known.line_end);
  if (known.count <= 0) return rest;
  return std::make_unique<EmptiedLines>(std::move(rest), known);
}

}  // namespace cupel::bronze
