// CREATE, DROP and ALTER.
#include <fmt/format.h>

#include <algorithm>

#include "base/quote.h"
#include "base/text.h"
#include "engine/duckdb/scan_sql.h"
#include "engine/duckdb/types.h"
#include "query/read/describe.h"
#include "query/write/row_edit.h"
#include "query/write/statements.h"
#include "query/write/table_writer.h"

namespace cupel::sql {
namespace {

std::optional<std::string> FindSchema(Catalog& catalog, const std::string& name) {
  for (const std::string& schema : catalog.Schemas()) {
    if (SameName(schema, name)) return schema;
  }
  return std::nullopt;
}

// Whether the project's files define a table of this name, built or not.
bool InProject(const Project& project, const TableName& table) {
  constexpr std::string_view kSuffix = "_quarantine";
  TableName name = {Lower(table.schema), Lower(table.name)};
  if (project.FindBronze(name) != nullptr || project.FindDerived(name) != nullptr) return true;
  if (!name.name.ends_with(kSuffix)) return false;
  name.name.resize(name.name.size() - kSuffix.size());
  return project.FindDerived(name) != nullptr;
}

// A pipeline's table can go once its definition has.
void CheckDroppable(const Project& project, const Table& table) {
  if (InProject(project, table.name())) RefusePipelineTable(table);
}

void Publish(Work& work, Draft& draft, std::string outcome) {
  work.check_interrupt();
  work.lakehouse.warehouse().Publish(std::move(draft));
  work.scope.result.outcome = std::move(outcome);
}

void CheckNewTable(const CreateTable& create, const Project& project, const TableName& name) {
  CheckSchemaName(name.schema);
  if (InProject(project, name)) {
    throw Error(ErrorKind::kDenied,
                fmt::format("{} belongs to the pipeline, which builds it", name.ToString()),
                "choose another name");
  }
  for (const auto& [key, value] : create.definition.properties) {
    if (!key.starts_with("cupel.")) continue;
    throw Error(ErrorKind::kUsage, fmt::format("the property {} is Cupel's own", key));
  }
}

Schema SchemaOfQuery(const CreateTable& create, duck::Session& session, const std::string& query) {
  Schema schema = create.definition.schema;
  const std::vector<duck::ColumnType> columns = session.Describe(query);
  const std::vector<std::string>& names = create.column_names;
  if (!names.empty() && names.size() != columns.size()) {
    throw Error(ErrorKind::kSql, fmt::format("the table has {}, but the query gives {}",
                                             Counted(std::ssize(names), "column"), columns.size()));
  }
  for (size_t i = schema.fields.size(); i < columns.size(); ++i) {
    const std::string& name = names.empty() ? columns[i].name : names[i];
    schema.fields.push_back({.name = name, .type = duck::StorableType(columns[i].type, name)});
  }
  return schema;
}

bool HasColumn(const Table& table, const ColumnPath& path) {
  Schema level = table.schema();
  for (const std::string& name : path) {
    const Field* field = level.Find(name);
    if (field == nullptr) return false;
    level = Schema{.fields = field->type.fields};
  }
  return true;
}

// Turns one action of an ALTER TABLE into what a draft takes; empty when there is nothing to do.
class ActionReader {
 public:
  using Result = std::optional<Alteration>;

  ActionReader(Work& work, const Table& table, bool if_needed)
      : work_(work), table_(table), if_needed_(if_needed) {}

  Result operator()(const Alteration& alteration) const {
    if (const auto* tag = std::get_if<DropTag>(&alteration)) {
      return if_needed_ && table_.FindRef(tag->name) == nullptr ? Result() : alteration;
    }
    RefusePipelineTable(table_);
    if (const auto* add = std::get_if<AddColumn>(&alteration); add != nullptr && if_needed_) {
      ColumnPath path = add->parent;
      path.push_back(add->field.name);
      if (HasColumn(table_, path)) return std::nullopt;
    }
    if (const auto* drop = std::get_if<DropColumn>(&alteration)) {
      if (if_needed_ && !HasColumn(table_, drop->path)) return std::nullopt;
    }
    if (const auto* require = std::get_if<RequireColumn>(&alteration)) {
      if (require->required) CheckNoNulls(require->path);
    }
    return alteration;
  }

