// Finds where each JSON record starts and ends. Parsing them is json_block.cc's job.
#include "formats/json_file.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "formats/csv_splitter.h"
#include "formats/json_block.h"
#include "formats/json_text.h"
#include "formats/records_path.h"

namespace cupel::bronze {
namespace {

constexpr size_t kSampleBytes = size_t{1} << 20;

struct JsonPlan {
  bool lines = false;
  size_t start = 0;     // Of the wrapped array, if there is one.
  std::string wrapper;  // Its key.
  std::optional<RecordsPath> path;
  char line_end = '\n';
  bool surely_utf8 = true;
  KnownLines known;
  KeyCases cases;
};

// Looks in the file's one object for the array of records.
void FindWrapped(std::string_view sample, size_t at, JsonPlan& plan) {
  const size_t end = EndOfValue(sample, at);
  if (end != kNowhere && Skip(sample, end) < sample.size()) return;
  for (bool first = true; At(sample, at = Skip(sample, at + 1)) == '"'; first = false) {
    const size_t key_end = EndOfValue(sample, at);
    if (key_end == kNowhere) return;
    const std::string_view spelled = sample.substr(at + 1, key_end - at - 2);
    const std::string key = Utf8OrWestern(spelled).value_or(PercentEncode(spelled));
    const size_t value = Skip(sample, key_end, " \t\r\n:");
    const size_t value_end = EndOfValue(sample, value);
    at = value_end == kNowhere ? sample.size() : Skip(sample, value_end);
    const char inner = At(sample, value) == '[' ? At(sample, Skip(sample, value + 1)) : '\0';
    const bool usual = HasName({"data", "results", "records", "rows", "value", "features"}, key);
    const bool alone = first && At(sample, at) != ',';
    if ((inner == '{' || inner == ']') && (usual || alone) && !key.empty()) {
      plan.start = value;
      plan.wrapper = key;
      return;
    }
  }
}

// Whether objects stand one to a line. The first few may be damaged.
bool HasLines(std::string_view sample) {
  constexpr int kLinesToTry = 5;
  size_t at = 0;
  for (int line = 0; line < kLinesToTry && at < sample.size(); ++line) {
    at = Skip(sample, at, line == 0 ? kJsonSpaces : "\r\n");
    const std::string_view text = sample.substr(at, FindLineEnd(sample, at) - at);
    if (text.starts_with('[')) return false;
    if (const size_t end = text.starts_with('{') ? EndOfValue(text, 0) : kNowhere;
        end != kNowhere) {
      return Trim(text.substr(end)).empty();
    }
    if (Trim(text) == "{" || Trim(text).ends_with('[')) return false;
    at += text.size();
  }
  return false;
}

class JsonBlockReader final : public BlockReader {
 public:
  JsonBlockReader(JsonPlan plan, std::unique_ptr<Input> input)
      : plan_(std::move(plan)), input_(std::move(input)) {
    more_ = ReadMore(*input_, plan_.start, text_);
    input_ = WithoutKnownLines(std::move(input_), text_, plan_.known);
    Advance(text_.size());
  }

  std::unique_ptr<Block> Next(size_t bytes) override {
    std::vector<JsonSpan> spans;
    while (spans.empty() && more_) {
      text_.erase(0, std::exchange(at_, 0));
      if (text_.size() > kMaxLineBytes) RefuseLongLine();
      more_ = ReadMore(*input_, std::max(bytes, text_.size() / 2), text_);
      plan_.lines ? CutLines(spans) : CutValues(spans);
    }
    if (spans.empty()) return nullptr;
    std::string block = std::exchange(text_, text_.substr(at_));
    at_ = 0;
    return MakeJsonBlock(std::move(block), std::move(spans), plan_.surely_utf8, plan_.cases);
  }

 private:
  void Advance(size_t to) {
    line_ += CountOf(std::string_view(text_).substr(at_, to - at_), plan_.line_end);
    at_ = to;
  }

  void AddSpan(size_t end, std::vector<JsonSpan>& spans) {
    if (end - at_ > kMaxLineBytes) RefuseLongLine();
    spans.push_back({at_, end - at_, line_});
    Advance(end);
  }

  void CutLines(std::vector<JsonSpan>& spans) {
    for (Advance(Skip(text_, at_)); at_ < text_.size(); Advance(Skip(text_, at_))) {
      const size_t end = FindLineEnd(text_, at_);
      if (end == text_.size() && more_) return;
      AddSpan(end, spans);
    }
  }

