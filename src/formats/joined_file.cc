#include "formats/joined_file.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/quote.h"
#include "base/scratch_folder.h"
#include "base/text.h"
#include "engine/duckdb/duckdb_engine.h"
#include "engine/duckdb/file_layout.h"
#include "engine/duckdb/types.h"
#include "formats/column_names.h"
#include "formats/limits.h"

namespace cupel::bronze {
namespace {

class JoinedFile final : public SourceFile {
 public:
  JoinedFile(FileParts parts, const ReadContext& context)
      : given_(std::move(parts)), context_(context) {
    profile_ = {.format = given_.format, .complete = true, .notices = given_.notices};
    for (const FileParts::Part& given : given_.parts) {
      context.context.cancellation.Check();
      Part part{.label = fmt::format("{} \"{}\"", given_.setting, given.name)};
      Naming(part, [&] {
        part.file = given.open();
        // Its columns are settled now, so that writing it changes nothing.
        part.file->Examine();
      });
      Add(std::move(part));
    }
    for (const Notice& notice : notices_) {
      const std::string more =
          notice.parts > 1 ? fmt::format(" and {} more", notice.parts - 1) : "";
      profile_.notices.push_back(fmt::format("{}{}: {}", notice.first, more, notice.text));
    }
    NoticeOtherColumns();
  }

  const FileProfile& profile() const override { return profile_; }

  void Examine() override {}

  std::optional<DataFile> AsDataFile(const Schema& /*schema*/) const override { return {}; }

  Written Write(const Target& target) override {
    const ScratchFolder scratch;
    Written written;
    std::vector<std::string> pieces;
    for (const Part& part : parts_) {
      Target own = TargetOf(part, target);
      if (parts_.size() > 1) own.folder = scratch.path();
      Written piece;
      Naming(part, [&] { piece = part.file->Write(own); });
      if (written.problems == 0 && piece.problems > 0) {
        written.first_problem = fmt::format("in {}, {}", part.label, piece.first_problem);
      }
      written.problems += piece.problems;
      if (piece.file) pieces.push_back(piece.file->location);
      written.file = piece.file;
    }
    if (parts_.size() > 1 && !pieces.empty()) written.file = Concatenate(pieces, target);
    return written;
  }

 private:
  struct Part {
    std::string label;
    std::unique_ptr<SourceFile> file;
    std::vector<size_t> places;  // Of its columns, among all.
  };

  struct Notice {
    std::string text;
    std::string first;  // The label of the first part that has it.
    int parts = 0;
  };

  template <typename Work>
  void Naming(const Part& part, const Work& work) const {
    try {
      work();
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kData) throw;
      const std::string pick = fmt::format("`{}` under `read:` picks what to read", given_.setting);
      throw Error(ErrorKind::kData, fmt::format("{}: {}", part.label, error.what()),
                  error.hint().empty() ? pick : error.hint() + "; " + pick);
    }
  }

  void Add(Part part) {
    const FileProfile& own = part.file->profile();
    std::vector<std::string> names;
    for (const FileColumn& column : own.columns) names.push_back(column.name);
    part.places = PlaceColumns(names, names_, {.by_spelling = own.format == "json"});
    if (names_.size() > kMaxColumns) RefuseManyColumns();
    profile_.columns.resize(names_.size());
    for (size_t i = 0; i < own.columns.size(); ++i) {
      FileColumn& column = profile_.columns[part.places[i]];
      column.name = names_[part.places[i]];
      JoinShapes(own.columns[i], part.label, column);
      JoinDateOrders(own.columns[i].date_order, part.label, column);
      for (const auto notice : {&FileColumn::notice, &FileColumn::text_notice}) {
        if (!(column.*notice).empty() || (own.columns[i].*notice).empty()) continue;
        column.*notice = fmt::format("in {} {}", part.label, own.columns[i].*notice);
      }
    }
    for (const std::string& notice : own.notices) {
      const auto same = std::ranges::find(notices_, notice, &Notice::text);
      (same == notices_.end() ? notices_.emplace_back(Notice{notice, part.label}) : *same).parts++;
    }
    // One part's decimal mark holds for the others, where all are of one dialect.
    if (parts_.empty()) profile_.delimiter = own.delimiter;
    if (profile_.decimal == 0) profile_.decimal = own.decimal;
    alike_ = alike_ && own.delimiter == profile_.delimiter &&
             (own.decimal == 0 || own.decimal == profile_.decimal);
    if (!alike_) {
      profile_.decimal = 0;
      profile_.delimiter = "mixed";
    }
    parts_.push_back(std::move(part));
  }

