"""Writers in several processes."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest


def run_beside_upkeep(project, scripts):
    """Runs each script in a process of its own. Returns how often upkeep ran meanwhile."""
    with ThreadPoolExecutor(len(scripts)) as pool:
        writers = [pool.submit(project.execute, script) for script in scripts]
        rounds = 0
        while not all(writer.done() for writer in writers):
            project.cupel("maintain", "--keep-snapshots", 2, "--orphans-older-than", "0s")
            rounds += 1
        for writer in writers:
            writer.result()
    return rounds


@pytest.mark.parametrize(
    "mode", ["copy-on-write", pytest.param("merge-on-read", marks=pytest.mark.long)]
)
def test_eight_processes_lose_no_update(project, readers, mode):
    project.execute(f"""
        CREATE TABLE lab.counters WITH (write.update.mode = '{mode}')
        AS SELECT range AS id, 0 AS n FROM range(3)""")
    script = "".join(
        f"UPDATE lab.counters SET n = n + 1 WHERE id = {turn % 2};" for turn in range(50)
    )
    assert run_beside_upkeep(project, [script] * 8) > 1
    for name in ("iceberg", "delta"):
        found = project.rows(f"FROM {name}.lab.counters ORDER BY id")
        assert found == [(0, 200), (1, 200), (2, 0)]
    readers.assert_agree("lab.counters", readers=["pyiceberg", "delta"])


def test_racing_upserts_insert_each_key_once(project):
    project.execute("""
        CREATE TABLE lab.t (id INT, n INT) WITH (write.merge.mode = 'merge-on-read');
        CREATE TABLE lab.serial AS SELECT 0 AS id""")
    script = "".join(
        f"""MERGE INTO lab.t USING (SELECT {key} AS id) s USING (id)
            WHEN MATCHED THEN UPDATE SET n = n + 1 WHEN NOT MATCHED THEN INSERT VALUES (id, 1);
            INSERT INTO lab.serial SELECT max(id) + 1 FROM lab.serial;"""
        for key in range(6)
    )
    run_beside_upkeep(project, [script] * 4)
    assert project.rows("FROM lab.t ORDER BY id") == [(key, 4) for key in range(6)]
    assert project.rows("FROM lab.serial ORDER BY id") == [(n,) for n in range(25)]


@pytest.mark.parametrize(
    ("other", "retries", "code", "expected"),
    [
        ("UPDATE lab.t SET n = n + 10 WHERE id = 1", 1, 0, [11, 0]),
        ("UPDATE lab.t SET n = n + 10 WHERE id = 1", 0, 1, [10, 0]),
        ("UPDATE lab.t SET n = n + 10 WHERE id = 2", 0, 0, [1, 10]),
        ("INSERT INTO lab.t VALUES (3, 7)", 0, 0, [1, 0, 7]),
        ("INSERT INTO lab.t VALUES (1, 7)", 0, 1, [0, 7, 0]),
    ],
)
def test_a_statement_that_another_overtakes(project, other, retries, code, expected):
    """It commits on top when the two are apart. Otherwise it runs again, or says why not."""
    project.execute(f"""
        CREATE TABLE lab.t PARTITIONED BY (id) WITH (commit.retry.num-retries = {retries})
        AS FROM (VALUES (1, 0), (2, 0)) v(id, n)""")
    pipe = project.root / "step.csv"
    os.mkfifo(pipe)
    step = "(FROM read_csv('step.csv', columns = {n: 'INT'}, auto_detect = false, header = false))"
    with project.start("sql", f"UPDATE lab.t SET n = n + {step} WHERE id = 1") as slow:
        try:
            # Opening the pipe waits for the statement, which by then has chosen its files.
            with pipe.open("w") as writer:
                project.execute(other)
                pipe.unlink()
                pipe.write_text("1\n")
                writer.write("1\n")
            _, stderr = slow.communicate(timeout=120)
        finally:
            slow.kill()
    assert slow.returncode == code, stderr
    assert ("nothing was changed" in stderr) == (code == 1)
    assert [n for (n,) in project.rows("SELECT n FROM lab.t ORDER BY id, n")] == expected
