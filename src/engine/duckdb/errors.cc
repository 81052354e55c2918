#include "engine/duckdb/errors.h"

#include <algorithm>
#include <array>
#include <string>

#include "base/text.h"

namespace cupel::duck {
namespace {

struct Category {
  std::string_view name;
  ErrorKind kind;
};

// A category that is not here fails on a value.
constexpr auto kCategories = std::to_array<Category>({
    {"Parser", ErrorKind::kSql},
    {"Syntax", ErrorKind::kSql},
    {"Binder", ErrorKind::kSql},
    {"Catalog", ErrorKind::kSql},
    {"Mismatch Type", ErrorKind::kSql},
    {"Invalid type", ErrorKind::kSql},
    {"Not implemented", ErrorKind::kSql},
    {"Parameter Not Allowed", ErrorKind::kSql},
    {"Parameter Not Resolved", ErrorKind::kSql},
    {"Missing Extension", ErrorKind::kSql},
    {"Extension Autoloading", ErrorKind::kSql},
    {"Permission", ErrorKind::kDenied},
    {"IO", ErrorKind::kIo},
    {"HTTP", ErrorKind::kIo},
    {"Serialization", ErrorKind::kIo},
    {"Invalid", ErrorKind::kIo},  // What Parquet's decoders throw.
    {"INTERRUPT", ErrorKind::kInterrupted},
    {"INTERNAL", ErrorKind::kInternal},
    {"FATAL", ErrorKind::kInternal},
});

constexpr const char* kMemoryHint = "allow more with --memory, or use fewer --threads";

// The Parquet reader reports some damage as invalid input, like a function given a bad value.
constexpr auto kDamagedFileSigns = std::to_array<std::string_view>(
    {"Parquet file", "Failed to read file", "No magic bytes", "Footer length", "File '",
     "Malformed parquet", "Failed to read Parquet", "in Parquet"});

ErrorKind KindOf(std::string_view category, std::string_view message) {
  const auto mentions = [&](std::string_view sign) { return message.find(sign) != message.npos; };
  if (category == "Invalid Input" && std::ranges::any_of(kDamagedFileSigns, mentions)) {
    return ErrorKind::kIo;
  }
  const auto* found = std::ranges::find(kCategories, category, &Category::name);
  return found == kCategories.end() ? ErrorKind::kData : found->kind;
}

}  // namespace

Error TranslateError(std::string_view text) {
  constexpr std::string_view kSeparator = " Error: ";
  std::string_view category;
  if (const size_t end = text.find(kSeparator); end != text.npos) {
    category = text.substr(0, end);
    text.remove_prefix(end + kSeparator.size());
  }
  if (category == "Out of Memory") {
    return {ErrorKind::kOutOfMemory,
            "out of memory: " + std::string(text.substr(0, text.find('\n'))), kMemoryHint};
  }
  text = text.substr(0, text.find("\n\nStack Trace:"));
  // Past the parser, the SQL that DuckDB quotes is mostly ours and would only mislead.
  if (category != "Parser") text = text.substr(0, text.find("\n\nLINE "));

  size_t advice = text.size();
  for (const std::string_view lead : {"\nDid you mean", "\nCandidate ", "\n\tCandidate "}) {
    advice = std::min(advice, text.find(lead));
  }
  return {KindOf(category, text), std::string(Trim(text.substr(0, advice))),
          std::string(Trim(text.substr(advice)))};
}

}  // namespace cupel::duck
