#include "cli/sql/export.h"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <fstream>
#include <system_error>

#include "base/ids.h"
#include "base/text.h"
#include "cli/sql/result_writer.h"
#include "storage/location.h"

namespace cupel::cli {
namespace {

namespace fs = std::filesystem;

std::string ExtensionOf(const std::string& path) {
  return Lower(fs::path(path).extension().string());
}

// A file beside `target` that takes its place, or else is removed.
class Pending {
 public:
  explicit Pending(std::string target)
      : target_(std::move(target)),
        path_(fs::absolute(target_).parent_path() / (".cupel-" + Hex(RandomBytes(6)))),
        stream_(path_, std::ios::binary) {
    Check();
  }
  ~Pending() {
    std::error_code ignored;
    fs::remove(path_, ignored);
  }
  Pending(const Pending&) = delete;
  Pending& operator=(const Pending&) = delete;

  const fs::path& path() const { return path_; }

  void Write(std::string_view text) {
    stream_ << text;
    Check();
  }
  void Append(Pending& other) {
    other.Close();
    stream_ << std::ifstream(other.path_, std::ios::binary).rdbuf();
    Check();
  }
  void Close() {
    if (stream_.is_open()) stream_.close();
    Check();
  }
  void Publish() {
    Close();
    std::error_code error;
    fs::rename(path_, target_, error);
    if (error) Fail(error);
  }

 private:
  void Check() const {
    if (!stream_) Fail({errno, std::generic_category()});
  }
  [[noreturn]] void Fail(const std::error_code& error) const {
    throw Error(ErrorKind::kIo, fmt::format("cannot write {}: {}", target_, error.message()));
  }

  std::string target_;
  fs::path path_;
  std::ofstream stream_;
};

QueryResult ExportText(SqlSession& session, const QueryRequest& request, const std::string& path) {
  const std::string extension = ExtensionOf(path);
  ResultFormat format = extension == ".json" ? ResultFormat::kJson : ResultFormat::kJsonLines;
  if (extension == ".csv") format = ResultFormat::kSpreadsheet;
  Pending file(path);
  bool ascii = true;
  ResultWriter writer(format, [&](std::string_view text) {
    ascii = ascii && std::ranges::none_of(text, [](char c) { return (c & 0x80) != 0; });
    file.Write(text);
  });
  QueryResult result = session.Stream(request, [&](Rows batch) {
    writer.Add(std::move(batch));
    return true;
  });
  writer.Finish();
  result.rows_inserted = writer.rows();
  if (ascii || format != ResultFormat::kSpreadsheet) {
    file.Publish();
    return result;
  }
  // Without a byte order mark, Excel takes UTF-8 for the machine's own code page.
  Pending marked(path);
  marked.Write("\xef\xbb\xbf");
  marked.Append(file);
  marked.Publish();
  return result;
}

}  // namespace

void CheckExportPath(const std::string& path) {
  if (!IsLocal(path)) throw Error(ErrorKind::kUsage, "--out takes a local file");
  if (HasName({".csv", ".json", ".jsonl", ".ndjson", ".parquet"}, ExtensionOf(path))) return;
  throw Error(ErrorKind::kUsage, fmt::format("cannot tell the format of {} from its name", path),
              "end it in .csv, .json, .jsonl or .parquet");
}

QueryResult Export(SqlSession& session, const QueryRequest& request, const std::string& path) {
  QueryResult result;
  if (ExtensionOf(path) == ".parquet") {
    Pending file(path);
    file.Close();
    result = session.ExportParquet(request, file.path().string());
    file.Publish();
  } else {
    result = ExportText(session, request, path);
  }
  result.outcome =
      fmt::format("wrote {} to {}", Counted(std::exchange(result.rows_inserted, 0), "row"), path);
  return result;
}

}  // namespace cupel::cli
