#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "table/iceberg/evolution.h"

namespace cupel::iceberg {
namespace {

[[noreturn]] void Refuse(std::string_view verb, const ColumnPath& path, std::string_view why,
                         std::string hint = {}) {
  throw Error(ErrorKind::kUsage, fmt::format("cannot {} \"{}\": {}", verb, Join(path, "."), why),
              std::move(hint));
}

void ClearIds(Field& field) {
  field.id = 0;
  for (Field& member : field.type.fields) ClearIds(member);
}

// `type` with the field ids and names that `old` has.
Type Widened(const Type& old, Type type) {
  for (size_t i = 0; i < type.fields.size(); ++i) {
    Field& member = type.fields[i];
    const auto known = type.id != TypeId::kStruct
                           ? old.fields.begin() + static_cast<ptrdiff_t>(i)
                           : std::ranges::find_if(old.fields, [&](const Field& field) {
                               return SameName(field.name, member.name);
                             });
    if (known == old.fields.end()) {
      ClearIds(member);
      member.required = false;
      continue;
    }
    Type wider = Widened(known->type, std::move(member.type));
    member = *known;
    member.type = std::move(wider);
  }
  return type;
}

class Alterer {
 public:
  Alterer(const std::set<int>& live_specs, TableMetadata& metadata)
      : live_specs_(live_specs),
        metadata_(metadata),
        root_{.type = {.id = TypeId::kStruct, .fields = metadata.schema().fields}} {}

  void operator()(const AddColumn& add) {
    Field& parent = Find(add.parent, "add to");
    ColumnPath path = add.parent;
    path.push_back(add.field.name);
    if (parent.type.id != TypeId::kStruct) Refuse("add", path, "only a struct takes new members");
    if (add.field.required && !live_specs_.empty()) {
      Refuse("add", path, "it is NOT NULL, and the table's rows have no value for it",
             "add it without NOT NULL, fill it, then SET NOT NULL");
    }
    ClearIds(parent.type.fields.emplace_back(add.field));
    Save();
  }

  void operator()(const DropColumn& drop) {
    const std::vector<Field> gone = {Find(drop.path, "drop")};
    Field& parent = StructAbove(drop.path, "drop");
    if (parent.type.fields.size() == 1) Refuse("drop", drop.path, "it is the only column");
    for (const Field* field : AllFields(gone)) CheckUnused(field->id, drop.path);
    std::erase(parent.type.fields, gone.front());
    Save();
  }

  void operator()(const RenameColumn& rename) {
    Field& field = Find(rename.path, "rename");
    StructAbove(rename.path, "rename");
    field.name = rename.name;
    Save();
  }

  void operator()(const WidenColumn& widen) {
    Field& field = Find(widen.path, "change the type of");
    if (!CanPromote(field.type, widen.type)) {
      Refuse("change the type of", widen.path,
             fmt::format("{} does not widen to {}", TypeName(field.type), TypeName(widen.type)),
             "int widens to long, float to double, and a decimal to more digits at the same scale; "
             "for another type, add a column and fill it");
    }
    field.type = Widened(field.type, widen.type);
    Save();
  }

  void operator()(const CommentColumn& comment) {
    Find(comment.path, "comment on").doc = comment.doc;
    Save();
  }

  void operator()(const RequireColumn& require) {
    if (require.path.empty()) Refuse("change", require.path, "no column is named");
    Field& field = Find(require.path, "change");
    const ColumnPath above(require.path.begin(), require.path.end() - 1);
    const bool key = (Find(above, "change").type.id == TypeId::kMap && field.name == "key") ||
                     std::ranges::count(metadata_.schema().identifier_ids, field.id) > 0;
    if (key && !require.required) Refuse("allow NULL in", require.path, "it is a key");
    field.required = require.required;
    Save();
  }

  void operator()(const SetPartitioning& partitioning) {
    UsePartitioning(partitioning.terms, metadata_);
  }

