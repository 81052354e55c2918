"""Lets pip install from a checkout or a git URL, by way of `./dev wheel`. It needs micromamba."""

import os
import shutil
import subprocess
from pathlib import Path


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: object = None
) -> str:
    # pip's own variables would hide the packages of the Pythons that the build brings.
    env = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
    made = subprocess.check_output(["./dev", "wheel"], env=env, text=True).splitlines()[-1]
    return Path(shutil.copy(made, wheel_directory)).name


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    archive = Path(sdist_directory, "cupel-source.tar.gz")
    subprocess.check_call(["git", "archive", "--prefix=cupel/", "--output", archive, "HEAD"])
    return archive.name
