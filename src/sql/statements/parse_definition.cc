// CREATE TABLE and ALTER TABLE.
#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "sql/statements/parsers.h"

namespace cupel::sql {
namespace {

std::string TypeText(Cursor& cursor) {
  return cursor.Until({",", "NOT", "NULL", "COMMENT", "DEFAULT", "PRIMARY", "UNIQUE", "CHECK",
                       "REFERENCES", "GENERATED", "AS", "COLLATE", "USING"},
                      "a type");
}

void RefuseConstraints(const Cursor& cursor) {
  for (const char* words : {"PRIMARY KEY", "UNIQUE", "CHECK", "REFERENCES", "FOREIGN KEY"}) {
    if (!cursor.Sees(words)) continue;
    RefuseSyntax(words, "Iceberg and Delta tables enforce only NOT NULL; MERGE keeps a key unique");
  }
}

// What follows a column's name.
Field ParseColumn(Cursor& cursor, const std::string& name, const TypeReader& read_type) {
  Field field{.name = name, .type = read_type(TypeText(cursor), name)};
  while (true) {
    RefuseConstraints(cursor);
    if (cursor.Take("NOT NULL")) {
      field.required = true;
    } else if (cursor.Take("COMMENT")) {
      field.doc = cursor.String();
    } else if (cursor.Sees("DEFAULT") && !cursor.Sees("DEFAULT NULL")) {
      RefuseSyntax("DEFAULT", "a column that is given no value is NULL; fill it with UPDATE");
    } else if (!cursor.Take("NULL") && !cursor.Take("DEFAULT NULL")) {
      return field;
    }
  }
}

void ParseColumns(Cursor& cursor, CreateTable& create, const TypeReader& read_type) {
  for (const std::string& item : cursor.List("a column")) {
    Cursor column(item);
    if (column.Peek(1).Is("(") || column.Peek(1).Is("KEY")) RefuseConstraints(column);
    const std::string name = column.Name();
    create.column_names.push_back(name);
    if (column.done()) continue;
    create.definition.schema.fields.push_back(ParseColumn(column, name, read_type));
    column.ExpectEnd();
  }
}

std::vector<PartitionTerm> ParseTerms(Cursor& cursor) {
  std::vector<PartitionTerm> terms;
  if (cursor.Take("( )")) return terms;
  for (const std::string& term : cursor.List("a column, or a transform of one")) {
    terms.push_back(ParsePartitionTerm(term));
  }
  return terms;
}

std::vector<std::string> ParseSorting(Cursor& cursor) {
  std::vector<std::string> columns;
  if (cursor.Take("( )")) return columns;
  for (const std::string& item : cursor.List("a column")) {
    Cursor column(item);
    columns.push_back(column.Name());
    column.Take("ASC");
    column.ExpectEnd();
  }
  return columns;
}

std::string ParseKey(Cursor& cursor) {
  if (cursor.Peek().kind == Token::Kind::kString) return cursor.String();
  std::string key = cursor.Name();
  while (cursor.Sees(".") || cursor.Sees("-")) {
    key += cursor.Next().text;
    key += cursor.Name();
  }
  return key;
}

// key = value, …, in brackets or not.
Properties ParseProperties(Cursor& cursor) {
  Properties properties;
  const bool bracket = cursor.Take("(");
  do {
    const std::string key = ParseKey(cursor);
    cursor.Expect("=");
    if (cursor.done() || cursor.Peek().kind == Token::Kind::kSymbol) cursor.Fail("a value");
    // Other engines take these as properties. Kept as mere text, they would do nothing.
    if (HasName({"partitioning", "partitioned_by", "sorted_by", "location"}, key)) {
      RefuseSyntax("the property " + key,
                   "write PARTITIONED BY (…) or SORTED BY (…); a table lies in the warehouse");
    }
    const Token& value = cursor.Next();
    properties[key] = value.kind == Token::Kind::kWord ? Lower(value.text) : value.text;
  } while (cursor.Take(","));
  if (bracket) cursor.Expect(")");
  return properties;
}

std::vector<std::string> ParseKeys(Cursor& cursor) {
  std::vector<std::string> keys;
  cursor.Take("IF EXISTS");
  const bool bracket = cursor.Take("(");
  do {
    keys.push_back(ParseKey(cursor));
  } while (cursor.Take(","));
  if (bracket) cursor.Expect(")");
  return keys;
}

bool TakePropertiesWord(Cursor& cursor) {
  return cursor.Take("TBLPROPERTIES") || cursor.Take("PROPERTIES");
}

bool TakePartitionedBy(Cursor& cursor) {
  return cursor.Take("PARTITIONED BY") || cursor.Take("PARTITION BY");
}

Alteration ParseAddColumn(Cursor& cursor, const TypeReader& read_type) {
  ColumnPath path = cursor.DottedName();
  Field field = ParseColumn(cursor, path.back(), read_type);
  path.pop_back();
  return AddColumn{.parent = std::move(path), .field = std::move(field)};
}

Alteration ParseAlterColumn(Cursor& cursor, const TypeReader& read_type) {
  const ColumnPath path = cursor.DottedName();
  if (cursor.Take("SET NOT NULL")) return RequireColumn{.path = path, .required = true};
  if (cursor.Take("DROP NOT NULL")) return RequireColumn{.path = path, .required = false};
  if (cursor.Take("COMMENT")) return CommentColumn{.path = path, .doc = cursor.String()};
  if (!cursor.Take("TYPE") && !cursor.Take("SET DATA TYPE") && !cursor.Take("SET TYPE")) {
    cursor.Fail("TYPE, SET NOT NULL, DROP NOT NULL or COMMENT");
  }
  return WidenColumn{.path = path, .type = read_type(TypeText(cursor), path.back())};
}

Alteration ParseSet(Cursor& cursor) {
  if (TakePartitionedBy(cursor)) return SetPartitioning{ParseTerms(cursor)};
  if (cursor.Take("SORTED BY")) return SetSorting{ParseSorting(cursor)};
  if (!TakePropertiesWord(cursor) && !cursor.Sees("(")) {
    cursor.Fail("PARTITIONED BY, SORTED BY or PROPERTIES");
  }
  return ChangeProperties{.set = ParseProperties(cursor)};
}

Alteration ParseReset(Cursor& cursor) {
  if (TakePartitionedBy(cursor)) return SetPartitioning{};
  if (cursor.Take("SORTED BY")) return SetSorting{};
  TakePropertiesWord(cursor);
  return ChangeProperties{.unset = ParseKeys(cursor)};
}

std::string TagName(Cursor& cursor) {
  return cursor.Peek().kind == Token::Kind::kString ? cursor.String() : cursor.Name();
}

TagSnapshot ParseTag(Cursor& cursor, bool replace) {
  TagSnapshot tag{.name = TagName(cursor), .replace = replace};
  if (cursor.Take("AS OF VERSION")) {
    tag.travel = {"version", cursor.Rest("a snapshot id")};
  } else if (cursor.Take("AT (")) {
    const std::string unit = TravelUnit(cursor.Name());
    cursor.Expect("=>");
    tag.travel = {unit, cursor.Rest("a value")};
    cursor.Expect(")");
  }
  return tag;
}

AlterTable::Action ParseAction(Cursor& cursor, bool& if_needed, const TypeReader& read_type) {
  if (cursor.Take("ADD PARTITION FIELD")) {
    return AddPartitionField{ParsePartitionTerm(cursor.Until({","}, "a partition field"))};
  }
  if (cursor.Take("DROP PARTITION FIELD")) {
    return DropPartitionField{ParsePartitionTerm(cursor.Until({","}, "a partition field"))};
  }
  if (const bool replace = cursor.Take("CREATE OR REPLACE TAG");
      replace || cursor.Take("CREATE TAG")) {
    if_needed = cursor.Take("IF NOT EXISTS");
    return ParseTag(cursor, replace);
  }
  // Alone, the word is a column's name.
  if (cursor.Peek(2).end != 0 && cursor.Take("DROP TAG")) {
    if_needed = cursor.Take("IF EXISTS");
    return DropTag{TagName(cursor)};
  }
  if (cursor.Take("ADD")) {
    cursor.Take("COLUMN");
    if_needed = cursor.Take("IF NOT EXISTS");
    if (cursor.Peek(1).Is("(") || cursor.Peek(1).Is("KEY")) RefuseConstraints(cursor);
    return ParseAddColumn(cursor, read_type);
  }
  if (cursor.Take("DROP")) {
    cursor.Take("COLUMN");
    if_needed = cursor.Take("IF EXISTS");
    return DropColumn{cursor.DottedName()};
  }
  if (cursor.Sees("RENAME TO")) {
    RefuseSyntax("renaming a table",
                 "its folder is named after it: use CREATE TABLE … AS, then DROP TABLE");
  }
  if (cursor.Take("RENAME")) {
    cursor.Take("COLUMN");
    ColumnPath path = cursor.DottedName();
    cursor.Expect("TO");
    return RenameColumn{.path = std::move(path), .name = cursor.Name()};
  }
  if (cursor.Take("ALTER")) {
    cursor.Take("COLUMN");
    return ParseAlterColumn(cursor, read_type);
  }
  if (cursor.Take("SET")) return ParseSet(cursor);
  if (cursor.Take("RESET") || cursor.Take("UNSET")) return ParseReset(cursor);
  cursor.Fail("ADD, DROP, RENAME, ALTER, SET, RESET or CREATE TAG");
}

}  // namespace

CreateTable ParseCreateTable(Cursor& cursor, const TypeReader& read_type) {
  CreateTable create{.if_absent = cursor.Take("IF NOT EXISTS")};
  create.table = cursor.DottedName();
  TableDefinition& definition = create.definition;
  if (cursor.Sees("(")) ParseColumns(cursor, create, read_type);
  while (!cursor.done()) {
    if (TakePartitionedBy(cursor)) {
      definition.partition_by = ParseTerms(cursor);
    } else if (cursor.Take("SORTED BY")) {
      definition.sort_by = ParseSorting(cursor);
    } else if (cursor.Take("COMMENT")) {
      definition.properties["comment"] = cursor.String();
    } else if (cursor.Take("WITH") || TakePropertiesWord(cursor)) {
      definition.properties.merge(ParseProperties(cursor));
    } else if (cursor.Take("AS")) {
      create.query = cursor.Rest("a query");
    } else if (!cursor.Take("USING iceberg") && !cursor.Take("USING delta")) {
      cursor.Fail("PARTITIONED BY, SORTED BY, COMMENT, WITH or AS");
    }
  }
  const size_t typed = definition.schema.fields.size();
  if (typed == 0 ? create.query.empty() : typed != create.column_names.size()) {
    throw Error(ErrorKind::kSql, "a new table needs a type for each column, or AS and a query");
  }
  return create;
}

AlterTable ParseAlterTable(Cursor& cursor, const TypeReader& read_type) {
  AlterTable alter{.if_exists = cursor.Take("IF EXISTS")};
  alter.table = cursor.DottedName();
  if (cursor.Take("ADD COLUMNS (")) {
    do {
      alter.steps.push_back({ParseAddColumn(cursor, read_type)});
    } while (cursor.Take(","));
    cursor.Expect(")");
    return alter;
  }
  do {
    AlterTable::Step& step = alter.steps.emplace_back();
    step.action = ParseAction(cursor, step.if_needed, read_type);
  } while (cursor.Take(","));
  return alter;
}

}  // namespace cupel::sql