  // A part that shows its decimal mark keeps it. The table decides for the rest.
  static void JoinShapes(const FileColumn& own, const std::string& label, FileColumn& column) {
    const bool label_column = own.name == kSheetColumn || own.name == kMemberColumn;
    const auto shape = [&](char mark) {
      return label_column ? ShapeOfKind(Shape::Kind::kText)
                          : own.ShapeWith(own.decimal != 0 ? own.decimal : mark);
    };
    column.comma_shape = Join(column.ShapeWith(','), shape(','));
    column.shape = Join(column.shape, shape('.'));
    if (own.decimal == 0 && !own.unclear_number.empty() && column.unclear_number.empty()) {
      column.unclear_number = fmt::format("in {}, {}", label, own.unclear_number);
    }
  }

  void JoinDateOrders(const Spelling& own, const std::string& label, FileColumn& column) const {
    if (own.readings.empty()) return;
    Spelling& all = column.date_order;
    const std::string example = fmt::format("in {}, {}", label, own.example);
    if (all.readings.empty() || own.readings.size() < all.readings.size()) {
      all = {own.readings, example, own.set};
    } else if (!HasName(own.readings, all.readings.front())) {
      throw Error(ErrorKind::kData,
                  fmt::format("the dates in column \"{}\" are in two orders: {}, and {}",
                              column.name, all.example, example),
                  fmt::format("give each order a bronze table of its own, with `{}` under `read:`",
                              given_.setting));
    }
  }

  void NoticeOtherColumns() {
    const auto narrow = std::ranges::find_if(
        parts_, [&](const Part& part) { return part.places.size() < names_.size(); });
    if (narrow == parts_.end()) return;
    size_t missing = 0;
    while (std::ranges::count(narrow->places, missing) > 0) ++missing;
    profile_.notices.push_back(
        fmt::format("its {0}s have different columns ({1} lacks \"{2}\"); if they are different "
                    "tables, pick one with `{0}` under `read:`",
                    given_.setting, narrow->label, names_[missing]));
  }

  static Target TargetOf(const Part& part, const Target& target) {
    Target own = target;
    own.columns.clear();
    for (size_t i = 0; i < part.places.size(); ++i) {
      Target::Column& column = own.columns.emplace_back(target.columns[part.places[i]]);
      const FileColumn& found = part.file->profile().columns[i];
      if (found.decimal != 0 || found.unclear_number.empty()) {
        column.decimal = found.decimal != 0 ? found.decimal : '.';
      }
    }
    return own;
  }

  // A load is one data file, as a row's place in it says which row came first.
  DataFile Concatenate(const std::vector<std::string>& pieces, const Target& target) const {
    WriteSpec spec;
    spec.folder = target.folder;
    spec.schema = target.schema();
    spec.schema.fields.insert(spec.schema.fields.end(), target.problem_fields.begin(),
                              target.problem_fields.end());
    spec.single_file = true;
    duck::Session session(context_.duckdb());
    const std::string relation =
        fmt::format("read_parquet({}, union_by_name = true, hive_partitioning = false)",
                    duck::FileListSql(pieces));
    std::vector<std::string> held;
    for (const auto& column : session.Describe("FROM " + relation)) held.push_back(column.name);
    std::vector<std::string> select;
    for (const Field& field : spec.schema.fields) {
      const std::string name = QuoteName(field.name);
      select.push_back(fmt::format("CAST({} AS {}) AS {}",
                                   HasName(held, field.name) ? name : "NULL",
                                   duck::SqlType(field.type), name));
    }
    const std::string sql = fmt::format("SELECT {} FROM {}", cupel::Join(select, ", "), relation);
    return duck::WriteFiles(session, context_.storage, sql, spec).at(0);
  }

  FileParts given_;
  const ReadContext& context_;
  std::vector<Part> parts_;
  std::vector<std::string> names_;
  std::vector<Notice> notices_;
  bool alike_ = true;
  FileProfile profile_;
};

}  // namespace

std::unique_ptr<SourceFile> OpenJoinedFile(FileParts parts, const ReadContext& context) {
  return std::make_unique<JoinedFile>(std::move(parts), context);
}

}  // namespace cupel::bronze
