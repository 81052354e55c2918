#include "sql/functions.h"

#include <array>
#include <set>
#include <string>

#include "base/text.h"

namespace cupel::sql {
namespace {

constexpr auto kFunctions = std::to_array<std::pair<Trait, std::string_view>>({
    {Trait::kAggregate,
     "any_value approx_count_distinct approx_quantile approx_top_k arbitrary arg_max arg_max_null "
     "arg_max_nulls_last arg_min arg_min_null arg_min_nulls_last argmax argmin array_agg avg "
     "bit_and bit_or bit_xor bitstring_agg bool_and bool_or corr count count_if count_star countif "
     "covar_pop covar_samp cume_dist dense_rank entropy favg fill first first_value fsum geomean "
     "geometric_mean group_concat histogram histogram_exact json_group_array json_group_object "
     "json_group_structure kahan_sum kurtosis kurtosis_pop lag last last_value lead list listagg "
     "mad max max_by mean median min min_by mode nth_value ntile percent_rank product quantile "
     "quantile_cont quantile_disc rank rank_dense regr_avgx regr_avgy regr_count regr_intercept "
     "regr_r2 regr_slope regr_sxx regr_sxy regr_syy reservoir_quantile row_number sem skewness "
     "stddev stddev_pop stddev_samp string_agg sum sum_no_overflow sumkahan var_pop var_samp "
     "variance wavg weighted_avg"},
    {Trait::kUnnests, "generate_subscripts regexp_split_to_table unlist unnest"},
    {Trait::kVolatile,
     "ago current_connection_id current_database current_date current_localtime "
     "current_localtimestamp current_query current_query_id current_schema current_schemas "
     "current_setting current_transaction_id currval gen_random_uuid get_current_time "
     "get_current_timestamp getenv getvariable in_search_path nextval now random setseed sleep_ms "
     "stats today transaction_timestamp txid_current uuid uuidv4 uuidv7 write_log"},
    {Trait::kClockWord, "current_date current_time current_timestamp localtime localtimestamp"},
    {Trait::kClock,
     "ago current_date current_localtime current_localtimestamp get_current_time "
     "get_current_timestamp now today transaction_timestamp"},
    {Trait::kPerRow,
     "current_connection_id current_query_id current_transaction_id "
     "current_query currval error gen_random_uuid nextval random setseed sleep_ms stats uuid "
     "uuidv4 uuidv7 write_log"},
    {Trait::kInspects,
     "current_query current_setting currval format_type get_block_size getenv getvariable "
     "json_deserialize_sql json_serialize_plan json_serialize_sql nextval pg_sleep setseed "
     "sleep_ms write_log"},
    {Trait::kGenerates, "generate_series json_each json_tree range repeat repeat_row unnest"},
    {Trait::kReadsFiles,
     "glob parquet_file_metadata parquet_kv_metadata parquet_metadata parquet_scan parquet_schema "
     "read_blob read_csv read_csv_auto read_json read_json_auto read_json_objects "
     "read_json_objects_auto read_ndjson read_ndjson_auto read_ndjson_objects read_parquet "
     "read_text sniff_csv"},
});

}  // namespace

bool Has(std::string_view function, Trait trait) {
  static const auto known = [] {
    std::set<std::pair<Trait, std::string>> all;
    for (const auto& [each, names] : kFunctions) {
      for (std::string& name : Split(names, ' ')) all.emplace(each, std::move(name));
    }
    return all;
  }();
  return known.contains({trait, std::string(function)});
}

bool IsVolatile(std::string_view function, size_t arguments) {
  // With one argument, age() measures from today.
  return Has(function, Trait::kVolatile) || (function == "age" && arguments == 1);
}

bool IsSteady(std::string_view function, size_t arguments) {
  if (Has(function, Trait::kPerRow) || Has(function, Trait::kInspects)) return false;
  return Has(function, Trait::kClock) || !IsVolatile(function, arguments);
}

}  // namespace cupel::sql
