"""Seeded random tables go through Cupel's Parquet writer, and three other readers judge them."""

import math
import random
import struct
from datetime import UTC, date, datetime, timedelta
from decimal import Context, Decimal

import duckdb
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from pyiceberg.catalog.sql import SqlCatalog

EPOCH = datetime(1970, 1, 1)
ODD_REALS = [0.0, -0.0, math.inf, -math.inf, math.nan, 5e-324]


def decimals(precision, scale):
    def draw(rng):
        bound = 10 ** rng.randint(1, precision) - 1
        return Decimal(rng.randint(-bound, bound)).scaleb(-scale, Context(prec=38))

    return pa.decimal128(precision, scale), draw


def real(rng):
    return rng.choice(ODD_REALS) if rng.random() < 0.002 else rng.uniform(-1e6, 1e6)


def text(rng):
    return "".join(rng.choices("ab é😀\0", k=rng.choice([0, 1, 4, 11, 12, 13, 40])))


def instant(rng):
    return EPOCH + timedelta(microseconds=rng.randint(-(2**52), 2**52))


PRIMITIVES = [
    (pa.bool_(), lambda rng: rng.random() < 0.5),
    (pa.int32(), lambda rng: rng.randint(-(2**31), 2**31 - 1)),
    (pa.int64(), lambda rng: rng.randint(-(2**63), 2**63 - 1) >> rng.randrange(64)),
    (pa.float32(), real),
    (pa.float64(), real),
    *(decimals(*shape) for shape in [(4, 1), (9, 9), (18, 2), (19, 0), (38, 10)]),
    (pa.date32(), lambda rng: date(1970, 1, 1) + timedelta(rng.randint(-50_000, 50_000))),
    (pa.timestamp("us"), instant),
    (pa.timestamp("us"), lambda rng: EPOCH + timedelta(seconds=rng.randint(-2000, 2000))),
    (pa.timestamp("us", "UTC"), lambda rng: instant(rng).replace(tzinfo=UTC)),
    (pa.string(), text),
    (pa.binary(), lambda rng: rng.randbytes(rng.choice([0, 3, 12, 20]))),
]


def nested(rng, depth, member):
    """A random type, and a function that draws a value of it that may hold NULLs."""
    if depth == 0:
        return rng.choice(PRIMITIVES)
    (first, draw_first), (second, draw_second) = (
        nested(rng, below, member) for below in (depth - 1, 0)
    )

    def maybe(draw, rng):
        return None if rng.random() < 0.2 else draw(rng)

    def items(rng):
        return [maybe(draw_first, rng) for _ in range(rng.randrange(4))]

    return rng.choice(
        [
            (pa.list_(first), items),
            (pa.map_(pa.int32(), first), lambda rng: list(enumerate(items(rng)))),
            (
                pa.struct({"a": first, member: second}),
                lambda rng: {"a": maybe(draw_first, rng), member: maybe(draw_second, rng)},
            ),
        ]
    )


def column(rng, kind, draw, rows):
    """Varies what decides an encoding: how many values differ, their runs, and the NULLs."""
    distinct = rng.choice([1, 2, 3, 17, 256, 257, 3000, min(rows, 20_000)])
    values = pa.array([draw(rng) for _ in range(min(distinct, rows))] + [None], kind)
    nulls, longest_run = rng.choice([0, 0, 0.001, 0.5, 0.999, 1]), rng.choice([1, 1, 9, 700])
    places = []
    while len(places) < rows:
        place = len(values) - 1 if rng.random() < nulls else rng.randrange(len(values) - 1)
        places += [place] * rng.randint(1, longest_run)
    return values.take(places[:rows])


def random_table(seed, rows, member="b c"):
    rng = random.Random(seed)
    kinds = PRIMITIVES + [nested(rng, depth, member) for depth in (1, 1, 2, 3)]
    columns = {f"c{i}": column(rng, *kind, rows) for i, kind in enumerate(kinds)}
    parts = rng.choice([1, 3, 70])
    return pa.table({"id": range(rows), "p": [rng.randrange(parts) for _ in range(rows)]} | columns)


def write(project, table):
    source = project.land("source.parquet", table, row_group_size=50_000)
    project.execute(f"CREATE TABLE s.t PARTITIONED BY (p) AS FROM '{source}'")
    return source, sorted((project.table_path("s.t") / "_iceberg/data").rglob("*.parquet"))


def comparable(value):
    """Tells the two zeros apart, and makes NaN equal to itself."""
    if isinstance(value, float):
        return "nan" if math.isnan(value) else struct.pack("d", value)
    if isinstance(value, dict):
        return comparable(list(value.values()))
    return [comparable(item) for item in value] if isinstance(value, list | tuple) else value


def assert_footer_is_exact(path):
    file = pq.ParquetFile(path)
    for group in range(file.num_row_groups):
        rows, meta = file.read_row_group(group), file.metadata.row_group(group)
        for chunk in map(meta.column, range(meta.num_columns)):
            if "." in chunk.path_in_schema:
                continue
            values, stated = rows[chunk.path_in_schema], chunk.statistics
            nan = pa.types.is_floating(values.type) and pc.any(pc.is_nan(values)).as_py()
            assert stated.null_count == values.null_count
            assert stated.has_min_max == (values.null_count < len(values) and not nan)
            if stated.has_min_max:
                assert {"min": stated.min, "max": stated.max} == pc.min_max(values).as_py()


