// Tells a file's format. Its bytes decide, since names are often wrong.
#include "formats/source_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <fstream>

#include "base/scratch_folder.h"
#include "base/text.h"
#include "engine/duckdb/types.h"
#include "formats/column_names.h"
#include "formats/csv_file.h"
#include "formats/file_names.h"
#include "formats/json_file.h"
#include "formats/parquet_file.h"
#include "formats/text_file.h"
#include "formats/xlsx_file.h"
#include "formats/zip_file.h"
#include "storage/location.h"

namespace cupel::bronze {
namespace {

using namespace std::string_view_literals;

constexpr size_t kStartBytes = size_t{256} << 10;

struct Stranger {
  std::string_view magic;  // In either case, and with # for any digit.
  std::string_view what;
  std::string_view hint;
};
constexpr std::string_view kRepack = "unpack it, or pack it with gzip or zstd";
constexpr std::string_view kNarrow = "narrow the pattern in `from:`";
constexpr std::string_view kNoData = "a server may have sent it in place of the data";
constexpr std::array<Stranger, 14> kStrangers = {{
    {"\xd0\xcf\x11\xe0", "an old or password-protected Excel file", "save it as xlsx or CSV"},
    {"\xfd"
     "7zXZ",
     "packed with xz", kRepack},
    {"BZh#1AY&SY", "packed with bzip2", kRepack},
    {"7z\xbc\xaf", "a 7-Zip archive", kRepack},
    {"\x1f\x8b", "packed twice", kRepack},
    {"PK\x05\x06", "a zip archive with no file in it", kNarrow},
    {"%PDF-", "a PDF document", kNarrow},
    {"Obj\x01", "an Avro file", "convert it to Parquet"},
    {"ARROW1\0"sv, "an Arrow file", "convert it to Parquet"},
    {"PARE\0"sv, "encrypted Parquet", "decrypt it first"},
    {"<!doctype html", "a web page", kNoData},
    {"<html", "a web page", kNoData},
    {"<?xml", "an XML document", kNoData},
    {"version https://git-lfs", "a Git LFS pointer", "fetch the file with `git lfs pull`"},
}};

bool StartsAs(std::string_view start, std::string_view magic) {
  return std::ranges::equal(Lower(start.substr(0, magic.size())), Lower(magic), [](char c, char m) {
    return m == '#' ? c >= '0' && c <= '9' : c == m;
  });
}

void RefuseStrangers(std::string_view start) {
  start = Trim(start);
  for (const Stranger& stranger : kStrangers) {
    if (!StartsAs(start, stranger.magic)) continue;
    throw Error(ErrorKind::kData, fmt::format("it is {}", stranger.what),
                std::string(stranger.hint));
  }
}

// What the settings or the name claim, if anything.
std::string ClaimedFormat(const std::string& name, const ReadSettings& settings) {
  if (!settings.format.empty()) return settings.format;
  const std::string extension = ExtensionOf(name);
  return extension == "ndjson" ? "jsonl" : extension;
}

// A file that can be read at any place, and what keeps it there.
struct Seekable {
  std::string path;
  std::shared_ptr<ScratchFolder> folder;
};

Seekable MakeSeekable(const std::string& path, const ReadContext& context) {
  if (!IsPacked(path)) return {path, nullptr};
  auto folder = std::make_shared<ScratchFolder>();
  const std::string unpacked = JoinLocation(folder->path(), "unpacked");
  const std::unique_ptr<Input> input = OpenUnpacked(path, context.settings);
  std::ofstream output(unpacked, std::ios::binary);
  std::string chunk;
  for (bool more = true; more; chunk.clear()) {
    context.context.cancellation.Check();
    more = ReadMore(*input, kStartBytes, chunk);
    if (!(output << chunk).flush()) throw Error(ErrorKind::kIo, "cannot write " + unpacked);
  }
  return {unpacked, std::move(folder)};
}

RecordFile OpenText(const std::string& path, std::string_view start, const std::string& claimed,
                    const ReadSettings& settings, int64_t known_bytes) {
  const Encoding encoding = ChooseEncoding(start, settings.encoding);
  const InputOpener open = [path, &settings] { return OpenUnpacked(path, settings); };
  const Decoder decode = [encoding](auto bytes) { return Decode(std::move(bytes), encoding); };
  const TextSource source{
      [=] { return decode(open()); }, encoding.certain,
      known_bytes > 0 ? FindKnownLines(open, decode, known_bytes) : KnownLines{}};
  std::string text;
  ReadMore(*source.open(), kStartBytes, text);
  if (settings.format.empty()) RefuseStrangers(text);
  const bool json =
      claimed == "json" || claimed == "jsonl" || (settings.format.empty() && LooksLikeJson(text));
  RecordFile file =
      json ? OpenJson(source, claimed == "jsonl", settings.records) : OpenCsv(source, settings);
  if (encoding.by_default) file.notices.emplace_back(kWesternNotice);
  if (source.known.cut) {
    file.notices.push_back(fmt::format(
        "line {} was loaded while it was half written, and is now loaded whole as well; "
        "`on_republish: supersede` would keep only the file's last version",
        source.known.count + 1));
  }
  if (Trim(text).empty()) file.notices.emplace_back("it is empty");
  return file;
}

Type DeclaredType(const BronzeTable& table, const std::string& column, const std::string& name,
                  duck::Instance& duckdb) {
  const auto refusal = [&] {
    return Error(ErrorKind::kProject,
                 fmt::format("{}: \"{}\" is not a type that column \"{}\" can be read as",
                             table.origin.ToString(), name, column),
                 "use TEXT, BOOLEAN, INTEGER, BIGINT, DOUBLE, DECIMAL(18, 2), DATE, TIMESTAMP or "
                 "TIMESTAMPTZ");
  };
  const auto plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || "_ (),"sv.find(static_cast<char>(c)) != std::string_view::npos;
  };
  if (!std::ranges::all_of(name, plain)) throw refusal();
  Type type;
  try {
    duck::Session session(duckdb);
    const auto columns = session.Describe(fmt::format("SELECT NULL::{} AS c", name));
    type = duck::StorableType(columns.at(0).type, column);
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kInterrupted) throw;
    throw refusal();
  }
  if (type.nested()) throw refusal();
  return type;
}

}  // namespace

