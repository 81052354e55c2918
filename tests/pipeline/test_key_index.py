"""Random keys are looked up in an index, which changes no result whatever becomes of it."""

import ctypes
import json
import re
import shutil
import struct

import duckdb
import pytest
from support.paths import ENVS

STORED = 40_000  # Enough rows for an index.
TOKEN = "md5(i::VARCHAR)"
LOOKUP = re.compile(
    r"key index of silver.t: asked about \S+ files?, read (\d+) to index, and left (\d+)"
)


class Keyed:
    """silver.t, which keeps the last row of each key `k`."""

    def __init__(self, project, key=TOKEN, **more):
        self.project, self.key, self.files = project, key, 0
        project.write("bronze/t.yml", {"from": "landing/*.parquet"})
        self.define(**more)
        (project.root / "landing").mkdir()

    def define(self, **more):
        unique = {"key": ["k"], "keep": "last"}
        model = {"from": "bronze.t", "select": "k, i, part, file", "unique": unique}
        self.project.write("silver/t.yml", model | {"partition_by": ["part"]} | more)

    def land(self, *ranges):
        self.files += 1
        ids = " UNION ALL ".join(f"FROM range({first}, {end}) AS r(i)" for first, end in ranges)
        duckdb.sql(
            f"SELECT {self.key} AS k, i, i % 4 AS part, {self.files} AS file FROM ({ids})"
        ).write_parquet(str(self.project.root / f"landing/{self.files:02}.parquet"))

    def start(self):
        self.land((0, STORED))
        self.project.run()
        return self

    def add(self, *ranges):
        """Returns how many files the run read to index them, and how many it was left with."""
        self.land(*ranges)
        result = self.project.cupel("run", "--json", "--verbose")
        [step] = [step for step in result.json["steps"] if step["table"] == "silver.t"]
        assert step["action"] != "rebuild"
        found = LOOKUP.search(result.stderr)
        return found and (int(found[1]), int(found[2]))

    def check(self):
        summary = "SELECT count(*), sum(i), sum(file), sum(i * file) FROM"
        assert self.project.rows(f"{summary} silver.t") == (
            duckdb.sql(
                f"{summary} (FROM '{self.project.root}/landing/*.parquet' "
                "QUALIFY row_number() OVER (PARTITION BY k ORDER BY file DESC, i DESC) = 1)"
            ).fetchall()
        )

    def segments(self):
        return sorted((self.project.table_path("silver.t") / "_cupel/keys").glob("*"))

    def verify(self, code=0):
        return self.project.cupel("verify", "--deep", "--json", code=code).json


def new(number):
    return STORED + 500 * number, STORED + 500 * (number + 1)


def overwrite(path, start, end):
    data = bytearray(path.read_bytes())
    data[start:end] = bytes(len(data[start:end]))
    path.write_bytes(data)


def relabel(path, change):
    """Changes a segment's footer, and leaves every checksum right."""
    xxh3 = ctypes.CDLL(str(ENVS / "build/lib/libxxhash.so")).XXH3_64bits
    xxh3.argtypes, xxh3.restype = (ctypes.c_char_p, ctypes.c_size_t), ctypes.c_uint64
    data = path.read_bytes()
    start = len(data) - 16 - struct.unpack("<QQ", data[-16:])[0]
    footer = json.loads(data[start:-16])
    change(footer)
    text = json.dumps(footer).encode()
    path.write_bytes(data[:start] + text + struct.pack("<QQ", len(text), xxh3(text, len(text))))


def test_new_keys_read_no_file_and_a_known_key_only_its_own(project):
    table = Keyed(project).start()
    assert table.add(new(0)) == (0, 0)
    # The first build's index does not say which of its four files has a key.
    assert table.add(new(1), (5, 6)) == (4, 1)
    assert table.add(new(2), (6, 7))[1] == 1
    assert table.add((STORED + 1, STORED + 2))[1] == 1
    table.check()
    [silver] = [each for each in table.verify()["tables"] if each["table"] == "silver.t"]
    assert "index" in silver["passed"]


def test_many_small_runs_leave_few_segments_and_compaction_leaves_one(project):
    table = Keyed(project, partition_by=[]).start()
    for number in range(5):
        assert table.add(new(number)) == (0, 0)
    assert len(table.segments()) == 3
    assert table.add((STORED + 700, STORED + 701)) == (0, 1)
    project.cupel("maintain", "--keep-snapshots", 1)
    assert len(table.segments()) == 1
    assert table.add(new(5), (9, 10)) == (0, 1)
    table.check()


