#include "formats/xlsx_workbook.h"

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <map>

#include "base/error.h"
#include "base/text.h"
#include "formats/limits.h"

namespace cupel::bronze {
namespace {

using Kind = NumberFormat::Kind;

struct Relation {
  std::string type;
  std::string part;
};
using Relations = std::map<std::string, Relation, std::less<>>;

// Those of a part, by id; of the archive itself when `part` is empty.
Relations ReadRelations(XlsxArchive& archive, const std::filesystem::path& part) {
  Relations relations;
  const std::filesystem::path folder = part.parent_path();
  const auto add = [&](const XmlElement& element) {
    const std::string_view type = element["Type"];
    const std::filesystem::path target = (folder / element["Target"]).lexically_normal();
    relations[std::string(element["Id"])] = {std::string(type.substr(type.rfind('/') + 1)),
                                             target.relative_path().string()};
  };
  const std::string list = (folder / "_rels" / part.filename()).string() + ".rels";
  if (archive.Has(list)) archive.ReadPart(list, {add});
  return relations;
}

std::string PartOfType(const Relations& relations, std::string_view type) {
  for (const auto& [id, relation] : relations) {
    if (relation.type == type) return relation.part;
  }
  return {};
}

// The formats that ECMA-376 numbers in place of spelling them.
NumberFormat BuiltInFormat(int64_t id) {
  if ((id >= 18 && id <= 21) || (id >= 32 && id <= 33) || (id >= 45 && id <= 47)) {
    return {Kind::kTime};
  }
  if (id == 22) return {Kind::kTimestamp};
  const bool date = (id >= 14 && id <= 17) || (id >= 27 && id <= 36) || (id >= 50 && id <= 58);
  return {date ? Kind::kDate : Kind::kNumber};
}

NumberFormat ParseFormat(std::string_view code) {
  if (code.size() > 1 && code.find_first_not_of('0') == std::string_view::npos) {
    return {Kind::kCode, code.size()};
  }
  std::string letters;
  for (size_t i = 0; i < code.size() && code[i] != ';'; ++i) {
    const char c = code[i];
    if (c == '\\' || c == '_' || c == '*') {
      ++i;
    } else if (c == '"' || c == '[') {
      const size_t end = std::min(code.find(c == '"' ? '"' : ']', i + 1), code.size());
      const std::string inner = Lower(code.substr(i + 1, end - i - 1));
      if (c == '[' && HasName({"h", "hh", "m", "mm", "s", "ss"}, inner)) return {Kind::kTime};
      i = end;
    } else {
      letters += c;
    }
  }
  letters = Lower(letters);
  const auto has = [&](std::string_view any) { return letters.find_first_of(any) != letters.npos; };
  if (has("hs")) return {has("yd") ? Kind::kTimestamp : Kind::kTime};
  return {has("ydm") ? Kind::kDate : Kind::kNumber};
}

std::vector<NumberFormat> ReadStyles(XlsxArchive& archive, const std::string& part) {
  std::vector<NumberFormat> styles;
  std::map<int64_t, NumberFormat> own;
  bool of_cells = false;
  const auto open = [&](const XmlElement& element) {
    const int64_t id = ParseInteger(element["numFmtId"]).value_or(0);
    if (element.name == "numFmt") own[id] = ParseFormat(element["formatCode"]);
    if (element.name == "cellXfs") of_cells = true;
    if (element.name == "xf" && of_cells) {
      styles.push_back(own.contains(id) ? own[id] : BuiltInFormat(id));
    }
  };
  archive.ReadPart(part, {open, [&](std::string_view name) { of_cells &= name != "cellXfs"; }});
  return styles;
}

void ReadSharedStrings(XlsxArchive& archive, const std::string& part, Workbook& workbook) {
  XlsxText text;
  const auto close = [&](std::string_view name) {
    text.Close(name);
    if (name != "si") return;
    workbook.strings += text.Take();
    workbook.string_ends.push_back(workbook.strings.size());
  };
  archive.ReadPart(part, {[&](const XmlElement& element) { text.Open(element.name); }, close,
                          [&](std::string_view more) { text.Add(more); }});
}

}  // namespace

std::string_view Workbook::SharedString(size_t index) const {
  if (index >= string_ends.size()) {
    throw Error(ErrorKind::kData,
                "it cannot be read as xlsx: a cell names a text that is not there");
  }
  const size_t start = index == 0 ? 0 : string_ends[index - 1];
  return std::string_view(strings).substr(start, string_ends[index] - start);
}

Workbook ReadWorkbook(XlsxArchive& archive) {
  const std::string main = PartOfType(ReadRelations(archive, ""), "officeDocument");
  const Relations relations = ReadRelations(archive, main);
  Workbook workbook;
  const auto open = [&](const XmlElement& element) {
    if (element.name == "workbookPr") {
      workbook.from_1904 = HasName({"1", "true"}, element["date1904"]);
    }
    const auto relation = relations.find(element["id"]);
    if (element.name != "sheet" || relation == relations.end()) return;
    if (relation->second.type != "worksheet") return;
    workbook.sheets.push_back({std::string(element["name"]), relation->second.part,
                               HasName({"hidden", "veryHidden"}, element["state"])});
  };
  if (main.ends_with(".xml")) archive.ReadPart(main, {open});
  if (workbook.sheets.empty()) {
    throw Error(ErrorKind::kData, "it is a zip archive, but no whole xlsx workbook",
                "unzip it, or save it as xlsx or CSV");
  }
  if (const std::string part = PartOfType(relations, "styles"); !part.empty()) {
    workbook.styles = ReadStyles(archive, part);
  }
  if (const std::string part = PartOfType(relations, "sharedStrings"); archive.Has(part)) {
    ReadSharedStrings(archive, part, workbook);
  }
  return workbook;
}

void XlsxText::Open(std::string_view element) {
  if (element == "rPh") phonetic_ = true;
  wanted_ = !phonetic_ && (element == "t" || element == "v");
}

void XlsxText::Close(std::string_view element) {
  if (element == "rPh") phonetic_ = false;
  wanted_ = false;
}

void XlsxText::Add(std::string_view text) {
  if (wanted_) text_ += text;
  if (text_.size() > kMaxLineBytes) RefuseLongLine();
}

std::string XlsxText::Take() {
  constexpr size_t kEscapeSize = 7;
  if (text_.find("_x00") == std::string::npos) return std::exchange(text_, {});
  std::string plain;
  for (size_t i = 0; i < text_.size(); ++i) {
    const std::string_view rest = std::string_view(text_).substr(i, kEscapeSize);
    unsigned code = 0;
    const bool escape =
        rest.size() == kEscapeSize && rest.starts_with("_x00") && rest.ends_with('_') &&
        std::from_chars(&rest[4], &rest[6], code, 16).ptr == &rest[6] && code < 0x80;
    plain += escape ? static_cast<char>(code) : text_[i];
    if (escape) i += kEscapeSize - 1;
  }
  text_.clear();
  return plain;
}

}  // namespace cupel::bronze
