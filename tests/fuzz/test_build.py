"""The fuzzers are left out of the ordinary build, so nothing else notices when they break."""

import os
import subprocess

import pytest
from support.paths import CUPEL, ENVS


@pytest.mark.long
def test_the_fuzzers_build():
    env = os.environ | {"PATH": f"{ENVS}/build/bin:{os.environ['PATH']}"}
    subprocess.run(["cmake", "--build", CUPEL.parent, "-t", "cupel_fuzz"], env=env, check=True)
    assert b"LLVMFuzzerTestOneInput" in CUPEL.with_name("cupel_fuzz").read_bytes()