  Result operator()(const AddPartitionField& add) const {
    std::vector<PartitionTerm> terms = PartitionTermsOf(table_);
    terms.push_back(add.term);
    return (*this)(SetPartitioning{terms});
  }

  Result operator()(const DropPartitionField& drop) const {
    std::vector<PartitionTerm> terms = PartitionTermsOf(table_);
    const auto same = [&](const PartitionTerm& term) {
      return SameName(term.column, drop.term.column) && term.transform == drop.term.transform;
    };
    if (std::erase_if(terms, same) == 0) {
      throw Error(ErrorKind::kSql,
                  fmt::format("{} is not partitioned by {}", table_.name().ToString(),
                              FormatPartitionTerm(drop.term)));
    }
    return (*this)(SetPartitioning{terms});
  }

  Result operator()(const TagSnapshot& tag) const {
    if (if_needed_ && table_.FindRef(tag.name) != nullptr) return std::nullopt;
    const Snapshot* snapshot =
        tag.travel ? SnapshotAt(table_, work_.binder.Compute(*tag.travel, work_.scope),
                                &work_.lakehouse.catalog())
                   : table_.current_snapshot();
    if (snapshot == nullptr) {
      throw Error(ErrorKind::kNotFound, table_.name().ToString() + " has no snapshot to tag");
    }
    return CreateTag{.name = tag.name, .snapshot = snapshot->id, .replace = tag.replace};
  }

 private:
  void CheckNoNulls(const ColumnPath& path) const {
    if (path.size() > 1)
      throw Error(ErrorKind::kUnsupported, "only a whole column can be NOT NULL");
    const Field& field = table_.schema().fields[ColumnPlace(table_, path[0])];
    const Scan scan =
        table_.PlanScan({.filter = {.op = Predicate::Op::kIsNull, .field_id = field.id}});
    const int64_t nulls =
        work_.session
            .Query(fmt::format("SELECT count(*) FROM {} WHERE {} IS NULL",
                               duck::ScanSql(work_.session, scan), QuoteName(field.name)))
            .Integer(0, 0);
    if (nulls == 0) return;
    throw Error(
        ErrorKind::kData,
        fmt::format("column {} is NULL in {}", QuoteName(field.name), Counted(nulls, "row")),
        "fill or delete them first");
  }