  void CutValues(std::vector<JsonSpan>& spans) {
    while (!unwrapped_) {
      Advance(Skip(text_, at_, " \t\r\n,"));
      if (at_ == text_.size() || !CutValue(spans)) break;
    }
    if (more_) return;
    if (text_.size() - at_ > kMaxLineBytes) RefuseLongLine();
    const std::string tail = "{" + text_.substr(at_);
    const bool closed = unwrapped_ ? EndOfValue(tail, 0) == Trim(tail).size() : at_ == text_.size();
    if (closed && !in_array_ && !(plan_.path && plan_.path->inside())) return;
    throw Error(
        ErrorKind::kData,
        fmt::format("it is not whole JSON: it is cut off or damaged from line {} on", line_));
  }

  // False when the text ends before the value does.
  bool CutValue(std::vector<JsonSpan>& spans) {
    const char first = text_[at_];
    if (plan_.path && !in_array_ && first != '/') return FollowPath(spans);
    if (first == (in_array_ ? ']' : '[')) {
      in_array_ = !in_array_;
      unwrapped_ = !in_array_ && !plan_.wrapper.empty();
      ++at_;
      return true;
    }
    const bool comment = first == '/' && At(text_, at_ + 1) == '/';
    const size_t end = comment ? text_.find_first_of("\r\n", at_) : EndOfValue(text_, at_);
    if (end == kNowhere) return false;
    if (first != '{' && !comment && (!in_array_ || !seen_object_)) {
      throw Error(ErrorKind::kData,
                  fmt::format("line {} has no JSON object where a record should be", line_),
                  "Cupel reads an array of objects, or one object a line");
    }
    seen_object_ = seen_object_ || first == '{';
    comment ? Advance(end) : AddSpan(end, spans);
    return true;
  }

  bool FollowPath(std::vector<JsonSpan>& spans) {
    const std::optional<RecordsPath::Step> step = plan_.path->Next(text_, at_, line_);
    if (!step) return false;
    Advance(step->end);
    in_array_ = step->opens_records;
    if (step->record_end > 0) AddSpan(step->record_end, spans);
    return true;
  }

  JsonPlan plan_;
  std::unique_ptr<Input> input_;
  std::string text_;
  size_t at_ = 0;
  int64_t line_ = 1;
  bool more_ = true;
  bool in_array_ = false;
  bool seen_object_ = false;
  bool unwrapped_ = false;  // The wrapped array has ended.
};

std::set<std::string> FindTwins(JsonPlan plan, const InputOpener& open) {
  std::set<std::string> twins;
  plan.cases = {.twins = &twins};
  JsonBlockReader reader(std::move(plan), open());
  Records records;
  while (const std::unique_ptr<Block> block = reader.Next(kSampleBytes)) {
    while (block->Read(records)) {
    }
  }
  return twins;
}

}  // namespace

bool LooksLikeJson(std::string_view start) {
  size_t at = Skip(start, 0);
  if (At(start, at) == '[') at = Skip(start, at + 1);
  if (At(start, at) == ']') return Skip(start, at + 1) == start.size();
  return At(start, at) == '{' && At(start, Skip(start, at + 1)) == '"';
}

RecordFile OpenJson(const TextSource& source, bool lines, const std::string& records) {
  std::string sample;
  ReadMore(*source.open(), kSampleBytes, sample);
  JsonPlan plan{.surely_utf8 = source.surely_utf8, .known = source.known};
  if (sample.find('\n') == std::string::npos && sample.find('\r') != std::string::npos) {
    plan.line_end = '\r';
  }
  const size_t first = Skip(sample, 0);
  if (records.empty()) {
    if (!lines && At(sample, first) == '{') FindWrapped(sample, first, plan);
    plan.lines = plan.wrapper.empty() && HasLines(sample);
  } else {
    plan.path.emplace(records);
  }

  RecordFile file{.format = "json"};
  if (!plan.wrapper.empty()) {
    file.notices.push_back(fmt::format(
        "its rows are the array under \"{}\"; `format: jsonl` under `read:` keeps the object whole",
        plan.wrapper));
  }
  plan.cases.keys =
      std::make_shared<JsonKeys>([plan, open = source.open] { return FindTwins(plan, open); });
  file.open = [plan, open = source.open] {
    return std::make_unique<JsonBlockReader>(plan, open());
  };
  return file;
}

}  // namespace cupel::bronze
