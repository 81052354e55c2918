#include "server/postgres/system_definitions.h"

#include <fmt/format.h>

#include "base/quote.h"
#include "base/text.h"

namespace cupel::server::postgres {
namespace {

// A table without rows. A column is text, or else # a number, ? a boolean, [ a list of numbers or {
// a list of texts.
std::string Empty(std::string_view columns) {
  static const std::map<char, std::string> kTypes = {
      {'#', "BIGINT"}, {'?', "BOOLEAN"}, {'[', "BIGINT[]"}, {'{', "VARCHAR[]"}};
  std::vector<std::string> items;
  for (const std::string& column : Split(columns, ' ')) {
    const auto type = kTypes.find(column.front());
    const bool text = type == kTypes.end();
    items.push_back(fmt::format("NULL::{} AS {}", text ? "VARCHAR" : type->second,
                                QuoteName(column.substr(text ? 0 : 1))));
  }
  return "SELECT " + Join(items, ", ") + " LIMIT 0";
}

std::vector<SystemDefinition> Helpers(const std::vector<SystemDefinition>& tables) {
  std::string own_names;
  for (const SystemDefinition& table : tables) {
    if (table.oid == 0) continue;
    own_names += fmt::format("{}('class', {}, 'pg_catalog.{}', '{}', true, 0)",
                             own_names.empty() ? " UNION ALL VALUES " : ", ", table.oid, table.name,
                             table.name);
  }
  return {
      {"schemas", 0, R"(SELECT DISTINCT space AS oid, schema AS name FROM "$tables"
          UNION ALL VALUES (11, 'pg_catalog'), (13, 'information_schema'))"},
      {"names", 0,
       R"(SELECT 'class' AS "$kind", oid AS "$oid", schema || '.' || name AS "$name",
            name AS "$bare", visible AS "$visible", bytes AS "$bytes" FROM "$tables"
          UNION ALL SELECT 'namespace', oid, name, name, true, 0 FROM "$schemas"
          UNION ALL SELECT 'type', oid, sql_name, name, true, 0 FROM "$types")" +
           own_names},
      {"comments", 0, R"(SELECT oid AS "$oid", 0 AS "$place", comment AS "$comment" FROM "$tables"
          WHERE comment IS NOT NULL
          UNION ALL SELECT relation, place, comment FROM "$columns" WHERE comment IS NOT NULL)"},
  };
}

std::vector<SystemDefinition> Filled() {
  return {
      {"pg_namespace", 2615, R"(SELECT oid, name AS nspname, 10 AS nspowner,
          NULL::VARCHAR[] AS nspacl FROM "$schemas")"},
      {"pg_class", 1259, R"(SELECT oid, name AS relname, space AS relnamespace, 0 AS reltype,
          0 AS reloftype, 10 AS relowner, 2 AS relam, oid AS relfilenode, 0 AS reltablespace,
          (bytes // 8192)::BIGINT AS relpages, row_count::DOUBLE AS reltuples, 0 AS relallvisible,
          0 AS reltoastrelid, false AS relhasindex, false AS relisshared, 'p' AS relpersistence,
          'r' AS relkind, width AS relnatts, 0 AS relchecks, false AS relhasrules,
          false AS relhastriggers, false AS relhassubclass, false AS relrowsecurity,
          false AS relforcerowsecurity, true AS relispopulated, 'd' AS relreplident,
          false AS relispartition, NULL::VARCHAR[] AS relacl, NULL::VARCHAR[] AS reloptions,
          NULL::VARCHAR AS relpartbound FROM "$tables")"},
      {"pg_attribute", 1249, R"(SELECT relation AS attrelid, c.name AS attname, type AS atttypid,
          -1 AS attstattarget, size AS attlen, place AS attnum, (category = 'A')::INTEGER AS attndims,
          modifier AS atttypmod, size > 0 AS attbyval, 'i' AS attalign, 'p' AS attstorage,
          '' AS attcompression, required AS attnotnull, false AS atthasdef, false AS atthasmissing,
          '' AS attidentity, '' AS attgenerated, false AS attisdropped, true AS attislocal,
          0 AS attinhcount, 0 AS attcollation, NULL::VARCHAR[] AS attacl, NULL::VARCHAR[] AS attoptions,
          NULL::VARCHAR[] AS attfdwoptions FROM "$columns" c JOIN "$types" t ON t.oid = type)"},
      {"pg_type", 1247, R"(SELECT oid, name AS typname, 11 AS typnamespace, 10 AS typowner,
          size AS typlen, size > 0 AS typbyval, 'b' AS typtype, category AS typcategory,
          false AS typispreferred, true AS typisdefined, ',' AS typdelim, 0 AS typrelid,
          element AS typelem, plural AS typarray, if(element > 0, 'array_in', name || 'in') AS typinput,
          if(element > 0, 'array_out', name || 'out') AS typoutput,
          if(element > 0, 'array_recv', name || 'recv') AS typreceive,
          if(element > 0, 'array_send', name || 'send') AS typsend, 'i' AS typalign, 'p' AS typstorage,
          false AS typnotnull, 0 AS typbasetype, -1 AS typtypmod, 0 AS typndims, 0 AS typcollation,
          NULL::VARCHAR AS typdefault, NULL::VARCHAR[] AS typacl FROM "$types")"},
      {"pg_description", 2609, R"(SELECT "$oid" AS objoid, 1259 AS classoid, "$place" AS objsubid,
          "$comment" AS description FROM "$comments")"},
      {"pg_database", 1262, R"(SELECT 1 AS oid, database AS datname, 10 AS datdba, 6 AS encoding,
          'C' AS datcollate, 'C' AS datctype, false AS datistemplate, true AS datallowconn,
          -1 AS datconnlimit, 1663 AS dattablespace, NULL::VARCHAR[] AS datacl FROM "$session")"},
      {"pg_roles", 1260,
       R"(SELECT 10 AS oid, role AS rolname, false AS rolsuper, true AS rolinherit,
          false AS rolcreaterole, false AS rolcreatedb, true AS rolcanlogin, false AS rolreplication,
          -1 AS rolconnlimit, NULL::TIMESTAMPTZ AS rolvaliduntil, false AS rolbypassrls,
          NULL::VARCHAR[] AS rolconfig FROM "$session")"},
      {"pg_user", 0, R"(SELECT role AS usename, 10 AS usesysid, false AS usecreatedb,
          false AS usesuper FROM "$session")"},
      {"pg_am", 2601, "SELECT 2 AS oid, 'iceberg' AS amname, 't' AS amtype"},
      {"pg_tablespace", 1213, R"(SELECT 1663 AS oid, 'pg_default' AS spcname, 10 AS spcowner,
          NULL::VARCHAR[] AS spcacl, NULL::VARCHAR[] AS spcoptions)"},
      {"pg_settings", 0,
       R"(SELECT *, NULL::VARCHAR AS unit, 'string' AS vartype FROM "$settings")"},
      {"pg_tables", 0, R"(SELECT schema AS schemaname, name AS tablename, role AS tableowner,
          NULL::VARCHAR AS tablespace, false AS hasindexes, false AS hasrules, false AS hastriggers,
          false AS rowsecurity FROM "$tables", "$session")"},
      {"pg_stat_user_tables", 0, R"(SELECT oid AS relid, schema AS schemaname, name AS relname,
          row_count AS n_live_tup FROM "$tables")"},
      {"is_schemata", 0, R"(SELECT database AS catalog_name, name AS schema_name,
          role AS schema_owner FROM "$schemas", "$session")"},
      {"is_tables", 0,
       R"(SELECT database AS table_catalog, schema AS table_schema, name AS table_name,
          'BASE TABLE' AS table_type, 'NO' AS is_insertable_into, 'NO' AS is_typed
          FROM "$tables", "$session")"},
      {"is_table_privileges", 0,
       R"(SELECT role AS grantor, role AS grantee, database AS table_catalog,
          schema AS table_schema, name AS table_name, 'SELECT' AS privilege_type, 'NO' AS is_grantable
          FROM "$tables", "$session")"},
      {"is_columns", 0, R"(SELECT database AS table_catalog, schema AS table_schema,
          r.name AS table_name, c.name AS column_name, place::INTEGER AS ordinal_position,
          NULL::VARCHAR AS column_default, if(required, 'NO', 'YES') AS is_nullable,
          if(element > 0, 'ARRAY', sql_name) AS data_type, NULL::INTEGER AS character_maximum_length,
          NULL::INTEGER AS character_octet_length,
          CASE type WHEN 1700 THEN (modifier - 4) >> 16 WHEN 20 THEN 64 WHEN 23 THEN 32
            WHEN 700 THEN 24 WHEN 701 THEN 53 END AS numeric_precision,
          CASE WHEN type = 1700 THEN 10 WHEN category = 'N' THEN 2 END AS numeric_precision_radix,
          CASE WHEN type = 1700 THEN (modifier - 4) & 65535 WHEN type IN (20, 23) THEN 0 END
            AS numeric_scale,
          CASE WHEN type = 1082 THEN 0 WHEN category = 'D' THEN 6 END AS datetime_precision,
          NULL::VARCHAR AS collation_name, NULL::VARCHAR AS domain_name, database AS udt_catalog,
          'pg_catalog' AS udt_schema, t.name AS udt_name, 'NO' AS is_identity, 'NEVER' AS is_generated,
          'NO' AS is_updatable
          FROM "$columns" c JOIN "$tables" r ON r.oid = relation JOIN "$types" t ON t.oid = type, "$session")"},
      {"is_character_sets", 0, "SELECT 'UTF8' AS character_set_name"},
  };
}

std::vector<SystemDefinition> Unused() {
  return {
      {"pg_attrdef", 2604, Empty("#oid #adrelid #adnum adbin")},
      {"pg_auth_members", 1261, Empty("#roleid #member #grantor ?admin_option")},
      {"pg_collation", 3456, Empty("#oid collname #collnamespace #collowner #collencoding")},
      {"pg_constraint", 2606,
       Empty(
           "#oid conname #connamespace contype ?condeferrable ?condeferred ?convalidated #conrelid "
           "#contypid #conindid #conparentid #confrelid confupdtype confdeltype confmatchtype "
           "?conislocal #coninhcount ?connoinherit [conkey [confkey conbin")},
      {"pg_depend", 2608,
       Empty("#classid #objid #objsubid #refclassid #refobjid #refobjsubid deptype")},
      {"pg_enum", 3501, Empty("#oid #enumtypid #enumsortorder enumlabel")},
      {"pg_extension", 3079, Empty("#oid extname #extowner #extnamespace extversion")},
      {"pg_foreign_table", 3118, Empty("#ftrelid #ftserver {ftoptions")},
      {"pg_index", 2610,
       Empty("#indexrelid #indrelid #indnatts #indnkeyatts ?indisunique ?indisprimary "
             "?indisexclusion "
             "?indimmediate ?indisclustered ?indisvalid ?indisready ?indislive ?indisreplident "
             "[indkey "
             "[indcollation [indclass [indoption indexprs indpred")},
      {"pg_indexes", 0, Empty("schemaname tablename indexname tablespace indexdef")},
      {"pg_inherits", 2611, Empty("#inhrelid #inhparent #inhseqno ?inhdetachpending")},
      {"pg_keywords", 0, Empty("word catcode")},
      {"pg_language", 2612, Empty("#oid lanname")},
      {"pg_matviews", 0, Empty("schemaname matviewname matviewowner definition")},
      {"pg_opclass", 2616, Empty("#oid opcname #opcnamespace ?opcdefault")},
      {"pg_partitioned_table", 3350, Empty("#partrelid partstrat [partattrs")},
      {"pg_policy", 3256,
       Empty("#oid polname #polrelid polcmd ?polpermissive [polroles polqual polwithcheck")},
      {"pg_proc", 1255,
       Empty(
           "#oid proname #pronamespace #proowner #prolang prokind ?proretset #prorettype #pronargs "
           "[proargtypes [proallargtypes {proargmodes {proargnames prosrc")},
      {"pg_publication", 6104, Empty("#oid pubname ?puballtables")},
      {"pg_publication_rel", 6106, Empty("#oid #prpubid #prrelid")},
      {"pg_range", 3541, Empty("#rngtypid #rngsubtype #rngmultitypid")},
      {"pg_rewrite", 2618, Empty("#oid rulename #ev_class ev_enabled")},
      {"pg_sequence", 2224,
       Empty("#seqrelid #seqtypid #seqstart #seqincrement #seqmax #seqmin #seqcache ?seqcycle")},
      {"pg_shdescription", 2396, Empty("#objoid #classoid description")},
      {"pg_statistic_ext", 3381,
       Empty("#oid #stxrelid stxname #stxnamespace #stxstattarget [stxkeys {stxkind")},
      {"pg_trigger", 2620,
       Empty("#oid #tgrelid tgname #tgfoid #tgtype tgenabled ?tgisinternal #tgconstraint")},
      {"pg_views", 0, Empty("schemaname viewname viewowner definition")},
      {"is_constraint_column_usage", 0,
       Empty(
           "table_catalog table_schema table_name column_name constraint_catalog constraint_schema "
           "constraint_name")},
      {"is_key_column_usage", 0,
       Empty("constraint_catalog constraint_schema constraint_name table_catalog table_schema "
             "table_name "
             "column_name #ordinal_position #position_in_unique_constraint")},
      {"is_referential_constraints", 0,
       Empty(
           "constraint_catalog constraint_schema constraint_name unique_constraint_catalog "
           "unique_constraint_schema unique_constraint_name match_option update_rule delete_rule")},
      {"is_routines", 0,
       Empty("routine_catalog routine_schema routine_name routine_type specific_name data_type")},
      {"is_table_constraints", 0,
       Empty("constraint_catalog constraint_schema constraint_name table_catalog table_schema "
             "table_name "
             "constraint_type")},
      {"is_views", 0, Empty("table_catalog table_schema table_name view_definition")},
  };
}

}  // namespace

const std::vector<SystemDefinition>& SystemDefinitions() {
  static const std::vector<SystemDefinition> kAll = [] {
    std::vector<SystemDefinition> tables = Filled();
    std::ranges::move(Unused(), std::back_inserter(tables));
    std::vector<SystemDefinition> all = Helpers(tables);
    std::ranges::move(tables, std::back_inserter(all));
    return all;
  }();
  return kAll;
}

}  // namespace cupel::server::postgres
