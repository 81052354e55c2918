"""The README's commands work as they are written."""

import re
import subprocess

from support.paths import CUPEL, REPOSITORY

README = (REPOSITORY / "README.md").read_text()


def test_the_demo_and_what_follows_it(tmp_path):
    """They run on the program that is built already. tests/package has the wheel."""
    _, start, then = re.findall(r"```sh\n(.*?)```", README, re.DOTALL)
    assert re.findall(r"^\./dev (\w+)", start, re.MULTILINE) == ["wheel", "demo", "test"]
    script = f"PATH={CUPEL.parent}:$PATH\ncupel demo --rows 20000\n{then}"
    done = subprocess.run(["bash", "-ec", script], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "silver.trips: quarantined; matches negative_fare" in done.stdout


def test_the_silver_file(project):
    project.cupel("generate", "taxi", "--rows", 1000)
    project.write("bronze/trips.yml", {"from": "landing"})
    project.write("silver/trips.yml", re.search(r"```yaml\n(.*?)```", README, re.DOTALL)[1])
    [ledger] = project.run()["tables"]
    negative = project.value("SELECT count(*) FROM bronze.trips WHERE fare_amount < 0")
    assert ledger["quarantined"] == negative > 0