const Type* ReadContext::DeclaredType(const std::string& column) const {
  const auto found = declared.find(Folded(column));
  return found == declared.end() ? nullptr : &found->second;
}

std::unique_ptr<SourceFile> OpenSourceFile(const std::string& path, const std::string& name,
                                           std::vector<FolderColumn> folder_columns,
                                           const ReadContext& context, int64_t known_bytes) {
  const ReadSettings& settings = context.settings;
  std::string start;
  ReadMore(*OpenUnpacked(path, settings), kStartBytes, start);
  const std::string claimed = ClaimedFormat(name, settings);
  if (start.starts_with("PAR1") &&
      (claimed == "parquet" || start.find('\0') != std::string::npos)) {
    Seekable file = MakeSeekable(path, context);
    return OpenParquetFile(file.path, folder_columns, context, std::move(file.folder));
  }
  if (start.starts_with("PK\x03\x04")) {
    Seekable file = MakeSeekable(path, context);
    if (!IsDocument(file.path)) {
      return OpenZipFile(file.path, UnpackBudget(path, settings), folder_columns, context);
    }
    return OpenXlsxFile(file.path, std::move(folder_columns), context, std::move(file.folder));
  }
  if (settings.format.empty() || claimed == "xlsx") RefuseStrangers(start);
  if (claimed == "parquet" || claimed == "xlsx") {
    throw Error(ErrorKind::kData,
                start.empty() ? "it is empty"
                              : fmt::format("it is not {}: it does not start as such a file does",
                                            claimed == "xlsx" ? "an xlsx workbook" : "Parquet"));
  }
  return OpenTextFile(OpenText(path, start, claimed, settings, known_bytes),
                      std::move(folder_columns), context);
}

ReadContext ReadContextOf(const BronzeTable& table, std::function<duck::Instance&()> duckdb,
                          Storage& storage, Context& context) {
  std::map<std::string, Type> declared;
  for (const auto& [column, name] : table.read.types) {
    declared[Folded(column)] = DeclaredType(table, column, name, duckdb());
  }
  return {table.read, std::move(declared), std::move(duckdb), storage, context};
}

}  // namespace cupel::bronze
