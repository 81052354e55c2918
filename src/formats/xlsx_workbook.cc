#include "formats/xlsx_workbook.h"

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <map>

#include "base/encoding.h"
#include "base/error.h"
#include "base/text.h"
#include "formats/limits.h"

namespace cupel::bronze {
namespace {

constexpr size_t kEscapeSize = 7;

std::optional<uint16_t> EscapeAt(std::string_view text) {
  uint16_t unit = 0;
  const bool escape = text.size() >= kEscapeSize && text.starts_with("_x") && text[6] == '_' &&
                      std::from_chars(&text[2], &text[6], unit, 16).ptr == &text[6];
  return escape ? std::optional(unit) : std::nullopt;
}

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
    // Extensions, deeper down, have elements of the same names.
    if (element.depth == 2 && element.name == "workbookPr" && element.Flag("date1904")) {
      workbook.epoch = Epoch::k1904;
    }
    if (element.depth == 2 && element.name == "calcPr") {
      workbook.needs_calculation = element.Flag("fullCalcOnLoad");
    }
    const auto relation = relations.find(element["id"]);
    if (element.name != "sheet" || relation == relations.end()) return;
    if (relation->second.type != "worksheet") return;
    workbook.sheets.push_back({std::string(element["name"]), relation->second.part,
                               HasName({"hidden", "veryHidden"}, element["state"]),
                               archive.SizeOf(relation->second.part)});
  };
  if (main.ends_with(".xml")) archive.ReadPart(main, {open});
  if (workbook.sheets.empty()) {
    throw Error(ErrorKind::kData, "it is a document, but no whole xlsx workbook",
                "save it as xlsx or CSV");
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
  wanted_ = !phonetic_ && element == "t";
}

void XlsxText::Close(std::string_view element) {
  if (element == "rPh") phonetic_ = false;
  wanted_ = false;
}

void XlsxText::Add(std::string_view text) {
  if (wanted_) text_ += text;
  if (text_.size() > kMaxLineBytes) RefuseLongLine();
}

std::string XlsxText::Take() { return UnescapeXlsx(std::exchange(text_, {})); }

std::string UnescapeXlsx(std::string text) {
  if (text.find("_x") == std::string::npos) return text;
  std::string plain;
  for (std::string_view rest = text; !rest.empty();) {
    std::string units;
    size_t size = 0;
    while (const std::optional<uint16_t> unit = EscapeAt(rest.substr(size))) {
      units += {static_cast<char>(*unit >> 8), static_cast<char>(*unit)};
      size += kEscapeSize;
    }
    const std::string_view taken = rest.substr(0, std::max<size_t>(size, 1));
    rest.remove_prefix(taken.size());
    // Half of a surrogate pair stays as it is spelled.
    plain +=
        size == 0 ? std::string(taken) : ToText(units, "UTF-16BE").value_or(std::string(taken));
  }
  return plain;
}

}  // namespace cupel::bronze
