// Chooses among a workbook's sheets.
#include "formats/xlsx_file.h"

#include <fmt/format.h>

#include "base/error.h"
#include "base/text.h"
#include "formats/joined_file.h"
#include "formats/text_file.h"
#include "formats/xlsx_sheet.h"

namespace cupel::bronze {
namespace {

std::unique_ptr<SourceFile> OpenOneSheet(const SheetSource& source,
                                         std::vector<FolderColumn> folder_columns,
                                         const ReadContext& context) {
  const std::string& wanted = context.settings.sheet;
  std::vector<std::string> names;
  std::vector<const Workbook::Sheet*> choices;
  const Workbook::Sheet* table = nullptr;  // The first that is more than a cover or a note.
  for (const Workbook::Sheet& sheet : source.workbook->sheets) {
    names.push_back(sheet.name);
    if (!wanted.empty()) {
      if (SameName(Trim(sheet.name), Trim(wanted))) choices.push_back(&sheet);
    } else if (!sheet.hidden) {
      const SheetContent content = GlanceAtSheet(source, sheet);
      if (content != SheetContent::kNothing) choices.push_back(&sheet);
      if (table == nullptr && content == SheetContent::kTable) table = &sheet;
    }
  }
  if (choices.empty() && !wanted.empty()) {
    throw Error(ErrorKind::kData, fmt::format("it has no sheet \"{}\"", wanted),
                "set `sheet` under `read:` to one of " + cupel::Join(names, ", "));
  }
  if (table == nullptr) table = choices.empty() ? source.workbook->sheets.data() : choices.front();
  RecordFile file = OpenSheet(source, *table);
  if (choices.size() > 1) {
    file.notices.push_back(
        fmt::format("of its sheets ({}) only \"{}\" was read; `sheet` under `read:` picks another, "
                    "or all with \"*\"",
                    cupel::Join(names, ", "), table->name));
  }
  return OpenTextFile(std::move(file), std::move(folder_columns), context);
}

std::unique_ptr<SourceFile> OpenEverySheet(const SheetSource& source,
                                           const std::vector<FolderColumn>& folder_columns,
                                           const ReadContext& context) {
  FileParts file{.format = "xlsx", .setting = "sheet"};
  UnpackBudget budget(source.path, context.settings);
  for (const Workbook::Sheet& sheet : source.workbook->sheets) {
    budget.Spend(sheet.bytes);
    if (GlanceAtSheet(source, sheet) == SheetContent::kNothing) continue;
    if (sheet.hidden) {
      file.notices.push_back(fmt::format("sheet \"{}\" is hidden, and was read too", sheet.name));
    }
    std::vector<FolderColumn> columns = folder_columns;
    columns.push_back({kSheetColumn, sheet.name});
    file.parts.push_back({sheet.name, [source, &sheet, columns, &context] {
                            return OpenTextFile(OpenSheet(source, sheet), columns, context);
                          }});
  }
  if (file.parts.empty()) file.notices.emplace_back("it is empty");
  return OpenJoinedFile(std::move(file), context);
}

}  // namespace

std::unique_ptr<SourceFile> OpenXlsxFile(const std::string& path,
                                         std::vector<FolderColumn> folder_columns,
                                         const ReadContext& context, std::shared_ptr<void> owner) {
  XlsxArchive archive(path, context.settings);
  const SheetSource source{path, context.settings,
                           std::make_shared<const Workbook>(ReadWorkbook(archive)),
                           std::move(owner)};
  if (context.settings.sheet == "*") return OpenEverySheet(source, folder_columns, context);
  return OpenOneSheet(source, std::move(folder_columns), context);
}

}  // namespace cupel::bronze