  void operator()(const SetSorting& sorting) { UseSorting(sorting.columns, metadata_); }

  void operator()(const ChangeProperties& change) {
    CheckProperties(change.set);
    for (const std::string& key : change.unset) {
      CheckSettable(key);
      metadata_.properties.erase(key);
    }
    for (const auto& [key, value] : change.set) {
      CheckSettable(key);
      if (key != "format-version") metadata_.properties[key] = value;
    }
  }

  void operator()(const CreateTag& tag) {
    const auto known = metadata_.refs.find(tag.name);
    const bool taken = known != metadata_.refs.end();
    if (tag.name.empty() || tag.name == kMainBranch || (taken && !known->second.tag)) {
      throw Error(ErrorKind::kUsage, fmt::format("a tag cannot be named \"{}\"", tag.name));
    }
    if (taken && !tag.replace) {
      throw Error(ErrorKind::kUsage, fmt::format("there is a tag \"{}\" already", tag.name));
    }
    if (metadata_.FindSnapshot(tag.snapshot) == nullptr) {
      throw Error(
          ErrorKind::kNotFound,
          fmt::format("cannot tag snapshot {}: it has expired, or never existed", tag.snapshot));
    }
    metadata_.refs[tag.name] = {.snapshot = tag.snapshot, .tag = true};
  }

  void operator()(const DropTag& tag) {
    const auto known = metadata_.refs.find(tag.name);
    if (known == metadata_.refs.end() || !known->second.tag) {
      throw Error(ErrorKind::kNotFound, fmt::format("there is no tag \"{}\"", tag.name));
    }
    metadata_.refs.erase(known);
  }

 private:
  Field& Find(const ColumnPath& path, std::string_view verb) {
    Field* field = &root_;
    for (const std::string& name : path) {
      std::vector<Field>& members = field->type.fields;
      const auto found = std::ranges::find_if(
          members, [&](const Field& member) { return SameName(member.name, name); });
      if (found == members.end()) {
        Refuse(verb, path, "there is no such column",
               DidYouMean(name, Schema{.fields = members}.Names()));
      }
      field = &*found;
    }
    return *field;
  }

  Field& StructAbove(const ColumnPath& path, std::string_view verb) {
    if (path.empty()) Refuse(verb, path, "there is no such column");
    Field& parent = Find({path.begin(), path.end() - 1}, verb);
    if (parent.type.id != TypeId::kStruct) Refuse(verb, path, "it is part of a list or a map");
    return parent;
  }

  void CheckUnused(int id, const ColumnPath& path) const {
    for (const PartitionSpec& spec : metadata_.specs) {
      if (std::ranges::count(spec.fields, id, &PartitionField::source_id) == 0) continue;
      if (spec.id == metadata_.default_spec_id) {
        Refuse("drop", path, "the table is partitioned by it", "change the partitioning first");
      }
      if (live_specs_.contains(spec.id)) {
        Refuse("drop", path, "some of the table's files are still partitioned by it",
               "`cupel maintain` rewrites them");
      }
    }
    const SortOrder& order = metadata_.SortOrderById(metadata_.default_sort_order_id);
    if (std::ranges::count(order.fields, id, &SortField::source_id) > 0) {
      Refuse("drop", path, "the table is sorted by it", "change the order first");
    }
    if (std::ranges::count(metadata_.schema().identifier_ids, id) > 0) {
      Refuse("drop", path, "it is one of the table's identifier fields");
    }
  }

  void Save() {
    UseSchema({.fields = root_.type.fields, .identifier_ids = metadata_.schema().identifier_ids},
              metadata_);
    Reconcile(metadata_);
  }

  const std::set<int>& live_specs_;
  TableMetadata& metadata_;
  Field root_;  // A copy of the current schema, as one struct.
};

}  // namespace

void Alter(const Alteration& alteration, const std::set<int>& live_specs, TableMetadata& metadata) {
  std::visit(Alterer(live_specs, metadata), alteration);
}

}  // namespace cupel::iceberg
