"""The example program, which links the public library."""

import subprocess

from support.paths import CUPEL


def test_the_example_program(project, readers):
    program = CUPEL.with_name("cupel_embed")
    output = subprocess.run([program, project.root], capture_output=True, text=True, check=True)
    assert output.stdout.splitlines() == [
        "rows now: 2, before the delete: 3",
        "conflict: lab.readings has changed since this version of it was read",
        "one day reads 1 of 3 files",
        "compacted 2 files into 1",
        "warmest, read through Delta: hall at 19.5",
    ]
    assert readers.assert_agree("lab.readings") == 4
