"""The statements of the DuckDB and Spark peers. They write under the working folder."""

from bench.peers.workload import ZONE_COLUMNS, Workload

USUAL = "FORMAT parquet, COMPRESSION zstd"
# The quickest settings that were found, at about the same size.
TUNED = f"{USUAL}, COMPRESSION_LEVEL 1, WRITE_BLOOM_FILTER false, PARQUET_VERSION v2"


def floor(work: Workload) -> list[str]:
    """Decodes every column, with the cheapest aggregate that no statistic can answer."""
    return [f"SELECT first(COLUMNS(*)) FROM '{work.source}'"]


def plain_duckdb(work: Workload) -> list[str]:
    judged = work.judged("'bronze/rows.parquet'")
    return [
        f"COPY (SELECT *, file_row_number AS _row, filename AS _file, {work.provenance} "
        f"FROM '{work.source}') TO 'bronze/rows.parquet' ({USUAL})",
        *_duckdb_outputs(work, judged, work.first_copies(judged), USUAL),
    ]


def planned_duckdb(work: Workload) -> list[str]:
    """Cupel's plan: bronze is the file as it came, and only repeated hashes are compared."""
    judged = work.judged(f"(SELECT *, file_row_number AS _row FROM '{work.source}')")
    good = f"(FROM ({judged}) WHERE _reasons IS NULL)"
    return [
        f"CREATE TABLE repeats AS SELECT hash({work.key}) AS h FROM ({judged}) "
        "GROUP BY h HAVING count(*) > 1",
        f"CREATE TABLE copies AS SELECT _row FROM {good} SEMI JOIN repeats ON h = hash({work.key}) "
        f"QUALIFY row_number() OVER (PARTITION BY {work.key} ORDER BY _row) > 1",
        *_duckdb_outputs(
            work, judged, f"SELECT {work.kept()} FROM {good} ANTI JOIN copies USING (_row)", TUNED
        ),
    ]


def _duckdb_outputs(work: Workload, judged: str, kept: str, options: str) -> list[str]:
    def write(table: str, query: str, how: str = "PER_THREAD_OUTPUT") -> list[str]:
        folder = table.replace(".", "/")
        return [
            f"COPY ({query}) TO '{folder}' ({options}, {how})",
            f"CREATE VIEW {table} AS FROM '{folder}/**/*.parquet'",
        ]

    statements = ["CREATE SCHEMA silver", "CREATE SCHEMA gold"]
    partitioned = f"SELECT *, {work.partition} AS part FROM ({kept})"
    statements += write(f"silver.{work.table}", partitioned, "PARTITION_BY (part)")
    if work.rules("quarantine"):
        bad = f"FROM ({judged}) WHERE _reasons IS NOT NULL"
        statements += write(f"silver.{work.table}_quarantine", bad)
    if work.zones:
        statements += write("silver.zones", f"SELECT {ZONE_COLUMNS} FROM '{work.zones}'")
    for name, query in work.gold.items():
        statements += write(f"gold.{name}", query)
    return statements


def spark(work: Workload) -> list[str]:
    """Bronze is the file as it came."""

    def write(table: str, query: str, how: str = "") -> str:
        path = table.replace(".", "/")
        return f"CREATE TABLE {table} USING parquet {how} LOCATION '${{env:PWD}}/{path}' AS {query}"

    judged = work.judged(f"(SELECT *, _metadata.row_index AS _row FROM parquet.`{work.source}`)")
    kept = f"SELECT *, {work.partition} AS part FROM ({work.first_copies(judged)})"
    statements = ["CREATE SCHEMA silver", "CREATE SCHEMA gold"]
    statements.append(write(f"silver.{work.table}", kept, "PARTITIONED BY (part)"))
    if work.rules("quarantine"):
        bad = f"SELECT * FROM ({judged}) WHERE _reasons IS NOT NULL"
        statements.append(write(f"silver.{work.table}_quarantine", bad))
    if work.zones:
        statements.append(
            f"CREATE TEMP VIEW z USING csv OPTIONS (path '{work.zones}', header true)"
        )
        statements.append(write("silver.zones", f"SELECT {ZONE_COLUMNS} FROM z"))
    statements += [write(f"gold.{name}", query) for name, query in work.gold.items()]
    return [_in_spark(statement) for statement in statements]


def _in_spark(sql: str) -> str:
    sql = sql.replace("AS VARCHAR", "AS STRING").replace("AS TIMESTAMP)", "AS TIMESTAMP_NTZ)")
    sql = sql.replace("date_diff('second',", "timestampdiff(SECOND,")
    sql = sql.replace("strftime(", "date_format(").replace("%a %H:00", "E HH:00")
    return sql.replace("isodow(", "extract(DAYOFWEEK_ISO FROM ")
