"""Whatever damage a file has, it is loaded or set aside by name, and the others go on."""

import gzip
import json
import random

import pytest
from landing import workbook

ROWS = [{"id": i, "name": f'n "{i}"', "day": "2026-01-31", "tags": [i, 0.5]} for i in range(30)]
CSV = "id,name,day,amount\n" + '1,"a ""b""",31/01/2026 10:00,"1,234.50"\n2,é,,-1e3\n' * 9


def damage(content, chance):
    damaged = bytearray(content)
    for _ in range(chance.randint(1, 3)):
        at = chance.randrange(len(damaged))
        insert = chance.choice([b"", b'"', b"\n", b",", b"{", b"]", chance.randbytes(1)])
        damaged[at : at + chance.choice([0, 1, 1, 1, 9])] = insert
    return bytes(damaged)


@pytest.mark.parametrize("copies", [12, pytest.param(150, marks=pytest.mark.long)])
def test_damage(project, copies):
    parquet = project.land("parquet/whole.parquet", ROWS, compression="none").read_bytes()
    samples = {
        "csv": CSV.encode(),
        "gz": gzip.compress(CSV.encode(), mtime=0),
        "json": json.dumps(ROWS, indent=1).encode(),
        "jsonl": "\n".join(map(json.dumps, ROWS)).encode(),
        "xlsx": workbook(("S", [["id", "name"], *([row["id"], row["name"]] for row in ROWS)])),
        "parquet": parquet,
    }
    chance = random.Random(7)
    for kind, content in samples.items():
        project.write(f"bronze/{kind}.yml", {"from": f"landing/{kind}"})
        project.land(f"{kind}/whole.{kind}", content)
        for copy in range(copies):
            project.land(f"{kind}/x{copy}.{kind}", damage(content, chance))

    said = project.cupel("run", code=1).stderr
    loads = dict(project.rows("SELECT source, row_count FROM cupel.loads"))
    for path in project.root.glob("landing/*/*"):
        source = str(path.relative_to(project.root))
        assert source in loads or (f"{source} was s" in said and path.stem != "whole")
    for kind in samples:
        rows = project.value(f"SELECT count(md5(t::VARCHAR)) FROM bronze.{kind} AS t")
        assert rows == sum(count for source, count in loads.items() if source.endswith(f".{kind}"))
