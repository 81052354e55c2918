"""DuckDB 1.5.1 has a race that loses a join's rows, so one try would seldom show it."""

QUERY = """
    SELECT count(*) AS n FROM (SELECT DISTINCT * FROM 'landing/o*.parquet') o
    JOIN (SELECT DISTINCT * FROM 'landing/l*.parquet') l USING (id) WHERE part % 4 = 2;
"""


def test_a_join_to_distinct_rows_of_several_files_loses_none(project):
    for part in range(1, 5):
        ids = range(part * 100, part * 100 + 12)
        project.land(f"o{part}.parquet", {"id": ids, "part": [part] * 12})
        project.land(f"l{part}.parquet", {"id": [*ids, *ids], "line": range(24)})
    printed = project.cupel("sql", "--threads", 4, "--format", "csv", stdin=QUERY * 200).stdout
    assert set(printed.split()) == {"n", "24"}
