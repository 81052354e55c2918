#include "formats/json_block.h"

#include <fmt/format.h>
#include <simdjson.h>

#include <algorithm>
#include <map>
#include <memory_resource>
#include <set>
#include <unordered_set>

#include "base/json.h"
#include "base/text.h"
#include "formats/column_names.h"
#include "formats/encoding.h"
#include "formats/limits.h"
#include "formats/number_text.h"

namespace cupel::bronze {
namespace {

namespace ondemand = simdjson::ondemand;
using Form = Cell::Form;

bool IsNumber(std::string_view token) {
  const auto take_digits = [&] {
    const size_t count = std::min(token.find_first_not_of("0123456789"), token.size());
    token.remove_prefix(count);
    return count > 0;
  };
  const auto take = [&](std::string_view any) {
    const bool found = !token.empty() && any.find(token.front()) != std::string_view::npos;
    if (found) token.remove_prefix(1);
    return found;
  };
  take("-");
  if (!take("0") && !take_digits()) return false;
  if (take(".") && !take_digits()) return false;
  if (take("eE")) {
    take("+-");
    if (!take_digits()) return false;
  }
  return token.empty();
}

// A number, true, false or null, as it is written. Python also writes NaN and Infinity.
std::string_view Literal(ondemand::value& value) {
  const std::string_view token = Trim(value.raw_json_token());
  if (IsNumber(token) || token == "true" || token == "false" || token == "null" ||
      ParseNotFinite(token)) {
    return token;
  }
  throw simdjson::simdjson_error(simdjson::TAPE_ERROR);
}

void AppendString(std::string_view text, std::string& out) {
  const auto plain = [](unsigned char c) { return c >= ' ' && c != '"' && c != '\\'; };
  if (std::ranges::all_of(text, plain)) {
    out.append("\"").append(text).append("\"");
  } else {
    out += DumpJson(text);
  }
}

size_t PathOf(size_t parent, std::string_view key) {
  return (parent * 31) + std::hash<std::string_view>()(key);
}

class JsonBlock final : public Block {
 public:
  JsonBlock(std::string text, std::vector<JsonSpan> spans, bool surely_utf8, KeyCases cases)
      : text_(std::move(text)),
        spans_(std::move(spans)),
        surely_utf8_(surely_utf8),
        cases_(std::move(cases)) {
    text_.append(simdjson::SIMDJSON_PADDING, ' ');
  }

  const std::vector<std::string>& names() const override { return names_; }

  std::vector<std::string> notices() const override { return {notices_.begin(), notices_.end()}; }

  bool Read(Records& records) override {
    arena_.release();
    records = {.columns = std::move(records.columns)};
    records.columns.resize(names_.size());
    for (std::vector<Cell>& column : records.columns) column.clear();
    while (next_ < spans_.size() && records.lines.size() < RowsAtATime(names_.size())) {
      AddRecord(spans_[next_++], records);
    }
    for (std::vector<Cell>& column : records.columns) column.resize(records.lines.size());
    return !records.lines.empty();
  }

 private:
  void AddRecord(const JsonSpan& span, Records& records) {
    const size_t row = records.lines.size();
    records.lines.push_back(span.line);
    const std::string_view text(text_.data() + span.start, span.size);
    std::string fault = Parse(text);
    if (!fault.empty() && !IsUtf8(text)) {
      const std::optional<std::string> western =
          !surely_utf8_ && CouldBeWestern(text) ? Utf8OrWestern(text) : std::nullopt;
      fault = western ? Parse(Keep(*western, simdjson::SIMDJSON_PADDING)) : "the line is not UTF-8";
      notices_.insert(western ? kWesternNotice : kStrayLinesNotice);
    }
    if (!fault.empty()) return records.bad_lines.push_back({row, text, std::move(fault)});
    if (cases_.twins != nullptr) return NoteTwins();
    size_t place = 0;
    for (const auto& [key, cell] : members_) {
      place = PlaceOf(key, place, row, records);
      records.columns[place].resize(row);
      records.columns[place++].push_back(cell);
    }
  }

  // Fills members_, or returns why not. REQUIRES: simdjson's padding follows `text`.
  std::string Parse(std::string_view text) {
    members_.clear();
    if (!text.starts_with('{')) return "the line is not a JSON object";
    try {
      ondemand::document document =
          parser_.iterate(text.data(), text.size(), text.size() + simdjson::SIMDJSON_PADDING);
      for (auto member : document.get_object()) {
        const std::string_view key = member.unescaped_key().value();
        if (members_.size() == kMaxColumns) RefuseManyColumns();
        members_.emplace_back(key, CellOf(key, member.value().value()));
      }
      if (document.at_end()) return {};
    } catch (const simdjson::simdjson_error&) {  // NOLINT(bugprone-empty-catch): said below.
    }
    return "the line is not valid JSON";
  }