SHAPES = [(1, 1), (2, 9), (3, 2049), (4, 9000), (5, 9000)]
LONG_SHAPES = [(seed, 3000 * (seed % 7) + seed) for seed in range(10, 40)] + [(40, 320_000)]


@pytest.mark.parametrize(
    ("seed", "rows"), SHAPES + [pytest.param(*s, marks=pytest.mark.long) for s in LONG_SHAPES]
)
def test_pyarrow_and_duckdb_read_what_was_written(project, seed, rows):
    table = random_table(seed, rows)
    source, files = write(project, table)
    assert len(files) == len(pc.unique(table["p"]))

    read = pa.concat_tables(pq.ParquetFile(path).read() for path in files).sort_by("id")
    for name in table.column_names:
        assert comparable(read[name].to_pylist()) == comparable(table[name].to_pylist()), name
    ours = f"FROM read_parquet({list(map(str, files))}, hive_partitioning = false)"
    assert duckdb.sql(f"SELECT count(*) FROM (FROM '{source}' EXCEPT ALL {ours})").fetchone() == (
        0,
    )
    for path in files[:4]:
        assert_footer_is_exact(path)


@pytest.mark.parametrize(
    ("seed", "rows"),
    [(4, 9000), *(pytest.param(*s, marks=pytest.mark.long) for s in LONG_SHAPES[-6:])],
)
def test_trino_reads_what_it_reads_in_pyarrows_file(project, trino, seed, rows):
    table = random_table(seed, rows)
    write(project, table)
    # The same values in another writer's files, so that Trino itself can compare every type.
    # PyIceberg writes NULL for a member with a space in its name, when that is inside a map.
    table = random_table(seed, rows, member="bc")
    catalog = SqlCatalog("peer", uri="sqlite:///:memory:", warehouse=f"file://{project.root}/peer")
    catalog.create_namespace("s")
    peer = catalog.create_table(
        "s.t", table.schema, location=f"file://{project.root}/peer/_iceberg"
    )
    peer.append(table)
    sums = ", ".join(f"checksum(ROW(id, {name}))" for name in table.column_names)
    ours, theirs = (
        trino.rows(f"SELECT count(*), {sums} FROM {trino.iceberg(folder)}")
        for folder in (project.table_path("s.t"), f"file://{project.root}/peer")
    )
    assert ours == theirs
    assert ours[0][0] == rows


def test_pages_that_do_not_shrink_are_stored_and_every_reader_takes_them(project, readers, trino):
    rng = random.Random(2)
    noise = [rng.getrandbits(64) - 2**63 for _ in range(200_000)]
    _, [file] = write(project, pa.table({"p": [0] * len(noise), "n": noise}))
    raw_frame = b"\x28\xb5\x2f\xfd\xa0"
    assert raw_frame in file.read_bytes()
    for read in (readers.pyiceberg, readers.delta):
        assert sorted(read("s.t")["n"].to_pylist()) == sorted(noise)
    total = f"SELECT sum(n % 1000003) FROM {trino.iceberg(project.table_path('s.t'))}"
    assert trino.rows(total)[0][0] == project.value("SELECT sum(n % 1000003)::BIGINT FROM s.t")


def test_every_reader_takes_the_frames_of_rising_numbers(project, readers, trino):
    rng = random.Random(3)
    rising = [n for n in range(-70_000, 130_000) if rng.random() < 0.95]
    gaps = pa.array([None if n % 997 == 0 else n for n in rising], pa.int32())
    _, [file] = write(project, pa.table({"p": [0] * len(rising), "n": rising, "gaps": gaps}))
    for matches in (b"\x54\x01\x00\x04\x01", b"\x54\x01\x00\x00\x01"):
        assert file.read_bytes().count(matches) > 500
    assert sorted(duckdb.sql(f"SELECT n FROM '{file}'").fetchnumpy()["n"]) == rising
    assert readers.assert_agree("s.t") == len(rising)
    total = f"SELECT sum(n * gaps) FROM {trino.iceberg(project.table_path('s.t'))}"
    assert trino.value(total) == sum(n * n for n in rising if n % 997 != 0)


def test_values_larger_than_a_page_survive(project):
    rng = random.Random(1)
    blobs = [rng.randbytes(size) for size in (9_000_000, 0, 9_000_000, 600_000)]
    _, [file] = write(project, pa.table({"p": [0] * 4, "blob": blobs}))
    assert pq.ParquetFile(file).read()["blob"].to_pylist() == blobs


@pytest.mark.parametrize(("threads", "groups"), [(1, 1), (2, 2)])
def test_a_small_file_has_a_row_group_for_each_thread(project, threads, groups):
    project.write("gold/t.yml", {"sql": "SELECT i FROM range(130000) AS r(i)"})
    project.run("--threads", threads)
    [path] = (project.table_path("gold.t") / "_iceberg/data").glob("*.parquet")
    assert pq.ParquetFile(path).num_row_groups == groups
    assert sorted(pq.read_table(path)["i"].to_pylist()) == list(range(130_000))
    assert_footer_is_exact(path)