DAMAGE = {
    "missing": lambda path: path.unlink(),
    "buckets": lambda path: overwrite(path, 0, 5 * STORED),
    "directory": lambda path: overwrite(path, 6 * STORED, 6 * STORED + 4096),
    "cut": lambda path: path.write_bytes(path.read_bytes()[:-9]),
    "foreign": lambda path: relabel(
        path, lambda footer: footer.update(form=footer["form"].replace("DuckDB v", "DuckDB v0."))
    ),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_run_does_not_trust_a_damaged_index(project, damage):
    table = Keyed(project).start()
    [segment] = table.segments()
    DAMAGE[damage](segment)
    assert table.add(new(0)) == (4, 0)
    assert not segment.exists()
    assert table.add(new(1), (5, 6)) == (0, 1)
    table.check()


@pytest.mark.parametrize("remedy", ["repair", "maintain", "run --full"])
def test_verify_finds_one_changed_byte_and_the_remedy_mends_it(project, remedy):
    table = Keyed(project).start()
    [segment] = table.segments()
    data = bytearray(segment.read_bytes())
    data[1000] ^= 1
    segment.write_bytes(data)
    [failure] = table.verify(code=1)["failures"]
    assert (failure["check"], failure["file"]) == ("index", str(segment))
    assert "cupel repair" in failure["remedy"]
    project.cupel(*remedy.split())
    assert not segment.exists()
    assert table.add(new(0)) == (0, 0)


def test_verify_holds_a_whole_index_against_the_data(project):
    table = Keyed(project).start()
    project.cupel("maintain")
    [segment] = table.segments()
    relabel(segment, lambda footer: footer["parts"].reverse())
    [failure] = table.verify(code=1)["failures"]
    assert "lacks a key" in failure["problem"]
    assert project.cupel("repair", "--json").json["indexes"] == ["silver.t"]
    assert table.add((5, 6)) == (0, 1)
    table.check()


def test_a_rollback_brings_back_files_that_the_index_had_let_go(project):
    table = Keyed(project).start()
    table.add((0, 8))
    table.add(new(0))
    project.cupel("rollback", 1)
    assert table.add((100, 108), new(1)) == (4, 4)
    table.check()


def test_the_index_has_the_rows_that_a_rollback_undeletes(project):
    table = Keyed(project, write_mode="merge-on-read").start()
    table.add((0, 8))
    for segment in table.segments():
        segment.unlink()
    project.cupel("repair")
    project.cupel("rollback", 1)
    assert table.add(new(0)) == (0, 4)
    table.check()


def test_a_plan_and_a_failed_run_leave_the_index_as_it_was(project):
    fails = {"name": "odd", "when": "i < 0", "then": "fail"}
    table = Keyed(project, rules=[fails]).start()
    before = table.segments()
    table.land(new(0), (5, 6))
    project.cupel("plan")
    assert table.segments() == before
    table.land((-1, 0))
    project.run(code=1)
    assert table.segments() == before


def test_the_index_moves_with_the_warehouse(project, tmp_path):
    table = Keyed(project).start()
    project.root = shutil.move(project.root, tmp_path / "moved")
    assert project.cupel("repair", "--json").json["indexes"] == []
    assert table.add(new(0), (5, 6)) == (0, 1)
    table.check()


@pytest.mark.parametrize(
    "key",
    [
        f"{TOKEN}::UUID",
        "nullif(i * 48271 % 2147483647, 5 * 48271)::UINTEGER",
        "{'a': md5(i::VARCHAR), 'b': [i / 7]}",
    ],
)
def test_a_key_is_hashed_as_it_is_stored(project, key):
    table = Keyed(project, key, partition_by=[]).start()
    assert table.add((5, 6), new(0)) == (0, 1)
    table.check()


def test_a_widened_key_is_still_found(project):
    table = Keyed(project, "(i * 48271 % 2147483647 - 1e9::BIGINT)::INTEGER").start()
    table.key = table.key.replace("INTEGER", "BIGINT")
    table.land((5, 6))
    project.run()
    assert table.add((6, 7), new(0))[1] == 1
    table.check()


@pytest.mark.parametrize("key", ["i", "TIMESTAMP '2026-01-01' + to_seconds(i)"])
def test_keys_that_rise_get_no_index(project, key):
    table = Keyed(project, key).start()
    assert table.add(new(0)) is None
    project.cupel("maintain")
    assert table.segments() == []
