#include "base/json.h"

#include <fmt/format.h>

#include <iterator>
#include <map>
#include <vector>

#include "base/error.h"

namespace cupel {
namespace {

constexpr size_t kMaxDepth = 1000;  // Copying and printing a value recurse.

// The library's own builder searches an object for each new key, and copies its members whenever it
// grows. This one gathers the members, and makes the object once.
class Builder final : public Json::json_sax_t {
 public:
  explicit Builder(std::string_view what) : what_(what) {}

  Json Result() && { return std::move(values_.front()); }

  bool null() override { return Add(nullptr); }
  bool boolean(bool value) override { return Add(value); }
  bool number_integer(int64_t value) override { return Add(value); }
  bool number_unsigned(uint64_t value) override { return Add(value); }
  bool number_float(double value, const std::string& /*text*/) override { return Add(value); }
  bool string(std::string& value) override { return Add(std::move(value)); }
  bool binary(binary_t& /*value*/) override { return false; }
  bool start_array(size_t /*size*/) override { return Open(); }
  bool start_object(size_t /*size*/) override { return Open(); }

  bool key(std::string& name) override {
    keys_.push_back(std::move(name));
    return true;
  }

  bool end_array() override {
    const auto first = values_.begin() + starts_.back();
    return Close(Json::array_t(std::move_iterator(first), std::move_iterator(values_.end())));
  }

  // A key that is given twice has its first place and its last value.
  bool end_object() override {
    const auto count = std::ssize(values_) - starts_.back();
    Json::object_t object;
    object.reserve(count);
    std::map<std::string_view, Json*> known;
    for (auto left = count; left > 0; --left) {
      std::string& name = keys_.end()[-left];
      Json& value = values_.end()[-left];
      if (const auto earlier = known.find(name); earlier != known.end()) {
        *earlier->second = std::move(value);
      } else {
        auto& member = object.emplace_back(std::move(name), std::move(value));
        known.emplace(member.first, &member.second);
      }
    }
    keys_.resize(keys_.size() - count);
    return Close(std::move(object));
  }

  bool parse_error(size_t /*place*/, const std::string& /*token*/,
                   const Json::exception& error) override {
    const std::string_view cause = error.what();
    throw Error(ErrorKind::kData,
                fmt::format("{} is not JSON: {}", what_, cause.substr(cause.find("] ") + 2)));
  }

 private:
  bool Add(Json value) {
    values_.push_back(std::move(value));
    return true;
  }

  bool Open() {
    starts_.push_back(std::ssize(values_));
    if (starts_.size() <= kMaxDepth) return true;
    throw Error(ErrorKind::kData, fmt::format("{} is nested more than {} deep", what_, kMaxDepth));
  }

  bool Close(Json container) {
    values_.resize(starts_.back());
    starts_.pop_back();
    return Add(std::move(container));
  }

  std::string_view what_;
  // The members so far of all open containers, and where those of each begin.
  std::vector<std::string> keys_;
  std::vector<Json> values_;
  std::vector<std::ptrdiff_t> starts_;
};

}  // namespace

Json ParseJson(std::string_view text, std::string_view what) {
  Builder builder(what);
  Json::sax_parse(text, &builder);
  return std::move(builder).Result();
}

std::string DumpJson(const Json& value, int indent) {
  return value.dump(indent, ' ', false, Json::error_handler_t::replace);
}

}  // namespace cupel