  Work& work_;
  const Table& table_;
  bool if_needed_;
};

// Throws kNotFound, with the nearest name, unless the statement says IF EXISTS.
void NoteAbsent(Work& work, const TableName& name, bool if_exists) {
  if (!if_exists) {
    work.lakehouse.warehouse().Get(name);
    throw Error(ErrorKind::kConflict, name.ToString() + " was created in the meantime");
  }
  work.scope.result.outcome = "there is no table " + name.ToString();
}

}  // namespace

void CheckSchemaName(const std::string& schema) {
  if (HasName({"cupel", "information_schema", "pg_catalog", "temp", "system", "memory", "iceberg",
               "delta"},
              schema) ||
      Lower(schema).starts_with(kStagingSchemaPrefix)) {
    throw Error(ErrorKind::kUsage,
                fmt::format("the schema name {} is reserved", QuoteName(schema)));
  }
}

void Carry(const CreateSchema& statement, Work& work) {
  CheckSchemaName(statement.schema);
  Catalog& catalog = work.lakehouse.catalog();
  const bool made =
      !FindSchema(catalog, statement.schema) && catalog.CreateSchema(statement.schema);
  const std::string exists = fmt::format("the schema {} exists already", statement.schema);
  if (!made && !statement.if_absent) throw Error(ErrorKind::kSql, exists);
  work.scope.result.outcome = made ? "created the schema " + statement.schema : exists;
}

void Carry(const DropSchema& statement, Work& work) {
  Warehouse& warehouse = work.lakehouse.warehouse();
  const std::optional<std::string> schema = FindSchema(warehouse.catalog(), statement.schema);
  if (!schema) {
    work.scope.result.outcome = "there is no schema " + statement.schema;
    if (statement.if_exists) return;
    throw Error(ErrorKind::kNotFound, work.scope.result.outcome);
  }
  Draft draft = warehouse.Begin();
  for (const TableName& name : warehouse.TableNames()) {
    const TablePtr table = name.schema == *schema ? draft.Find(name) : nullptr;
    if (!table) continue;
    if (!statement.cascade) {
      throw Error(ErrorKind::kSql,
                  fmt::format("the schema {} still has {}", *schema, name.ToString()),
                  "drop its tables first, or add CASCADE");
    }
    CheckDroppable(work.lakehouse.project(), *table);
    draft.Drop(name);
  }
  warehouse.Publish(std::move(draft), [&] { warehouse.catalog().DropSchema(*schema); });
  work.scope.result.outcome = "dropped the schema " + *schema;
}

void Carry(const CreateTable& statement, Work& work) {
  const TableName name = work.NameOf(statement.table);
  work.Retry(name, [&](Draft& draft, const TablePtr& old) {
    if (old && !statement.replace) {
      work.scope.result.outcome = old->name().ToString() + " exists already";
      if (statement.if_absent) return;
      throw Error(ErrorKind::kSql, work.scope.result.outcome,
                  "write CREATE OR REPLACE TABLE, or CREATE TABLE IF NOT EXISTS");
    }
    if (old) RefusePipelineTable(*old);
    CheckNewTable(statement, work.lakehouse.project(), name);
    TableDefinition definition = statement.definition;
    BoundQuery query;
    std::optional<Staged> staged;
    if (!statement.query.empty()) {
      query = work.Bind(statement.query);
      if (!query.nests) query = {"FROM " + staged.emplace(work.session, query).name()};
      definition.schema = SchemaOfQuery(statement, work.session, query.sql);
    }
    if (old) draft.Drop(name);
    const TablePtr table = draft.Define(name, definition);
    std::string outcome = (old ? "replaced " : "created ") + table->name().ToString();
    if (!query.sql.empty()) {
      const Change change = {.added = WriteRows(work, draft, *table, query.sql),
                             .summary = {{kStatementKey, "CREATE TABLE AS SELECT"}}};
      draft.Apply(name, change);
      work.scope.result.rows_inserted = RowsIn(change.added);
      outcome += " with " + Counted(RowsIn(change.added), "row");
    }
    Publish(work, draft, std::move(outcome));
  });
}

void Carry(const DropTable& statement, Work& work) {
  const TableName name = work.NameOf(statement.table);
  work.Retry(name, [&](Draft& draft, const TablePtr& table) {
    if (!table) return NoteAbsent(work, name, statement.if_exists);
    CheckDroppable(work.lakehouse.project(), *table);
    draft.Drop(name);
    Publish(work, draft, "dropped " + table->name().ToString());
  });
}

void Carry(const AlterTable& statement, Work& work) {
  const TableName name = work.NameOf(statement.table);
  work.Retry(name, [&](Draft& draft, TablePtr table) {
    if (!table) return NoteAbsent(work, name, statement.if_exists);
    for (const auto& [action, if_needed] : statement.steps) {
      const auto alteration = std::visit(ActionReader(work, *table, if_needed), action);
      if (alteration) table = draft.Alter(name, *alteration);
    }
    work.scope.result.written = table;
    const std::string outcome = draft.empty() ? "nothing to change in " : "altered ";
    Publish(work, draft, outcome + table->name().ToString());
  });
}

}  // namespace cupel::sql