  Cell CellOf(std::string_view key, ondemand::value value) {
    const char first = value.raw_json_token().front();
    if (first == '"') return Cell::Of(Keep(value.get_string().value()), Form::kString);
    if (first == '{' || first == '[') {
      nested_.clear();
      AppendCompact(value, 1, PathOf(0, key), nested_);
      return Cell::Of(Keep(nested_), Form::kNested);
    }
    const std::string_view token = Literal(value);
    return token == "null" ? Cell{} : Cell::Of(token, Form::kLiteral);
  }

  // Without spaces or needless escapes, and with every digit.
  void AppendCompact(ondemand::value value, int depth, size_t path, std::string& out) {
    if (depth > kMaxNesting) RefuseDeepNesting();
    const char first = value.raw_json_token().front();
    if (first == '"') return AppendString(value.get_string().value(), out);
    if (first != '{' && first != '[') {
      out += Literal(value);
      return;
    }
    out += first;
    if (first == '[') {
      for (auto item : value.get_array()) {
        AppendCompact(item.value(), depth + 1, path, out);
        out += ',';
      }
    } else {
      for (auto member : value.get_object()) {
        const std::string_view key = member.unescaped_key().value();
        const size_t inner = EnterMember(path, key);
        AppendString(key, out);
        out += ':';
        AppendCompact(member.value().value(), depth + 1, inner, out);
        out += ',';
      }
    }
    if (out.back() == ',') out.pop_back();
    out += first == '[' ? ']' : '}';
  }

  // Returns a hash of the member's path.
  size_t EnterMember(size_t parent, std::string_view key) {
    const size_t path = PathOf(parent, key);
    if (cases_.keys && paths_.size() < kMaxColumns && paths_.insert(path).second) {
      std::string notice = cases_.keys->NoticeOfMember(parent, std::string(key));
      if (!notice.empty()) notices_.insert(std::move(notice));
    }
    return path;
  }

  std::string_view Keep(std::string_view text, size_t padding = 0) {
    auto* copy = static_cast<char*>(arena_.allocate(text.size() + padding + 1, 1));
    std::fill_n(std::ranges::copy(text, copy).out, padding, ' ');
    return {copy, text.size()};
  }

  void NoteTwins() const {
    std::map<std::string, std::string_view> spellings;
    for (const auto& [key, cell] : members_) {
      const auto& [lower, first] = *spellings.try_emplace(Lower(key), key).first;
      if (key != first) cases_.twins->insert(lower);
    }
  }

  std::string_view NameOf(std::string_view key) {
    if (const auto known = names_of_keys_.find(key); known != names_of_keys_.end()) {
      return known->second;
    }
    if (names_of_keys_.size() == 2 * kMaxColumns) RefuseManyColumns();
    JsonKeys::Column column = cases_.keys->ColumnOf(std::string(key));
    if (!column.notice.empty()) notices_.insert(std::move(column.notice));
    return names_of_keys_.emplace(key, std::move(column.name)).first->second;
  }

  // Keys mostly come in the same order. One that a record repeats gets a column of its own.
  size_t PlaceOf(std::string_view key, size_t likely, size_t row, Records& records) {
    const auto is_free = [&](size_t place) { return records.columns[place].size() <= row; };
    if (!repeats_ && likely < names_.size() && names_[likely] == key && is_free(likely)) {
      return likely;
    }
    key = NameOf(key);
    for (auto [entry, end] = places_.equal_range(key); entry != end; ++entry) {
      if (is_free(entry->second)) return entry->second;
      repeats_ = true;
    }
    if (names_.size() == kMaxColumns) RefuseManyColumns();
    places_.emplace(key, names_.size());
    names_.emplace_back(key);
    records.columns.emplace_back();
    return names_.size() - 1;
  }

  std::string text_;
  std::vector<JsonSpan> spans_;
  bool surely_utf8_;
  KeyCases cases_;
  size_t next_ = 0;
  std::set<std::string> notices_;
  std::map<std::string, std::string, std::less<>> names_of_keys_;
  std::unordered_set<size_t> paths_;
  bool repeats_ = false;
  std::vector<std::string> names_;
  std::multimap<std::string, size_t, std::less<>> places_;
  ondemand::parser parser_;
  std::vector<std::pair<std::string_view, Cell>> members_;
  std::string nested_;
  std::pmr::monotonic_buffer_resource arena_;
};

}  // namespace

std::unique_ptr<Block> MakeJsonBlock(std::string text, std::vector<JsonSpan> spans,
                                     bool surely_utf8, KeyCases cases) {
  return std::make_unique<JsonBlock>(std::move(text), std::move(spans), surely_utf8,
                                     std::move(cases));
}

}  // namespace cupel::bronze
