"""The tutorial's commands work, and print what it says they do."""

import os
import re
import subprocess

from support.paths import CUPEL, REPOSITORY

STEP = re.compile(r"```sh\n(.*?)```(?:\n```text\n(.*?)```)?", re.DOTALL)
SEPARATOR = "=== next step ==="


def test_tutorial(tmp_path):
    steps = STEP.findall((REPOSITORY / "docs/tutorial.md").read_text())
    assert len(steps) > 5
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/cupel").symlink_to(CUPEL)
    done = subprocess.run(
        ["bash", "-ec", f"echo '{SEPARATOR}'\n".join(commands for commands, _ in steps)],
        cwd=tmp_path,
        env=os.environ | {"PATH": f"{tmp_path}/bin:{os.environ['PATH']}"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    for (_, shown), printed in zip(steps, done.stdout.split(SEPARATOR), strict=True):
        lines = [line.split() for line in printed.splitlines()]
        for line in shown.splitlines():
            assert line.split() in lines, printed
